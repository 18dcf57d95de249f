// RUN: ascfuse-opt %s --asc-auto-tile | ascfuse-opt | filecheck %s

// With dynamic shapes they are formulas. A reduction across cores needs a barrier and scratch workspace.
// CHECK-LABEL: asc.graph @dynamic
// CHECK: asc.let candidate choices
// CHECK: asc.choice mix_aiv_1_0 blocks <blocks> scratch <blocks * 128 + 128>
// CHECK: asc.axis @nTb block_inner of [@nT] size <share>
asc.graph @dynamic(%x: !asc.buffer<[N], f32>) -> (%y: !asc.buffer<[], f32>) {
  asc.kernel @sum {
    asc.template @split loops [@nTB, @nTb] vectorized [@nt] {
      asc.axis @n original size <N>
      asc.axis @nT tile_outer of [@n]
      asc.axis @nt tile_inner of [@n]
      asc.axis @nTB block_outer of [@nT]
      asc.axis @nTb block_inner of [@nT]
      %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
      %1 = asc.reduce sum %0 over [@n] : !asc.tensor<[], f32>
      asc.store %1, %y strides <>
    }
  }
}
