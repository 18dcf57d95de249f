// RUN: not ascfuse-opt %s --split-input-file --verify-diagnostics 2>&1 | filecheck %s

// CHECK: unmet.mlir:4:1: error: expected error "never" was not produced
module {} // expected-error {{never}}

// -----

// CHECK: unmet.mlir:9:1: error: unexpected error: unknown op 'no.such'
no.such
