// RUN: ascfuse-opt %s --asc-auto-tile --split-input-file --verify-diagnostics

// expected-error @below {{not an asc.graph yet}}
func.func @f() { return }

// -----

// expected-error @below {{not cut into kernels yet}}
asc.graph @f(%x: !asc.buffer<[], f32>) -> (%y: !asc.buffer<[], f32>) {
  %0 = asc.load %x strides <> : !asc.tensor<[], f32>
  asc.store %0, %y strides <>
}

// -----

asc.graph @f(%x: !asc.buffer<[8, 64], f32>) -> (%y: !asc.buffer<[8, 64], f32>) {
  asc.kernel @k {
    // expected-error @below {{this template has no schedule}}
    asc.template @t {
      asc.axis @m original size <8>
      asc.axis @n original size <64>
      %0 = asc.load %x strides <64, 1> : !asc.tensor<[@m, @n], f32>
      asc.store %0, %y strides <64, 1>
    }
  }
}

// -----

asc.graph @f(%x: !asc.buffer<[8, 64], f32>) -> (%y: !asc.buffer<[8, 64], f32>) {
  asc.kernel @k {
    // expected-error @below {{must together list each of @m, @n once}}
    asc.template @t loops [@m] {
      asc.axis @m original size <8>
      asc.axis @n original size <64>
      %0 = asc.load %x strides <64, 1> : !asc.tensor<[@m, @n], f32>
      asc.store %0, %y strides <64, 1>
    }
  }
}

// -----

asc.graph @f(%x: !asc.buffer<[8, 64], f32>) -> (%y: !asc.buffer<[8, 64], f32>) {
  asc.kernel @k {
    // expected-error @below {{@nT cannot be vectorized}}
    asc.template @t loops [@m] vectorized [@nT, @nt] {
      asc.axis @m original size <8>
      asc.axis @n original size <64>
      asc.axis @nT tile_outer of [@n]
      asc.axis @nt tile_inner of [@n]
      %0 = asc.load %x strides <64, 1> : !asc.tensor<[@m, @n], f32>
      asc.store %0, %y strides <64, 1>
    }
  }
}

// -----

asc.graph @f(%x: !asc.buffer<[8, 64], f32>) -> (%y: !asc.buffer<[8, 64], f32>) {
  asc.kernel @k {
    asc.template @t loops [@m, @nT] vectorized [@nt] {
      asc.axis @m original size <8>
      asc.axis @n original size <64>
      asc.axis @nT tile_outer of [@n]
      asc.axis @nt tile_inner of [@n]
      // expected-error @below {{@n is split or merged twice}}
      asc.axis @nu tile_inner of [@n]
      %0 = asc.load %x strides <64, 1> : !asc.tensor<[@m, @n], f32>
      asc.store %0, %y strides <64, 1>
    }
  }
}

// -----

asc.graph @f(%x: !asc.buffer<[8, 64], f32>) -> (%y: !asc.buffer<[8, 64], f32>) {
  asc.kernel @k {
    asc.template @t loops [@m, @U, @u] vectorized [@nt] {
      asc.axis @m original size <8>
      asc.axis @n original size <64>
      asc.axis @nT tile_outer of [@n]
      asc.axis @nt tile_inner of [@n]
      // expected-error @below {{already counts tiles of @n}}
      asc.axis @U tile_outer of [@nT]
      asc.axis @u tile_inner of [@nT]
      %0 = asc.load %x strides <64, 1> : !asc.tensor<[@m, @n], f32>
      asc.store %0, %y strides <64, 1>
    }
  }
}

// -----

asc.graph @f(%x: !asc.buffer<[8, 64], f32>) -> (%y: !asc.buffer<[8, 64], f32>) {
  asc.kernel @k {
    asc.template @t loops [@A, @a, @B, @b] {
      asc.axis @m original size <8>
      asc.axis @n original size <64>
      asc.axis @A block_outer of [@m]
      asc.axis @a block_inner of [@m]
      // expected-error @below {{one block-outer axis}}
      asc.axis @B block_outer of [@n]
      asc.axis @b block_inner of [@n]
      %0 = asc.load %x strides <64, 1> : !asc.tensor<[@m, @n], f32>
      asc.store %0, %y strides <64, 1>
    }
  }
}

// -----

asc.graph @f(%x: !asc.buffer<[8, 64], f32>) -> (%y: !asc.buffer<[8, 64], f32>) {
  asc.kernel @k {
    asc.template @t loops [@m, @n] {
      asc.axis @m original size <8>
      asc.axis @n original size <64>
      %0 = asc.load %x strides <64, 1> : !asc.tensor<[@m, @n], f32>
      // expected-error @below {{is needed inside the loop over @m}}
      %1 = asc.reduce sum %0 over [@m] : !asc.tensor<[@n], f32>
      %2 = asc.add %0, %1 : !asc.tensor<[@m, @n], f32>
      asc.store %2, %y strides <64, 1>
    }
  }
}

// -----

asc.graph @f(%x: !asc.buffer<[8, 64], f32>) -> (%y: !asc.buffer<[8, 4], f32>) {
  asc.kernel @k {
    asc.template @t loops [@m, @n] vectorized [@p] {
      asc.axis @m original size <8>
      asc.axis @n original size <64>
      asc.axis @p original size <4>
      %0 = asc.load %x strides <64, 1> : !asc.tensor<[@m, @n], f32>
      // expected-error @below {{needs all of @n in UB}}
      %2 = asc.split %0 along [@n] into [@p] offset <0> : !asc.tensor<[@m, @p], f32>
      asc.store %2, %y strides <4, 1>
    }
  }
}

// -----

asc.graph @f(%x: !asc.buffer<[8, 64], f32>) -> (%y: !asc.buffer<[8, 64], f32>) {
  asc.kernel @k {
    asc.template @t loops [@m] vectorized [@n] {
      asc.axis @m original size <8>
      asc.axis @n original size <64>
      %0 = asc.load %x strides <64, 1> : !asc.tensor<[@m, @n], f32>
      // expected-error @below {{no instruction for this asc.tanh}}
      %2 = asc.tanh %0 : !asc.tensor<[@m, @n], f32>
      asc.store %2, %y strides <64, 1>
    }
  }
}

// -----

asc.graph @f(%x: !asc.buffer<[8, 100000], f32>) -> (%y: !asc.buffer<[8, 100000], f32>) {
  // expected-error @below {{no template of @k fits the 910b1}}
  asc.kernel @k {
    asc.template @t loops [@m] vectorized [@n] {
      asc.axis @m original size <8>
      asc.axis @n original size <100000>
      %0 = asc.load %x strides <100000, 1> : !asc.tensor<[@m, @n], f32>
      asc.store %0, %y strides <100000, 1>
    }
  }
}
