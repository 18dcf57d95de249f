// RUN: ascfuse-opt %s --split-input-file --verify-diagnostics --pass-pipeline='builtin.module(asc-generate-templates,asc-auto-tile)'

asc.graph @g(%x: !asc.buffer<[4, 4], f32>) -> (%y: !asc.buffer<[4], f32>) {
  asc.kernel @k0 {
    asc.template @base {
      asc.axis @m original size <4>
      asc.axis @k original size <4>
      %a = asc.load %x strides <4, 1> : !asc.tensor<[@m, @k], f32>
      %b = asc.load %x strides <1> : !asc.tensor<[@k], f32>
      %first = asc.matmul %a, %b over [@k] : !asc.tensor<[@m], f32>
      // expected-error @+1 {{a kernel can hold only one cube op}}
      %c = asc.matmul %a, %b over [@k] : !asc.tensor<[@m], f32>
      asc.store %c, %y strides <1>
    }
  }
}

// -----

asc.graph @g(%x: !asc.buffer<[4, 4], f32>) -> (%y: !asc.buffer<[4], f32>) {
  asc.kernel @k0 {
    asc.template @base {
      asc.axis @m original size <4>
      asc.axis @k original size <4>
      %a = asc.load %x strides <4, 1> : !asc.tensor<[@m, @k], f32>
      %b = asc.load %x strides <1> : !asc.tensor<[@k], f32>
      %e = asc.exp %b : !asc.tensor<[@k], f32>
      // expected-error @+1 {{the cube needs each factor as a load}}
      %c = asc.matmul %a, %e over [@k] : !asc.tensor<[@m], f32>
      asc.store %c, %y strides <1>
    }
  }
}

// -----

asc.graph @g(%x: !asc.buffer<[4, 4], i32>) -> (%y: !asc.buffer<[4], i32>) {
  asc.kernel @k0 {
    asc.template @base {
      asc.axis @m original size <4>
      asc.axis @k original size <4>
      %a = asc.load %x strides <4, 1> : !asc.tensor<[@m, @k], i32>
      %b = asc.load %x strides <1> : !asc.tensor<[@k], i32>
      // expected-error @+1 {{the cube cannot run this op as it is}}
      %c = asc.matmul %a, %b over [@k] : !asc.tensor<[@m], i32>
      asc.store %c, %y strides <1>
    }
  }
}

// -----

asc.graph @g(%x: !asc.buffer<[4, 4], f32>) -> (%y: !asc.buffer<[4], f32>) {
  asc.kernel @k0 {
    asc.template @base {
      asc.axis @m original size <4>
      asc.axis @k original size <4>
      %a = asc.load %x strides <4, 1> : !asc.tensor<[@m, @k], f32>
      %b = asc.load %x strides <1> : !asc.tensor<[@k], f32>
      %one = asc.constant <1.0> : !asc.tensor<[], f32>
      // expected-error @+1 {{the cube cannot load this bias}}
      %c = asc.matmul %a, %b, %one over [@k] bias : !asc.tensor<[@m], f32>
      asc.store %c, %y strides <1>
    }
  }
}

// -----

asc.graph @g(%x: !asc.buffer<[4, 4], f32>) -> (%y: !asc.buffer<[4], f32>) {
  asc.kernel @k0 {
    // expected-error @+1 {{the cube needs exactly these axes split into tiles: @m, @k}}
    asc.template @base vectorized [@m, @k] {
      asc.axis @m original size <4>
      asc.axis @k original size <4>
      %a = asc.load %x strides <4, 1> : !asc.tensor<[@m, @k], f32>
      %b = asc.load %x strides <1> : !asc.tensor<[@k], f32>
      %c = asc.matmul %a, %b over [@k] : !asc.tensor<[@m], f32>
      asc.store %c, %y strides <1>
    }
  }
}

// -----

asc.graph @g(%x: !asc.buffer<[4, 4], f32>) -> (%y: !asc.buffer<[4], f32>) {
  asc.kernel @k0 {
    // expected-error @+1 {{the cube loops over @m, @k in this order}}
    asc.template @base loops [@kT, @mT] vectorized [@mt, @kt] {
      asc.axis @m original size <4>
      asc.axis @k original size <4>
      asc.axis @mT tile_outer of [@m]
      asc.axis @mt tile_inner of [@m]
      asc.axis @kT tile_outer of [@k]
      asc.axis @kt tile_inner of [@k]
      %a = asc.load %x strides <4, 1> : !asc.tensor<[@m, @k], f32>
      %b = asc.load %x strides <1> : !asc.tensor<[@k], f32>
      %c = asc.matmul %a, %b over [@k] : !asc.tensor<[@m], f32>
      asc.store %c, %y strides <1>
    }
  }
}
