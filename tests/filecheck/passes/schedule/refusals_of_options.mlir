// RUN: not ascfuse-opt %s -p 'asc-tile-split{axis=m},asc-set-size{axis=mt size=0}' 2>&1 | filecheck %s --check-prefix=ZERO
// ZERO: error: the size of @mt must be positive, not 0

// RUN: not ascfuse-opt %s -p 'asc-tile-split{axis=m},asc-set-size{axis=mt size="2 +"}' 2>&1 | filecheck %s --check-prefix=SYNTAX
// SYNTAX: error: '2 +' is not a size

// RUN: not ascfuse-opt %s -p 'asc-tile-split{axis=n},asc-block-split{axis=m inner=nT}' 2>&1 | filecheck %s --check-prefix=OPEN
// OPEN: error: the size of @nt is still open

asc.graph @f() -> (%y: !asc.buffer<[8, 64], f32>) {
  asc.axis @m original size <8>
  asc.axis @n original size <64>
  %0 = asc.constant <1> : !asc.tensor<[@m, @n], f32>
  asc.store %0, %y strides <64, 1>
}
