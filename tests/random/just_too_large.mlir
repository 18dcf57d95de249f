// Found by a random program: whole rows of this kernel need a little more UB than there is, and than the estimate says.
func.func @random(%x0: tensor<256x256xi64>, %x1: tensor<256x256xi64>) -> (tensor<65536x1xi64>) {
  %1 = tensor.empty() : tensor<256x256xi64>
  %2 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]}
      ins(%x0, %x1 : tensor<256x256xi64>, tensor<256x256xi64>) outs(%1 : tensor<256x256xi64>) {
  ^bb0(%in0: i64, %in1: i64, %out0: i64):
    %y = arith.minui %in0, %in1 : i64
    linalg.yield %y : i64
  } -> (tensor<256x256xi64>)
  %3 = tensor.empty() : tensor<256x256xi64>
  %4 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]}
      ins(%2, %2 : tensor<256x256xi64>, tensor<256x256xi64>) outs(%3 : tensor<256x256xi64>) {
  ^bb0(%in0: i64, %in1: i64, %out0: i64):
    %y = arith.subi %in0, %in1 : i64
    linalg.yield %y : i64
  } -> (tensor<256x256xi64>)
  %5 = tensor.empty() : tensor<256xi64>
  %6 = arith.constant 0 : i64
  %7 = linalg.fill ins(%6 : i64) outs(%5 : tensor<256xi64>) -> tensor<256xi64>
  %8 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1)>], iterator_types = ["reduction", "parallel"]}
      ins(%4 : tensor<256x256xi64>) outs(%7 : tensor<256xi64>) {
  ^bb0(%in0: i64, %out0: i64):
    %y = arith.addi %in0, %out0 : i64
    linalg.yield %y : i64
  } -> (tensor<256xi64>)
  %9 = tensor.empty() : tensor<i64>
  %10 = arith.constant -9223372036854775808 : i64
  %11 = linalg.fill ins(%10 : i64) outs(%9 : tensor<i64>) -> tensor<i64>
  %12 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> ()>], iterator_types = ["reduction", "reduction"]}
      ins(%x0 : tensor<256x256xi64>) outs(%11 : tensor<i64>) {
  ^bb0(%in0: i64, %out0: i64):
    %y = arith.maxsi %in0, %out0 : i64
    linalg.yield %y : i64
  } -> (tensor<i64>)
  %13 = tensor.empty() : tensor<256x256xi64>
  %14 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> ()>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]}
      ins(%x0, %12 : tensor<256x256xi64>, tensor<i64>) outs(%13 : tensor<256x256xi64>) {
  ^bb0(%in0: i64, %in1: i64, %out0: i64):
    %y = arith.subi %in0, %in1 : i64
    linalg.yield %y : i64
  } -> (tensor<256x256xi64>)
  %15 = tensor.empty() : tensor<256x256xi64>
  %16 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]}
      ins(%14, %8 : tensor<256x256xi64>, tensor<256xi64>) outs(%15 : tensor<256x256xi64>) {
  ^bb0(%in0: i64, %in1: i64, %out0: i64):
    %y = arith.minui %in0, %in1 : i64
    linalg.yield %y : i64
  } -> (tensor<256x256xi64>)
  %17 = tensor.collapse_shape %16 [[0, 1]] : tensor<256x256xi64> into tensor<65536xi64>
  %18 = tensor.expand_shape %17 [[0, 1]] output_shape [65536, 1] : tensor<65536xi64> into tensor<65536x1xi64>
  return %18 : tensor<65536x1xi64>
}
