// RUN: ascfuse-opt %s --split-input-file --verify-diagnostics -p asc-fuse

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %first = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  asc.store %first, %y strides <1>
  %0 = asc.load %y strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{this buffer has already been loaded}}
  asc.store %0, %y strides <1>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  %bias = asc.constant <1.0> : !asc.tensor<[], f32>
  // expected-error @below {{this op still has operands that the cube lacks}}
  %1 = asc.matmul %0, %0, %bias over [@n] bias : !asc.tensor<[], f32>
  asc.store %1, %y strides <>
}
