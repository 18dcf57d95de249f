// Softmax over rows of any length. The host code picks a template for the actual shape:
//   ascfuse profile examples/softmax.mlir --shape 8192x1024
//   ascfuse profile examples/softmax.mlir --shape 4x1000000
func.func @softmax(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}
