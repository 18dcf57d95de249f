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


def test_results_reduced_over_different_loops():
    maps = ", ".join(f"affine_map<(i, j) -> ({indices})>" for indices in ("i, j", "i", "j"))
    types = "tensor<2x3xi32>, tensor<2xi32>, tensor<3xi32>"
    program = ascfuse.compile(f"""
    func.func @f(%x: tensor<2x3xi32>, %a: tensor<2xi32>, %b: tensor<3xi32>) -> ({types}) {{
      %y:3 = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["reduction", "reduction"]}}
          outs(%x, %a, %b : {types}) {{
      ^bb0(%in: i32, %row: i32, %column: i32):
        %square = arith.muli %in, %in : i32
        %less = arith.subi %row, %square : i32
        %most = arith.maxsi %column, %in : i32
        linalg.yield %square, %less, %most : i32, i32, i32
      }} -> ({types})
      return %y#0, %y#1, %y#2 : {types}
    }}""")
    inputs = [np.array(x, np.int32) for x in ([[1, 5, 2], [3, 0, -1]], [100, 0], [0, 0, 4])]
    for results in (program.run(*inputs), program.reference(*inputs)):
        assert [x.tolist() for x in results] == [[[1, 25, 4], [9, 0, 1]], [70, -10], [3, 5, 4]]


def test_short_body_with_flags():
    program = ascfuse.compile("""func.func @f(%x: tensor<2xi32>) -> tensor<2xi8> {
      %empty = tensor.empty() : tensor<2xi8>
      %y = linalg.map { arith.trunci {overflowFlags = #arith.overflow<none>} }
        ins(%x : tensor<2xi32>) outs(%empty : tensor<2xi8>)
      return %y : tensor<2xi8>
    }""")
    assert program.run(np.array([257, -1], np.int32))[0].tolist() == [1, -1]


@pytest.mark.parametrize(("x", "n"), [("i64", "tensor<?xi64>"), ("tensor<?xi64>", "i64")])
def test_long_power_with_an_operand_that_the_loop_lacks(x, n):
    maps = ", ".join(f"affine_map<(i) -> ({'i' * ('?' in type)})>" for type in (x, n, "?"))
    program = ascfuse.compile(f"""func.func @f(%x: {x}, %n: {n}) -> tensor<?xi64> {{
      %y = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
          ins(%x, %n : {x}, {n}) outs({"%x" if "?" in x else "%n"} : tensor<?xi64>) {{
      ^bb0(%base: i64, %exponent: i64, %out: i64):
        %power = math.ipowi %base, %exponent : i64
        linalg.yield %power : i64
      }} -> tensor<?xi64>
      return %y : tensor<?xi64>
    }}""")
    inputs = [np.array([0, 1, 7, 2**62 + 5] if "?" in type else 3) for type in (x, n)]
    np.testing.assert_array_equal(program.run(*inputs)[0], np.power(*inputs))


def test_assertion_on_an_index_names_the_size_in_the_type():
    program = ascfuse.compile("""func.func @f(%x: tensor<?x?xi32>, %i: index) -> i32 {
      %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xi32> into tensor<?xi32>
      %six = tensor.cast %flat : tensor<?xi32> to tensor<6xi32>
      %c6 = arith.constant 6 : index
      %y = tensor.generate {
        %inside = arith.cmpi slt, %i, %c6 : index
        cf.assert %inside, "out of range"
        %element = tensor.extract %six[%i] : tensor<6xi32>
        tensor.yield %element : i32
      } : tensor<i32>
      %result = tensor.extract %y[] : tensor<i32>
      return %result : i32
    }""")
    assert program.run(np.arange(6, dtype=np.int32).reshape(2, 3), np.array(4))[0] == 4


def test_softmax_whose_result_is_more_static_than_its_input():
    program = ascfuse.compile("""func.func @f(%x: tensor<?xf32>) -> tensor<4xf32> {
      %empty = tensor.empty() : tensor<4xf32>
      %y = linalg.softmax dimension(0) ins(%x : tensor<?xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
      return %y : tensor<4xf32>
    }""")
    assert program.run(np.ones(4, np.float32))[0].tolist() == [0.25] * 4
