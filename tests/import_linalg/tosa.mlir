// Lowered to linalg by mlir-opt in test_import.py.

func.func @conv(%x: tensor<2x7x8x3xf32>, %w: tensor<4x3x3x3xf32>, %b: tensor<4xf32>) -> tensor<2x4x4x4xf32> {
  %z = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %0 = tosa.conv2d %x, %w, %b, %z, %z {acc_type = f32, pad = array<i64: 1, 1, 1, 0>, stride = array<i64: 2, 2>, dilation = array<i64: 1, 1>} : (tensor<2x7x8x3xf32>, tensor<4x3x3x3xf32>, tensor<4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<2x4x4x4xf32>
  return %0 : tensor<2x4x4x4xf32>
}
func.func @qconv(%x: tensor<2x7x8x3xi8>, %w: tensor<4x3x3x3xi8>, %b: tensor<4xi32>) -> tensor<2x7x8x4xi8> {
  %z = "tosa.const"() {values = dense<3> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = "tosa.const"() {values = dense<-2> : tensor<1xi8>} : () -> tensor<1xi8>
  %0 = tosa.conv2d %x, %w, %b, %z, %y {acc_type = i32, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>} : (tensor<2x7x8x3xi8>, tensor<4x3x3x3xi8>, tensor<4xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x7x8x4xi32>
  %m = "tosa.const"() {values = dense<1073741824> : tensor<1xi32>} : () -> tensor<1xi32>
  %s = "tosa.const"() {values = dense<33> : tensor<1xi8>} : () -> tensor<1xi8>
  %zi = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %1 = tosa.rescale %0, %m, %s, %zi, %z {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<2x7x8x4xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<2x7x8x4xi8>
  return %1 : tensor<2x7x8x4xi8>
}
func.func @depthwise(%x: tensor<2x7x8x3xf32>, %w: tensor<3x3x3x2xf32>, %b: tensor<6xf32>) -> tensor<2x7x8x6xf32> {
  %z = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %0 = tosa.depthwise_conv2d %x, %w, %b, %z, %z {acc_type = f32, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>} : (tensor<2x7x8x3xf32>, tensor<3x3x3x2xf32>, tensor<6xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<2x7x8x6xf32>
  return %0 : tensor<2x7x8x6xf32>
}
func.func @pools(%x: tensor<?x7x8x3xf32>) -> (tensor<?x4x4x3xf32>, tensor<?x4x4x3xf32>) {
  %z = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %0 = tosa.max_pool2d %x {kernel = array<i64: 3, 3>, pad = array<i64: 1, 1, 1, 0>, stride = array<i64: 2, 2>} : (tensor<?x7x8x3xf32>) -> tensor<?x4x4x3xf32>
  %1 = tosa.avg_pool2d %x, %z, %z {acc_type = f32, kernel = array<i64: 3, 3>, pad = array<i64: 1, 1, 1, 0>, stride = array<i64: 2, 2>} : (tensor<?x7x8x3xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<?x4x4x3xf32>
  return %0, %1 : tensor<?x4x4x3xf32>, tensor<?x4x4x3xf32>
}
func.func @qmatmul(%a: tensor<2x5x3xi8>, %b: tensor<2x3x6xi8>) -> tensor<2x5x6xi32> {
  %z = "tosa.const"() {values = dense<3> : tensor<1xi8>} : () -> tensor<1xi8>
  %0 = tosa.matmul %a, %b, %z, %z : (tensor<2x5x3xi8>, tensor<2x3x6xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x5x6xi32>
  return %0 : tensor<2x5x6xi32>
}
func.func @layout(%x: tensor<?x4x6xf32>) -> tensor<?x14x4xf32> {
  %s = tosa.const_shape {values = dense<[-1, 6, 4]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %0 = tosa.reshape %x, %s : (tensor<?x4x6xf32>, !tosa.shape<3>) -> tensor<?x6x4xf32>
  %1 = tosa.transpose %x {perms = array<i32: 0, 2, 1>} : (tensor<?x4x6xf32>) -> tensor<?x6x4xf32>
  %2 = tosa.reverse %1 {axis = 1 : i32} : (tensor<?x6x4xf32>) -> tensor<?x6x4xf32>
  %3 = tosa.concat %0, %2 {axis = 1 : i32} : (tensor<?x6x4xf32>, tensor<?x6x4xf32>) -> tensor<?x12x4xf32>
  %p = tosa.const_shape {values = dense<[0, 0, 1, 1, 0, 0]> : tensor<6xindex>} : () -> !tosa.shape<6>
  %z = "tosa.const"() {values = dense<2.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %4 = tosa.pad %3, %p, %z : (tensor<?x12x4xf32>, !tosa.shape<6>, tensor<1xf32>) -> tensor<?x14x4xf32>
  return %4 : tensor<?x14x4xf32>
}
func.func @softmax(%x: tensor<?x9xf32>, %y: tensor<?x9xf32>) -> tensor<?x9xf32> {
  %a = tosa.add %x, %y : (tensor<?x9xf32>, tensor<?x9xf32>) -> tensor<?x9xf32>
  %0 = tosa.reduce_max %a {axis = 1 : i32} : (tensor<?x9xf32>) -> tensor<?x1xf32>
  %1 = tosa.sub %a, %0 : (tensor<?x9xf32>, tensor<?x1xf32>) -> tensor<?x9xf32>
  %2 = tosa.exp %1 : (tensor<?x9xf32>) -> tensor<?x9xf32>
  %3 = tosa.reduce_sum %2 {axis = 1 : i32} : (tensor<?x9xf32>) -> tensor<?x1xf32>
  %4 = tosa.sub %2, %3 : (tensor<?x9xf32>, tensor<?x1xf32>) -> tensor<?x9xf32>
  %5 = tosa.add %4, %x : (tensor<?x9xf32>, tensor<?x9xf32>) -> tensor<?x9xf32>
  return %5 : tensor<?x9xf32>
}
func.func @gather(%x: tensor<2x5x3xf32>, %i: tensor<2x4xi32>) -> tensor<2x8x3xf32> {
  %0 = tosa.gather %x, %i : (tensor<2x5x3xf32>, tensor<2x4xi32>) -> tensor<2x4x3xf32>
  %s = tosa.const_shape {values = dense<[1, 2, 1]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %1 = tosa.tile %0, %s : (tensor<2x4x3xf32>, !tosa.shape<3>) -> tensor<2x8x3xf32>
  return %1 : tensor<2x8x3xf32>
}
func.func @resize(%x: tensor<1x4x5x2xf32>) -> (tensor<1x8x10x2xf32>, tensor<1x8x10x2xf32>) {
  %s = tosa.const_shape {values = dense<[4, 2, 4, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %o = tosa.const_shape {values = dense<[-1, -1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %b = tosa.const_shape {values = dense<[1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.resize %x, %s, %o, %b {mode = BILINEAR} : (tensor<1x4x5x2xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x8x10x2xf32>
  %1 = tosa.resize %x, %s, %o, %b {mode = NEAREST_NEIGHBOR} : (tensor<1x4x5x2xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x8x10x2xf32>
  return %0, %1 : tensor<1x8x10x2xf32>, tensor<1x8x10x2xf32>
}
func.func @argmax(%a: tensor<4x9xf32>) -> (tensor<4xi32>, tensor<4xi32>, tensor<4x1xf32>) {
  %0 = tosa.argmax %a {axis = 1 : i32} : (tensor<4x9xf32>) -> tensor<4xi32>
  %1 = tosa.argmax %a {axis = 1 : i32, nan_mode = IGNORE} : (tensor<4x9xf32>) -> tensor<4xi32>
  %2 = tosa.reduce_max %a {axis = 1 : i32, nan_mode = IGNORE} : (tensor<4x9xf32>) -> tensor<4x1xf32>
  return %0, %1, %2 : tensor<4xi32>, tensor<4xi32>, tensor<4x1xf32>
}
