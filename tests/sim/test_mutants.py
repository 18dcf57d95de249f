"""Emitted kernels, each broken in one place. The simulator must refuse the mutant, or give a wrong result.

Every mutation is one that misbehaves on a device. That is judged from the text alone, never from the simulator.
"""

import re
from dataclasses import replace
from difflib import unified_diff
from functools import cache
from pathlib import Path

import pytest

import ascfuse
from ascfuse import sim

WORKLOADS = Path(__file__).parent.parent / "workloads"
COLUMN_SUMS = """
func.func @column_sums(%x: tensor<30000x40xf32>) -> tensor<40xf32> {
  %zeros = arith.constant dense<0.0> : tensor<40xf32>
  %sums = linalg.reduce { arith.addf } ins(%x : tensor<30000x40xf32>) outs(%zeros : tensor<40xf32>) dimensions = [0]
  return %sums : tensor<40xf32>
}"""
PROGRAMS = {
    "softmax": (WORKLOADS / "softmax_vocab/small.mlir", {}),
    "sums across cores": (COLUMN_SUMS, {"template": "split"}),
    "cube and vector": (WORKLOADS / "linear_bias_gelu/small.mlir", {}),
}
"""With their tile options. Shapes are static, so every line of a kernel runs."""
MUTANTS = 3
"""For each program and mutation, spread evenly over the places where it applies."""


def deleted(pattern):
    return lambda text: (text[: x.start()] + text[x.end() :] for x in re.finditer(pattern, text, re.MULTILINE))


def changed(pattern, change):
    """Rewrites the pattern's group `it`."""
    return lambda text: (
        text[: x.start("it")] + change(x["it"]) + text[x.end("it") :] for x in re.finditer(pattern, text, re.MULTILINE)
    )


MUTATIONS = {
    "barrier between a write and its reader": changed(
        r"^ *[A-Z]\w+\((\w+), .*\n *(?P<it>PipeBarrier<PIPE_V>\(\);)\n(?: *LocalTensor.*\n)? *[A-Z]\w+\(\w+, \1, ",
        lambda _: "",
    ),
    "EnQue": deleted(r"\w+\.EnQue\(\w+\);"),
    "EnQue and DeQue": changed(
        r"(?P<it>\w+\.EnQue\(\w+\);\n.* = \w+\.DeQue<\w+>\(\);)",
        lambda x: re.sub(r"\w+\.EnQue\((\w+)\);(\n.* = ).*", r"\2\1;", x),
    ),
    "FreeTensor in a long loop": changed(
        r"for \(int64_t n = 0; n < \d{5}.*\n(?:.*\n)*? *(?P<it>\w+\.FreeTensor\(\w+\);)", lambda _: ""
    ),
    "SetFlag": deleted(r"^ *(CrossCore)?SetFlag<.*"),
    "WaitFlag": deleted(r"^ *(CrossCore)?WaitFlag\b.*"),
    "SetFlag and WaitFlag": deleted(r"^ *SetFlag<.*\n *WaitFlag<.*"),
    "SyncAll": deleted(r"^ *SyncAll\b.*"),
    "offset in global memory": changed(r"^ *(DataCopy|Fixpipe).*?Gm\d*(?P<it>\[)", lambda _: "[1 + "),
    "offset of a result in UB": changed(r"^ *(Exp|Cast|Add|Mul|Div)\((?P<it>\w+),", lambda x: f"{x}[32]"),
    "buffer": changed(r"InitBuffer\(\w+Queue\d*, .*?(?P<it>\);)", lambda _: " - 1024);"),
}


@cache
def prepared(name):
    source, options = PROGRAMS[name]
    program = ascfuse.compile(source, tile_options=options)
    inputs = program.random_inputs()
    return program, inputs, program.run(*inputs)


def survives(name, text):
    program, inputs, expected = prepared(name)
    source = program._source()
    try:
        results = sim.run(replace(source, files={**source.files, f"{source.name}.asc": text}), program.chip, inputs)
    except ascfuse.Error as error:
        assert "C++ compiler" not in str(error)
        return False
    return all(got.tobytes() == want.tobytes() for got, want in zip(results, expected, strict=True))


def kernel_text(name):
    program = prepared(name)[0]
    return program.files[f"{program.name}.asc"]


@pytest.mark.parametrize("name", PROGRAMS)
def test_unchanged_kernel_is_right_and_survives(name):
    program, inputs, _ = prepared(name)
    assert not any(result.wrong for result in program.check(*inputs))
    assert survives(name, kernel_text(name))


@pytest.mark.parametrize("mutation", MUTATIONS)
def test_mutants_are_caught(mutation):
    mutants = {name: list(MUTATIONS[mutation](kernel_text(name))) for name in PROGRAMS}
    assert any(mutants.values())
    survivors = [
        "\n".join(unified_diff(kernel_text(name).splitlines(), text.splitlines(), name, n=4))
        for name, texts in mutants.items()
        for text in texts[:: len(texts) // MUTANTS + 1]
        if survives(name, text)
    ]
    assert not survivors, "\n".join(survivors)
