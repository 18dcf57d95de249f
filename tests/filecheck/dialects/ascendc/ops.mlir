// RUN: ascfuse-opt %s | filecheck %s
// RUN: ascfuse-opt %s --mlir-print-op-generic | ascfuse-opt | filecheck %s
// RUN: ascfuse-opt %s --mlir-print-op-generic | filecheck %s --check-prefix=GENERIC
// Every row of the table is read back in tests/backend/test_calls.py. This shows each kind of argument.

func.func @kernel(%x: !ascendc.address, %n: i64) {
  // CHECK: %pipe = ascendc.declare "pipe"() : !ascendc.pipe
  %pipe = ascendc.declare "pipe"() : !ascendc.pipe
  // CHECK: !ascendc.queue<VECIN, VECOUT, 1>
  %queue = ascendc.declare() : !ascendc.queue<VECIN, VECOUT, 1>
  %gm = ascendc.declare "x_gm"() : !ascendc.global<f32>
  ascendc.set_global_buffer(%gm, %x)
  ascendc.init_buffer(%pipe, %queue, 2, 1024)
  %t = ascendc.alloc_tensor "tile"(%queue) : !ascendc.local<f32>
  // CHECK: (%t, %gm[%n], DataCopyExtParams(1, %n, 0, 0, 0), DataCopyPadExtParams(true, 0, 3, f32(-inf)))
  ascendc.data_copy_pad(%t, %gm[%n], DataCopyExtParams(1, %n, 0, 0, 0), DataCopyPadExtParams(true, 0, 3, f32(-inf)))
  // CHECK: ascendc.adds(%t as i32[64], %t as i32, i32(%n), 64)
  // GENERIC: "ascendc.adds"(%t, %t, %n) <{arguments = #ascendc.arguments<(? as i32[64], ? as i32, i32(?), 64)>}>
  ascendc.adds(%t as i32[64], %t as i32, i32(%n), 64)
  // CHECK: ascendc.duplicate(%t, f32(-0.0), [5, 0], 1, 1, 8)
  ascendc.duplicate(%t, f32(-0.0), [5, 0], 1, 1, 8)
  // CHECK: ascendc.scope core "AIV" {
  ascendc.scope core "AIV" {
    // CHECK-NEXT: ascendc.set_flag<HardEvent::V_S>(0)
    ascendc.set_flag<HardEvent::V_S>(0)
    // CHECK-NEXT: ascendc.cast(%t as f16, %t, RoundMode::CAST_RINT, 64)
    ascendc.cast(%t as f16, %t, RoundMode::CAST_RINT, 64)
  }
  func.return
}
