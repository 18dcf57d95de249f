// RUN: ascfuse-opt %s --split-input-file --convert-linalg-to-asc | filecheck %s
// RUN: ascfuse-opt %workloads/flip/small.mlir --convert-linalg-to-asc | filecheck %s --check-prefix FLIP
// RUN: ascfuse-opt %workloads/rope/dynamic.mlir --convert-linalg-to-asc | filecheck %s --check-prefix ROPE
// RUN: ascfuse-opt %workloads/cross_entropy/small.mlir --convert-linalg-to-asc | filecheck %s --check-prefix GATHER

// FLIP: asc.load %x0 strides <{{\d+}}, -131, -1> offset

// Pieces of a tensor that is loaded anyway are cut from it.
// ROPE:      [[X:%\w+]] = asc.load %x0
// ROPE:      asc.split [[X]] along [@n] into [@n1] offset <21>
// ROPE:      asc.split [[X]] along [@n] into [@n1] offset <0>
// ROPE-NEXT: asc.concat {{.*}} along [@n1, @n1] into [@n]

// A lookup in a computed tensor moves up to the input, and its assertions become the bound.
// GATHER-NOT: asc.workspace
// GATHER:     asc.gather %x0, {{%\w+}} steps <1> bounds <1031> strides <1031> : !asc.tensor<[@m], f32>
// GATHER-NOT: asc.workspace

// Slices move up to the loads, and those of one size share an axis.
// CHECK-LABEL: asc.graph @slices
// CHECK:         asc.load %x strides <2> : !asc.tensor<[@n], f32>
// CHECK:         asc.load %x strides <2> offset <1> : !asc.tensor<[@n], f32>
func.func @slices(%x: tensor<8xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %0 = math.exp %x : tensor<8xf32>
  %even = tensor.extract_slice %0[0] [4] [2] : tensor<8xf32> to tensor<4xf32>
  %odd = tensor.extract_slice %0[1] [4] [2] : tensor<8xf32> to tensor<4xf32>
  return %even, %odd : tensor<4xf32>, tensor<4xf32>
}

// -----

// CHECK-LABEL: asc.graph @pad
// CHECK:         [[ONE:%\w+]] = asc.constant <1.0>
// CHECK:         asc.concat [[ONE]], {{%\w+}}, [[ONE]] along
func.func @pad(%x: tensor<4xf32>) -> tensor<7xf32> {
  %one = arith.constant 1.0 : f32
  %0 = tensor.pad %x low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %one : f32
  } : tensor<4xf32> to tensor<7xf32>
  return %0 : tensor<7xf32>
}

// -----

// Slices inserted into an empty tensor are one concat.
// CHECK-LABEL: asc.graph @inserts
// CHECK:         [[A:%\w+]] = asc.load %a
// CHECK-NEXT:    [[B:%\w+]] = asc.load %b
// CHECK-NEXT:    asc.concat [[A]], [[B]] along
func.func @inserts(%a: tensor<3xf32>, %b: tensor<4xf32>) -> tensor<7xf32> {
  %0 = tensor.empty() : tensor<7xf32>
  %1 = tensor.insert_slice %a into %0[0] [3] [1] : tensor<3xf32> into tensor<7xf32>
  %2 = tensor.insert_slice %b into %1[3] [4] [1] : tensor<4xf32> into tensor<7xf32>
  return %2 : tensor<7xf32>
}

// -----

// Dividing an index cuts its axis where that is exact, and is a gather elsewhere.
// CHECK-LABEL: asc.graph @repeat
// CHECK:         asc.load %x strides <1>
// CHECK-NEXT:    asc.broadcast
// CHECK:         asc.index
// CHECK:         asc.gather %x, {{%\w+}} steps <1> bounds <4>
func.func @repeat(%x: tensor<4xf32>) -> (tensor<8xf32>, tensor<7xf32>) {
  %two = arith.constant 2 : index
  %0 = tensor.generate {
  ^bb0(%i: index):
    %half = arith.divui %i, %two : index
    %e = tensor.extract %x[%half] : tensor<4xf32>
    tensor.yield %e : f32
  } : tensor<8xf32>
  %1 = tensor.generate {
  ^bb0(%i: index):
    %half = arith.divui %i, %two : index
    %e = tensor.extract %x[%half] : tensor<4xf32>
    tensor.yield %e : f32
  } : tensor<7xf32>
  return %0, %1 : tensor<8xf32>, tensor<7xf32>
}

// -----

// Pooling is a reduction over an overlapping view.
// CHECK-LABEL: asc.graph @pool
// CHECK:         asc.load %x strides <2, 1> : !asc.tensor<[@m, @n], f32>
// CHECK-NEXT:    asc.reduce max {{%\w+}} over [@n]
func.func @pool(%x: tensor<1x9x1xf32>, %init: tensor<1x4x1xf32>) -> tensor<1x4x1xf32> {
  %window = tensor.empty() : tensor<3xf32>
  %0 = linalg.pooling_nwc_max {strides = dense<2> : tensor<1xi64>, dilations = dense<1> : tensor<1xi64>}
    ins(%x, %window : tensor<1x9x1xf32>, tensor<3xf32>) outs(%init : tensor<1x4x1xf32>) -> tensor<1x4x1xf32>
  return %0 : tensor<1x4x1xf32>
}
