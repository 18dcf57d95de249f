"""Every exported workload: the simulated text against the reference, and what a few of them cost in the model."""

import json
import runpy
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import ascfuse

WORKLOADS = Path(__file__).parent / "workloads"
FILES = sorted(path for variant in ("small", "dynamic") for path in WORKLOADS.glob(f"*/{variant}.mlir"))


def additive_mask(x, visible):
    return np.broadcast_to(np.where(visible, 0, float(ml_dtypes.finfo(x.dtype).min)), x.shape)


def padding_mask(x):
    """Each row sees fewer positions than the one before."""
    lengths = np.linspace(x.shape[-1] - 1, 1, x[..., 0].size).reshape(*x.shape[:-1], 1)
    return additive_mask(x, np.arange(x.shape[-1]) < lengths)


def standardized(x):
    x = x.astype(np.float32)
    return x / np.sqrt(np.mean(x * x))


# From a seeded draw to the kind of input that case.json names.
FILLS = {
    "wide": lambda x: 10 * standardized(x),
    "small": lambda x: standardized(x) / 10,
    "weight": lambda x: standardized(x) / np.sqrt(x[0].size),
    "offset": lambda x: 100 + standardized(x),
    "positive": lambda x: 1 + np.tanh(standardized(x)) / 2,
    "scale": lambda x: (2 + np.tanh(standardized(x))) / 100,
    "near_one": lambda x: 1 + np.tanh(standardized(x)) / 10,
    "unit": lambda x: np.tanh(standardized(x)),
    "coarse": lambda x: np.rint(2 * standardized(x)) / 2,
    "causal": lambda x: additive_mask(x, np.tril(np.ones(x.shape[-2:], bool))),
    "padding": padding_mask,
}


def cycling(*values):
    return lambda x: np.resize(values, x.shape)


def either_sign(*values):
    return cycling(*values, *(-value for value in values))


def poisoned(x):
    """A NaN at the start of a row, in its tail and just past one repeat; each infinity; and rows left clean."""
    x = x.copy()
    x[range(5), [0, -1, 64, 9, 70]] = np.nan, np.nan, np.nan, np.inf, -np.inf
    return x


def mostly_masked(x):
    """Whole tiles, and whole cores, see nothing but -inf. The second row has one finite value."""
    x = x.copy()
    x[0, :-5000] = x[1, :-1] = -np.inf
    return x


def spread_over_the_type(x):
    return np.random.default_rng(0).integers(np.iinfo(x.dtype).min, np.iinfo(x.dtype).max, x.shape)


# What the first inputs of a pitfall become. The pitfalls that are not here lie in the program or in its shapes.
SPECIAL_INPUTS = {
    "int32_arith": [spread_over_the_type] * 2,
    "int32_past_f32_precision": [either_sign(0, 5, 2**24 + 1, 999_999_937, 2**31 - 1), cycling(3, -2, 2**24)],
    "int64_arith": [spread_over_the_type, lambda x: spread_over_the_type(x)[::-1]],
    "integer_narrowing_wraps": [spread_over_the_type] * 2,
    "large_angles": [lambda x: x * 2**17],
    "layer_norm_offset": [lambda x: x + 1000],
    "mean_past_f16_range": [lambda x: x + 1000],
    "nan_comparisons": [poisoned],
    "nan_propagation": [poisoned],
    "power_edges": [cycling(-3, -3, -3, -0.5, 0, 0, 1), cycling(2, 3, 0.5, -1, 0, 3, 1e30)],
    "rounding": [either_sign(1e-8, 0.5 - 2**-25, 0.5, 1.5, 2.5, 2**23 + 1, 2**32, 1e30)],
    "saturating_activations": [either_sign(0, 9, 21, 44, 88, 89, 105, 1e4, 1e30)],
    "softmax_huge_scaled": [lambda x: x * 1e10],
    "softmax_masked_prefix": [mostly_masked],
    "softmax_very_negative": [lambda x: x - 2e5],
    "tiny_arguments": [lambda x: x * np.geomspace(1e-12, 0.1, x.size)],
}

# `check` allows an error in proportion to a result's mean size, in which small values vanish beside huge ones.
# These are held value by value instead, to a relative error of 2e-5 plus this much.
ABSOLUTE_ERRORS = {
    "large_angles": 2e-6,
    "layer_norm_offset": 2e-3,  # an f32 mean near 1000 is itself rounded to 6e-5
    "power_edges": 0,
    "rounding": 0,
    "saturating_activations": 1e-6,
    "tiny_arguments": 0,
}


def case_of(name):
    return json.loads((WORKLOADS / name / "case.json").read_text())


def inputs_of(program, name):
    specs = case_of(name)["small"]["inputs"]
    inputs = program.random_inputs(*(spec["shape"] for spec in specs))
    fills = [(i, FILLS[spec["fill"]]) for i, spec in enumerate(specs) if "fill" in spec]
    for i, change in (*fills, *enumerate(SPECIAL_INPUTS.get(name, ()))):
        inputs[i] = np.array(change(inputs[i]), inputs[i].dtype)
    return inputs


def disagreements(program, inputs):
    return [str(comparison) for comparison in program.check(*inputs) if comparison.wrong]


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_the_kernels_agree_with_the_reference(path):
    name, program = path.parent.name, ascfuse.compile(path)
    case, inputs = case_of(name), inputs_of(program, name)
    if name in ABSOLUTE_ERRORS:
        results = program.run(*inputs)
        for got, want in zip(results, program.reference(*inputs), strict=True):
            np.testing.assert_allclose(got, want, 2e-5, ABSOLUTE_ERRORS[name], err_msg=case["pytorch"])
    else:
        results = program.check(*inputs)
        assert [str(comparison) for comparison in results if comparison.wrong] == [], case["pytorch"]
    assert [list(result.shape) for result in results] == [spec["shape"] for spec in case["small"]["outputs"]]
    if "tensor.extract " not in path.read_text():
        assert "GetValue" not in program.files[f"{program.name}.asc"], "only a gather needs the scalar unit"


def test_the_tables_name_workloads():
    assert {*SPECIAL_INPUTS, *ABSOLUTE_ERRORS} <= {path.parent.name for path in FILES}


def test_one_dynamic_kernel_takes_every_size():
    program = ascfuse.compile(WORKLOADS / "softmax_last" / "dynamic.mlir")
    for shape in ((0, 2, 5), (2, 3, 0), (1, 1, 1), (1, 1009, 1), (7, 13, 251), (1, 2, 1_000_000)):
        assert disagreements(program, program.random_inputs(shape)) == [], shape


# The least share of the roofline, and the most launches plus barriers. The model is deterministic.
FLOORS = {
    "add": (0.8, 1),
    "swiglu": (0.75, 1),
    "bias_add": (0.8, 1),
    "sum_last": (0.75, 1),
    "sum_squares_all": (0.75, 2),
    "rms_norm": (0.75, 1),
    "softmax_last": (0.75, 1),
    "transpose_2d": (0.7, 1),
    "concat_last": (0.55, 1),
}


@pytest.mark.parametrize("name", FLOORS)
def test_a_large_vector_workload_moves_each_byte_once_and_nears_the_roofline(name):
    report = ascfuse.compile(WORKLOADS / name / "large.mlir").profile()
    share, synchronizations = FLOORS[name]
    assert report.gm_bytes <= 1.02 * case_of(name)["large"]["min_bytes"]
    assert report.share >= share
    assert sum(1 + kernel.timing.barriers for kernel in report.kernels) <= synchronizations


def test_a_large_product_nears_the_roofline():
    assert ascfuse.compile(WORKLOADS / "matmul" / "large.mlir").profile().share >= 0.7


def test_a_decoder_layer_seldom_waits_for_all_cores():
    report = ascfuse.compile(WORKLOADS / "llama_decoder_layer" / "large.mlir").profile()
    assert sum(1 + kernel.timing.barriers for kernel in report.kernels) <= 13


def test_the_pytorch_example(capsys):
    pytest.importorskip("torch")
    pytest.importorskip("iree.compiler")
    runpy.run_path(str(WORKLOADS.parents[1] / "examples" / "from_pytorch.py"))
    assert "agrees with PyTorch" in capsys.readouterr().out
