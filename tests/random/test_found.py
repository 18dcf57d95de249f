"""Small forms of the faults that random programs have found."""

from pathlib import Path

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


def test_reduction_over_nothing_gives_its_init():
    program = ascfuse.compile("""func.func @f(%x: tensor<2x0xi32>, %init: tensor<2xi32>) -> tensor<2xi32> {
      %y = linalg.reduce { arith.addi } ins(%x : tensor<2x0xi32>) outs(%init : tensor<2xi32>) dimensions = [1]
      return %y : tensor<2xi32>
    }""")
    assert program.run(np.zeros((2, 0), np.int32), np.array([3, 4], np.int32))[0].tolist() == [3, 4]


def test_narrow_comparison_spread_over_wide_rows():
    program = ascfuse.compile("""func.func @f(%keep: tensor<5xi1>, %x: tensor<5x17xf32>) -> tensor<5x17xf32> {
      %zeros = arith.constant dense<0.0> : tensor<5x17xf32>
      %empty = tensor.empty() : tensor<5x17xi1>
      %mask = linalg.broadcast ins(%keep : tensor<5xi1>) outs(%empty : tensor<5x17xi1>) dimensions = [1]
      %y = linalg.select ins(%mask, %x, %zeros : tensor<5x17xi1>, tensor<5x17xf32>, tensor<5x17xf32>)
        outs(%x : tensor<5x17xf32>) -> tensor<5x17xf32>
      return %y : tensor<5x17xf32>
    }""")
    keep, x = np.array([1, 0, 0, 1, 0], bool), np.ones((5, 17), np.float32)
    np.testing.assert_array_equal(program.run(keep, x)[0], x * keep[:, None])


@pytest.mark.parametrize("dtype", ["i32", "i64"])
def test_resident_gather_with_padded_rows(dtype):
    text = """func.func @f(%x: tensor<9x12xT>, %columns: tensor<3xi32>) -> tensor<9x3xT> {
      %y = tensor.generate {
      ^bb0(%i: index, %j: index):
        %narrow = tensor.extract %columns[%j] : tensor<3xi32>
        %column = arith.index_cast %narrow : i32 to index
        %picked = tensor.extract %x[%i, %column] : tensor<9x12xT>
        tensor.yield %picked : T
      } : tensor<9x3xT>
      return %y : tensor<9x3xT>
    }"""
    program = ascfuse.compile(text.replace("T", dtype), tile_options={"template": "tiled_resident"})
    x, columns = np.arange(108, dtype=f"int{dtype[1:]}").reshape(9, 12) - 50, np.array([11, 0, 4], np.int32)
    np.testing.assert_array_equal(program.run(x, columns)[0], x[:, columns])


def test_more_gathers_at_computed_indices_than_queue_buffers():
    taps = "".join(
        f"""%c{n} = arith.constant {n} : index
        %row{n} = arith.addi %first, %c{n} : index
        %tap{n} = tensor.extract %x[%row{n}, %j] : tensor<5000x40xi32>
        %sum{n + 1} = arith.addi %sum{n}, %tap{n} : i32
        """
        for n in range(1, 11)
    )
    program = ascfuse.compile(f"""func.func @f(%x: tensor<5000x40xi32>, %rows: tensor<700xi32>) -> tensor<700x40xi32> {{
      %sum1 = arith.constant 0 : i32
      %y = tensor.generate {{
      ^bb0(%i: index, %j: index):
        %narrow = tensor.extract %rows[%i] : tensor<700xi32>
        %first = arith.index_cast %narrow : i32 to index
        {taps}
        tensor.yield %sum11 : i32
      }} : tensor<700x40xi32>
      return %y : tensor<700x40xi32>
    }}""")
    x, rows = np.arange(200_000, dtype=np.int32).reshape(5000, 40), np.arange(700, dtype=np.int32) * 7
    np.testing.assert_array_equal(program.run(x, rows)[0], sum(x[rows + n] for n in range(1, 11)))


def test_loads_at_more_levels_of_loops_than_queue_buffers():
    shape = (2, 3, 2, 3, 2, 3, 2, 40)
    loops, types = [f"d{n}" for n in range(8)], [f"tensor<{'?x' * rank}i32>" for rank in range(9)]
    maps = [f"affine_map<({', '.join(loops)}) -> ({', '.join(loops[:rank])})>" for rank in range(9)]
    sums = "".join(f"%s{n + 1} = arith.addi %s{n}, %e{n} : i32\n" for n in range(8))
    program = ascfuse.compile(f"""
    func.func @f({", ".join(f"%x{n}: {type}" for n, type in enumerate(types))}) -> {types[8]} {{
      %y = linalg.generic {{indexing_maps = [{", ".join(maps)}], iterator_types = [{", ".join(['"parallel"'] * 8)}]}}
          ins({", ".join(f"%x{n}" for n in range(8))} : {", ".join(types[:8])}) outs(%x8 : {types[8]}) {{
      ^bb0({"".join(f"%e{n}: i32, " for n in range(8))}%s0: i32):
        {sums}
        linalg.yield %s8 : i32
      }} -> {types[8]}
      return %y : {types[8]}
    }}""")
    inputs = program.random_inputs(*(shape[:rank] for rank in range(9)))
    np.testing.assert_array_equal(program.run(*inputs)[0], sum(x.T for x in reversed(inputs)).T)


@pytest.mark.parametrize("width", [0, 1, 9])
def test_concat_of_a_stepped_piece_that_may_be_empty(width):
    text = """func.func @f(%x: tensor<5x?xf32>, %y: tensor<5x3xf32>) -> tensor<5x?xf32> {
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %n = tensor.dim %x, %c1 : tensor<5x?xf32>
      %third = arith.divui %n, %c3 : index
      %piece = tensor.extract_slice %x[0, 0] [5, %third] [1, 3] : tensor<5x?xf32> to tensor<5x?xf32>
      %z = tensor.concat dim(1) %piece, %y : (tensor<5x?xf32>, tensor<5x3xf32>) -> tensor<5x?xf32>
      return %z : tensor<5x?xf32>
    }"""
    program = ascfuse.compile(text, tile_options={"template": "tiled"})
    x, y = program.random_inputs((5, width), (5, 3))
    np.testing.assert_array_equal(program.run(x, y)[0], np.hstack([x[:, : width // 3 * 3 : 3], y]))


def test_empty_piece_alone_in_its_queue():
    text = """func.func @f(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
      %zero = arith.constant 0.0 : f32
      %y = tensor.pad %x low[0, 2] high[0, 1] {
      ^bb0(%i: index, %j: index):
        tensor.yield %zero : f32
      } : tensor<?x?xf32> to tensor<?x?xf32>
      return %y : tensor<?x?xf32>
    }"""
    program = ascfuse.compile(text, tile_options={"template": "tiled"})
    assert program.run(np.ones((2, 0), np.float32))[0].tolist() == [[0, 0, 0]] * 2


def test_tiles_shrink_below_a_block_along_several_transposed_axes():
    t = "tensor<?x?x?xi8>"
    maps = ", ".join(f"affine_map<(a, b, c) -> ({order})>" for order in ("b, c, a", "c, a, b", "a, b, c"))
    text = f"""func.func @f(%x: {t}, %y: {t}, %z: {t}) -> {t} {{
      %sum = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "parallel"]}}
          ins(%x, %y : {t}, {t}) outs(%z : {t}) {{
        ^bb0(%p: i8, %q: i8, %r: i8):
          %0 = arith.addi %p, %q : i8
          linalg.yield %0 : i8
      }} -> {t}
      return %sum : {t}
    }}"""
    program = ascfuse.compile(text, tile_options={"template": "tiled"})
    x, y, z = program.random_inputs((5, 40, 33), (40, 33, 5), (33, 5, 40))
    np.testing.assert_array_equal(program.run(x, y, z)[0], x.transpose(2, 0, 1) + y.transpose(1, 2, 0))


def test_narrow_column_joined_along_an_axis_that_no_value_has():
    text = """func.func @f(%x: tensor<99x12xi8>, %y: tensor<99x1xi8>) -> tensor<99x13xi8> {
      %z = tensor.concat dim(1) %x, %y : (tensor<99x12xi8>, tensor<99x1xi8>) -> tensor<99x13xi8>
      return %z : tensor<99x13xi8>
    }"""
    program = ascfuse.compile(text, tile_options={"template": "tiled"})
    inputs = program.random_inputs()
    np.testing.assert_array_equal(program.run(*inputs)[0], np.hstack(inputs))


def test_reduction_over_the_outer_axis_of_wide_rows():
    text = """asc.graph @f(%x: !asc.buffer<[512, 2048], f32>) -> (%y: !asc.buffer<[], f32>) {
      asc.kernel @k { asc.template @t loops [@mT] vectorized [@mt, @n] {
      asc.axis @m original size <512>
      asc.axis @n original size <2048>
      asc.axis @mT tile_outer of [@m]
      asc.axis @mt tile_inner of [@m]
      %0 = asc.load %x strides <2048, 1> : !asc.tensor<[@m, @n], f32>
      %1 = asc.reduce max %0 over [@n] : !asc.tensor<[@m], f32>
      %2 = asc.reduce sum %1 over [@m] : !asc.tensor<[], f32>
      asc.store %2, %y strides <>
    } } }"""
    x = np.arange(512 * 2048, dtype=np.float32).reshape(512, 2048) % 4099
    assert ascfuse.compile(text).run(x)[0] == x.max(1).sum()


def test_fallback_when_whole_rows_are_just_too_large():
    program = ascfuse.compile(Path(__file__).with_name("just_too_large.mlir"))
    inputs = program.random_inputs()
    np.testing.assert_array_equal(program.run(*inputs)[0], program.reference(*inputs)[0])
