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
asc.graph @f() -> () {
  // expected-error @below {{this launch has 70000 blocks, but 65535 is the most}}
  asc.kernel @k {
    asc.template @t loops [] {
      asc.choice aiv_only blocks <70000> scratch <0> fits <1> cost <1>
    }
  }
}

// -----
asc.graph @f() -> () {
  asc.kernel @k {
    asc.template @t loops [] {
      // expected-error @below {{a kernel of type mix_aic_1_2 may have 24 blocks on the 910b1, not 25}}
      asc.choice mix_aic_1_2 blocks <25> scratch <0> fits <1> cost <1>
    }
  }
}
