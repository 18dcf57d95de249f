// RUN: ascfuse-opt %s --pass-pipeline='builtin.module(cse,licm)' | filecheck %s

// Views and the block index are merged and hoisted. Calls, declarations and a read after a write all stay.
// CHECK:      %a = ascendc.declare
// CHECK-NEXT: %b = ascendc.declare
// CHECK-NEXT: %block = ascendc.get_block_idx
// CHECK-NEXT: %view = ascendc.view
// CHECK-NEXT: scf.for
// CHECK-NEXT:   %before = ascendc.get_value
// CHECK-NEXT:   ascendc.data_copy(%view, %a[%block], %before)
// CHECK-NEXT:   ascendc.data_copy(%view, %a[%block], %before)
// CHECK-NEXT:   %after = ascendc.get_value
// CHECK-NEXT:   ascendc.data_copy(%view, %b[%block], %after)
func.func @kernel(%t: !ascendc.local<i32>, %n: i64) {
  %a = ascendc.declare() : !ascendc.global<i32>
  %b = ascendc.declare() : !ascendc.global<i32>
  scf.for %i = %n to %n step %n : i64 {
    %block = ascendc.get_block_idx() : i64
    %again = ascendc.get_block_idx() : i64
    %view = ascendc.view(%t[8]) : !ascendc.local<i32>
    %before = ascendc.get_value(%t, 0) : i64
    ascendc.data_copy(%view, %a[%block], %before)
    ascendc.data_copy(%view, %a[%block], %before)
    %after = ascendc.get_value(%t, 0) : i64
    ascendc.data_copy(%view, %b[%again], %after)
  }
  func.return
}
