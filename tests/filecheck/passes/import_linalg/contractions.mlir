// RUN: ascfuse-opt %s --split-input-file --convert-linalg-to-asc | filecheck %s
// RUN: ascfuse-opt %workloads/linear_bias_gelu/dynamic.mlir --convert-linalg-to-asc | filecheck %s --check-prefix LINEAR
// RUN: ascfuse-opt %workloads/conv2d_bias_relu/small.mlir --convert-linalg-to-asc | filecheck %s --check-prefix CONV

// The weight's transpose and its broadcast over the batch leave no op.
// LINEAR:      [[X:%\w+]] = asc.load %x0
// LINEAR-NEXT: [[W:%\w+]] = asc.load %x1 strides <131, 1> : !asc.tensor<[@{{\w+}}, @k], f16>
// LINEAR-NEXT: asc.matmul [[X]], [[W]] over [@k] : !asc.tensor<[{{.*}}], f32>

// CONV-NOT: asc.concat
// CONV:     asc.conv2d {{.*}} pads <1, 1, 1, 1>

// CHECK-LABEL: asc.graph @quantized
// CHECK:         [[P:%\w+]] = asc.matmul {{.*}} over [@k] weight_offset input_offset
// CHECK:         asc.add [[P]]
func.func @quantized(%a: tensor<4x8xi8>, %b: tensor<8x2xi8>, %p: i32, %q: i32, %c: tensor<4x2xi32>) -> tensor<4x2xi32> {
  %0 = linalg.quantized_matmul ins(%a, %b, %p, %q : tensor<4x8xi8>, tensor<8x2xi8>, i32, i32)
    outs(%c : tensor<4x2xi32>) -> tensor<4x2xi32>
  return %0 : tensor<4x2xi32>
}

// -----

// With neither rows nor columns, a product is work for the vector cores.
// CHECK-LABEL: asc.graph @dot
// CHECK:         asc.mul
// CHECK-NEXT:    asc.reduce sum
func.func @dot(%a: tensor<8xf32>, %c: tensor<f32>) -> tensor<f32> {
  %0 = linalg.dot ins(%a, %a : tensor<8xf32>, tensor<8xf32>) outs(%c : tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
