"""The benchmark's own programs and sections."""

import subprocess
import sys
from pathlib import Path

import pytest

import ascfuse
from benchmarks.table import Options
from benchmarks.vendor_programs import BUILDERS, program_text
from benchmarks.vendor_rows import vendor_rows
from benchmarks.workloads import workloads


def size(row):
    return sum(x.size for x in row.inputs + row.outputs)


SMALLEST = {row.op: row for row in sorted(vendor_rows().values(), key=size, reverse=True)}


def test_every_operator_has_a_program():
    assert SMALLEST.keys() == BUILDERS.keys()


@pytest.mark.parametrize("op", [op for op, row in SMALLEST.items() if size(row) < 3_000_000])
def test_the_kernels_that_are_timed_are_right(op):
    row = SMALLEST[op]
    program = ascfuse.compile(program_text(row), chip=row.chip)
    inputs = program.random_inputs()
    assert [x.size for x in program.run(*inputs)] == [x.size for x in row.outputs]
    assert [comparison.wrong for comparison in program.check(*inputs)] == [0] * len(row.outputs)


def test_seeded_shapes_follow_the_seed():
    add = workloads(Options(("add",)))["add"]
    first, again, other = (add.resized(seed) for seed in (1, 1, 2))
    assert first == again and len({first.first_input, other.first_input, add.shapes[0]}) == 3
    assert ascfuse.compile(first.text).inputs[0].shape == first.first_input


def test_every_section_runs(tmp_path):
    cases = ["sum_long_row", "add_05", "add_6", "bias"]
    command = [sys.executable, "-m", "benchmarks", "--only", *cases, "--charts", tmp_path]
    output = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True).stdout
    sections = output.split("### ")[1:]
    assert len(sections) == 11 and all("(target: " in section for section in sections)
    assert "sum_long_row" in (tmp_path / "roofline-share.svg").read_text()
