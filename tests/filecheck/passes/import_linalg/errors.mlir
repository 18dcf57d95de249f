// RUN: ascfuse-opt %s --split-input-file --verify-diagnostics --convert-linalg-to-asc

// expected-error @+1 {{argument 0 is f64}}
func.func @argument(%x: tensor<4xf64>) {
  return
}

// -----

func.func @result(%x: tensor<4xf32>) -> tensor<4xf64> {
  %0 = arith.extf %x : tensor<4xf32> to tensor<4xf64>
  // expected-error @+1 {{result 0 is f64}}
  return %0 : tensor<4xf64>
}

// -----

// expected-error @+1 {{the type memref<4xf32> is not supported}}
func.func @memref(%x: memref<4xf32>) {
  return
}

// -----

func.func @unknown_op() {
  // expected-error @+1 {{memref.alloc is not supported}}
  %0 = memref.alloc() : memref<4xf32>
  return
}

// -----

func.func @recursive(%x: f32) -> f32 {
  // expected-error @+1 {{the function recursive calls itself}}
  %0 = call @recursive(%x) : (f32) -> f32
  return %0 : f32
}

// -----

func.func private @external()
func.func @calls_external() {
  // expected-error @+1 {{the function external has no body}}
  call @external() : () -> ()
  return
}

// -----

func.func @branch(%c: i1, %x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{scf.if is supported only as the broadcast of a dynamic dimension}}
  %0 = scf.if %c -> (tensor<4xf32>) {
    scf.yield %x : tensor<4xf32>
  } else {
    scf.yield %x : tensor<4xf32>
  }
  return %0 : tensor<4xf32>
}

// -----

func.func @size_from_data(%n: index) -> tensor<?xf32> {
  // expected-error @+1 {{a size of this op depends on data}}
  %0 = tensor.empty(%n) : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

func.func @slice_outside(%x: tensor<4xf32>) -> tensor<2xf32> {
  %c3 = arith.constant 3 : index
  // expected-error @+1 {{this op fails for every input: an index leaves a dimension of size 4}}
  %0 = tensor.extract_slice %x[%c3] [2] [1] : tensor<4xf32> to tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

// The assertion is stricter than the bound of the gather.
func.func @assert_on_data(%x: tensor<4xf32>, %i: index) -> f32 {
  %c3 = arith.constant 3 : index
  %small = arith.cmpi slt, %i, %c3 : index
  // expected-error @+1 {{a kernel cannot check this assertion on data}}
  cf.assert %small, "too large"
  %0 = tensor.extract %x[%i] : tensor<4xf32>
  return %0 : f32
}

// -----

func.func @recurrence(%x: tensor<4xf32>, %init: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{the way in which this op combines its elements is not supported}}
  %0 = linalg.reduce { arith.divf } ins(%x : tensor<4xf32>) outs(%init : tensor<f32>) dimensions = [0]
  return %0 : tensor<f32>
}

// -----

func.func @diagonal(%x: tensor<4xf32>, %y: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // expected-error @+1 {{a result is written through the map}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<4xf32>) outs(%y : tensor<4x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}
