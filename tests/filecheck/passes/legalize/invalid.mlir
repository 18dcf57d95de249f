// RUN: ascfuse-opt %s --pass-pipeline='builtin.module(asc-legalize)' --split-input-file --verify-diagnostics

// expected-error @below {{argument 0 is f64}}
asc.graph @f(%in: !asc.buffer<[], f64>) -> () {
}

// -----

asc.graph @f(%in: !asc.buffer<[], i64>) -> (%out: !asc.buffer<[], f32>) {
  %x = asc.load %in strides <> : !asc.tensor<[], i64>
  // expected-error @below {{the bits of an f64 do not exist on this chip}}
  %w = asc.bitcast %x : !asc.tensor<[], f64>
  %r = asc.cast %w : !asc.tensor<[], f32>
  asc.store %r, %out strides <>
}

// -----

asc.graph @f() -> (%out: !asc.buffer<[4294967296], i64>) {
  asc.axis @n original size <4294967296>
  // expected-error @below {{at most 2147483647 is supported}}
  %i = asc.index : !asc.tensor<[@n], i64>
  asc.store %i, %out strides <1>
}
