// RUN: ascfuse-opt %s --split-input-file --convert-linalg-to-asc | filecheck %s
// RUN: ascfuse-opt %workloads/repeat_kv/dynamic.mlir --convert-linalg-to-asc | filecheck %s --check-prefix EXPORTED

// An exporter's size arithmetic, broadcasts and assertions all fold away.
// EXPORTED:     -> (%y0: !asc.buffer<[C, 12, M, 42], bf16>)
// EXPORTED-NOT: asc.check
// EXPORTED-NOT: asc.gather

// An equality removes the later symbol, even if it is stated last. Any other assertion is a check.
// CHECK-LABEL: asc.graph @asserts(%a: !asc.buffer<[N], f32>, %b: !asc.buffer<[N], f32>)
// CHECK:         asc.check <le(N, 100)> message "too long"
// CHECK:         asc.size <N>
func.func @asserts(%a: tensor<?xf32>, %b: tensor<?xf32>) -> i64 {
  %c0 = arith.constant 0 : index
  %c100 = arith.constant 100 : index
  %m = tensor.dim %a, %c0 : tensor<?xf32>
  %n = tensor.dim %b, %c0 : tensor<?xf32>
  %short = arith.cmpi sle, %n, %c100 : index
  cf.assert %short, "too long"
  %equal = arith.cmpi eq, %n, %m : index
  cf.assert %equal, "mismatched"
  %size = arith.index_cast %n : index to i64
  return %size : i64
}

// -----

// Dimensions that one loop runs over are equal without an assertion.
// CHECK-LABEL: asc.graph @implied(%a: !asc.buffer<[N], f32>, %b: !asc.buffer<[N * 2], f32>)
func.func @implied(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %0 = tensor.concat dim(0) %a, %a : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %1 = linalg.add ins(%0, %b : tensor<?xf32>, tensor<?xf32>) outs(%b : tensor<?xf32>) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

// The host keeps a view inside its buffer.
// CHECK-LABEL: asc.graph @bounded
// CHECK:         asc.check <le(6, N)> message "an index leaves a dimension of size N"
func.func @bounded(%x: tensor<?xf32>) -> tensor<4xf32> {
  %0 = tensor.extract_slice %x[2] [4] [1] : tensor<?xf32> to tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

// TOSA's broadcast of a dimension that may be 1 is a stride that may be 0.
// CHECK-LABEL: asc.graph @maybe_one
// CHECK:         asc.check <max(eq(M, 1), eq(M, 5))>
// CHECK:         asc.load %x strides <4 - eq(M, 1) * 4, 1>
func.func @maybe_one(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %m = tensor.dim %x, %c0 : tensor<?x4xf32>
  %is_one = arith.cmpi eq, %m, %c1 : index
  %0 = scf.if %is_one -> (tensor<?x4xf32>) {
    %empty = tensor.empty(%c5) : tensor<?x4xf32>
    %1 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (0, j)>, affine_map<(i, j) -> (i, j)>],
                         iterator_types = ["parallel", "parallel"]}
        ins(%x : tensor<?x4xf32>) outs(%empty : tensor<?x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?x4xf32>
    scf.yield %1 : tensor<?x4xf32>
  } else {
    scf.yield %x : tensor<?x4xf32>
  }
  return %0 : tensor<?x4xf32>
}
