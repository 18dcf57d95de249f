// RUN: ascfuse-opt %s --split-input-file --verify-diagnostics

asc.graph @f() -> () {
  %x = asc.constant <1.0> : !asc.tensor<[], f32>
  // expected-error @below {{asc.add takes 2 operands}}
  %y = asc.add %x : !asc.tensor<[], f32>
}

// -----

asc.graph @f() -> () {
  %x = asc.constant <1.0> : !asc.tensor<[], f32>
  // expected-error @below {{asc.and takes i1, i8, i16, i32, i64; not f32}}
  %y = asc.and %x, %x : !asc.tensor<[], f32>
}

// -----

asc.graph @f() -> () {
  %x = asc.constant <1.0> : !asc.tensor<[], f32>
  // expected-error @below {{the types of asc.lt are T T -> i1; not f32 f32 -> f32}}
  %y = asc.lt %x, %x : !asc.tensor<[], f32>
}

// -----

asc.graph @f() -> () {
  %x = asc.constant <1.0> : !asc.tensor<[], f32>
  // expected-error @below {{a bitcast keeps the width}}
  %y = asc.bitcast %x : !asc.tensor<[], i16>
}

// -----

asc.graph @f() -> () {
  %x = asc.constant <1.0> : !asc.tensor<[], f32>
  // expected-error @below {{no instruction converts f32 to i8 in mode rint}}
  %y = asc.convert %x mode "rint" : !asc.tensor<[], i8>
}
