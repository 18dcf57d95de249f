// RUN: ascfuse-opt %s --asc-auto-tile --split-input-file --verify-diagnostics

asc.graph @f() -> () {
  asc.kernel @k {
    asc.template @t loops [@mT] {
      // expected-error @below {{@m must be either merged once, or split into one outer and one inner half}}
      asc.axis @m original size <4>
      asc.axis @mT tile_outer of [@m]
    }
  }
}

// -----

asc.graph @f() -> () {
  asc.kernel @k {
    // expected-error @below {{@b cannot be vectorized: it is not one contiguous range of an axis}}
    asc.template @t loops [@B] vectorized [@b] {
      asc.axis @m original size <4>
      asc.axis @n original size <4>
      asc.axis @mn merged of [@m, @n]
      asc.axis @B block_outer of [@mn]
      asc.axis @b block_inner of [@mn]
    }
  }
}

// -----

asc.graph @f() -> () {
  asc.kernel @k {
    asc.template @t loops [@B, @n, @b] {
      asc.axis @m original size <4>
      asc.axis @n original size <4>
      asc.axis @mT tile_outer of [@m]
      asc.axis @mt tile_inner of [@m]
      asc.axis @mm merged of [@mT, @mt]
      // expected-error @below {{the loops that are dealt to cores must be neighbours}}
      asc.axis @B block_outer of [@mm]
      asc.axis @b block_inner of [@mm]
    }
  }
}
