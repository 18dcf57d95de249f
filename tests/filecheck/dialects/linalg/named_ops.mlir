// Each function has one named op. They print as they parse, in both forms.
// tests/reference/test_upstream.py holds what they compute against upstream MLIR.
// RUN: ascfuse-opt %s -o %t
// RUN: ascfuse-opt %t --mlir-print-op-generic | ascfuse-opt | filecheck %s

// CHECK: linalg.matmul {{.*}}outs
func.func @matmul(%a: tensor<3x5xf16>, %b: tensor<5x4xf16>, %out: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<3x5xf16>, tensor<5x4xf16>) outs(%out : tensor<3x4xf32>) -> tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

// CHECK: linalg.matmul {{.*}}outs
func.func @matmul_2(%a: tensor<5x3xf32>, %b: tensor<4x5xf32>, %out: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %0 = linalg.matmul indexing_maps = [affine_map<(d0, d1, d2) -> (d2, d0)>, affine_map<(d0, d1, d2) -> (d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>] ins(%a, %b : tensor<5x3xf32>, tensor<4x5xf32>) outs(%out : tensor<3x4xf32>) -> tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

// CHECK: linalg.matmul {{.*}}outs
func.func @matmul_3(%a: tensor<3x5xi8>, %b: tensor<5x4xi8>, %out: tensor<3x4xi32>) -> tensor<3x4xi32> {
  %0 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %b : tensor<3x5xi8>, tensor<5x4xi8>) outs(%out : tensor<3x4xi32>) -> tensor<3x4xi32>
  return %0 : tensor<3x4xi32>
}

// CHECK: linalg.contract {{.*}}outs
func.func @contract(%a: tensor<3x5xf32>, %b: tensor<4x5xf32>, %out: tensor<4x3xf32>) -> tensor<4x3xf32> {
  %0 = linalg.contract indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d1, d2)>, affine_map<(d0, d1, d2) -> (d1, d0)>] ins(%a, %b : tensor<3x5xf32>, tensor<4x5xf32>) outs(%out : tensor<4x3xf32>) -> tensor<4x3xf32>
  return %0 : tensor<4x3xf32>
}

// CHECK: linalg.batch_matmul {{.*}}outs
func.func @batch_matmul(%a: tensor<2x3x5xi8>, %b: tensor<2x5x4xi8>, %out: tensor<2x3x4xi32>) -> tensor<2x3x4xi32> {
  %0 = linalg.batch_matmul ins(%a, %b : tensor<2x3x5xi8>, tensor<2x5x4xi8>) outs(%out : tensor<2x3x4xi32>) -> tensor<2x3x4xi32>
  return %0 : tensor<2x3x4xi32>
}

// CHECK: linalg.batch_reduce_matmul {{.*}}outs
func.func @batch_reduce_matmul(%a: tensor<2x3x5xf32>, %b: tensor<2x5x4xf32>, %out: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %0 = linalg.batch_reduce_matmul ins(%a, %b : tensor<2x3x5xf32>, tensor<2x5x4xf32>) outs(%out : tensor<3x4xf32>) -> tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

// CHECK: linalg.matvec {{.*}}outs
func.func @matvec(%a: tensor<3x5xf32>, %b: tensor<5xf32>, %out: tensor<3xf32>) -> tensor<3xf32> {
  %0 = linalg.matvec ins(%a, %b : tensor<3x5xf32>, tensor<5xf32>) outs(%out : tensor<3xf32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK: linalg.vecmat {{.*}}outs
func.func @vecmat(%a: tensor<5xf32>, %b: tensor<5x4xf32>, %out: tensor<4xf32>) -> tensor<4xf32> {
  %0 = linalg.vecmat ins(%a, %b : tensor<5xf32>, tensor<5x4xf32>) outs(%out : tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK: linalg.dot {{.*}}outs
func.func @dot(%a: tensor<5xf32>, %b: tensor<5xf32>, %out: tensor<f32>) -> tensor<f32> {
  %0 = linalg.dot ins(%a, %b : tensor<5xf32>, tensor<5xf32>) outs(%out : tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK: linalg.batch_matvec {{.*}}outs
func.func @batch_matvec(%a: tensor<2x3x5xf32>, %b: tensor<2x5xf32>, %out: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = linalg.batch_matvec ins(%a, %b : tensor<2x3x5xf32>, tensor<2x5xf32>) outs(%out : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK: linalg.batch_vecmat {{.*}}outs
func.func @batch_vecmat(%a: tensor<2x5xf32>, %b: tensor<2x5x4xf32>, %out: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %0 = linalg.batch_vecmat ins(%a, %b : tensor<2x5xf32>, tensor<2x5x4xf32>) outs(%out : tensor<2x4xf32>) -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK: linalg.mmt4d {{.*}}outs
func.func @mmt4d(%a: tensor<2x3x4x5xf32>, %b: tensor<6x3x7x5xf32>, %out: tensor<2x6x4x7xf32>) -> tensor<2x6x4x7xf32> {
  %0 = linalg.mmt4d ins(%a, %b : tensor<2x3x4x5xf32>, tensor<6x3x7x5xf32>) outs(%out : tensor<2x6x4x7xf32>) -> tensor<2x6x4x7xf32>
  return %0 : tensor<2x6x4x7xf32>
}

// CHECK: linalg.quantized_matmul {{.*}}outs
func.func @quantized_matmul(%a: tensor<3x5xi8>, %b: tensor<5x4xi8>, %c: i32, %d: i32, %out: tensor<3x4xi32>) -> tensor<3x4xi32> {
  %0 = linalg.quantized_matmul ins(%a, %b, %c, %d : tensor<3x5xi8>, tensor<5x4xi8>, i32, i32) outs(%out : tensor<3x4xi32>) -> tensor<3x4xi32>
  return %0 : tensor<3x4xi32>
}

// CHECK: linalg.quantized_batch_matmul {{.*}}outs
func.func @quantized_batch_matmul(%a: tensor<2x3x5xi8>, %b: tensor<2x5x4xi8>, %c: i32, %d: i32, %out: tensor<2x3x4xi32>) -> tensor<2x3x4xi32> {
  %0 = linalg.quantized_batch_matmul ins(%a, %b, %c, %d : tensor<2x3x5xi8>, tensor<2x5x4xi8>, i32, i32) outs(%out : tensor<2x3x4xi32>) -> tensor<2x3x4xi32>
  return %0 : tensor<2x3x4xi32>
}

// CHECK: linalg.conv_2d {{.*}}outs
func.func @conv_2d(%a: tensor<6x7xf32>, %b: tensor<2x3xf32>, %out: tensor<5x5xf32>) -> tensor<5x5xf32> {
  %0 = linalg.conv_2d ins(%a, %b : tensor<6x7xf32>, tensor<2x3xf32>) outs(%out : tensor<5x5xf32>) -> tensor<5x5xf32>
  return %0 : tensor<5x5xf32>
}

// CHECK: linalg.conv_1d_nwc_wcf {{.*}}outs
func.func @conv_1d_nwc_wcf(%a: tensor<2x9x3xf32>, %b: tensor<2x3x4xf32>, %out: tensor<2x4x4xf32>) -> tensor<2x4x4xf32> {
  %0 = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>} ins(%a, %b : tensor<2x9x3xf32>, tensor<2x3x4xf32>) outs(%out : tensor<2x4x4xf32>) -> tensor<2x4x4xf32>
  return %0 : tensor<2x4x4xf32>
}

// CHECK: linalg.conv_2d_nchw_fchw {{.*}}outs
func.func @conv_2d_nchw_fchw(%a: tensor<2x3x8x9xf16>, %b: tensor<4x3x2x3xf16>, %out: tensor<2x4x4x5xf32>) -> tensor<2x4x4x5xf32> {
  %0 = linalg.conv_2d_nchw_fchw {dilations = dense<[1, 2]> : tensor<2xi64>, strides = dense<[2, 1]> : tensor<2xi64>} ins(%a, %b : tensor<2x3x8x9xf16>, tensor<4x3x2x3xf16>) outs(%out : tensor<2x4x4x5xf32>) -> tensor<2x4x4x5xf32>
  return %0 : tensor<2x4x4x5xf32>
}

// CHECK: linalg.conv_2d_nhwc_hwcf {{.*}}outs
func.func @conv_2d_nhwc_hwcf(%a: tensor<2x8x9x3xf32>, %b: tensor<2x3x3x4xf32>, %out: tensor<2x4x5x4xf32>) -> tensor<2x4x5x4xf32> {
  %0 = linalg.conv_2d_nhwc_hwcf {dilations = dense<[1, 2]> : tensor<2xi64>, strides = dense<[2, 1]> : tensor<2xi64>} ins(%a, %b : tensor<2x8x9x3xf32>, tensor<2x3x3x4xf32>) outs(%out : tensor<2x4x5x4xf32>) -> tensor<2x4x5x4xf32>
  return %0 : tensor<2x4x5x4xf32>
}

// CHECK: linalg.conv_2d_nhwc_fhwc_q {{.*}}outs
func.func @conv_2d_nhwc_fhwc_q(%a: tensor<2x8x9x3xi8>, %b: tensor<4x2x3x3xi8>, %c: i32, %d: i32, %out: tensor<2x4x5x4xi32>) -> tensor<2x4x5x4xi32> {
  %0 = linalg.conv_2d_nhwc_fhwc_q {dilations = dense<[1, 2]> : tensor<2xi64>, strides = dense<[2, 1]> : tensor<2xi64>} ins(%a, %b, %c, %d : tensor<2x8x9x3xi8>, tensor<4x2x3x3xi8>, i32, i32) outs(%out : tensor<2x4x5x4xi32>) -> tensor<2x4x5x4xi32>
  return %0 : tensor<2x4x5x4xi32>
}

// CHECK: linalg.conv_2d_ngchw_gfchw {{.*}}outs
func.func @conv_2d_ngchw_gfchw(%a: tensor<1x2x3x8x9xf32>, %b: tensor<2x4x3x2x3xf32>, %out: tensor<1x2x4x4x5xf32>) -> tensor<1x2x4x4x5xf32> {
  %0 = linalg.conv_2d_ngchw_gfchw {dilations = dense<[1, 2]> : tensor<2xi64>, strides = dense<[2, 1]> : tensor<2xi64>} ins(%a, %b : tensor<1x2x3x8x9xf32>, tensor<2x4x3x2x3xf32>) outs(%out : tensor<1x2x4x4x5xf32>) -> tensor<1x2x4x4x5xf32>
  return %0 : tensor<1x2x4x4x5xf32>
}

// CHECK: linalg.conv_2d_ngchw_fgchw {{.*}}outs
func.func @conv_2d_ngchw_fgchw(%a: tensor<1x2x3x8x9xf32>, %b: tensor<4x2x3x2x3xf32>, %out: tensor<1x2x4x4x5xf32>) -> tensor<1x2x4x4x5xf32> {
  %0 = linalg.conv_2d_ngchw_fgchw {dilations = dense<[1, 2]> : tensor<2xi64>, strides = dense<[2, 1]> : tensor<2xi64>} ins(%a, %b : tensor<1x2x3x8x9xf32>, tensor<4x2x3x2x3xf32>) outs(%out : tensor<1x2x4x4x5xf32>) -> tensor<1x2x4x4x5xf32>
  return %0 : tensor<1x2x4x4x5xf32>
}

// CHECK: linalg.conv_2d_nhwgc_gfhwc {{.*}}outs
func.func @conv_2d_nhwgc_gfhwc(%a: tensor<1x8x9x2x3xf32>, %b: tensor<2x4x2x3x3xf32>, %out: tensor<1x4x5x2x4xf32>) -> tensor<1x4x5x2x4xf32> {
  %0 = linalg.conv_2d_nhwgc_gfhwc {dilations = dense<[1, 2]> : tensor<2xi64>, strides = dense<[2, 1]> : tensor<2xi64>} ins(%a, %b : tensor<1x8x9x2x3xf32>, tensor<2x4x2x3x3xf32>) outs(%out : tensor<1x4x5x2x4xf32>) -> tensor<1x4x5x2x4xf32>
  return %0 : tensor<1x4x5x2x4xf32>
}

// CHECK: linalg.conv_3d_ncdhw_fcdhw {{.*}}outs
func.func @conv_3d_ncdhw_fcdhw(%a: tensor<1x2x4x5x6xf32>, %b: tensor<3x2x2x2x2xf32>, %out: tensor<1x3x3x4x5xf32>) -> tensor<1x3x3x4x5xf32> {
  %0 = linalg.conv_3d_ncdhw_fcdhw ins(%a, %b : tensor<1x2x4x5x6xf32>, tensor<3x2x2x2x2xf32>) outs(%out : tensor<1x3x3x4x5xf32>) -> tensor<1x3x3x4x5xf32>
  return %0 : tensor<1x3x3x4x5xf32>
}

// CHECK: linalg.depthwise_conv_2d_nchw_chw {{.*}}outs
func.func @depthwise_conv_2d_nchw_chw(%a: tensor<2x3x8x9xf32>, %b: tensor<3x2x3xf32>, %out: tensor<2x3x4x5xf32>) -> tensor<2x3x4x5xf32> {
  %0 = linalg.depthwise_conv_2d_nchw_chw {dilations = dense<[1, 2]> : tensor<2xi64>, strides = dense<[2, 1]> : tensor<2xi64>} ins(%a, %b : tensor<2x3x8x9xf32>, tensor<3x2x3xf32>) outs(%out : tensor<2x3x4x5xf32>) -> tensor<2x3x4x5xf32>
  return %0 : tensor<2x3x4x5xf32>
}

// CHECK: linalg.depthwise_conv_2d_nhwc_hwcm {{.*}}outs
func.func @depthwise_conv_2d_nhwc_hwcm(%a: tensor<2x8x9x3xf32>, %b: tensor<2x3x3x2xf32>, %out: tensor<2x4x5x3x2xf32>) -> tensor<2x4x5x3x2xf32> {
  %0 = linalg.depthwise_conv_2d_nhwc_hwcm {dilations = dense<[1, 2]> : tensor<2xi64>, strides = dense<[2, 1]> : tensor<2xi64>} ins(%a, %b : tensor<2x8x9x3xf32>, tensor<2x3x3x2xf32>) outs(%out : tensor<2x4x5x3x2xf32>) -> tensor<2x4x5x3x2xf32>
  return %0 : tensor<2x4x5x3x2xf32>
}

// CHECK: linalg.depthwise_conv_2d_nhwc_hwc_q {{.*}}outs
func.func @depthwise_conv_2d_nhwc_hwc_q(%a: tensor<2x8x9x3xi8>, %b: tensor<2x3x3xi8>, %c: i32, %d: i32, %out: tensor<2x4x5x3xi32>) -> tensor<2x4x5x3xi32> {
  %0 = linalg.depthwise_conv_2d_nhwc_hwc_q {dilations = dense<[1, 2]> : tensor<2xi64>, strides = dense<[2, 1]> : tensor<2xi64>} ins(%a, %b, %c, %d : tensor<2x8x9x3xi8>, tensor<2x3x3xi8>, i32, i32) outs(%out : tensor<2x4x5x3xi32>) -> tensor<2x4x5x3xi32>
  return %0 : tensor<2x4x5x3xi32>
}

// CHECK: linalg.pooling_nchw_max {{.*}}outs
func.func @pooling_nchw_max(%a: tensor<2x3x8x9xf32>, %b: tensor<2x3xf32>, %out: tensor<2x3x4x5xf32>) -> tensor<2x3x4x5xf32> {
  %0 = linalg.pooling_nchw_max {dilations = dense<[1, 2]> : tensor<2xi64>, strides = dense<[2, 1]> : tensor<2xi64>} ins(%a, %b : tensor<2x3x8x9xf32>, tensor<2x3xf32>) outs(%out : tensor<2x3x4x5xf32>) -> tensor<2x3x4x5xf32>
  return %0 : tensor<2x3x4x5xf32>
}

// CHECK: linalg.pooling_nhwc_sum {{.*}}outs
func.func @pooling_nhwc_sum(%a: tensor<2x8x9x3xf32>, %b: tensor<2x3xf32>, %out: tensor<2x4x5x3xf32>) -> tensor<2x4x5x3xf32> {
  %0 = linalg.pooling_nhwc_sum {dilations = dense<[1, 2]> : tensor<2xi64>, strides = dense<[2, 1]> : tensor<2xi64>} ins(%a, %b : tensor<2x8x9x3xf32>, tensor<2x3xf32>) outs(%out : tensor<2x4x5x3xf32>) -> tensor<2x4x5x3xf32>
  return %0 : tensor<2x4x5x3xf32>
}

// CHECK: linalg.pooling_nhwc_min_unsigned {{.*}}outs
func.func @pooling_nhwc_min_unsigned(%a: tensor<2x8x9x3xi32>, %b: tensor<2x3xi32>, %out: tensor<2x4x5x3xi32>) -> tensor<2x4x5x3xi32> {
  %0 = linalg.pooling_nhwc_min_unsigned {dilations = dense<[1, 2]> : tensor<2xi64>, strides = dense<[2, 1]> : tensor<2xi64>} ins(%a, %b : tensor<2x8x9x3xi32>, tensor<2x3xi32>) outs(%out : tensor<2x4x5x3xi32>) -> tensor<2x4x5x3xi32>
  return %0 : tensor<2x4x5x3xi32>
}

// CHECK: linalg.fill {{.*}}outs
func.func @fill(%a: f32, %out: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %0 = linalg.fill ins(%a : f32) outs(%out : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %0 : tensor<3x5xf32>
}

// CHECK: linalg.copy {{.*}}outs
func.func @copy(%a: tensor<3x5xi8>, %out: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %0 = linalg.copy ins(%a : tensor<3x5xi8>) outs(%out : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %0 : tensor<3x5xf32>
}

// CHECK: linalg.add {{.*}}outs
func.func @add(%a: tensor<3x5xf32>, %b: tensor<3x5xf32>, %out: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %0 = linalg.add ins(%a, %b : tensor<3x5xf32>, tensor<3x5xf32>) outs(%out : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %0 : tensor<3x5xf32>
}

// CHECK: linalg.max {{.*}}outs
func.func @max(%a: tensor<3x5xi32>, %b: tensor<3x5xi32>, %out: tensor<3x5xi32>) -> tensor<3x5xi32> {
  %0 = linalg.max ins(%a, %b : tensor<3x5xi32>, tensor<3x5xi32>) outs(%out : tensor<3x5xi32>) -> tensor<3x5xi32>
  return %0 : tensor<3x5xi32>
}

// CHECK: linalg.div_unsigned {{.*}}outs
func.func @div_unsigned(%a: tensor<3x5xi32>, %b: tensor<3x5xi32>, %out: tensor<3x5xi32>) -> tensor<3x5xi32> {
  %0 = linalg.div_unsigned ins(%a, %b : tensor<3x5xi32>, tensor<3x5xi32>) outs(%out : tensor<3x5xi32>) -> tensor<3x5xi32>
  return %0 : tensor<3x5xi32>
}

// CHECK: linalg.reciprocal {{.*}}outs
func.func @reciprocal(%a: tensor<3x5xf32>, %out: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %0 = linalg.reciprocal ins(%a : tensor<3x5xf32>) outs(%out : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %0 : tensor<3x5xf32>
}

// CHECK: linalg.square {{.*}}outs
func.func @square(%a: tensor<3x5xf32>, %out: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %0 = linalg.square ins(%a : tensor<3x5xf32>) outs(%out : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %0 : tensor<3x5xf32>
}

// CHECK: linalg.round {{.*}}outs
func.func @round(%a: tensor<3x5xf32>, %out: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %0 = linalg.round ins(%a : tensor<3x5xf32>) outs(%out : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %0 : tensor<3x5xf32>
}

// CHECK: linalg.select {{.*}}outs
func.func @select(%a: tensor<3x5xi1>, %b: tensor<3x5xf32>, %c: tensor<3x5xf32>, %out: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %0 = linalg.select ins(%a, %b, %c : tensor<3x5xi1>, tensor<3x5xf32>, tensor<3x5xf32>) outs(%out : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %0 : tensor<3x5xf32>
}

// CHECK: linalg.elementwise {{.*}}outs
func.func @elementwise(%a: tensor<3x5xf32>, %out: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %0 = linalg.elementwise kind = #linalg.elementwise_kind<erf> ins(%a : tensor<3x5xf32>) outs(%out : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %0 : tensor<3x5xf32>
}

// CHECK: linalg.elementwise {{.*}}outs
func.func @elementwise_2(%a: tensor<5x3xf32>, %b: tensor<5xf32>, %out: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %0 = linalg.elementwise kind = #linalg.elementwise_kind<sub> indexing_maps = [affine_map<(d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0, d1)>] ins(%a, %b : tensor<5x3xf32>, tensor<5xf32>) outs(%out : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %0 : tensor<3x5xf32>
}

// CHECK: linalg.softmax {{.*}}outs
func.func @softmax(%a: tensor<3x5x2xf32>, %out: tensor<3x5x2xf32>) -> tensor<3x5x2xf32> {
  %0 = linalg.softmax dimension(1) ins(%a : tensor<3x5x2xf32>) outs(%out : tensor<3x5x2xf32>) -> tensor<3x5x2xf32>
  return %0 : tensor<3x5x2xf32>
}

// CHECK: linalg.transpose {{.*}}outs
func.func @transpose(%a: tensor<2x3x4xf32>, %out: tensor<3x4x2xf32>) -> tensor<3x4x2xf32> {
  %0 = linalg.transpose ins(%a : tensor<2x3x4xf32>) outs(%out : tensor<3x4x2xf32>) permutation = [1, 2, 0]
  return %0 : tensor<3x4x2xf32>
}

// CHECK: linalg.broadcast {{.*}}outs
func.func @broadcast(%a: tensor<3xf32>, %out: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %0 = linalg.broadcast ins(%a : tensor<3xf32>) outs(%out : tensor<2x3x4xf32>) dimensions = [0, 2]
  return %0 : tensor<2x3x4xf32>
}

// CHECK: linalg.map ins
// CHECK-NEXT: arith.subf
func.func @map(%a: tensor<3x5xf32>, %b: tensor<3x5xf32>, %out: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %0 = linalg.map { arith.subf } ins(%a, %b : tensor<3x5xf32>, tensor<3x5xf32>) outs(%out : tensor<3x5xf32>)
  return %0 : tensor<3x5xf32>
}

// CHECK: linalg.reduce ins{{.*}} dimensions = [0, 2] (%[[IN:.*]]: f32, %[[SUM:.*]]: f32)
// CHECK-NEXT: arith.subf %[[SUM]], %[[IN]]
func.func @reduce(%a: tensor<2x3x4xf32>, %out: tensor<3xf32>) -> tensor<3xf32> {
  %0 = linalg.reduce { arith.subf } ins(%a : tensor<2x3x4xf32>) outs(%out : tensor<3xf32>) dimensions = [0, 2]
  return %0 : tensor<3xf32>
}
