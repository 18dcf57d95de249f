// RUN: ascfuse-opt %s --asc-auto-tile | filecheck %s
// RUN: ascfuse-opt %s --asc-auto-tile='template=scalar' | filecheck %s --check-prefix=FORCED
// RUN: ascfuse-opt %s --asc-auto-tile='template=tiled tiles="nt=512" chip=910b4' | filecheck %s --check-prefix=PINNED
// RUN: ascfuse-opt %s --asc-auto-tile='template=tiled tiles="n=512" chip=910b4' | filecheck %s --check-prefix=PINNED
// RUN: not ascfuse-opt %s --asc-auto-tile='template=other' 2>&1 | filecheck %s --check-prefix=NO-TEMPLATE
// RUN: not ascfuse-opt %s --asc-auto-tile='tiles="nT=4"' 2>&1 | filecheck %s --check-prefix=NO-AXIS
// RUN: not ascfuse-opt %s --asc-auto-tile='tiles="nt=0"' 2>&1 | filecheck %s --check-prefix=NO-SIZE
// RUN: not ascfuse-opt %s --asc-auto-tile='rank=-1' 2>&1 | filecheck %s --check-prefix=NO-RANK
// RUN: not ascfuse-opt %s -p 'asc-auto-tile{chip=910b2},asc-auto-tile{chip=910b3}' 2>&1 | filecheck %s --check-prefix=CHIP

// NO-TEMPLATE: error: no kernel has a template @other
// NO-TEMPLATE: note: there are: scalar, tiled
// NO-AXIS: error: no template has tiles along @nT
// NO-AXIS: note: the tiled axes are: n
// NO-SIZE: error: expected an axis and a positive size
// NO-RANK: error: rank cannot be negative
// CHIP: error: this graph was prepared for the 910b2, not the 910b3

// With static shapes the cheapest template stays, and its sizes are numbers.
// CHECK-LABEL: asc.graph @static
// CHECK-NOT: @scalar
// CHECK: asc.choice aiv_only blocks <{{[0-9]+}}> scratch <0> fits <1>
// CHECK: asc.axis @nt tile_inner of [@n] size <{{[0-9]+}}>
// FORCED-LABEL: asc.graph @static
// FORCED: asc.template @scalar
// FORCED-NOT: @tiled
// PINNED: asc.graph @static{{.*}} chip "910b4"
// PINNED: asc.axis @nt tile_inner of [@n] size <512>
asc.graph @static(%x: !asc.buffer<[1000000], f32>) -> (%y: !asc.buffer<[1000000], f32>) {
  asc.kernel @copy {
    asc.template @scalar loops [@n] {
      asc.axis @n original size <1000000>
      %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
      asc.store %0, %y strides <1>
    }
    asc.template @tiled loops [@nTB, @nTb] vectorized [@nt] {
      asc.axis @n original size <1000000>
      asc.axis @nT tile_outer of [@n]
      asc.axis @nt tile_inner of [@n]
      asc.axis @nTB block_outer of [@nT]
      asc.axis @nTb block_inner of [@nT]
      %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
      asc.store %0, %y strides <1>
    }
  }
}
