// RUN: ascfuse-opt %s --split-input-file --verify-diagnostics

asc.graph @g() -> () {
  asc.axis @m original size <4>
  asc.axis @k original size <8>
  %a = asc.constant <1> : !asc.tensor<[@m, @k], f16>
  // expected-error @+1 {{expected 3 operands}}
  %c = asc.matmul %a, %a over [@k] bias : !asc.tensor<[@m], f32>
}

// -----

asc.graph @g() -> () {
  asc.axis @m original size <4>
  asc.axis @k original size <8>
  %a = asc.constant <1> : !asc.tensor<[@m, @k], f16>
  %b = asc.constant <1> : !asc.tensor<[@k], f32>
  // expected-error @+1 {{the factors must hold the same type}}
  %c = asc.matmul %a, %b over [@k] : !asc.tensor<[@m], f32>
}

// -----

asc.graph @g() -> () {
  asc.axis @m original size <4>
  asc.axis @k original size <8>
  %a = asc.constant <1> : !asc.tensor<[@m, @k], f16>
  // expected-error @+1 {{must be all floats or all integers}}
  %c = asc.matmul %a, %a over [@k] : !asc.tensor<[@m], i32>
}

// -----

asc.graph @g() -> () {
  asc.axis @m original size <4>
  asc.axis @k original size <8>
  %a = asc.constant <1> : !asc.tensor<[@m, @k], f16>
  // expected-error @+1 {{hf32 is for f32 factors}}
  %c = asc.matmul %a, %a over [@k] hf32 : !asc.tensor<[@m], f32>
}

// -----

asc.graph @g() -> () {
  asc.axis @m original size <4>
  asc.axis @k original size <8>
  %a = asc.constant <1> : !asc.tensor<[@m, @k], f16>
  %b = asc.constant <1> : !asc.tensor<[@m], f16>
  // expected-error @+1 {{a factor lacks @k}}
  %c = asc.matmul %a, %b over [@k] : !asc.tensor<[@m], f32>
}

// -----

asc.graph @g() -> () {
  asc.axis @m original size <4>
  asc.axis @k original size <8>
  %a = asc.constant <1> : !asc.tensor<[@m, @k], f16>
  // expected-error @+1 {{the result cannot vary along @k}}
  %c = asc.matmul %a, %a over [@k] : !asc.tensor<[@m, @k], f32>
}

// -----

asc.graph @g() -> () {
  asc.axis @m original size <4>
  asc.axis @k original size <8>
  %a = asc.constant <1> : !asc.tensor<[@k], f16>
  // expected-error @+1 {{the result varies along @m, but neither factor does}}
  %c = asc.matmul %a, %a over [@k] : !asc.tensor<[@m], f32>
}

// -----

asc.graph @g() -> () {
  asc.axis @m original size <4>
  asc.axis @k original size <8>
  %a = asc.constant <1> : !asc.tensor<[@m, @k], f16>
  %b = asc.constant <1> : !asc.tensor<[], f16>
  // expected-error @+1 {{offsets are for integer factors}}
  %c = asc.matmul %a, %a, %b over [@k] input_offset : !asc.tensor<[@m], f32>
}

// -----

asc.graph @g() -> () {
  asc.axis @h original size <8>
  asc.axis @w original size <8>
  asc.axis @r original size <3>
  asc.axis @s original size <3>
  asc.axis @y original size <6>
  asc.axis @x original size <6>
  %a = asc.constant <1> : !asc.tensor<[@h, @w], f16>
  %b = asc.constant <1> : !asc.tensor<[@r, @s], f16>
  // expected-error @+1 {{are two positive numbers each}}
  %c = asc.conv2d %a, %b over [] image [@h, @w] window [@r, @s] into [@y, @x] strides <0, 1> : !asc.tensor<[@y, @x], f32>
}

// -----

asc.graph @g() -> () {
  asc.axis @h original size <8>
  asc.axis @w original size <8>
  asc.axis @r original size <3>
  asc.axis @s original size <3>
  asc.axis @y original size <6>
  asc.axis @x original size <6>
  %a = asc.constant <1> : !asc.tensor<[@h, @w], f16>
  %b = asc.constant <1> : !asc.tensor<[@r, @s], f16>
  // expected-error @+1 {{`pads` are four sizes}}
  %c = asc.conv2d %a, %b over [] image [@h, @w] window [@r, @s] into [@y, @x] pads <1, 1> : !asc.tensor<[@y, @x], f32>
}

// -----

asc.graph @g() -> () {
  asc.axis @h original size <8>
  asc.axis @w original size <8>
  asc.axis @r original size <3>
  asc.axis @s original size <3>
  asc.axis @y original size <6>
  asc.axis @x original size <6>
  %a = asc.constant <1> : !asc.tensor<[@h, @w], f16>
  %b = asc.constant <1> : !asc.tensor<[@r, @s], f16>
  // expected-error @+1 {{a pad mode is one of specific, same, valid}}
  %c = asc.conv2d %a, %b over [] image [@h, @w] window [@r, @s] into [@y, @x] pad_mode "full" : !asc.tensor<[@y, @x], f32>
}

// -----

asc.graph @g() -> () {
  asc.axis @h original size <8>
  asc.axis @w original size <8>
  asc.axis @r original size <3>
  asc.axis @s original size <3>
  asc.axis @y original size <6>
  asc.axis @x original size <6>
  %a = asc.constant <1> : !asc.tensor<[@h, @w], f16>
  %b = asc.constant <1> : !asc.tensor<[@r, @s], f16>
  // expected-error @+1 {{the pad mode same takes no `pads`}}
  %c = asc.conv2d %a, %b over [] image [@h, @w] window [@r, @s] into [@y, @x] pads <1, 1, 1, 1> pad_mode "same" : !asc.tensor<[@y, @x], f32>
}
