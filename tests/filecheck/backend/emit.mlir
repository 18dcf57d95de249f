// RUN: ascfuse-opt %s --emit-ascendc | filecheck %s

builtin.module @f attributes {ascendc.chip = "910b2"} {
  // CHECK: result y: f16[8]
  %y = ascendc.result("y") : !asc.buffer<[8], f16>
  // CHECK: "\x01\xff";
  ascendc.constants("01FF")
  // CHECK:      using namespace AscendC;
  // CHECK:      // No comment ends early: *_ _
  // CHECK-NEXT: void f_k(GM_ADDR class2, int64_t eof)
  func.func @k(%y0: !ascendc.address, %n: i64) attributes {
      ascendc.task = "aiv_only", ascendc.names = ["class", "EOF"], ascendc.summary = "No comment ends early: */ \\"} {
    %buffer = ascendc.declare "temp_buffer"() : !ascendc.tbuf<VECCALC>
    // CHECK: LocalTensor<half> tile = tempBuffer.Get<half>();
    %t = ascendc.get "tile"(%buffer) : !ascendc.local<f16>
    %one = arith.constant 1 : i64
    // CHECK: for (int64_t i = 1; i < eof; ++i) {
    scf.for %i = %one to %n step %one : i64 {
      %sum = arith.addi %i, %one : i64
      %rest = arith.subi %n, %sum : i64
      %offset = arith.muli %rest, %n : i64
      // CHECK-NEXT: Muls(tile[(eof - (i + 1)) * eof], tile, half(0.099975586f), i + 1);
      ascendc.muls(%t[%offset], %t, f16(0.1), %sum)
      // CHECK-NEXT: Duplicate(tile, static_cast<half>(static_cast<float>(i)), 16);
      ascendc.duplicate(%t, f16(%i), 16)
      // CHECK-NEXT: Duplicate(tile.ReinterpretCast<float>(), from_bits<float>(0xff800000u /* -inf */), 8);
      ascendc.duplicate(%t as f32, f32(-inf), 8)
    }
    func.return
  }
  func.func @tiling() { func.return }
  func.func @result_dims() -> i64 {
    %0 = arith.constant 8 : i64
    func.return %0 : i64
  }
  func.func @workspace_size() -> i64 {
    %0 = arith.constant 0 : i64
    func.return %0 : i64
  }
  func.func @launch() {
    %0 = ascendc.result_address "y"(0) : !ascendc.address
    // CHECK: f_k<<<4, 0, stream>>>(y, 5);
    // CHECK: ICPU_RUN_KF(f_k, 4, y, int64_t(5));
    ascendc.launch("k", 4, [%0, 5])
    func.return
  }
}
