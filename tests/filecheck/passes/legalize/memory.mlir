// RUN: ascfuse-opt %s --pass-pipeline='builtin.module(asc-legalize)' | filecheck %s

// f64 buffers of the graph's own become f32, and a load stays ahead of the store that overwrites it.
// CHECK-LABEL: @own
// CHECK: asc.data "0000803f" : !asc.buffer<[1], f32>
// CHECK: asc.workspace : !asc.buffer<[1], f32>
// CHECK: asc.store %one, %w
// CHECK: %old = asc.load %w
// CHECK: asc.store %{{.*}}, %w
// CHECK: asc.store %old, %out
asc.graph @own() -> (%out: !asc.buffer<[], f32>) {
  %d = asc.data "000000000000f03f" : !asc.buffer<[1], f64>
  %w = asc.workspace : !asc.buffer<[1], f64>
  %one = asc.load %d strides <> : !asc.tensor<[], f64>
  asc.store %one, %w strides <>
  %old = asc.load %w strides <> : !asc.tensor<[], f64>
  %two = asc.add %one, %one : !asc.tensor<[], f64>
  asc.store %two, %w strides <>
  %r = asc.cast %old : !asc.tensor<[], f32>
  asc.store %r, %out strides <>
}

// Positions are i32, so the host checks a dynamic size.
// CHECK-LABEL: @arange
// CHECK: asc.check <le(N, 1073741824)>
asc.graph @arange(%in: !asc.buffer<[N], f32>) -> (%out: !asc.buffer<[N], i64>) {
  asc.axis @n original size <N>
  %i = asc.index : !asc.tensor<[@n], i64>
  asc.store %i, %out strides <1>
}
