// RUN: ascfuse-opt %s --split-input-file -p asc-fuse | filecheck %s

// Siblings that read the same input fuse, and unrelated work shares their launch.
// CHECK-LABEL: @siblings
// CHECK:         asc.kernel @k0 cut "it ends in results"
// CHECK:           asc.exp
// CHECK-NOT:     asc.kernel
// CHECK:           asc.abs
// CHECK:         asc.kernel @k1 shares_launch
// CHECK:           asc.sqrt
asc.graph @siblings(%x: !asc.buffer<[N], f32>, %w: !asc.buffer<[8], f32>)
    -> (%a: !asc.buffer<[N], f32>, %b: !asc.buffer<[N], f32>, %c: !asc.buffer<[8], f32>) {
  asc.axis @n original size <N>
  asc.axis @k original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  %1 = asc.exp %0 : !asc.tensor<[@n], f32>
  %2 = asc.abs %0 : !asc.tensor<[@n], f32>
  %3 = asc.load %w strides <1> : !asc.tensor<[@k], f32>
  %4 = asc.sqrt %3 : !asc.tensor<[@k], f32>
  asc.store %1, %a strides <1>
  asc.store %2, %b strides <1>
  asc.store %4, %c strides <1>
}

// -----

// Only the row maxima cross the cut. The subtraction is computed again.
// CHECK-LABEL: @rows_then_columns
// CHECK:         [[PEAKS:%.*]] = asc.workspace : !asc.buffer<[M], f32>
// CHECK:         asc.kernel @k0 cut "one side reduces [@n], and the other [@m], and each needs its loops inside the other's"
// CHECK:           asc.store {{.*}}, [[PEAKS]]
// CHECK:         asc.kernel @k1 cut
// CHECK:           asc.load [[PEAKS]]
// CHECK-NEXT:      asc.sub
asc.graph @rows_then_columns(%x: !asc.buffer<[M, N], f32>) -> (%y: !asc.buffer<[N], f32>) {
  asc.axis @m original size <M>
  asc.axis @n original size <N>
  %0 = asc.load %x strides <N, 1> : !asc.tensor<[@m, @n], f32>
  %1 = asc.reduce max %0 over [@n] : !asc.tensor<[@m], f32>
  %2 = asc.sub %0, %1 : !asc.tensor<[@m, @n], f32>
  %3 = asc.reduce sum %2 over [@m] : !asc.tensor<[@n], f32>
  asc.store %3, %y strides <1>
}

// -----

// A concat along the first axis is stores at offsets.
// CHECK-LABEL: @stacked
// CHECK-NOT:     asc.concat
// CHECK:         asc.kernel @k1 shares_launch
// CHECK:           asc.exp {{.*}} : !asc.tensor<[@q], f32>
// CHECK-NEXT:      asc.store {{.*}} strides <1> offset <P>
asc.graph @stacked(%a: !asc.buffer<[P], f32>, %b: !asc.buffer<[Q], f32>) -> (%y: !asc.buffer<[P + Q], f32>) {
  asc.axis @p original size <P>
  asc.axis @q original size <Q>
  asc.axis @n original size <P + Q>
  %0 = asc.load %a strides <1> : !asc.tensor<[@p], f32>
  %1 = asc.load %b strides <1> : !asc.tensor<[@q], f32>
  %2 = asc.concat %0, %1 along [@p, @q] into [@n] : !asc.tensor<[@n], f32>
  %3 = asc.exp %2 : !asc.tensor<[@n], f32>
  asc.store %3, %y strides <1>
}

// -----

// Stores to different columns run together. A store that overwrites them waits, and so does a load.
// CHECK-LABEL: @in_order
// CHECK:         asc.kernel @k0 cut "a later kernel reads this one's result along other axes"
// CHECK:           asc.store {{.*}} strides <8, 1>
// CHECK-NEXT:      asc.store {{.*}} strides <8, 1> offset <4>
// CHECK:         asc.kernel @k1 cut
// CHECK:           asc.store {{.*}} offset <2>
// CHECK:         asc.kernel @k2 cut "it ends in results"
asc.graph @in_order(%x: !asc.buffer<[M, 4], f32>) -> (%y: !asc.buffer<[M, 8], f32>) {
  %w = asc.workspace : !asc.buffer<[M, 8], f32>
  asc.axis @m original size <M>
  asc.axis @n original size <4>
  asc.axis @all original size <M * 8>
  %0 = asc.load %x strides <4, 1> : !asc.tensor<[@m, @n], f32>
  asc.store %0, %w strides <8, 1>
  asc.store %0, %w strides <8, 1> offset <4>
  asc.store %0, %w strides <8, 1> offset <2>
  %1 = asc.load %w strides <1> : !asc.tensor<[@all], f32>
  asc.store %1, %y strides <1>
}

// -----

// CHECK-LABEL: @empty
// CHECK-NOT:     asc.kernel
asc.graph @empty(%x: !asc.buffer<[0], f32>) -> (%y: !asc.buffer<[0], f32>) {
  asc.axis @n original size <0>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  asc.store %0, %y strides <1>
}
