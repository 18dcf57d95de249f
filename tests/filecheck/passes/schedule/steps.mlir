// RUN: ascfuse-opt %s -p asc-merge-axis | filecheck %s --check-prefix=MERGE
// MERGE: asc.axis @bm original size <B * M>
// MERGE: asc.load %x strides <N, 1> : !asc.tensor<[@bm, @n], f32>

// RUN: ascfuse-opt %s -p 'asc-tile-split{axis=m size=8}' | filecheck %s --check-prefix=TILE
// TILE: loops [@b, @mT] vectorized [@mt, @n] attributes {steps = "asc-tile-split{axis=m size=8}"}
// TILE: asc.axis @mt tile_inner of [@m] size <8>

// RUN: ascfuse-opt %s -p 'asc-tile-split{axis=m},asc-merge-axis{axes=b,mT},asc-block-split{axis=bmT}' | filecheck %s --check-prefix=BLOCK
// BLOCK: loops [@bmTB, @bmTb] vectorized [@mt, @n]
// BLOCK: asc.axis @bmT merged of [@b, @mT]

// RUN: ascfuse-opt %s -p 'asc-block-split{axis=b inner=m}' | filecheck %s --check-prefix=BIND
// BIND: asc.axis @bmb block_inner of [@bm] size <max(M, 1)>

// RUN: ascfuse-opt %s -p 'asc-reorder{axes=m,b loop-axis=b}' | filecheck %s --check-prefix=ORDER
// ORDER: loops [@m, @b] vectorized [@n]

// RUN: ascfuse-opt %s -p 'asc-fuse,asc-reorder{kernel=k0 template=base vectorized=n,m},asc-generate-templates' | filecheck %s --check-prefix=LAYOUT
// LAYOUT:     asc.template @base loops [@b] vectorized [@n, @m]
// LAYOUT-NOT: asc.template

// RUN: ascfuse-opt %s -p 'asc-tile-split{axis=m},asc-set-size{axis=mt size="min(M + 1, 4)"},asc-set-queue{argument=1 buffers=3}' | filecheck %s --check-prefix=SET
// SET: asc.axis @mt tile_inner of [@m] size <min(M + 1, 4)>
// SET: asc.load %x strides <M * N, N, 1> :
// SET: asc.store {{.*}} queue <vecout, depth 1, buffers 3>

asc.graph @f(%x: !asc.buffer<[B, M, N], f32>) -> (%y: !asc.buffer<[B, M, N], f32>) {
  asc.axis @b original size <B>
  asc.axis @m original size <M>
  asc.axis @n original size <N>
  %0 = asc.load %x strides <M * N, N, 1> : !asc.tensor<[@b, @m, @n], f32>
  %1 = asc.reduce max %0 over [@n] : !asc.tensor<[@b, @m], f32>
  %2 = asc.sub %0, %1 : !asc.tensor<[@b, @m, @n], f32>
  asc.store %2, %y strides <M * N, N, 1>
}
