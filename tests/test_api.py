"""The Python API: what it takes, what it refuses, and what it leaves on disk."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ascfuse

EXAMPLES = Path(__file__).parent.parent / "examples"
SCALE = """
func.func @scale(%x: tensor<?x3xf32>, %y: tensor<?x3xf32>, %by: f32) -> tensor<?x3xf32> {
  %0 = linalg.map ins(%x, %y : tensor<?x3xf32>, tensor<?x3xf32>) outs(%x : tensor<?x3xf32>) (%a: f32, %b: f32) {
    %1 = arith.mulf %a, %by : f32
    %2 = arith.addf %1, %b : f32
    linalg.yield %2 : f32
  }
  return %0 : tensor<?x3xf32>
}
"""
X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(scope="module")
def scale():
    return ascfuse.compile(SCALE)


def test_arrays_need_not_be_contiguous_and_a_scalar_may_be_a_number(scale):
    x, y = np.asfortranarray(X), np.tile(X, (2, 2))[::-2, ::2]
    for (result,) in scale.run(x, y, 2), scale.reference(x, y, np.float32(2)):
        np.testing.assert_array_equal(result, 2 * x + y, strict=True)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ((X, X), r"expected 3 arguments, not 2\n  note: argument 2 \(by: f32\[\]\) is missing"),
        ((X, X.astype(np.float64), 1), r"argument 1 \(y: .*\) must hold float32, not float64"),
        ((X, X, "1"), r"argument 2 .* must hold float32"),
        ((X, [[1], []], 1), r"argument 1 .* cannot take this value"),
        ((X[0], X, 1), r"argument 0 .* cannot have the shape \[3\]"),
        ((X, X[:1], 1), r"argument 1 .* cannot have the shape \[1, 3\]\n.*it must be \[2, 3\]"),
    ],
)
def test_a_wrong_input_is_named(scale, inputs, message):
    with pytest.raises(ascfuse.Error, match=message):
        scale.run(*inputs)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ((), "argument 0 .* has a dynamic shape"),
        ((2, 3, 4), "argument 0 .* needs a tuple of integers"),
        (((-1, 3), (-1, 3), ()), "argument 0 .* cannot have the shape"),
    ],
)
def test_a_wrong_shape_is_named(scale, shapes, message):
    with pytest.raises(ascfuse.Error, match=message):
        scale.profile(*shapes)


def test_a_profile_counts_the_least_bytes(scale):
    report = scale.profile((4096, 3), (4096, 3), ())
    assert report.kernels[0].facts.least_bytes == report.least_bytes == 3 * 4096 * 3 * 4 + 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chip": "a100"}, "910b1"),
        ({"function": "other"}, "no public function @other"),
        ({"tile_options": {"rank": "1"}}, "not a tile option"),
        ({"tile_options": {"cores": 1}}, "not a tile option"),
    ],
)
def test_a_wrong_option_is_refused(options, message):
    with pytest.raises(ascfuse.Error, match=message):
        ascfuse.compile(SCALE, **options)
    assert gc.isenabled()


def test_one_of_several_functions_is_chosen_and_may_call_another():
    text = f"""{SCALE}
    func.func @twice(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {{
      %one = arith.constant 1.0 : f32
      %0 = call @scale(%x, %x, %one) : (tensor<?x3xf32>, tensor<?x3xf32>, f32) -> tensor<?x3xf32>
      return %0 : tensor<?x3xf32>
    }}"""
    with pytest.raises(ascfuse.Error, match=r"several functions\n.*: scale, twice"):
        ascfuse.compile(text)
    program = ascfuse.compile(text, function="twice")
    np.testing.assert_array_equal([*program.run(X), *program.reference(X)], [2 * X, 2 * X])


@pytest.mark.parametrize(("start", "newline"), [("\ufeff", "\n"), ("", " // note\r\n"), ("", " // note\r")])
def test_a_bom_crlf_and_comments_change_nothing(scale, tmp_path, start, newline):
    (tmp_path / "scale.mlir").write_bytes((start + SCALE.replace("\n", newline)).encode())
    assert ascfuse.compile(tmp_path / "scale.mlir").files == scale.files


def test_tilings_differ_and_each_can_be_pinned():
    first, second = ascfuse.compile(EXAMPLES / "rms_norm.mlir").tilings(2)
    assert first.files != second.files == ascfuse.compile(EXAMPLES / "rms_norm.mlir", tile_options={"rank": 1}).files


def test_tiles_can_be_pinned_as_a_profile_shows_them():
    *_, last = ascfuse.compile(EXAMPLES / "rms_norm.mlir").tilings(4)
    facts = last.profile().kernels[0].facts
    pins = {"template": facts.template, "tiles": ",".join(f"{axis}={size}" for axis, size in facts.tiles.items())}
    assert ascfuse.compile(EXAMPLES / "rms_norm.mlir", tile_options=pins).profile().kernels[0].facts == facts


def contents(folder):
    return {path.name: path.read_text() if path.is_file() else None for path in folder.iterdir()}


def test_write_replaces_its_own_files_only(scale, tmp_path):
    for name in "notes.txt", "scale.h":
        (tmp_path / name).write_text("mine")
    scale.write(tmp_path)
    assert contents(tmp_path) == {"notes.txt": "mine", **scale.files}


def test_write_replaces_its_own_build_files_but_not_a_projects(scale, tmp_path):
    scale.write(tmp_path)
    scale.write(tmp_path)
    (tmp_path / "CMakeLists.txt").write_text("project(mine)")
    with pytest.raises(ascfuse.Error, match="CMakeLists.txt is there already"):
        scale.write(tmp_path)
    assert (tmp_path / "CMakeLists.txt").read_text() == "project(mine)"


@pytest.mark.parametrize("failing", range(5))
@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_write_that_is_cut_short_leaves_the_folder_as_it_was(scale, tmp_path, monkeypatch, failing, failure):
    before = {"scale.h": "old", "scale.asc": "old"}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    renames, rename = iter(range(100)), Path.replace

    def replace(source, target):
        if next(renames) == failing:
            raise failure
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises((KeyboardInterrupt, ascfuse.Error)):
        scale.write(tmp_path)
    assert contents(tmp_path) == before


def test_compiling_needs_no_numpy_no_cxx_and_no_particular_hash_seed(tmp_path):
    script = f"""
import pathlib, sys, ascfuse
for name in "rms_norm", "linear_relu":
    print(ascfuse.compile(pathlib.Path({str(EXAMPLES)!r}, name + ".mlir")).files)
assert not {{"numpy", "sympy", "ml_dtypes"}} & set(sys.modules)
print(ascfuse.compile(pathlib.Path({str(EXAMPLES)!r}, "softmax.mlir")).files)
"""
    environments = (os.environ | {"PYTHONHASHSEED": seed, "PATH": str(tmp_path)} for seed in "12")
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=env) for env in environments)
    assert first == second
