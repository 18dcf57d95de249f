// RUN: ascfuse-opt %s -p 'asc-auto-tile,asc-allocate,convert-asc-to-ascendc,emit-ascendc' | filecheck %s

asc.graph @centre(%x: !asc.buffer<[8, 1024], f32>, %w: !asc.buffer<[1024], f32>) -> (%y: !asc.buffer<[8, 1024], f32>) {
  asc.kernel @k {
    asc.template @t loops [@mT] vectorized [@mt, @n] {
      asc.axis @m original size <8>
      asc.axis @n original size <1024>
      asc.axis @mT tile_outer of [@m]
      asc.axis @mt tile_inner of [@m] size <2>
      %0 = asc.load %x strides <1024, 1> : !asc.tensor<[@m, @n], f32>
      // What does not vary along the loop is loaded before it.
      // CHECK: DataCopy({{.*}}, wGm, 1024);
      // CHECK: for (int64_t m = 0; m < 8; m += 2)
      // Rows that touch are one copy.
      // CHECK: DataCopy({{.*}}, xGm[m * 1024], 2048);
      %1 = asc.load %w strides <1> : !asc.tensor<[@n], f32>
      // CHECK: BlockReduceMax(
      // CHECK: WholeReduceMax(peak,
      %peak = asc.reduce max %0 over [@n] : !asc.tensor<[@m], f32>
      // A broadcast is a stride of 0, and the result takes the place of an operand that is no longer needed.
      // CHECK: Brcb(peakBlocks, peak,
      // CHECK: Sub([[ROW:.*]], [[ROW]], peakBlocks[i * 8], 64, 16, BinaryRepeatParams(1, 1, 0, 8, 8, 0));
      %2 = asc.sub %0, %peak : !asc.tensor<[@m, @n], f32>
      %3 = asc.mul %2, %1 : !asc.tensor<[@m, @n], f32>
      // CHECK: DataCopy(yGm[m * 1024],
      asc.store %3, %y strides <1024, 1>
    }
  }
}
