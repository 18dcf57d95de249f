// RUN: ascfuse-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{the rank may be at most 16}}
func.func private @rank(tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>)

// -----

// expected-error @below {{a constant may have at most 1073741824 bytes}}
%0 = arith.constant dense<0.0> : tensor<1000000x1000000xf32>

// -----

// expected-error @below {{the file has no data for the resource __elided__}}
%0 = arith.constant dense_resource<__elided__> : tensor<4xf32>

// -----

// expected-error @below {{the constant has 3 bytes, but tensor<2xi16> needs 4}}
%0 = arith.constant dense<"0x010203"> : tensor<2xi16>

// -----

// expected-error @below {{this string does not end on its line}}
"func.func() : () -> ()

// -----

func.func @use_before_definition() {
  // expected-error @below {{%later is not defined here}}
  %0 = arith.negf %later : f32
  %later = arith.constant 1.0 : f32
  return
}

// -----

// expected-error @below {{'func.func' has a block without a terminator}}
func.func @empty(%x: f32) {}

// -----

// expected-error @below {{undefined location alias '#nowhere'}}
%0 = arith.constant 1 : i32 loc(#nowhere)

// -----

func.func @rounding(%x: f32) {
  // expected-error @below {{the rounding mode toward_zero is not supported}}
  %0 = arith.truncf %x toward_zero : f32 to f16
  return
}

// -----

func.func @generic_rounding(%x: f32) {
  // expected-error @below {{the rounding mode downward is not supported}}
  %0 = "arith.truncf"(%x) <{roundingmode = 1 : i32}> : (f32) -> f16
  return
}

// -----

func.func @select(%c: tensor<4xi1>, %x: tensor<4xf32>) {
  // expected-error @below {{'arith.select' is not supported on whole tensors}}
  %0 = arith.select %c, %x, %x : tensor<4xi1>, tensor<4xf32>
  return
}

// -----

func.func @compare(%x: tensor<4xf32>) {
  // expected-error @below {{'arith.cmpf' is not supported on whole tensors}}
  %0 = arith.cmpf olt, %x, %x : tensor<4xf32>
  return
}
