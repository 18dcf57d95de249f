// RUN: ascfuse-opt %s --emit-ascendc --split-input-file --verify-diagnostics

// expected-error @below {{this function is not in the ascendc dialect yet}}
asc.graph @f() -> () {}

// -----
// expected-error @below {{the host functions must be exactly tiling, result_dims, workspace_size, launch}}
builtin.module @f attributes {ascendc.chip = "910b1"} {}

// -----
builtin.module @f attributes {ascendc.chip = "910b1"} {
  // expected-error @below {{ascendc.trap cannot stand in the module of a compiled function}}
  ascendc.trap()
}

// -----
builtin.module @f attributes {ascendc.chip = "910b1"} {
  func.func @k() attributes {ascendc.task = "aiv_only"} {
    // expected-error @below {{arithmetic in Ascend C functions is on i64 and i1}}
    %0 = arith.constant 1.0 : f64
    func.return
  }
}

// -----
builtin.module @f attributes {ascendc.chip = "910b1"} {
  func.func @launch() {
    // expected-error @below {{ascendc.trap cannot stand in the host's launch function}}
    ascendc.trap()
    func.return
  }
}

// -----
builtin.module @f attributes {ascendc.chip = "910b1"} {
  func.func @k(%n: i64) attributes {ascendc.task = "aiv_only"} { func.return }
  func.func @launch() {
    // expected-error @below {{these are not the arguments that @k takes}}
    ascendc.launch("k", 1, [])
    func.return
  }
}

// -----
builtin.module @f attributes {ascendc.chip = "910b1"} {
  func.func @launch() {
    // expected-error @below {{there is no entry @k before this op}}
    ascendc.launch("k", 1, [])
    func.return
  }
}
