"""An argmax breaks ties as its body does."""

import numpy as np
import pytest

import ascfuse

ARGMAX = """#each = affine_map<(m, n) -> (m, n)>
#row = affine_map<(m, n) -> (m)>
func.func @f(%x: tensor<20x9xf32>, %ids: tensor<20x9xi32>, %start: tensor<20xf32>, %start_id: tensor<20xi32>)
    -> tensor<20xi32> {
  %r:2 = linalg.generic {indexing_maps = [#each, #each, #row, #row], iterator_types = ["parallel", "reduction"]}
    ins(%x, %ids : tensor<20x9xf32>, tensor<20x9xi32>) outs(%start, %start_id : tensor<20xf32>, tensor<20xi32>) {
  ^bb0(%new: f32, %id: i32, %best: f32, %best_id: i32):
    %n = linalg.index 1 : index
    %count = arith.index_cast %n : index to i32
    %wins = arith.cmpf ogt, %new, %best : f32
    %ties = arith.cmpf oeq, %new, %best : f32
    %comes_first = arith.cmpi ORDER, POSITION, %best_id : i32
    %wins_tie = arith.andi %ties, %comes_first : i1
    %takes = arith.ori %wins, %wins_tie : i1
    %value = PICK %new, %best : f32
    %place = arith.select %takes, POSITION, %best_id : i32
    linalg.yield %value, %place : f32, i32
  } -> (tensor<20xf32>, tensor<20xi32>)
  return %r#1 : tensor<20xi32>
}"""


@pytest.mark.parametrize("order", ["slt", "sge", "ult", "ugt"])
@pytest.mark.parametrize("position", ["%id", "%count"])
@pytest.mark.parametrize("pick", ["arith.select %wins,", "arith.maximumf"])
def test_ties_go_by_position(order, position, pick):
    program = ascfuse.compile(ARGMAX.replace("ORDER", order).replace("POSITION", position).replace("PICK", pick))
    random = np.random.default_rng(0)
    x, ids = random.integers(0, 3, (20, 10)).astype("f4"), random.integers(-9, 9, (20, 10)).astype("i4")
    inputs = x[:, 1:], ids[:, 1:].copy(), x[:, 0], ids[:, 0]
    if position == "%count":
        ids[:, 1:] = np.arange(9)
    keys = ids.view("u4") if order[0] == "u" else ids
    best = [(min if order[1] == "l" else max)(own[row == row.max()]) for row, own in zip(x, keys, strict=True)]
    np.testing.assert_array_equal(program.run(*inputs)[0], np.array(best).astype("i4"))


def argmax(dtype, start, value, test):
    return f"""func.func @f(%x: tensor<4x{dtype}>) -> tensor<i32> {{
      %start = arith.constant dense<{start}> : tensor<{dtype}>
      %nowhere = arith.constant dense<-1> : tensor<i32>
      %r:2 = linalg.generic {{iterator_types = ["reduction"],
          indexing_maps = [affine_map<(n) -> (n)>, affine_map<(n) -> ()>, affine_map<(n) -> ()>]}}
          ins(%x : tensor<4x{dtype}>) outs(%start, %nowhere : tensor<{dtype}>, tensor<i32>) {{
      ^bb0(%new: {dtype}, %best: {dtype}, %best_place: i32):
        %n = linalg.index 0 : index
        %here = arith.index_cast %n : index to i32
        %value = arith.{value} %new, %best : {dtype}
        %wins = arith.{test}, %new, %best : {dtype}
        %place = arith.select %wins, %here, %best_place : i32
        linalg.yield %value, %place : {dtype}, i32
      }} -> (tensor<{dtype}>, tensor<i32>)
      return %r#1 : tensor<i32>
    }}"""


@pytest.mark.parametrize("start", ["0xFF800000", "-3.40282347E+38", "100.0"])
def test_nan_wins_from_any_start(start):
    program = ascfuse.compile(argmax("f32", start, "maximumf", "cmpf ogt"))
    assert program.run(np.array([5, 9, np.nan, 7], np.float32))[0] == 2


@pytest.mark.parametrize("body", [("i32", "0", "maxsi", "cmpi ult"), ("f32", "0.0", "maxnumf", "cmpf ugt")])
def test_a_position_that_does_not_follow_the_extreme_is_refused(body):
    with pytest.raises(ascfuse.Error, match="combines its elements is not supported"):
        ascfuse.compile(argmax(*body))
