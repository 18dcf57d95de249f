// Upstream syntax that xDSL alone refuses or misreads.
// RUN: ascfuse-opt %s --mlir-print-op-generic | ascfuse-opt | filecheck %s

// CHECK-LABEL: @scalars
func.func @scalars(%x: f32, %i: i32) {
  // CHECK: arith.remf %x, %x : f32
  %0 = arith.remf %x, %x fastmath<fast> : f32
  // CHECK: arith.truncf %x : f32 to f16
  %1 = arith.truncf %x to_nearest_even fastmath<contract> : f32 to f16
  // CHECK: arith.trunci %i : i32 to i8
  %2 = arith.trunci %i overflow<nsw> : i32 to i8
  // CHECK: arith.divsi %i, %i : i32
  %3 = arith.divsi %i, %i exact : i32
  // CHECK: arith.index_castui %i : i32 to index
  %4 = arith.index_castui %i : i32 to index
  // CHECK: math.clampf %x to [%x, %x] : f32
  %5 = math.clampf %x to [%x, %x] : f32
  // CHECK: math.isnan %x : f32
  %6 = math.isnan %x : f32
  // CHECK: math.sincos %x : f32
  %sin, %cos = math.sincos %x : f32
  // CHECK: arith.truncf %x : f32 to bf16
  %7 = "arith.truncf"(%x) <{roundingmode = 0 : i32}> : (f32) -> bf16
  return
}

// CHECK-LABEL: @tensors
func.func @tensors(%x: tensor<?x6xf32>, %shape: tensor<3xi64>, %n: index, %zero: f32) {
  // CHECK: tensor.reshape %x(%shape) : (tensor<?x6xf32>, tensor<3xi64>) -> tensor<?x?x6xf32>
  %0 = tensor.reshape %x(%shape) : (tensor<?x6xf32>, tensor<3xi64>) -> tensor<?x?x6xf32>
  // CHECK: tensor.pad %x low[0, %n] high[0, 1]
  %1 = tensor.pad %x low[0, %n] high[0, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<?x6xf32> to tensor<?x8xf32>
  // CHECK: tensor.generate %n
  %2 = tensor.generate %n {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<?xindex>
  // CHECK: linalg.generic {{.*}} ins(%shape : tensor<3xi64>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%shape : tensor<3xi64>) {
  ^bb0(%size: i64):
    linalg.yield
  }
  return
}

// CHECK-LABEL: @constants
func.func @constants() {
  // CHECK: dense<[0xff800000, 1.000000e+00]> : tensor<2xf32>
  %0 = arith.constant dense<[0xFF800000, 1.0]> : tensor<2xf32>
  // CHECK: dense<[true, false, true, false, false, false, false, false, true]> : tensor<9xi1>
  %1 = arith.constant dense<"0x0501"> : tensor<9xi1>
  // CHECK: dense<[1, -1]> : tensor<2xi16>
  %2 = arith.constant dense_resource<torch_tensor_2_torch.int16> : tensor<2xi16>
  // CHECK: dense<-1> : tensor<2xi8>
  %3 = arith.constant dense<255> : tensor<2xi8>
  return
}

{-#
  dialect_resources: { builtin: { torch_tensor_2_torch.int16: "0x020000000100FFFF" } }
#-}

// CHECK-LABEL: @sizes
func.func @sizes(%x: tensor<f32>, %m: index, %n: index) {
  // CHECK: tensor.expand_shape %x [] output_shape [1, 1]
  %0 = tensor.expand_shape %x [] output_shape [1, 1] : tensor<f32> into tensor<1x1xf32>
  // CHECK: affine.apply affine_map<()[s0, s1] -> ((s0 * s1))>
  %1 = affine.apply affine_map<()[s0, s1] -> (s0 * s1)>()[%m, %n]
  // CHECK: affine.max
  %2 = affine.max affine_map<(d0) -> (d0 - 2, 0)>(%m)
  return
}
