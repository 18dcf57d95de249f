// RUN: ascfuse-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<4xf32>, %i: index) {
  // expected-error @below {{no cast leads from index to f32}}
  %0 = linalg.fill ins(%i : index) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{'indexing_maps' is missing}}
  %0 = linalg.generic {iterator_types = ["parallel"]} outs(%x : tensor<4xf32>) {
  ^bb0(%a: f32):
    linalg.yield %a : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{'indexing_maps' needs an affine map for each of the 1 operands}}
  %0 = linalg.generic {indexing_maps = [], iterator_types = ["parallel"]} outs(%x : tensor<4xf32>) {
  ^bb0(%a: f32):
    linalg.yield %a : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{'iterator_types' is missing}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>]} outs(%x : tensor<4xf32>) {
  ^bb0(%a: f32):
    linalg.yield %a : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{an iterator must be parallel or reduction}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["window"]} outs(%x : tensor<4xf32>) {
  ^bb0(%a: f32):
    linalg.yield %a : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{the body's arguments must have the types (f32)}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : tensor<4xf32>) {
  ^bb0(%a: f16):
    linalg.yield %a : f16
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{the results must have the types of the inits}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : tensor<4xf32>) {
  ^bb0(%a: f32):
    linalg.yield %a : f32
  } -> tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<4x4xf32>) {
  // expected-error @below {{operand 0 needs a map from 1 loops to 2 indices}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : tensor<4x4xf32>) {
  ^bb0(%a: f32):
    linalg.yield %a : f32
  } -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{the size of every loop must be a dimension of some operand}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]} outs(%x : tensor<4xf32>) {
  ^bb0(%a: f32):
    linalg.yield %a : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{expected operands and a body of one block}}
  "linalg.add"() : () -> ()
  return
}

// -----

func.func @f() {
  // expected-error @below {{expected 'ins' and 'outs'}}
  linalg.add
  return
}

// -----

func.func @f(%x: tensor<4xf32>, %y: tensor<4x4xf32>) {
  // expected-error @below {{'dimensions' must be distinct and below 2}}
  %0 = linalg.broadcast ins(%x : tensor<4xf32>) outs(%y : tensor<4x4xf32>) dimensions = [2]
  return
}

// -----

func.func @f(%x: tensor<1x1x1xf32>) {
  // expected-error @below {{'strides' must be a list of integers}}
  %0 = linalg.conv_1d_nwc_wcf {strides = "one"} ins(%x, %x : tensor<1x1x1xf32>, tensor<1x1x1xf32>)
      outs(%x : tensor<1x1x1xf32>) -> tensor<1x1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x1x1xf32>) {
  // expected-error @below {{'strides' must be 1 positive integers}}
  %0 = linalg.conv_1d_nwc_wcf {strides = dense<0> : tensor<1xi64>} ins(%x, %x : tensor<1x1x1xf32>, tensor<1x1x1xf32>)
      outs(%x : tensor<1x1x1xf32>) -> tensor<1x1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{'kind' must be one of}}
  %0 = linalg.elementwise kind=#linalg.elementwise_kind<cbrt> ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{'dimension' must be below the rank}}
  %0 = linalg.softmax dimension(1) ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{'dimension' must be an integer}}
  %0 = "linalg.softmax"(%x, %x) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{expected an input, an init and a result, all of one type}}
  %0 = linalg.softmax dimension(0) ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : tensor<4xf32>) {
  ^bb0(%a: f32):
    // expected-error @below {{the result must be an index}}
    %i = "linalg.index"() <{dim = 0 : i64}> : () -> i32
    linalg.yield %a : f32
  } -> tensor<4xf32>
  return
}
