"""Every exported workload, static and dynamic: the simulated text against the reference."""

import json
from pathlib import Path

import numpy as np
import pytest

import ascfuse

WORKLOADS = Path(__file__).parent / "workloads"
FILES = sorted(path for variant in ("small", "dynamic") for path in WORKLOADS.glob(f"*/{variant}.mlir"))

# From the seeded draws to the kinds of input that case.json names. Other kinds stay as they are drawn.
FILLS = {
    "wide": lambda x: 10 * x,
    "small": lambda x: x / 10,
    "offset": lambda x: 100 + x,
    "positive": lambda x: 1 + np.tanh(x) / 2,
    "scale": lambda x: (2 + np.tanh(x)) / 100,
    "near_one": lambda x: 1 + np.tanh(x) / 10,
    "unit": np.tanh,
}


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_the_kernels_agree_with_the_reference(path):
    case = json.loads((path.parent / "case.json").read_text())["small"]
    program = ascfuse.compile(path)
    drawn = program.random_inputs(*(spec["shape"] for spec in case["inputs"]))
    inputs = [
        np.asarray(FILLS[spec["fill"]](x.astype(np.float32)), x.dtype) if spec["fill"] in FILLS else x
        for x, spec in zip(drawn, case["inputs"], strict=True)
    ]
    comparisons = program.check(*inputs)
    assert [list(comparison.shape) for comparison in comparisons] == [spec["shape"] for spec in case["outputs"]]
    assert [str(comparison) for comparison in comparisons if comparison.wrong] == []
