// RUN: ascfuse-opt %s --split-input-file --verify-diagnostics

asc.graph @f() -> () {
  asc.axis @k original size <4>
  %a = asc.constant <1> : !asc.tensor<[@k], f16>
  // expected-error @below {{an axis cannot be summed over twice}}
  %c = asc.matmul %a, %a over [@k, @k] : !asc.tensor<[], f32>
}

// -----

asc.graph @f() -> () {
  asc.axis @h original size <4>
  asc.axis @w original size <4>
  asc.axis @r original size <4>
  asc.axis @s original size <4>
  asc.axis @y original size <1>
  asc.axis @x original size <1>
  %a = asc.constant <1> : !asc.tensor<[@h, @w], f16>
  %b = asc.constant <1> : !asc.tensor<[@r, @s], f16>
  // expected-error @below {{`image`, `window` and `into` are two axes each}}
  %c = asc.conv2d %a, %b over [] image [@h] window [@r, @s] into [@y, @x] : !asc.tensor<[@y, @x], f32>
}

// -----

asc.graph @f() -> () {
  asc.axis @h original size <4>
  asc.axis @w original size <4>
  asc.axis @r original size <4>
  asc.axis @s original size <4>
  asc.axis @y original size <1>
  asc.axis @x original size <1>
  %a = asc.constant <1> : !asc.tensor<[@h, @w], f16>
  %b = asc.constant <1> : !asc.tensor<[@r, @s], f16>
  // expected-error @below {{`image`, `window` and `into` share no axis}}
  %c = asc.conv2d %a, %b over [] image [@h, @w] window [@r, @s] into [@y, @h] : !asc.tensor<[@y, @x], f32>
}

// -----

asc.graph @f() -> () {
  asc.axis @h original size <4>
  asc.axis @w original size <4>
  asc.axis @r original size <4>
  asc.axis @s original size <4>
  asc.axis @y original size <1>
  asc.axis @x original size <1>
  %a = asc.constant <1> : !asc.tensor<[@h, @w], i8>
  %b = asc.constant <1> : !asc.tensor<[@r, @s], i8>
  %o = asc.constant <1> : !asc.tensor<[@y], i8>
  // expected-error @below {{an offset cannot vary over the image}}
  %c = asc.conv2d %a, %b, %o over [] image [@h, @w] window [@r, @s] into [@y, @x] input_offset : !asc.tensor<[@y, @x], i32>
}

// -----

asc.graph @f() -> () {
  // expected-error @below {{this size is nested more than}}
  asc.axis @n original size <-----------------------------------------------------------------1>
}

// -----

asc.graph @f() -> () {
  // expected-error @below {{this size multiplies more than}}
  asc.axis @n original size <N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N*N>
}

// -----

asc.graph @f() -> () {
  // expected-error @below {{this size has more than}}
  asc.axis @n original size <(A0 + A1 + A2) * (B0 + B1 + B2) * (C0 + C1 + C2) * (D0 + D1 + D2) * (E0 + E1 + E2) * (F0 + F1 + F2) * (G0 + G1 + G2)>
}

// -----

asc.graph @f() -> () {
  // expected-error @below {{this size has more than}}
  asc.axis @n original size <((A0+A1+A2)*(B0+B1+B2)*(C0+C1+C2)*(D0+D1+D2)*(E0+E1+E2)) * ((A0+A1+A2)*(B0+B1+B2)*(C0+C1+C2)*(D0+D1+D2)*(E0+E1+E2))>
}

// -----

asc.graph @f() -> () {
  // expected-error @below {{is too large for f32}}
  %c = asc.constant <100000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000> : !asc.tensor<[], f32>
}

// -----

asc.graph @f() -> () {
  asc.axis @n original size <4>
  // expected-error @below {{the result must be i32, i64 or f32}}
  %i = asc.index : !asc.tensor<[@n], f16>
}

// -----

asc.graph @f() -> () {
  asc.axis @n original size <4>
  %a = asc.constant <1> : !asc.tensor<[@n], i32>
  // expected-error @below {{mean takes floats}}
  %r = asc.reduce mean %a over [@n] : !asc.tensor<[], i32>
}

// -----

asc.graph @f() -> () {
  asc.axis @p original size <4>
  asc.axis @n original size <8>
  %a = asc.constant <1> : !asc.tensor<[@p], f32>
  // expected-error @below {{`along` needs an axis for each operand}}
  %r = asc.concat %a, %a along [@p] into [@n] : !asc.tensor<[@n], f32>
}

// -----

asc.graph @f() -> () {
  asc.axis @p original size <4>
  asc.axis @n original size <8>
  %a = asc.constant <1> : !asc.tensor<[@p], f32>
  // expected-error @below {{`into` is one of the result's axes}}
  %r = asc.concat %a, %a along [@p, @p] into [@n] : !asc.tensor<[], f32>
}

// -----

asc.graph @f() -> () {
  asc.axis @p original size <4>
  asc.axis @n original size <8>
  %a = asc.constant <1> : !asc.tensor<[@p, @n], f32>
  // expected-error @below {{an operand cannot vary along the joined axis}}
  %r = asc.concat %a, %a along [@p, @p] into [@n] : !asc.tensor<[@n], f32>
}

// -----

asc.graph @f() -> () {
  asc.kernel @k {
    asc.template @t {
      // expected-error @below {{`choices` is a number from 1 to 4096}}
      asc.let k choices <4097>
    }
  }
}

// -----

// expected-error @below {{the inputs and results of a graph must be !asc.buffer}}
asc.graph @f(%x: f32) -> () {}

// -----

// expected-error @below {{cannot have a negative size, or 2^59 elements}}
asc.graph @f(%x: !asc.buffer<[1073741824, 1073741824], f32>) -> () {}
