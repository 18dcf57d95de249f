// RUN: ascfuse-opt %s --pass-pipeline='builtin.module(asc-legalize)' | filecheck %s

// PyTorch's relu keeps NaN, as the instruction does.
// CHECK-LABEL: @relu
// CHECK: %r = asc.relu %x
// CHECK-NEXT: asc.store
asc.graph @relu(%in0: !asc.buffer<[64], f32>) -> (%out: !asc.buffer<[64], f32>) {
  asc.axis @n original size <64>
  %x = asc.load %in0 strides <1> : !asc.tensor<[@n], f32>
  %c = asc.constant <0.0> : !asc.tensor<[], f32>
  %le = asc.le %x, %c : !asc.tensor<[@n], i1>
  %m = asc.not %le : !asc.tensor<[@n], i1>
  %r = asc.select %m, %x, %c : !asc.tensor<[@n], f32>
  asc.store %r, %out strides <1>
}

// x * sigmoid(x) is one division.
// CHECK-LABEL: @silu
// CHECK: %r = asc.div %x, %d
// CHECK-NEXT: asc.store
asc.graph @silu(%in0: !asc.buffer<[64], f32>) -> (%out: !asc.buffer<[64], f32>) {
  asc.axis @n original size <64>
  %x = asc.load %in0 strides <1> : !asc.tensor<[@n], f32>
  %c = asc.constant <1.0> : !asc.tensor<[], f32>
  %n = asc.neg %x : !asc.tensor<[@n], f32>
  %e = asc.exp %n : !asc.tensor<[@n], f32>
  %d = asc.add %e, %c : !asc.tensor<[@n], f32>
  %s = asc.div %c, %d : !asc.tensor<[@n], f32>
  %r = asc.mul %x, %s : !asc.tensor<[@n], f32>
  asc.store %r, %out strides <1>
}

// 1 + tanh is twice a sigmoid.
// CHECK-LABEL: @one_plus_tanh
// CHECK: asc.exp
// CHECK-NOT: asc.sqrt
// CHECK: %r = asc.div
asc.graph @one_plus_tanh(%in0: !asc.buffer<[64], f32>) -> (%out: !asc.buffer<[64], f32>) {
  asc.axis @n original size <64>
  %x = asc.load %in0 strides <1> : !asc.tensor<[@n], f32>
  %c = asc.constant <1.0> : !asc.tensor<[], f32>
  %t = asc.tanh %x : !asc.tensor<[@n], f32>
  %r = asc.add %t, %c : !asc.tensor<[@n], f32>
  asc.store %r, %out strides <1>
}

// Constants fold through a chain of scalings, and what is unused goes.
// CHECK-LABEL: @scales
// CHECK-NOT: asc.exp
// CHECK: %[[C:.*]] = asc.constant <-0.25>
// CHECK-NEXT: %r = asc.mul %x, %[[C]]
asc.graph @scales(%in0: !asc.buffer<[64], f32>) -> (%out: !asc.buffer<[64], f32>) {
  asc.axis @n original size <64>
  %x = asc.load %in0 strides <1> : !asc.tensor<[@n], f32>
  %c = asc.constant <4.0> : !asc.tensor<[], f32>
  %dead = asc.exp %x : !asc.tensor<[@n], f32>
  %q = asc.div %x, %c : !asc.tensor<[@n], f32>
  %r = asc.neg %q : !asc.tensor<[@n], f32>
  asc.store %r, %out strides <1>
}

// The instruction rounds and saturates. Rounding to odd on the way keeps the ties right.
// CHECK-LABEL: @quantize
// CHECK: %[[H:.*]] = asc.convert %x mode "odd"
// CHECK-NEXT: %r = asc.convert %[[H]] mode "rint"
asc.graph @quantize(%in0: !asc.buffer<[64], f32>) -> (%out: !asc.buffer<[64], i8>) {
  asc.axis @n original size <64>
  %x = asc.load %in0 strides <1> : !asc.tensor<[@n], f32>
  %lo = asc.constant <-128.0> : !asc.tensor<[], f32>
  %hi = asc.constant <127.0> : !asc.tensor<[], f32>
  %w = asc.roundeven %x : !asc.tensor<[@n], f32>
  %c = asc.clip %w, %lo, %hi : !asc.tensor<[@n], f32>
  %r = asc.cast %c : !asc.tensor<[@n], i8>
  asc.store %r, %out strides <1>
}

// Work comes before a broadcast. A square root is never so small that its reciprocal overflows.
// CHECK-LABEL: @rows
// CHECK: %root = asc.sqrt %s : !asc.tensor<[@m], f32>
// CHECK: %[[INVERSE:.*]] = asc.div %{{.*}}, %root : !asc.tensor<[@m], f32>
// CHECK: asc.mul %x, %[[INVERSE]]
// CHECK: %r = asc.div %{{.*}}, %s : !asc.tensor<[@m, @n], f32>
asc.graph @rows(%in0: !asc.buffer<[8, 64], f32>, %in1: !asc.buffer<[8], f32>) -> (%out: !asc.buffer<[8, 64], f32>) {
  asc.axis @m original size <8>
  asc.axis @n original size <64>
  %x = asc.load %in0 strides <64, 1> : !asc.tensor<[@m, @n], f32>
  %s = asc.load %in1 strides <1> : !asc.tensor<[@m], f32>
  %b = asc.broadcast %s : !asc.tensor<[@m, @n], f32>
  %root = asc.sqrt %b : !asc.tensor<[@m, @n], f32>
  %q = asc.div %x, %root : !asc.tensor<[@m, @n], f32>
  %r = asc.div %q, %b : !asc.tensor<[@m, @n], f32>
  asc.store %r, %out strides <64, 1>
}
