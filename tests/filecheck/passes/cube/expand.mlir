// RUN: ascfuse-opt %s --split-input-file --verify-diagnostics --pass-pipeline='builtin.module(asc-legalize)' | filecheck %s

// CHECK-LABEL: @offset
// CHECK-DAG: %[[PRODUCT:.*]] = asc.matmul %a, %b over [@k] :
// CHECK-DAG: asc.reduce sum {{.*}} over [@k] : !asc.tensor<[@n],
// CHECK: asc.sub %[[PRODUCT]]
asc.graph @offset(%x: !asc.buffer<[4, 8], i8>, %w: !asc.buffer<[8, 2], i8>) -> (%y: !asc.buffer<[4, 2], i32>) {
  asc.axis @m original size <4>
  asc.axis @n original size <2>
  asc.axis @k original size <8>
  %a = asc.load %x strides <8, 1> : !asc.tensor<[@m, @k], i8>
  %b = asc.load %w strides <2, 1> : !asc.tensor<[@k, @n], i8>
  %zero = asc.constant <3> : !asc.tensor<[], i8>
  %c = asc.matmul %a, %b, %zero over [@k] input_offset : !asc.tensor<[@m, @n], i32>
  asc.store %c, %y strides <2, 1>
}

// -----

// A stride that the 3D load lacks becomes a stride of the view.
// CHECK-LABEL: @far_apart
// CHECK: asc.load %x strides <66, 4224, 1, 64> : !asc.tensor<[@r, @y, @s, @x], f32>
// CHECK: asc.matmul {{.*}} over [@r, @s]
asc.graph @far_apart(%x: !asc.buffer<[66, 66], f32>, %w: !asc.buffer<[2, 2], f32>) -> (%y: !asc.buffer<[2, 2], f32>) {
  asc.axis @h original size <66>
  asc.axis @w original size <66>
  asc.axis @r original size <2>
  asc.axis @s original size <2>
  asc.axis @y original size <2>
  asc.axis @x original size <2>
  %a = asc.load %x strides <66, 1> : !asc.tensor<[@h, @w], f32>
  %b = asc.load %w strides <2, 1> : !asc.tensor<[@r, @s], f32>
  %c = asc.conv2d %a, %b over [] image [@h, @w] window [@r, @s] into [@y, @x] strides <64, 64> : !asc.tensor<[@y, @x], f32>
  asc.store %c, %y strides <2, 1>
}

// -----

asc.graph @too_long(%x: !asc.buffer<[2, 2], f32>) -> (%y: !asc.buffer<[2, 1], f32>) {
  asc.axis @h original size <2>
  asc.axis @w original size <2>
  asc.axis @r original size <2>
  asc.axis @s original size <2>
  asc.axis @y original size <2>
  asc.axis @x original size <1>
  %a = asc.load %x strides <2, 1> : !asc.tensor<[@h, @w], f32>
  %b = asc.load %x strides <2, 1> : !asc.tensor<[@r, @s], f32>
  // expected-error @+1 {{the last window of a convolution lies beyond its padded image}}
  %c = asc.conv2d %a, %b over [] image [@h, @w] window [@r, @s] into [@y, @x] : !asc.tensor<[@y, @x], f32>
  asc.store %c, %y strides <1, 1>
}
