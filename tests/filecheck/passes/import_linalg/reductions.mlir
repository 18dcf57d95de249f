// RUN: ascfuse-opt %s --convert-linalg-to-asc | filecheck %s
// RUN: ascfuse-opt %workloads/max_last/small.mlir --convert-linalg-to-asc | filecheck %s --check-prefix MAX
// RUN: ascfuse-opt %workloads/argmax_last/small.mlir --convert-linalg-to-asc | filecheck %s --check-prefix ARGMAX

// Of an exporter's pair of max and argmax, only the one that is used remains.
// MAX:         asc.load
// MAX-NEXT:    asc.reduce max
// MAX-NEXT:    asc.store
// ARGMAX:      asc.load
// ARGMAX-NEXT: asc.reduce argmax {{%\w+}} over [@n] : !asc.tensor<[@m], i64>
// ARGMAX-NEXT: asc.store

// CHECK-LABEL: asc.graph @init_comes_last
// CHECK:         [[P:%\w+]] = asc.reduce prod
// CHECK-NEXT:    [[INIT:%\w+]] = asc.load %init
// CHECK-NEXT:    asc.mul [[P]], [[INIT]]
func.func @init_comes_last(%x: tensor<8xf32>, %init: tensor<f32>) -> tensor<f32> {
  %0 = linalg.reduce { arith.mulf } ins(%x : tensor<8xf32>) outs(%init : tensor<f32>) dimensions = [0]
  return %0 : tensor<f32>
}
