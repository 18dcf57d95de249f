// RUN: ascfuse-opt %s -p 'asc-tiling-group{ops=true}' | filecheck %s
// RUN: ascfuse-opt %s -p 'asc-fuse,asc-tiling-group{full-load=true}' | filecheck %s --check-prefix=FULL

// A reduction and a transposed store: rule 7.
// CHECK:      tiling_groups = ["X=[a] Y=[b] R=[c] N=[] order=[0, 1, 2]"]
// CHECK-SAME: properties = "has=[load, store, reduce, buffer] last_axis_reduce norm_like static"
// CHECK:      asc.reduce {{.*}} {tiling_group = "X=[] Y=[a, b] R=[c] N=[] order=[0, 1, 2]"}
// FULL:       asc.template @base attributes {tiling_groups = ["X=[a] Y=[b] R=[] N=[c] order=[0, 1]"]
asc.graph @f(%x: !asc.buffer<[16, 8, 32], f32>) -> (%y: !asc.buffer<[8, 16], f32>) {
  asc.axis @a original size <16>
  asc.axis @b original size <8>
  asc.axis @c original size <32>
  %0 = asc.load %x strides <256, 32, 1> : !asc.tensor<[@a, @b, @c], f32>
  %1 = asc.reduce sum %0 over [@c] : !asc.tensor<[@a, @b], f32>
  asc.store %1, %y strides <1, 16>
}
