// RUN: ascfuse-opt %s --convert-linalg-to-asc --split-input-file --verify-diagnostics

func.func @f(%x: tensor<4xf32>) {
  %one = arith.constant 1 : index
  // expected-error @below {{the dimension must be a constant below 1}}
  %0 = tensor.dim %x, %one : tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>, %v: f32) -> tensor<4xf32> {
  // expected-error @below {{the size -1 cannot be negative}}
  %0 = tensor.pad %x low[-1] high[1] {
  ^bb0(%i: index):
    tensor.yield %v : f32
  } : tensor<4xf32> to tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %one = arith.constant 1 : index
  // expected-error @below {{the slice leaves the tensor}}
  %0 = tensor.insert_slice %x into %x[%one] [4] [1] : tensor<4xf32> into tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = arith.constant 0 : index
  // expected-error @below {{the step of an inserted slice must be positive}}
  %0 = tensor.insert_slice %x into %x[0] [4] [%zero] : tensor<4xf32> into tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @f(%x: tensor<4xf32>, %m: tensor<4x4xf32>) -> tensor<4xf32> {
  // expected-error @below {{a result of this op depends on one that is still being reduced over other loops}}
  %0, %1 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>],
      iterator_types = ["reduction", "reduction"]} ins(%m : tensor<4x4xf32>) outs(%x, %x : tensor<4xf32>, tensor<4xf32>) {
  ^bb0(%a: f32, %row: f32, %column: f32):
    %r = arith.addf %a, %row : f32
    %c = arith.addf %r, %column : f32
    linalg.yield %r, %c : f32, f32
  } -> (tensor<4xf32>, tensor<4xf32>)
  return %0 : tensor<4xf32>
}

// -----

func.func @f(%i: i32) {
  // expected-error @below {{the predicate must be a number below 10}}
  %0 = "arith.cmpi"(%i, %i) <{predicate = 10 : i64}> : (i32, i32) -> i1
  return
}

// -----

func.func @f(%x: tensor<4xf32>) -> tensor<5xf32> {
  %any = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  // expected-error @below {{must be equal, but are}}
  %0 = tensor.cast %any : tensor<?xf32> to tensor<5xf32>
  return %0 : tensor<5xf32>
}

// -----

func.func @f() {
  // expected-error @below {{this op needs an operand for each dynamic size}}
  %0 = "tensor.empty"() : () -> tensor<?xf32>
  return
}

// -----

func.func @f(%m: tensor<4x4xf32>) -> tensor<4xf32> {
  // expected-error @below {{the groups must list every dimension once, in order}}
  %0 = tensor.collapse_shape %m [[0]] : tensor<4x4xf32> into tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @f(%m: tensor<4x4xf32>) -> tensor<4xf32> {
  // expected-error @below {{expected 2 offsets, sizes and strides}}
  %0 = tensor.extract_slice %m[0] [4] [1] : tensor<4x4xf32> to tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @f(%x: tensor<4xf32>) -> tensor<4xf16> {
  // expected-error @below {{the result of this op cannot have the type tensor<4xf16>}}
  %0 = tensor.extract_slice %x[0] [4] [1] : tensor<4xf32> to tensor<4xf16>
  return %0 : tensor<4xf16>
}

// -----

func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = linalg.map outs(%x : tensor<4xf32>) () {
    // expected-error @below {{arith.addf cannot take a tensor here}}
    %t = arith.addf %x, %x : tensor<4xf32>
    %i = arith.constant 0 : index
    %e = tensor.extract %t[%i] : tensor<4xf32>
    linalg.yield %e : f32
  }
  return %0 : tensor<4xf32>
}

// -----

func.func @f(%v: f32) -> tensor<4xf32> {
  // expected-error @below {{the body of this op does not fit it}}
  %0 = tensor.generate {
  ^bb0(%i: index):
    "test.termop"(%v) : (f32) -> ()
  } : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @f() {
  // expected-error @below {{this kind of constant is not supported}}
  %0 = arith.constant dense<1.0> : vector<4xf32>
  return
}
