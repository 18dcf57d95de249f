// RUN: ascfuse-opt %s --asc-offset-pieces --split-input-file --verify-diagnostics

// expected-error @below {{this graph stores nothing, so there is nothing to schedule}}
asc.graph @f() -> () {}

// -----

asc.graph @f() -> (%y: !asc.buffer<[], f32>) {
  asc.axis @k original size <4>
  %a = asc.constant <1> : !asc.tensor<[@k], f16>
  // expected-error @below {{the graph cannot be one vector kernel: this op runs on the cube}}
  %c = asc.matmul %a, %a over [@k] : !asc.tensor<[], f32>
  asc.store %c, %y strides <>
}

// -----

asc.graph @f() -> (%y: !asc.buffer<[], f32>) {
  %w = asc.workspace : !asc.buffer<[], f32>
  %a = asc.constant <1> : !asc.tensor<[], f32>
  asc.store %a, %w strides <>
  // expected-error @below {{the graph cannot be one vector kernel: this op reads what the graph stores}}
  %b = asc.load %w strides <> : !asc.tensor<[], f32>
  asc.store %b, %y strides <>
}

// -----

asc.graph @f() -> (%y: !asc.buffer<[], f32>) {
  asc.axis @p original size <4>
  asc.axis @n original size <8>
  %a = asc.index : !asc.tensor<[@p], f32>
  %j = asc.concat %a, %a along [@p, @p] into [@n] : !asc.tensor<[@n], f32>
  // expected-error @below {{mean cannot be taken piece by piece}}
  %r = asc.reduce mean %j over [@n] : !asc.tensor<[], f32>
  asc.store %r, %y strides <>
}

// -----

asc.graph @f(%x: !asc.buffer<[P], f32>) -> (%y: !asc.buffer<[3], f32>) {
  asc.axis @p original size <P>
  asc.axis @q original size <4>
  asc.axis @n original size <P+4>
  asc.axis @o original size <3>
  %a = asc.load %x strides <1> : !asc.tensor<[@p], f32>
  %b = asc.index : !asc.tensor<[@q], f32>
  // expected-error @below {{it depends on the sizes which operands of this concat @o covers}}
  %j = asc.concat %a, %b along [@p, @q] into [@n] : !asc.tensor<[@n], f32>
  %s = asc.split %j along [@n] into [@o] offset <0> : !asc.tensor<[@o], f32>
  asc.store %s, %y strides <1>
}

// -----

asc.graph @f(%x: !asc.buffer<[4, 2], f32>) -> (%y: !asc.buffer<[2], f32>) {
  asc.axis @n original size <4>
  asc.axis @o original size <2>
  // expected-error @below {{this op varies along both @n and its piece @o}}
  %a = asc.load %x strides <2, 1> : !asc.tensor<[@n, @o], f32>
  %r = asc.reduce sum %a over [@o] : !asc.tensor<[@n], f32>
  %s = asc.split %r along [@n] into [@o] offset <1> : !asc.tensor<[@o], f32>
  asc.store %s, %y strides <1>
}

// -----

// expected-error @below {{these concats have too many pieces to compute each one apart}}
asc.graph @f() -> (%y: !asc.buffer<[2048], f32>) {
  asc.axis @a0 original size <2>
  asc.axis @a1 original size <4>
  asc.axis @a2 original size <8>
  asc.axis @a3 original size <16>
  asc.axis @a4 original size <32>
  asc.axis @a5 original size <64>
  asc.axis @a6 original size <128>
  asc.axis @a7 original size <256>
  asc.axis @a8 original size <512>
  asc.axis @a9 original size <1024>
  asc.axis @a10 original size <2048>
  %0 = asc.index : !asc.tensor<[@a0], f32>
  %1 = asc.concat %0, %0 along [@a0, @a0] into [@a1] : !asc.tensor<[@a1], f32>
  %2 = asc.concat %1, %1 along [@a1, @a1] into [@a2] : !asc.tensor<[@a2], f32>
  %3 = asc.concat %2, %2 along [@a2, @a2] into [@a3] : !asc.tensor<[@a3], f32>
  %4 = asc.concat %3, %3 along [@a3, @a3] into [@a4] : !asc.tensor<[@a4], f32>
  %5 = asc.concat %4, %4 along [@a4, @a4] into [@a5] : !asc.tensor<[@a5], f32>
  %6 = asc.concat %5, %5 along [@a5, @a5] into [@a6] : !asc.tensor<[@a6], f32>
  %7 = asc.concat %6, %6 along [@a6, @a6] into [@a7] : !asc.tensor<[@a7], f32>
  %8 = asc.concat %7, %7 along [@a7, @a7] into [@a8] : !asc.tensor<[@a8], f32>
  %9 = asc.concat %8, %8 along [@a8, @a8] into [@a9] : !asc.tensor<[@a9], f32>
  %10 = asc.concat %9, %9 along [@a9, @a9] into [@a10] : !asc.tensor<[@a10], f32>
  asc.store %10, %y strides <1>
}

// -----

asc.graph @f(%x: !asc.buffer<[8, 100], f32>) -> (%all: !asc.buffer<[8], f32>, %some: !asc.buffer<[2], f32>) {
  asc.axis @m original size <8>
  asc.axis @n original size <100>
  asc.axis @p original size <2>
  %0 = asc.load %x strides <100, 1> : !asc.tensor<[@m, @n], f32>
  // expected-error @below {{a piece of this reduction would be computed twice}}
  %1 = asc.reduce sum %0 over [@n] : !asc.tensor<[@m], f32>
  %2 = asc.split %1 along [@m] into [@p] offset <3> : !asc.tensor<[@p], f32>
  asc.store %1, %all strides <1>
  asc.store %2, %some strides <1>
}
