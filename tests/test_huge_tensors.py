"""Tensors past 2^32 elements, run without data. Offsets are judged by where the recorded copies go."""

import re
from collections import defaultdict
from math import prod

import numpy as np
import pytest

import ascfuse
from ascfuse import sim
from ascfuse.dialects.asc.numerics import DTYPES
from ascfuse.sim.records import BUFFER_SHIFT


def copies(program, shapes):
    """For each buffer and direction, the copies that touch it: each kind of access, with the offsets that it has."""
    found = defaultdict(list)
    signature = [(shape, DTYPES[x.dtype]) for shape, x in zip(shapes, program.inputs, strict=True)]
    for launch in sim.record(program._source(), program.chip, signature):
        steps = np.concatenate([core.steps for core in launch.cores])
        for number, call in enumerate(launch.calls):
            if call.gm and len(addresses := steps["value"][steps["call"] == number]):
                buffer = int(addresses[0] >> BUFFER_SHIFT) - 1
                found[buffer, call.gm.write].append((call.gm, addresses % 2**BUFFER_SHIFT))
    return found


def reach(accesses):
    return max(int(offsets.max()) + access.end for access, offsets in accesses)


def assert_covered_once(accesses, size):
    """The bytes are as many as the buffer has, and their offsets add up to those of all its bytes."""
    assert sum(access.size * len(offsets) for access, offsets in accesses) == size
    twice = sum(
        access.size * (2 * sum(offsets.tolist()) + len(offsets) * (access.address + access.end - 1))
        for access, offsets in accesses
    )
    assert twice == size * (size - 1)


def sized(text, shape, static):
    """Fills in the `?`s that are written `{0}`, `{1}`... or leaves them dynamic."""
    return re.sub(r"\{(\d)\}", lambda match: str(shape[int(match[1])]) if static else "?", text)


@pytest.mark.parametrize("static", [True, False])
def test_result_past_2_to_the_32_elements(static):
    shape, type = (70001, 65537), "tensor<{0}x{1}xi8>"
    text = f"""func.func @f(%x: {type}, %row: tensor<{{1}}xi8>) -> {type} {{
      %y = linalg.broadcast ins(%row : tensor<{{1}}xi8>) outs(%x : {type}) dimensions = [0]
      return %y : {type}
    }}"""
    found = copies(ascfuse.compile(sized(text, shape, static)), [shape, shape[1:]])
    assert_covered_once(found[2, True], prod(shape))


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("row", [2**30 + 64, 2**31 + 1, 2**33])
def test_gaps_past_32_bits(static, row):
    text = """func.func @f(%x: tensor<9x{1}xf32>) -> tensor<9x5xf32> {
      %y = tensor.extract_slice %x[0, 3] [9, 5] [1, 1] : tensor<9x{1}xf32> to tensor<9x5xf32>
      return %y : tensor<9x5xf32>
    }"""
    found = copies(ascfuse.compile(sized(text, (9, row), static)), [(9, row)])
    starts = [start + offset for access, offsets in found[0, False] for start in access.starts() for offset in offsets]
    assert sorted(starts) == [4 * (3 + n * row) for n in range(9)]


@pytest.mark.parametrize("static", [True, False])
def test_matmul_rows_far_apart(static):
    text = """func.func @f(%x: tensor<32x{1}xf16>, %w: tensor<64x16xf16>) -> tensor<32x16xf32> {
      %a = tensor.extract_slice %x[0, 0] [32, 64] [1, 1] : tensor<32x{1}xf16> to tensor<32x64xf16>
      %zeros = arith.constant dense<0.0> : tensor<32x16xf32>
      %y = linalg.matmul ins(%a, %w : tensor<32x64xf16>, tensor<64x16xf16>) outs(%zeros : tensor<32x16xf32>)
        -> tensor<32x16xf32>
      return %y : tensor<32x16xf32>
    }"""
    shape = (32, 2**32 + 16)
    found = copies(ascfuse.compile(sized(text, shape, static)), [shape, (64, 16)])
    assert reach(found[0, False]) == 2 * (31 * shape[1] + 64)


def test_workspace_past_4_gib():
    text = """func.func @f(%a: tensor<?x16xf32>, %b: tensor<16x?xf32>, %init: tensor<?x?xf32>) -> tensor<?x?xf32> {
      %y = linalg.matmul ins(%a, %b : tensor<?x16xf32>, tensor<16x?xf32>) outs(%init : tensor<?x?xf32>)
        -> tensor<?x?xf32>
      %z = linalg.softmax dimension(1) ins(%y : tensor<?x?xf32>) outs(%init : tensor<?x?xf32>) -> tensor<?x?xf32>
      return %z : tensor<?x?xf32>
    }"""
    rows, columns = 2**17 + 300, 2**13
    found = copies(ascfuse.compile(text), [(rows, 16), (16, columns), (rows, columns)])
    result, workspace = 3, 5
    assert_covered_once(found[result, True], 4 * rows * columns)
    assert reach(found[workspace, True]) == reach(found[workspace, False]) >= 4 * rows * columns > 2**32
