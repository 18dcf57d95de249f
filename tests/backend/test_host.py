"""The host code: what it refuses, what it picks, and what it launches."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from built import Host

import ascfuse
from ascfuse import backend, frontend
from ascfuse.passes.pipeline import PipelinePass


def negation(source, target, size="N", name="k", clauses=""):
    return f"""
      asc.kernel @{name} {clauses} {{ asc.template @base {{
        asc.axis @n original size <{size}>
        %0 = asc.load {source} strides <1> : !asc.tensor<[@n], f32>
        %1 = asc.constant <-1.0> : !asc.tensor<[], f32>
        %2 = asc.mul %0, %1 : !asc.tensor<[@n], f32>
        asc.store %2, {target} strides <1>
      }} }}"""


def graph(inputs, results, body, name="f"):
    inputs, results = (", ".join(f"%{x}: !asc.buffer<[{s}], f32>" for x, s in d.items()) for d in (inputs, results))
    return f"asc.graph @{name}({inputs}) -> ({results}) attributes {{asc.legal}} {{ {body} }}\n"


def emitted(text):
    context = frontend.make_context()
    module = frontend.parse(text, "test.mlir", context)
    PipelinePass().apply(context, module)
    module.verify()
    return backend.emit(module)


def test_shapes_are_refused_by_name(tmp_path):
    check = 'asc.check <le(M, 100)> message "at most \\"100\\" rows??/\\0A"'
    body = check + negation("%a", "%y") + negation("%c", "%z", "M - 2", "other")
    text = graph({"a": "N + 1", "b": "M, N", "c": "M, 4"}, {"y": "N", "z": "M - 2"}, body)
    host = Host("f", emitted(text)[0].files, tmp_path)
    assert host.tile(6, 3, 5, 3, 4) is None
    assert host.tile(6, -3, 5, -3, 4) == "dimension 0 of argument 1 (b) is negative"
    assert host.tile(7, 3, 5, 3, 4).startswith("dimension 0 of argument 0 (a) must be N + 1; N is dimension 1 of")
    assert host.tile(6, 3, 5, 2, 4) == "dimension 0 of argument 2 (c) must equal dimension 0 of argument 1 (b)"
    assert host.tile(6, 3, 5, 3, 5) == "dimension 1 of argument 2 (c) must be 4"
    assert host.tile(6, 101, 5, 101, 4) == 'at most "100" rows??/\n'
    assert host.tile(6, 1, 5, 1, 4) == "dimension 0 of result 1 would be negative"
    for m, n in ((2**32, 2**32), (2**63 - 1, 0), (3, 2**63 - 1)):
        assert "is too large" in host.tile(1, m, n, m, 4)


def tiled(name, body, score=""):
    return f"""asc.template @{name} loops [] vectorized [@n] {score} {{
        {body}
        asc.axis @n original size <8>
        %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
        asc.store %0, %y strides <1>
      }}"""


def test_the_cheapest_candidate_that_fits_wins_and_scores_break_ties(tmp_path):
    searched = """asc.let c choices <4>
        asc.let width be <c * 10>
        asc.choice aiv_only blocks <1> scratch <c * 512> fits <le(width, N) * le(N, 99)> cost <50 - width>"""
    fixed = "asc.choice aiv_only blocks <1> scratch <0> fits <le(N, 199)> cost <40>"
    kernel = f"asc.kernel @k {{ {tiled('searched', searched)} {tiled('fixed', fixed, 'score <1>')} }}"
    (function,) = emitted(graph({"x": "8", "w": "N"}, {"y": "8"}, kernel))
    host = Host("f", function.files, tmp_path)
    for n, template, workspace in ((5, "fixed", 0), (15, "fixed", 0), (25, "searched", 1024), (99, "searched", 1536)):
        assert host.tile(8, n) is None
        (launch,) = function.launches(host.fields[:])
        assert (launch.kernels[0].template, host.workspace()) == (template, workspace)
    assert host.tile(8, 200) == "no template of kernel k fits these shapes"


@pytest.mark.parametrize("size", ["N", "1000"])
def test_equal_kernels_are_emitted_once(size):
    body = negation("%a", "%y", size, "a") + negation("%b", "%z", size, "b")
    program = ascfuse.compile(graph({"a": size, "b": size}, {"y": size, "z": size}, body))
    assert program.files["f.asc"].count("__global__") == 1
    assert len(program.profile((1000,), (1000,)).kernels) == 2
    x = np.arange(2000, dtype=np.float32).reshape(2, 1000)
    np.testing.assert_array_equal(program.run(*x), -x)


def test_kernels_that_share_a_launch_each_get_their_blocks():
    body = negation("%a", "%y", "M", "a") + negation("%b", "%z", "N", "b", "shares_launch")
    program = ascfuse.compile(graph({"a": "M", "b": "N"}, {"y": "M", "z": "N"}, body))
    assert len(program.profile((5,), (7,)).kernels) == 1
    for m, n in ((300_000, 70_001), (0, 9), (9, 0), (0, 0)):
        a, b = np.arange(m, dtype=np.float32), np.arange(n, dtype=np.float32) + 0.5
        for got, x in zip(program.run(a, b), (a, b), strict=True):
            np.testing.assert_array_equal(got, -x)


def test_constants_reach_the_kernels_and_equal_ones_are_held_once():
    values = [np.random.default_rng(seed).random(n, np.float32) for seed, n in ((0, 3), (1, 20_000), (0, 3))]
    body = "".join(
        f'%c{i} = asc.data "{x.tobytes().hex()}" : !asc.buffer<[{x.size}], f32>'
        + negation(f"%c{i}", f"%y{i}", x.size, f"k{i}")
        for i, x in enumerate(values)
    )
    program = ascfuse.compile(graph({}, {f"y{i}": x.size for i, x in enumerate(values)}, body))
    assert program.files["f_tiling.cpp"].count("\\x") == 512 + 80_384
    for got, x in zip(program.run(), values, strict=True):
        np.testing.assert_array_equal(got, -x)


@pytest.mark.parametrize("name", ["class", "../../x\\0A\\22*/\\\\", "stdint", "kernel_operator", "9 é#", ""])
def test_any_name_gives_valid_code_and_plain_file_names(name):
    inputs = {"int": "EOF", "Add": "errno", "min_of": "tiling", "a.b": "a_b", "a-b": "aB", "pipe": "I"}
    results = {f"y{i}": size for i, size in enumerate(inputs.values())}
    body = "".join(
        negation(f"%{x}", f"%y{i}", size, f'"{name}{"_" * i}"').replace("@n", f'@"{name}n"').replace("-1.0", f"{i}.0")
        for i, (x, size) in enumerate(inputs.items())
    )
    program = ascfuse.compile(graph(inputs, results, body, f'"{name}"'))
    assert all(file.replace("_", "").replace(".", "", 1).isalnum() and file.isascii() for file in program.files)
    arrays = [np.arange(i + 2, dtype=np.float32) for i in range(len(inputs))]
    for i, (got, x) in enumerate(zip(program.run(*arrays), arrays, strict=True)):
        np.testing.assert_array_equal(got, x * i)


def test_functions_whose_names_clean_alike_stay_apart():
    text = "".join(graph({"x": 8}, {"y": 8}, negation("%x", "%y", 8), f'"{name}"') for name in ("a.b", "a-b", "A_b"))
    assert [function.name for function in emitted(text)] == ["a_b", "a_b2", "A_b3"]


def test_the_device_program_loads_checks_and_times(tmp_path):
    """Host memory stands in for the device, and a loop for the kernel."""
    ascfuse.compile(graph({"x": "N"}, {"y": "N"}, negation("%x", "%y"))).write(tmp_path)
    mock = Path(__file__).parent / "mock"
    sources = ["main.cpp", "f_tiling.cpp", mock / "launch.cpp"]
    subprocess.run(["c++", "-std=c++17", "-Wall", "-Werror", "-I.", f"-I{mock}", *sources], cwd=tmp_path, check=True)

    def run(**arrays):
        for name, array in arrays.items():
            np.save(tmp_path / name, array)
        result = subprocess.run(["./a.out", ".", "4"], cwd=tmp_path, capture_output=True, text=True, check=False)
        return result.returncode, result.stdout + result.stderr

    x = np.array([1, -2, np.inf, np.nan, 5], np.float32)
    assert run() == (1, "error: cannot read ./in0.npy\n")
    assert run(in0=x, out0=-x) == (0, "result 0: 0 of 5 values wrong\n250.00 us a call, over 4 calls with a warm L2\n")
    np.testing.assert_array_equal(np.load(tmp_path / "result0.npy"), -x)
    status, text = run(out0=-x + np.float32([0, 0.01, 0, 0, 0]))
    assert (status, text.split("\n")[0]) == (1, "result 0: 1 of 5 values wrong")
    assert run(in0=x.astype(np.float16)) == (1, "error: ./in0.npy must hold <f4\n")
    assert run(in0=x[None]) == (1, "error: ./in0.npy must have 1 dimensions\n")
