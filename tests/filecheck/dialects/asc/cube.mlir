// RUN: ascfuse-opt %s | ascfuse-opt --mlir-print-op-generic | ascfuse-opt | filecheck %s

asc.graph @matmul(%x: !asc.buffer<[4, 8], i8>, %w: !asc.buffer<[8], i8>) -> () {
  asc.axis @m original size <4>
  asc.axis @k original size <8>
  %a = asc.load %x strides <8, 1> : !asc.tensor<[@m, @k], i8>
  %b = asc.load %w strides <1> : !asc.tensor<[@k], i8>
  %one = asc.constant <1> : !asc.tensor<[], i32>
  // CHECK: asc.matmul %a, %b, %one, %one, %one over [@k] bias weight_offset input_offset relu : !asc.tensor<[@m], i32>
  %c = asc.matmul %a, %b, %one, %one, %one over [@k] bias weight_offset input_offset relu : !asc.tensor<[@m], i32>
}

asc.graph @conv2d() -> () {
  asc.axis @c original size <3>
  asc.axis @h original size <8>
  asc.axis @w original size <8>
  asc.axis @r original size <3>
  asc.axis @s original size <3>
  asc.axis @y original size <4>
  asc.axis @x original size <4>
  %a = asc.constant <1.0> : !asc.tensor<[@c, @h, @w], f32>
  %b = asc.constant <1.0> : !asc.tensor<[@c, @r, @s], f32>
  // CHECK: asc.conv2d %a, %b over [@c] image [@h, @w] window [@r, @s] into [@y, @x] strides <2, 2> pad_mode "same" hf32
  %0 = asc.conv2d %a, %b over [@c] image [@h, @w] window [@r, @s] into [@y, @x] strides <2, 2> pad_mode "same" hf32 : !asc.tensor<[@y, @x], f32>
  // CHECK: into [@y, @x] dilations <3, 2> pads <1, 1, 0, 0>
  %1 = asc.conv2d %a, %b over [@c] image [@h, @w] window [@r, @s] into [@y, @x] dilations <3, 2> pads <1, 1, 0, 0> : !asc.tensor<[@y, @x], f32>
}
