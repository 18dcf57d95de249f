// RUN: ascfuse-opt %s --convert-asc-to-ascendc --split-input-file --verify-diagnostics

asc.graph @f() -> () {
  asc.kernel @k {
    // expected-error @below {{this template is not tiled yet}}
    asc.template @base {}
  }
}

// -----
// expected-error @below {{this graph's workspace is not placed yet}}
asc.graph @f() -> () {
  %0 = asc.workspace : !asc.buffer<[8], f32>
}

// -----
asc.graph @f(%x: !asc.buffer<[N], f32>) -> () {
  asc.kernel @k {
    asc.template @t loops [] {
      // expected-error @below {{the symbol N is already defined}}
      asc.let N be <4>
      asc.choice aiv_only blocks <1> scratch <0> fits <1> cost <1>
    }
  }
}

// -----
asc.graph @f(%x: !asc.buffer<[65536], f32>) -> (%y: !asc.buffer<[65536], f32>) {
  asc.kernel @k {
    asc.template @t loops [] vectorized [@n] {
      // expected-error @below {{this template's tiles do not fit the chip}}
      asc.choice aiv_only blocks <1> scratch <0> fits <1> cost <1>
      asc.axis @n original size <65536>
      %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
      asc.store %0, %y strides <1>
    }
  }
}

// -----
asc.graph @f() -> () {
  asc.kernel @k {
    asc.template @t loops [] {
      // expected-error @below {{this template runs as aiv_only, not as mix_aic_1_2}}
      asc.choice mix_aic_1_2 blocks <1> scratch <0> fits <1> cost <1>
    }
  }
}
