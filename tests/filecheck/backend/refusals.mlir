// RUN: ascfuse-opt %s --emit-ascendc --split-input-file --verify-diagnostics

builtin.module @f attributes {ascendc.chip = "910b1"} {
  func.func @k(%n: i64) attributes {ascendc.task = "aiv_only"} {
    // expected-error @below {{arith.shli cannot be printed as Ascend C in this form}}
    %0 = arith.shli %n, %n : i64
    func.return
  }
}

// -----

builtin.module @f attributes {ascendc.chip = "910b1"} {
  // expected-error @below {{Ascend C has no type for tensor<4xf32>}}
  func.func @k(%t: tensor<4xf32>) attributes {ascendc.task = "aiv_only"} {
    func.return
  }
}

// -----

builtin.module @f attributes {ascendc.chip = "910b1"} {
  // expected-error @below {{a function must have one block}}
  func.func private @k() attributes {ascendc.task = "aiv_only"}
}

// -----

builtin.module @f attributes {ascendc.chip = "910b1"} {
  func.func @k(%n: i64) -> i64 attributes {ascendc.task = "aiv_only"} {
    // expected-error @below {{this function cannot return a value}}
    func.return %n : i64
  }
}

// -----

builtin.module @f attributes {ascendc.chip = "910b1"} {
  func.func @k(%c: i1, %n: i64) attributes {ascendc.task = "aiv_only"} {
    // expected-error @below {{scf.if with results cannot be printed as Ascend C}}
    %0 = scf.if %c -> (i64) {
      scf.yield %n : i64
    } else {
      scf.yield %n : i64
    }
    func.return
  }
}

// -----

builtin.module @f attributes {ascendc.chip = "910b1"} {
  func.func @k(%c: i1) attributes {ascendc.task = "aiv_only"} {
    // expected-error @below {{cf.assert cannot be printed as Ascend C}}
    cf.assert %c, "no"
    func.return
  }
}

// -----

builtin.module @f attributes {ascendc.chip = "910b1"} {
  func.func @k() attributes {ascendc.task = "aiv_only"} {
    // expected-error @below {{ascendc.launch cannot stand in this function}}
    ascendc.launch("k", 4, [])
    func.return
  }
}

// -----

builtin.module @f attributes {ascendc.chip = "910b1"} {
  func.func @k() attributes {ascendc.task = "aiv_only"} {
    // expected-error @below {{a scope has no arguments}}
    "ascendc.scope"() ({
    ^bb0(%n: i64):
    }) : () -> ()
    func.return
  }
}

// -----

builtin.module @f attributes {ascendc.chip = "910b1"} {
  // expected-error @below {{a host function has no arguments}}
  func.func @tiling(%n: i64) { func.return }
}

// -----

builtin.module @f attributes {ascendc.chip = "910b1"} {
  func.func @workspace_size() {
    // expected-error @below {{workspace_size returns one value}}
    func.return
  }
}

// -----

builtin.module @f attributes {ascendc.chip = "910b1"} {
  // expected-error @below {{this names an entry or a field that does not exist}}
  ascendc.describe(0, "missing", "k", 0, 0, 1, "t", ["load"], ["n"], [8], "the end", 0)
  func.func @tiling() { func.return }
  func.func @result_dims() { func.return }
  func.func @workspace_size() -> i64 {
    %0 = arith.constant 0 : i64
    func.return %0 : i64
  }
  func.func @launch() { func.return }
}

// -----

builtin.module @f attributes {ascendc.chip = "910b1"} {
  // expected-error @below {{constants are bytes in hexadecimal}}
  ascendc.constants("xyz")
  func.func @tiling() { func.return }
  func.func @result_dims() { func.return }
  func.func @workspace_size() -> i64 {
    %0 = arith.constant 0 : i64
    func.return %0 : i64
  }
  func.func @launch() { func.return }
}
