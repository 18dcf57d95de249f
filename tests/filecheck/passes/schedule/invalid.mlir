// RUN: not ascfuse-opt %s -p 'asc-tile-split{axis=k}' 2>&1 | filecheck %s --check-prefix=E0
// E0: invalid.mlir:{{.*}}: error: {{.*}}no template has @k

// RUN: not ascfuse-opt %s -p 'asc-tile-split{axis=m kernel=other}' 2>&1 | filecheck %s --check-prefix=E1
// E1: invalid.mlir:{{.*}}: error: {{.*}}there is no such template

// RUN: not ascfuse-opt %s -p 'asc-tile-split{axis=m size=0}' 2>&1 | filecheck %s --check-prefix=E2
// E2: invalid.mlir:{{.*}}: error: {{.*}}the size of a split must be positive

// RUN: not ascfuse-opt %s -p 'asc-tile-split{axis=m},asc-tile-split{axis=m}' 2>&1 | filecheck %s --check-prefix=E3
// E3: invalid.mlir:{{.*}}: error: {{.*}}@m has already become @mT and @mt

// RUN: not ascfuse-opt %s -p 'asc-tile-split{axis=m},asc-tile-split{axis=mt}' 2>&1 | filecheck %s --check-prefix=E4
// E4: invalid.mlir:{{.*}}: error: {{.*}}@mt is a tile_inner axis, which cannot be tiled

// RUN: not ascfuse-opt %s -p 'asc-tile-split{axis=m},asc-block-split{axis=mt}' 2>&1 | filecheck %s --check-prefix=E5
// E5: invalid.mlir:{{.*}}: error: {{.*}}@mt lies inside a tile, which one core computes

// RUN: not ascfuse-opt %s -p 'asc-tile-split{axis=m},asc-merge-axis{axes=b,mt}' 2>&1 | filecheck %s --check-prefix=E6
// E6: invalid.mlir:{{.*}}: error: {{.*}}only loops can be merged

// RUN: not ascfuse-opt %s -p 'asc-tile-split{axis=m},asc-reorder{vectorized=n}' 2>&1 | filecheck %s --check-prefix=E7
// E7: invalid.mlir:{{.*}}: error: {{.*}}so it must stay vectorized

// RUN: not ascfuse-opt %s -p 'asc-tile-split{axis=m},asc-offset-pieces' 2>&1 | filecheck %s --check-prefix=E8
// E8: invalid.mlir:{{.*}}: error: {{.*}}must come before the steps that split or order axes

// RUN: not ascfuse-opt %s -p 'asc-block-split{axis=b},asc-block-split{axis=m}' 2>&1 | filecheck %s --check-prefix=E9
// E9: invalid.mlir:{{.*}}: error: {{.*}}@b is already dealt to the cores

// RUN: not ascfuse-opt %s -p 'asc-block-split{axis=b inner=m size=2}' 2>&1 | filecheck %s --check-prefix=E10
// E10: invalid.mlir:{{.*}}: error: {{.*}}give `size` or `inner`, not both

// RUN: not ascfuse-opt %s -p 'asc-merge-axis{axes=b}' 2>&1 | filecheck %s --check-prefix=E11
// E11: invalid.mlir:{{.*}}: error: {{.*}}merging takes two axes or more

// RUN: not ascfuse-opt %s -p 'asc-reorder{axes=b,b}' 2>&1 | filecheck %s --check-prefix=E12
// E12: invalid.mlir:{{.*}}: error: {{.*}}@b is named twice

// RUN: not ascfuse-opt %s -p 'asc-reorder{axes=n,m loop-axis=m}' 2>&1 | filecheck %s --check-prefix=E13
// E13: invalid.mlir:{{.*}}: error: {{.*}}this reduction over @n is needed inside the loop over @n

// RUN: not ascfuse-opt %s -p 'asc-set-size{axis=m size=4}' 2>&1 | filecheck %s --check-prefix=E14
// E14: invalid.mlir:{{.*}}: error: {{.*}}only the inner half of a split has a size to set

// RUN: not ascfuse-opt %s -p 'asc-set-queue{depth=3}' 2>&1 | filecheck %s --check-prefix=E15
// E15: invalid.mlir:{{.*}}: error: {{.*}}a depth from 1 to their number

// RUN: not ascfuse-opt %s -p 'asc-set-queue{position=veccalc}' 2>&1 | filecheck %s --check-prefix=E16
// E16: invalid.mlir:{{.*}}: error: {{.*}}no load (vecin) or store (vecout) of this template matches

// RUN: not ascfuse-opt %s -p 'asc-fuse,asc-generate-templates,asc-auto-tile,asc-merge-axis' 2>&1 | filecheck %s --check-prefix=E17
// E17: invalid.mlir:{{.*}}: error: {{.*}}must come before asc-auto-tile

asc.graph @f(%x: !asc.buffer<[B, M, N], f32>) -> (%y: !asc.buffer<[B, M, N], f32>) {
  asc.axis @b original size <B>
  asc.axis @m original size <M>
  asc.axis @n original size <N>
  %0 = asc.load %x strides <M * N, N, 1> : !asc.tensor<[@b, @m, @n], f32>
  %1 = asc.reduce max %0 over [@n] : !asc.tensor<[@b, @m], f32>
  %2 = asc.sub %0, %1 : !asc.tensor<[@b, @m, @n], f32>
  asc.store %2, %y strides <M * N, N, 1>
}
