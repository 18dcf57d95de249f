// RUN: ascfuse-opt %s --split-input-file --verify-diagnostics

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{the symbol K is not defined}}
  asc.axis @k original size <K>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{declared twice}}
  asc.axis @n original size <8>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{an axis is one of}}
  asc.axis @k sideways size <8>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{an original axis has a size and no parent}}
  asc.axis @k original
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{a merged axis has two parents or more}}
  asc.axis @k merged of [@n]
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{half of a split has one parent}}
  asc.axis @k tile_inner
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{follows from the others}}
  asc.axis @k tile_outer of [@n] size <2>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{must be at least 1}}
  asc.axis @k tile_inner of [@n] size <0>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{the axis @k is not declared}}
  %1 = asc.index : !asc.tensor<[@k], i32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  asc.axis @k tile_inner of [@n]
  // expected-error @below {{@k belongs to the schedule}}
  %1 = asc.index : !asc.tensor<[@k], i32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{the same axis twice}}
  %1 = asc.broadcast %0 : !asc.tensor<[@n, @n], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{expected 1 strides}}
  %1 = asc.load %x strides <1, 1> : !asc.tensor<[@n], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{the tensor holds f16, but the buffer f32}}
  %1 = asc.load %x strides <1> : !asc.tensor<[@n], f16>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{reaches elements 1 to 8 of a buffer of 8}}
  %1 = asc.load %x strides <1> offset <1> : !asc.tensor<[@n], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{must be vecin}}
  %1 = asc.load %x strides <1> queue <vecout, depth 1, buffers 2> : !asc.tensor<[@n], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{buffers must be from 1 to 8}}
  %1 = asc.load %x strides <1> queue <vecin, depth 1, buffers 0> : !asc.tensor<[@n], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{`strides` is given twice}}
  %1 = asc.load %x strides <1> strides <1> : !asc.tensor<[@n], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{only results and workspace can be stored to}}
  asc.store %0, %x strides <1>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{would write some elements twice}}
  asc.store %0, %y strides <0>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{an index must be i32 or i64}}
  %1 = asc.gather %x, %0 steps <1> bounds <8> strides <0> : !asc.tensor<[@n], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{each index needs a step and a bound}}
  %1 = asc.gather %x, %0 steps <> bounds <8> strides <0> : !asc.tensor<[@n], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{300 is not a value of i8}}
  %1 = asc.constant <300> : !asc.tensor<[], i8>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{the result must have one axis}}
  %1 = asc.index : !asc.tensor<[], i32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{varies along @n, but the result does not}}
  %1 = asc.broadcast %0 : !asc.tensor<[], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{the result must have the operand's axes}}
  %1 = asc.transpose %0 : !asc.tensor<[], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{a reduction is one of}}
  %1 = asc.reduce median %0 over [@n] : !asc.tensor<[], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{argmax gives i32 or i64}}
  %1 = asc.reduce argmax %0 over [@n] : !asc.tensor<[], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{any takes i1}}
  %1 = asc.reduce any %0 over [@n] : !asc.tensor<[], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{either reduced or kept}}
  %1 = asc.reduce sum %0 over [@n] : !asc.tensor<[@n], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  asc.axis @p original size <4>
  // expected-error @below {{as long as the axes that it joins: 16}}
  %1 = asc.concat %0, %0 along [@n, @n] into [@p] : !asc.tensor<[@p], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  asc.axis @p original size <4>
  // expected-error @below {{does not lie inside @n}}
  %1 = asc.split %0 along [@n] into [@p] offset <5> : !asc.tensor<[@p], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{expected 4 bytes}}
  %1 = asc.data "00" : !asc.buffer<[1], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{a negative size}}
  %1 = asc.workspace : !asc.buffer<[-1], f32>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{expected an element type}}
  %1 = asc.workspace : !asc.buffer<[1], f8>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{min takes 2 arguments}}
  asc.axis @k original size <min(1)>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{the divisor of floordiv must be positive}}
  asc.axis @k original size <floordiv(4, 0)>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{does not fit in 64 bits}}
  asc.axis @k original size <4294967296 * 4294967296>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{cannot stand inside a graph}}
  %1 = arith.constant 1 : i32
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{a kernel needs at least one template}}
  asc.kernel @k {}
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{a tensor cannot cross into a kernel}}
  asc.kernel @k { asc.template @t { asc.store %0, %y strides <1> } }
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{a kernel holds only templates}}
  asc.kernel @k { asc.template @t {} asc.axis @k original size <1> }
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  asc.kernel @k { asc.template @t {} }
  // expected-error @below {{every store must be in one}}
  asc.store %0, %y strides <1>
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{give either `be` or `choices`}}
  asc.kernel @k { asc.template @t { asc.let k } }
}

// -----

asc.graph @f(%x: !asc.buffer<[8], f32>) -> (%y: !asc.buffer<[8], f32>) {
  asc.axis @n original size <8>
  %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
  // expected-error @below {{a task type is one of}}
  asc.kernel @k { asc.template @t { asc.choice gpu blocks <1> scratch <0> fits <1> cost <1> } }
}
