// RUN: ascfuse-opt %s --pass-pipeline='builtin.module(asc-legalize)' | filecheck %s
// RUN: ascfuse-opt %s --pass-pipeline='builtin.module(asc-legalize,asc-legalize)' | filecheck %s

// One f16 instruction rounds once, as f32 and a cast would.
// CHECK-LABEL: @lone
// CHECK-NOT: asc.convert
// CHECK: %r = asc.add %x, %y : {{.*}}f16>
// CHECK-NEXT: asc.store
asc.graph @lone(%in0: !asc.buffer<[64], f16>, %in1: !asc.buffer<[64], f16>) -> (%out: !asc.buffer<[64], f16>) {
  asc.axis @n original size <64>
  %x = asc.load %in0 strides <1> : !asc.tensor<[@n], f16>
  %y = asc.load %in1 strides <1> : !asc.tensor<[@n], f16>
  %r = asc.add %x, %y : !asc.tensor<[@n], f16>
  asc.store %r, %out strides <1>
}

// A chain is computed in f32 and rounded at its end.
// CHECK-LABEL: @chain
// CHECK: asc.sub {{.*}}f32>
// CHECK-NEXT: asc.mul {{.*}}f32>
// CHECK-NEXT: asc.convert {{.*}}f16>
// CHECK-NEXT: asc.store
asc.graph @chain(%in0: !asc.buffer<[64], f16>, %in1: !asc.buffer<[64], f16>) -> (%out: !asc.buffer<[64], f16>) {
  asc.axis @n original size <64>
  %x = asc.load %in0 strides <1> : !asc.tensor<[@n], f16>
  %y = asc.load %in1 strides <1> : !asc.tensor<[@n], f16>
  %s = asc.sub %x, %y : !asc.tensor<[@n], f16>
  %r = asc.mul %s, %s : !asc.tensor<[@n], f16>
  asc.store %r, %out strides <1>
}

// A user's rounding stays.
// CHECK-LABEL: @kept
// CHECK: asc.convert %x mode "rint" : {{.*}}bf16>
// CHECK-NEXT: asc.convert {{.*}}f32>
asc.graph @kept(%in0: !asc.buffer<[64], f32>) -> (%out: !asc.buffer<[64], f32>) {
  asc.axis @n original size <64>
  %x = asc.load %in0 strides <1> : !asc.tensor<[@n], f32>
  %h = asc.cast %x : !asc.tensor<[@n], bf16>
  %r = asc.cast %h : !asc.tensor<[@n], f32>
  asc.store %r, %out strides <1>
}

// x > 0.1 in f64 is x > the f16 below 0.1. A mask is stored as bytes.
// CHECK-LABEL: @threshold
// CHECK: %[[C:.*]] = asc.constant <0.0999755859375>
// CHECK-NEXT: asc.gt %x, %[[C]]
// CHECK: asc.convert {{.*}}i8>
// CHECK-NEXT: asc.store
asc.graph @threshold(%in0: !asc.buffer<[64], f16>) -> (%out: !asc.buffer<[64], i1>) {
  asc.axis @n original size <64>
  %x = asc.load %in0 strides <1> : !asc.tensor<[@n], f16>
  %w = asc.cast %x : !asc.tensor<[@n], f64>
  %c = asc.constant <0.1> : !asc.tensor<[], f64>
  %r = asc.gt %w, %c : !asc.tensor<[@n], i1>
  asc.store %r, %out strides <1>
}

// An i64 of known range is an i32 until it is stored.
// CHECK-LABEL: @positions
// CHECK: asc.index : {{.*}}i32>
// CHECK-NEXT: asc.mul {{.*}}i32>
// CHECK-NEXT: asc.convert {{.*}}i64>
asc.graph @positions() -> (%out: !asc.buffer<[64], i64>) {
  asc.axis @n original size <64>
  %i = asc.index : !asc.tensor<[@n], i64>
  %r = asc.mul %i, %i : !asc.tensor<[@n], i64>
  asc.store %r, %out strides <1>
}

// Any other i64 is two halves, of which only those that are needed are computed.
// CHECK-LABEL: @halves
// CHECK-NOT: asc.high
// CHECK: asc.add {{.*}}i32>
// CHECK-NEXT: asc.store
asc.graph @halves(%in0: !asc.buffer<[64], i64>, %in1: !asc.buffer<[64], i64>) -> (%out: !asc.buffer<[64], i32>) {
  asc.axis @n original size <64>
  %x = asc.load %in0 strides <1> : !asc.tensor<[@n], i64>
  %y = asc.load %in1 strides <1> : !asc.tensor<[@n], i64>
  %s = asc.add %x, %y : !asc.tensor<[@n], i64>
  %r = asc.cast %s : !asc.tensor<[@n], i32>
  asc.store %r, %out strides <1>
}
