// RUN: ascfuse-opt %s --split-input-file --verify-diagnostics
// RUN: not ascfuse-opt %s -split-input-file 2>&1 | filecheck %s

// CHECK: diagnostics.mlir:7:6: error: unknown op 'arith.nothing'
func.func @on_the_line() {
  // expected-error @+1 {{unknown op}}
%0 = arith.nothing : f32
}

// -----

// CHECK: diagnostics.mlir:15:10: error: %x is not defined here
func.func @below() -> f32 {
  // expected-error-re @below {{%{{[a-z]}} is not defined}}
  return %x : f32
}

// -----

// CHECK: model.py:3:7: error: 'func.return' op
func.func @at_its_own_location() -> f32 {
  // expected-error @unknown {{'func.return' op}}
  return loc(#call)
}
#place = loc("model.py":3:7 to :20)
#call = loc(callsite("forward"(#place) at fused<"x">[unknown, "main.py":1:1]))
