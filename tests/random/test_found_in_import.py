"""Small forms of the faults that random programs have found in the importer, the legalizer and the reference."""

import numpy as np
import pytest

import ascfuse


@pytest.mark.parametrize(
    ("test", "pick", "best", "where"),
    [
        ("ugt", "maxui", -1, 2),
        ("uge", "select %wins,", -1, 4),
        ("ult", "select %wins,", 3, 0),
        ("ule", "minui", 3, 3),
    ],
)
def test_unsigned_extreme_and_its_position(test, pick, best, where):
    program = ascfuse.compile(f"""func.func @f(%x: tensor<5xi8>, %start: tensor<i8>) -> (tensor<i8>, tensor<i32>) {{
      %nowhere = arith.constant dense<-1> : tensor<i32>
      %y:2 = linalg.generic {{iterator_types = ["reduction"],
          indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>, affine_map<(i) -> ()>]}}
          ins(%x : tensor<5xi8>) outs(%start, %nowhere : tensor<i8>, tensor<i32>) {{
      ^bb0(%in: i8, %old: i8, %place: i32):
        %i = linalg.index 0 : index
        %here = arith.index_cast %i : index to i32
        %wins = arith.cmpi {test}, %in, %old : i8
        %best = arith.{pick} %in, %old : i8
        %where = arith.select %wins, %here, %place : i32
        linalg.yield %best, %where : i8, i32
      }} -> (tensor<i8>, tensor<i32>)
      return %y#0, %y#1 : tensor<i8>, tensor<i32>
    }}""")
    results = program.run(np.array([3, -128, -1, 3, -1], np.int8), np.array(100, np.int8))
    assert [x.item() for x in results] == [best, where]


def test_assertion_that_compares_sizes_as_unsigned():
    program = ascfuse.compile("""func.func @f(%x: tensor<?xi32>) -> tensor<?xi32> {
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %n = tensor.dim %x, %c0 : tensor<?xi32>
      %rest = arith.subi %n, %c2 : index
      %fits = arith.cmpi ult, %rest, %c2 : index
      cf.assert %fits, "two or three"
      return %x : tensor<?xi32>
    }""")
    assert program.run(np.arange(3, dtype=np.int32))[0].tolist() == [0, 1, 2]
    for size in (1, 4):
        with pytest.raises(ascfuse.Error, match="two or three"):
            program.run(np.arange(size, dtype=np.int32))
