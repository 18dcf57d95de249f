// RUN: ascfuse-opt %s -p asc-offset-pieces | filecheck %s

// Each piece is weighted by its own range of %w, and the two sums are added.
// CHECK-NOT: asc.concat
// CHECK:     asc.load %w strides <1> : !asc.tensor<[@p], f32>
// CHECK:     [[FIRST:%.*]] = asc.reduce sum {{.*}} over [@p]
// CHECK:     asc.load %w strides <1> offset <P> : !asc.tensor<[@q], f32>
// CHECK:     [[SECOND:%.*]] = asc.reduce sum {{.*}} over [@q]
// CHECK:     asc.add [[FIRST]], [[SECOND]]
asc.graph @f(%a: !asc.buffer<[P], f32>, %b: !asc.buffer<[Q], f32>, %w: !asc.buffer<[P + Q], f32>)
    -> (%y: !asc.buffer<[], f32>) {
  asc.axis @p original size <P>
  asc.axis @q original size <Q>
  asc.axis @n original size <P + Q>
  %0 = asc.load %a strides <1> : !asc.tensor<[@p], f32>
  %1 = asc.load %b strides <1> : !asc.tensor<[@q], f32>
  %2 = asc.concat %0, %1 along [@p, @q] into [@n] : !asc.tensor<[@n], f32>
  %3 = asc.load %w strides <1> : !asc.tensor<[@n], f32>
  %4 = asc.mul %2, %3 : !asc.tensor<[@n], f32>
  %5 = asc.reduce sum %4 over [@n] : !asc.tensor<[], f32>
  asc.store %5, %y strides <>
}
