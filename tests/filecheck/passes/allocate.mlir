// RUN: ascfuse-opt %s --asc-allocate | filecheck %s

// %c takes the place of %a, which no launch needs by then.
// CHECK: workspace <M * 1024>
// CHECK: %a = asc.workspace offset <0>
// CHECK: %b = asc.workspace offset <M * 512>
// CHECK: %c = asc.workspace offset <0>
// CHECK-NOT: %unused

// A queue that was set by hand stays, and the others are double-buffered.
// CHECK: asc.load %x strides <128, 1> queue <vecin, depth 2, buffers 3>
// CHECK: asc.store %0, %a strides <128, 1> queue <vecout, depth 1, buffers 2>
asc.graph @chain(%x: !asc.buffer<[M, 128], f32>) -> (%y: !asc.buffer<[M, 128], f32>) {
  %a = asc.workspace : !asc.buffer<[M, 128], f32>
  %b = asc.workspace : !asc.buffer<[M, 128], f32>
  %c = asc.workspace : !asc.buffer<[M, 128], f32>
  %unused = asc.workspace : !asc.buffer<[M, 128], f32>
  asc.kernel @first {
    asc.template @t loops [@m] vectorized [@n] {
      asc.axis @m original size <M>
      asc.axis @n original size <128>
      %0 = asc.load %x strides <128, 1> queue <vecin, depth 2, buffers 3> : !asc.tensor<[@m, @n], f32>
      asc.store %0, %a strides <128, 1>
    }
  }
  asc.kernel @second {
    asc.template @t loops [@m] vectorized [@n] {
      asc.axis @m original size <M>
      asc.axis @n original size <128>
      %0 = asc.load %a strides <128, 1> : !asc.tensor<[@m, @n], f32>
      asc.store %0, %b strides <128, 1>
    }
  }
  asc.kernel @third {
    asc.template @t loops [@m] vectorized [@n] {
      asc.axis @m original size <M>
      asc.axis @n original size <128>
      %0 = asc.load %b strides <128, 1> : !asc.tensor<[@m, @n], f32>
      asc.store %0, %c strides <128, 1>
    }
  }
  asc.kernel @last {
    asc.template @t loops [@m] vectorized [@n] {
      asc.axis @m original size <M>
      asc.axis @n original size <128>
      %0 = asc.load %c strides <128, 1> : !asc.tensor<[@m, @n], f32>
      asc.store %0, %y strides <128, 1>
    }
  }
}
