// RUN: ascfuse-opt %s --split-input-file --convert-linalg-to-asc | filecheck %s

// Siblings share their axes and one load, a scalar is a buffer of rank 0, and names are kept.
// CHECK-LABEL: asc.graph @siblings(%x: !asc.buffer<[4, 8], f32>, %x1: !asc.buffer<[], f32>)
// CHECK-NEXT:    asc.axis @m original size <4>
// CHECK-NEXT:    asc.axis @n original size <8>
// CHECK-NEXT:    [[X:%\w+]] = asc.load %x strides <8, 1>
// CHECK-NEXT:    asc.exp [[X]] : !asc.tensor<[@m, @n], f32>
// CHECK:         [[S:%\w+]] = asc.load %x1 strides <> : !asc.tensor<[], f32>
// CHECK-NEXT:    %scaled = asc.mul [[X]], [[S]] : !asc.tensor<[@m, @n], f32>
func.func @siblings(%x: tensor<4x8xf32>, %arg1: f32) -> (tensor<4x8xf32>, tensor<4x8xf32>) {
  %0 = linalg.exp ins(%x : tensor<4x8xf32>) outs(%x : tensor<4x8xf32>) -> tensor<4x8xf32>
  %s = tensor.splat %arg1 : tensor<4x8xf32>
  %scaled = arith.mulf %x, %s : tensor<4x8xf32>
  return %0, %scaled : tensor<4x8xf32>, tensor<4x8xf32>
}

// -----

// A reshape cuts an axis into factors, for its producers too.
// CHECK-LABEL: asc.graph @factors
// CHECK:         asc.load %x strides <12, 4, 1> : !asc.tensor<[@b, @m, @n], f32>
// CHECK:         asc.reduce sum {{%\w+}} over [@n] : !asc.tensor<[@b, @m], f32>
func.func @factors(%x: tensor<?x12xf32>) -> tensor<?x3xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %b = tensor.dim %x, %c0 : tensor<?x12xf32>
  %0 = math.exp %x : tensor<?x12xf32>
  %1 = tensor.expand_shape %0 [[0], [1, 2]] output_shape [%b, 3, 4] : tensor<?x12xf32> into tensor<?x3x4xf32>
  %init = tensor.splat %zero[%b] : tensor<?x3xf32>
  %2 = linalg.reduce { arith.addf } ins(%1 : tensor<?x3x4xf32>) outs(%init : tensor<?x3xf32>) dimensions = [2]
  return %2 : tensor<?x3xf32>
}

// -----

// A tensor cannot have one axis twice: a cheap producer is computed again from another view.
// CHECK-LABEL: asc.graph @symmetric
// CHECK:         asc.load %x strides <4, 1> : !asc.tensor<[@m, @n], f32>
// CHECK:         asc.load %x strides <4, 1> : !asc.tensor<[@n, @m], f32>
// CHECK-NOT:     asc.workspace
func.func @symmetric(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = math.exp %x : tensor<4x4xf32>
  %1 = linalg.transpose ins(%0 : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) permutation = [1, 0]
  %2 = arith.addf %0, %1 : tensor<4x4xf32>
  return %2 : tensor<4x4xf32>
}

// -----

// One with a reduction in it goes through the workspace.
// CHECK-LABEL: asc.graph @symmetric_softmax
// CHECK:         [[Y:%\w+]] = asc.div
// CHECK-NEXT:    %w = asc.workspace : !asc.buffer<[4, 4], f32>
// CHECK-NEXT:    asc.store [[Y]], %w strides <4, 1>
// CHECK-NEXT:    asc.load %w strides <4, 1> : !asc.tensor<[@n, @m], f32>
func.func @symmetric_softmax(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = linalg.softmax dimension(1) ins(%x : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = linalg.transpose ins(%0 : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) permutation = [1, 0]
  %2 = arith.addf %0, %1 : tensor<4x4xf32>
  return %2 : tensor<4x4xf32>
}

// -----

// Calls are inlined. An input that is returned is copied, once for each time.
// CHECK-NOT:   func.func
// CHECK-LABEL: asc.graph @calls
// CHECK:         [[X:%\w+]] = asc.load %x
// CHECK-NEXT:    asc.store [[X]], %y1
// CHECK-NEXT:    asc.store [[X]], %y2
// CHECK-NEXT:    [[ONCE:%\w+]] = asc.exp [[X]]
// CHECK-NEXT:    asc.exp [[ONCE]]
func.func private @exp(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = math.exp %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}
func.func @calls(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
  %0 = call @exp(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %1 = call @exp(%0) : (tensor<4xf32>) -> tensor<4xf32>
  return %1, %x, %x : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
}

// -----

// CHECK-LABEL: asc.graph @constants
// CHECK:         %data = asc.data "01000200" : !asc.buffer<[2], i16>
// CHECK:         asc.constant <7> : !asc.tensor<[], i16>
func.func @constants() -> tensor<2xi16> {
  %list = arith.constant dense<[1, 2]> : tensor<2xi16>
  %splat = arith.constant dense<7> : tensor<2xi16>
  %0 = arith.addi %list, %splat : tensor<2xi16>
  return %0 : tensor<2xi16>
}
