"""Small forms of the faults that random programs have found."""

import numpy as np
import pytest

import ascfuse


def test_size_divided_as_unsigned():
    program = ascfuse.compile("""func.func @f(%x: tensor<?xi32>) -> tensor<?xi32> {
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %n = tensor.dim %x, %c0 : tensor<?xi32>
      %rest = arith.subi %n, %c2 : index
      %half = arith.divui %rest, %c2 : index
      %y = tensor.extract_slice %x[2] [%half] [2] : tensor<?xi32> to tensor<?xi32>
      return %y : tensor<?xi32>
    }""")
    assert program.run(np.arange(9, dtype=np.int32))[0].tolist() == [2, 4, 6]
    with pytest.raises(ascfuse.Error, match="cannot be negative"):
        program.run(np.arange(1, dtype=np.int32))


@pytest.mark.parametrize(("part", "expected"), [([], [0, 1, 2, 3, 4, 5]), ([7, 8], [0, 7, 2, 8, 4, 5])])
def test_dynamic_slice_inserted_with_steps(part, expected):
    program = ascfuse.compile("""func.func @f(%x: tensor<6xi32>, %part: tensor<?xi32>) -> tensor<6xi32> {
      %c0 = arith.constant 0 : index
      %n = tensor.dim %part, %c0 : tensor<?xi32>
      %y = tensor.insert_slice %part into %x[1] [%n] [2] : tensor<?xi32> into tensor<6xi32>
      return %y : tensor<6xi32>
    }""")
    assert program.run(np.arange(6, dtype=np.int32), np.array(part, np.int32))[0].tolist() == expected
