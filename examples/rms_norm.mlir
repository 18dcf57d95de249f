// RMSNorm, as in Llama: y = x / sqrt(mean(x * x) + 1e-6) * weight, over rows of 4096.
#all = affine_map<(m, n) -> (m, n)>
#row = affine_map<(m, n) -> (m)>
#column = affine_map<(m, n) -> (n)>

func.func @rms_norm(%x: tensor<8192x4096xf16>, %weight: tensor<4096xf16>) -> tensor<8192x4096xf16> {
  %zeros = arith.constant dense<0.0> : tensor<8192xf32>
  %count = arith.constant 4096.0 : f32
  %epsilon = arith.constant 1.0e-6 : f32
  %sums = linalg.reduce ins(%x : tensor<8192x4096xf16>) outs(%zeros : tensor<8192xf32>) dimensions = [1]
    (%element: f16, %sum: f32) {
      %wide = arith.extf %element : f16 to f32
      %square = arith.mulf %wide, %wide : f32
      %next = arith.addf %sum, %square : f32
      linalg.yield %next : f32
    }
  %empty = tensor.empty() : tensor<8192x4096xf16>
  %y = linalg.generic {indexing_maps = [#all, #row, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %sums, %weight : tensor<8192x4096xf16>, tensor<8192xf32>, tensor<4096xf16>)
      outs(%empty : tensor<8192x4096xf16>) {
    ^bb0(%element: f16, %sum: f32, %gain: f16, %unused: f16):
      %mean = arith.divf %sum, %count : f32
      %padded = arith.addf %mean, %epsilon : f32
      %scale = math.rsqrt %padded : f32
      %wide = arith.extf %element : f16 to f32
      %normal = arith.mulf %wide, %scale : f32
      %narrow = arith.truncf %normal : f32 to f16
      %result = arith.mulf %narrow, %gain : f16
      linalg.yield %result : f16
  } -> tensor<8192x4096xf16>
  return %y : tensor<8192x4096xf16>
}
