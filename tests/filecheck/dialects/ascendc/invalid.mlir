// RUN: ascfuse-opt %s --split-input-file --verify-diagnostics

func.func @f(%t: !ascendc.local<f32>) {
  // expected-error @below {{Add takes (local, local, local, i32) or (local, local, local, mask, u8, BinaryRepeatParams(}}
  ascendc.add(%t, %t, 64)
  func.return
}

// -----
func.func @repeat_too_wide(%t: !ascendc.local<f32>) {
  // expected-error @below {{Exp takes}}
  ascendc.exp(%t, %t, 64, 256, UnaryRepeatParams(1, 1, 8, 8))
  func.return
}

// -----
func.func @scalar_of_another_type(%t: !ascendc.local<f32>) {
  // expected-error @below {{Adds takes (local, local, T, i32)}}
  ascendc.adds(%t, %t, f16(1.0), 64)
  func.return
}

// -----
func.func @f(%t: !ascendc.local<f32>) {
  // expected-error @below {{Add cannot mix f16 and f32}}
  ascendc.add(%t, %t as f16, %t, 64)
  func.return
}

// -----
func.func @f(%t: !ascendc.local<i32>) {
  // expected-error @below {{Div takes f16, f32; not i32}}
  ascendc.div(%t, %t, %t, 64)
  func.return
}

// -----
// expected-error @below {{the template arguments of PipeBarrier must match}}
ascendc.pipe_barrier<PIPE_S>()

// -----
// expected-error @below {{the result of GetBlockIdx must be: i64}}
ascendc.get_block_idx()

// -----
// expected-error @below {{CrossCoreWaitFlag takes (u16)}}
"ascendc.cross_core_wait_flag"() <{arguments = #ascendc.arguments<(?)>}> : () -> ()

// -----
// expected-error @below {{%id is not defined before this call}}
ascendc.cross_core_wait_flag(%id)

// -----
// expected-error @below {{these arguments are nested too deeply}}
ascendc.trap([[[[1]]]])

// -----
// expected-error @below {{the parameters of !ascendc.queue must match}}
%q = ascendc.declare() : !ascendc.queue<UB, 1>

// -----
// expected-error @below {{a core is AIC or AIV}}
ascendc.scope core "GPU" { ascendc.trap() }
