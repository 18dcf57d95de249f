// RUN: ascfuse-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{the literal has the shape [2], but its type is tensor<3xi32>}}
%0 = arith.constant dense<[1, 2]> : tensor<3xi32>

// -----

// expected-error @below {{the constant's data is not hexadecimal}}
%0 = arith.constant dense<"0xZZ"> : tensor<1xi8>

// -----

// expected-error @below {{a size must fit in 63 bits}}
func.func private @f(tensor<9223372036854775808xf32>)

// -----

func.func @f(%i: i32) {
  // expected-error @below {{operands of a type that it is defined on}}
  %0 = arith.remf %i, %i : i32
  return
}

// -----

func.func @f(%v: f32, %h: f16) {
  // expected-error @below {{the body must have an index argument for each dimension}}
  %0 = tensor.generate {
  ^bb0(%i: index, %j: index):
    tensor.yield %v : f32
  } : tensor<4xf32>
  return
}

// -----

func.func @f(%v: f32, %h: f16) {
  // expected-error @below {{the body must yield one element}}
  %0 = tensor.generate {
  ^bb0(%i: index):
    tensor.yield %h : f16
  } : tensor<4xf32>
  return
}

// -----

func.func @f(%v: f32, %h: f16) {
  // expected-error @below {{expected an operand for each dynamic size}}
  %0 = tensor.generate {
  ^bb0(%i: index):
    tensor.yield %v : f32
  } : tensor<?xf32>
  return
}

// -----

// expected-error @below {{nesting may be at most 48 deep}}
func.func private @f() attributes {a = [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]}
