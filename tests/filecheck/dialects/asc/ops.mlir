// RUN: ascfuse-opt %s | ascfuse-opt | filecheck %s
// RUN: ascfuse-opt %s --mlir-print-op-generic | ascfuse-opt | filecheck %s

// CHECK-LABEL: asc.graph @tensors(%x: !asc.buffer<[M, N], f32>, %ids: !asc.buffer<[M], i64>) -> (%y: !asc.buffer<[M, N + 3], f32>)
asc.graph @tensors(%x: !asc.buffer<[M, N], f32>, %ids: !asc.buffer<[M], i64>) -> (%y: !asc.buffer<[M, 3 + N], f32>) {
  // CHECK: asc.check <le(1, N)> message "rows cannot be empty"
  asc.check <le(1, N)> message "rows cannot be empty"
  // CHECK: asc.workspace offset <512> : !asc.buffer<[ceildiv(M, 2)], f16>
  %spare = asc.workspace offset <512> : !asc.buffer<[ceildiv(M, 2)], f16>
  // CHECK: asc.data "0000803f" : !asc.buffer<[1], f32>
  %one = asc.data "0000803f" : !asc.buffer<[1], f32>
  // CHECK: asc.axis @m original size <M>
  asc.axis @m original size <M>
  asc.axis @n original size <N>
  asc.axis @p original size <3>
  asc.axis @o original size <N + 3>
  // CHECK: asc.load %x strides <N, -1> offset <N - 1> : !asc.tensor<[@m, @n], f32>
  %0 = asc.load %x strides <N, -1> offset <N - 1> : !asc.tensor<[@m, @n], f32>
  %i = asc.load %ids strides <1> : !asc.tensor<[@m], i64>
  // CHECK: asc.gather %x, %i steps <N> bounds <M> strides <0, 1> resident
  %1 = asc.gather %x, %i steps <N> bounds <M> strides <0, 1> resident : !asc.tensor<[@m, @n], f32>
  // CHECK: asc.constant <-inf>
  %low = asc.constant <-inf> : !asc.tensor<[], f32>
  // CHECK: asc.constant <-0.0>
  %zero = asc.constant <-0.0> : !asc.tensor<[], f32>
  // CHECK: asc.size <M * N> : !asc.tensor<[], f32>
  %count = asc.size <N * M> : !asc.tensor<[], f32>
  // CHECK: asc.index : !asc.tensor<[@n], i32>
  %at = asc.index : !asc.tensor<[@n], i32>
  // CHECK: asc.reduce argmax %0 over [@n] : !asc.tensor<[@m], i64>
  %2 = asc.reduce argmax %0 over [@n] : !asc.tensor<[@m], i64>
  // CHECK: asc.broadcast %at : !asc.tensor<[@m, @n], i32>
  %3 = asc.broadcast %at : !asc.tensor<[@m, @n], i32>
  // CHECK: asc.transpose %1 : !asc.tensor<[@n, @m], f32>
  %4 = asc.transpose %1 : !asc.tensor<[@n, @m], f32>
  // CHECK: asc.concat %0, %low along [@n, @p] into [@o]
  %5 = asc.concat %0, %low along [@n, @p] into [@o] : !asc.tensor<[@m, @o], f32>
  // CHECK: asc.split %5 along [@o] into [@p] offset <N>
  %6 = asc.split %5 along [@o] into [@p] offset <N> : !asc.tensor<[@m, @p], f32>
  // CHECK: asc.store %5, %y strides <N + 3, 1> queue <vecout, depth 1, buffers 2>
  asc.store %5, %y strides <N + 3, 1> queue <vecout, depth 1, buffers 2>
}

// CHECK-LABEL: asc.graph @scheduled(%x: !asc.buffer<[N], f32>) -> () chip "910b4" workspace <0>
asc.graph @scheduled(%x: !asc.buffer<[N], f32>) -> () chip "910b4" workspace <0> {
  // CHECK: asc.kernel @k cut "nothing follows"
  asc.kernel @k cut "nothing follows" {
    // CHECK: asc.template @t loops [@nT] vectorized [@nt] score <1>
    asc.template @t loops [@nT] vectorized [@nt] score <1> {
      // CHECK: asc.let k choices <2>
      asc.let k choices <2>
      // CHECK: asc.let tile be <select(k, min(N, 8), 64)>
      asc.let tile be <select(k, min(8, N), (2 + 6) * 8)>
      // CHECK: asc.choice aiv_only blocks <1> scratch <0> fits <1> cost <floordiv(N, tile)>
      asc.choice aiv_only blocks <1> scratch <0> fits <1> cost <floordiv(N, tile)>
      asc.axis @n original size <N>
      // CHECK: asc.axis @nT tile_outer of [@n]
      asc.axis @nT tile_outer of [@n]
      // CHECK: asc.axis @nt tile_inner of [@n] size <tile>
      asc.axis @nt tile_inner of [@n] size <tile>
    }
  }
}
