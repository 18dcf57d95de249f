// RUN: ascfuse-opt %s --split-input-file --verify-diagnostics

func.func @sizes(%a: tensor<3x5xf32>, %b: tensor<6x4xf32>, %c: tensor<3x4xf32>) {
  // expected-error @below {{loop d2 has size 5, but 6 in operand 1}}
  %0 = linalg.matmul ins(%a, %b : tensor<3x5xf32>, tensor<6x4xf32>) outs(%c : tensor<3x4xf32>) -> tensor<3x4xf32>
  return
}

// -----

func.func @window(%x: tensor<5xf32>, %w: tensor<3xf32>, %y: tensor<4xf32>) {
  // expected-error @below {{leaves operand 0, whose size there is 5}}
  %0 = linalg.conv_1d ins(%x, %w : tensor<5xf32>, tensor<3xf32>) outs(%y : tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @permutation(%x: tensor<2x2xf32>) {
  // expected-error @below {{[0, 0] is not a permutation}}
  %0 = linalg.transpose ins(%x : tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) permutation = [0, 0]
  return
}

// -----

func.func @function(%x: tensor<2xi32>) {
  // expected-error @below {{'exp' is not defined on i32}}
  %0 = linalg.exp ins(%x : tensor<2xi32>) outs(%x : tensor<2xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @yield(%x: tensor<2xf32>, %y: tensor<2xf16>) {
  // expected-error @below {{the body must end in a linalg.yield of (f16)}}
  %0 = linalg.map ins(%x : tensor<2xf32>) outs(%y : tensor<2xf16>) (%in: f32) {
    linalg.yield %in : f32
  }
  return
}

// -----

func.func @index(%x: tensor<2xindex>) {
  %0 = linalg.map outs(%x : tensor<2xindex>) () {
    // expected-error @below {{expected the number of a loop}}
    %1 = linalg.index 1 : index
    linalg.yield %1 : index
  }
  return
}
