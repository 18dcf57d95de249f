// relu(x @ weight + bias): a product on the cube cores, with what follows it fused in.
func.func @linear_relu(%x: tensor<1024x512xf16>, %weight: tensor<512x2048xf16>, %bias: tensor<2048xf32>)
    -> tensor<1024x2048xf16> {
  %zero = arith.constant 0.0 : f32
  %wide = tensor.empty() : tensor<1024x2048xf32>
  %biases = linalg.broadcast ins(%bias : tensor<2048xf32>) outs(%wide : tensor<1024x2048xf32>) dimensions = [0]
  %product = linalg.matmul ins(%x, %weight : tensor<1024x512xf16>, tensor<512x2048xf16>)
      outs(%biases : tensor<1024x2048xf32>) -> tensor<1024x2048xf32>
  %narrow = tensor.empty() : tensor<1024x2048xf16>
  %y = linalg.map ins(%product : tensor<1024x2048xf32>) outs(%narrow : tensor<1024x2048xf16>)
    (%sum: f32, %unused: f16) {
      %positive = arith.maximumf %sum, %zero : f32
      %result = arith.truncf %positive : f32 to f16
      linalg.yield %result : f16
    }
  return %y : tensor<1024x2048xf16>
}
