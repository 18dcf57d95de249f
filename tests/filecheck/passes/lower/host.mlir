// RUN: ascfuse-opt %s --convert-asc-to-ascendc | filecheck %s
// RUN: ascfuse-opt %s --convert-asc-to-ascendc --emit-ascendc | filecheck %s --check-prefix=TEXT
// RUN: ascfuse-opt %s --convert-asc-to-ascendc | ascfuse-opt --asc-pipeline --emit-ascendc | filecheck %s --check-prefix=TEXT

// CHECK:       builtin.module @copy attributes {ascendc.chip = "910b1"}
// CHECK-NEXT:  ascendc.input("x") : !asc.buffer<[N], f32>
// CHECK:       ascendc.describe(0, "k_wide", "k", 0, "k_key", "k_blocks", "wide", ["load", "store"], ["n"], [8], "the end", 0)
// CHECK:       func.func @k_wide({{.*}}ascendc.task = "aiv_only"
// CHECK:       func.func @k_joint({{.*}}ascendc.task = "mix_aiv_1_0"
// CHECK-LABEL: func.func @tiling
// CHECK:       ascendc.require({{.*}}, "too short")
// CHECK-LABEL: func.func @launch
// CHECK:       ascendc.launch("k_wide", %

// What does not vary with the candidate is computed before the loop, and the cost only of a candidate that fits.
// TEXT:      if (N < 8) return
// TEXT:      const int64_t rows = N / 8;
// TEXT-NEXT: for (int64_t c = 0; c < 3; ++c) {
// TEXT-NEXT:   if (c <= rows) {
// TEXT-NEXT:     const int64_t price = rows / (c + 1);
// TEXT:      extern "C" __global__ __vector__ void copy_k_wide(GM_ADDR x, GM_ADDR y)
// TEXT:      extern "C" __schedmode__(1) __global__ __mix__(0, 1) void copy_k_joint(
// TEXT:      if (tiling->kKey == 0) {
// TEXT-NEXT:   copy_k_wide<<<{{.*}}, 0, stream>>>(x, y);
// TEXT:      #else
// TEXT:      ICPU_RUN_KF(copy_k_wide, {{.*}}, x, y);
asc.graph @copy(%x: !asc.buffer<[N], f32>) -> (%y: !asc.buffer<[8], f32>) attributes {asc.legal} {
  asc.check <le(8, N)> message "too short"
  asc.kernel @k cut "the end" {
    asc.template @wide vectorized [@n] {
      asc.let c choices <3>
      asc.let rows be <floordiv(N, 8)>
      asc.let price be <floordiv(rows, c + 1)>
      asc.choice aiv_only blocks <1> scratch <0> fits <le(c, rows)> cost <price>
      asc.axis @n original size <8>
      %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
      asc.store %0, %y strides <1>
    }
    asc.template @joint loops [@mB, @mb] vectorized [@n] {
      asc.choice mix_aiv_1_0 blocks <2> scratch <4096> fits <1> cost <100>
      asc.axis @m original size <2>
      asc.axis @n original size <8>
      asc.axis @mB block_outer of [@m]
      asc.axis @mb block_inner of [@m] size <1>
      %0 = asc.load %x strides <0, 1> : !asc.tensor<[@m, @n], f32>
      %1 = asc.reduce max %0 over [@m] : !asc.tensor<[@n], f32>
      asc.store %1, %y strides <1>
    }
  }
}
