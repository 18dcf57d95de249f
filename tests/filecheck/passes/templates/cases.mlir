// RUN: ascfuse-opt %s -p asc-fuse,asc-generate-templates | filecheck %s
// RUN: not ascfuse-opt %s -p asc-generate-templates 2>&1 | filecheck %s --check-prefix=UNFUSED
// UNFUSED: error: this graph is not cut into kernels yet

// With dynamic sizes: rows whole in UB, rows too long for that, and too few rows for the cores.
// CHECK: asc.template @full_load loops [@bmTB, @bmTb] vectorized [@bmt, @n]
// CHECK-SAME: steps = "asc-merge-axis,{{.*}},asc-tile-split{axis=bm},asc-block-split{axis=bmT}"
// CHECK: asc.template @tiled loops [@bmB, @bmb, @nT] vectorized [@nt]
// CHECK: asc.template @split loops [@nTB, @nTb] vectorized [@bm, @nt]
asc.graph @f(%x: !asc.buffer<[B, M, N], f32>) -> (%y: !asc.buffer<[B, M, N], f32>) {
  asc.axis @b original size <B>
  asc.axis @m original size <M>
  asc.axis @n original size <N>
  %0 = asc.load %x strides <M * N, N, 1> : !asc.tensor<[@b, @m, @n], f32>
  %1 = asc.reduce max %0 over [@n] : !asc.tensor<[@b, @m], f32>
  %2 = asc.sub %0, %1 : !asc.tensor<[@b, @m, @n], f32>
  asc.store %2, %y strides <M * N, N, 1>
}
