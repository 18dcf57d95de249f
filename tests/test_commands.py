"""Bad input to the commands: a message, exit status 1, and no file touched."""

import os
import re
import signal
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from ascfuse import Error, frontend, limits
from ascfuse.tools import cli, opt

TESTS = Path(__file__).parent
SOFTMAX = str(TESTS.parent / "examples/softmax.mlir")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "builtin.module(cse"], "parentheses"),
        (["-p", "cse),(cse"], "parentheses"),
        (["-p", "gpu.module(cse)"], "cannot run passes on 'gpu.module'"),
        (["-p", "cse{"], "cannot read the pipeline"),
        (["-p", "asc-fuze"], "did you mean asc-fuse"),
        (["-p", "asc-pipeline{rank=x}"], "its options: chip=<str>"),
        (["-p", "asc-pipeline{chip=$}"], "cannot take the options"),
        (["-p", "asc-pipeline{chip=950}"], "cannot take the options"),
        (["-p", "emit-ascendc,cse"], "must come last"),
        (["-p", "cse", "--dce"], "cannot be used with"),
        (["--asc-fuse"], "softmax.mlir:4:1: error: this function is not an asc.graph yet"),
        (["--no-such-flag"], "unrecognized arguments"),
    ],
)
def test_a_bad_pipeline(tmp_path, capsys, arguments, message):
    output = tmp_path / "out.mlir"
    output.write_text("before")
    assert opt.main([SOFTMAX, "-o", str(output), *arguments]) == 1
    assert message in capsys.readouterr().err
    assert output.read_text() == "before"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "missing.mlir"], "cannot read missing.mlir"),
        (["run", "data.npz"], "not UTF-8 text"),
        (["run", "empty.mlir"], "no function to compile"),
        (["run", SOFTMAX], r"give --shape.*\n.*x: f32"),
        (["run", SOFTMAX, "--shape", "3x"], "write a shape as"),
        (["run", SOFTMAX, "--shape", "3"], r"cannot have the shape \[3\]"),
        (["run", SOFTMAX, "--inputs", "empty.mlir"], "as a .npz file"),
        (["run", SOFTMAX, "--inputs", "data.npz"], "has no array in0"),
        (["profile", SOFTMAX, "--shape", "3x3", "--tilings", "2"], "static shapes only"),
        (["compile", SOFTMAX, "-o", "empty.mlir"], "cannot write to empty.mlir"),
        (["compile", SOFTMAX, "-o", "out", "--template", "none"], "no kernel has a template @none"),
    ],
)
def test_a_bad_command(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    np.savez("data.npz", x=np.full(4, -1))
    Path("empty.mlir").touch()
    assert cli.main(arguments) == 1
    assert re.search(message, capsys.readouterr().err)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.npz", "empty.mlir"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("module {" * 5000, "nesting may be at most"),
        ("#a = " + "[" * 5000, "nesting may be at most"),
        ("!a = " + "tuple<" * 5000, "nesting may be at most"),
        ("#a = dense<" + "[" * 5000, "nested too deeply"),
        ("#a = loc(#a)", "nesting may be at most"),
        ("#a = affine_map<(i) -> (" + "i + " * 5000 + "i)>", "at most 512 tokens"),
        ("!a = tensor<" + "1x" * 10**6 + "f32>", "rank may be at most 16"),
        ("!a = tensor<" + "? // x\n x " * 17 + "f32>", "rank may be at most 16"),
        ("#a = 1 : i9999999999", "at most 1024 bits"),
        ("#a = dense<1> : tensor<2xui9999999999>", "at most 1024 bits"),
        ("#a = " + "9" * 5000, "at most 400 digits"),
        ('#a = "' + "a" * 5000, "does not end on its line"),
        ("module {}\n" * 101, "101:1: error: a module may have at most 100 ops"),
    ],
    ids=lambda value: value[:16],
)
def test_input_past_a_limit(monkeypatch, text, message):
    monkeypatch.setattr(limits, "OPS", 100)
    with pytest.raises(Error, match=message):
        frontend.parse(text)


def test_a_size_past_64_bits_has_a_place(tmp_path, capsys):
    type = "tensor<4611686018427387904x8xf32>"
    (tmp_path / "f.mlir").write_text(f"\nfunc.func @f(%x: {type}) -> {type} {{ return %x : {type} }}")
    assert cli.main(["compile", str(tmp_path / "f.mlir"), "-o", str(tmp_path)]) == 1
    assert re.search("f.mlir:2:1: error: .* does not fit in 64 bits", capsys.readouterr().err)


def test_output_to_an_open_stream_is_appended(tmp_path):
    with (tmp_path / "log").open("a") as log:
        print("before", file=log, flush=True)
        assert opt.main([SOFTMAX, "-o", f"/dev/fd/{log.fileno()}"]) == 0
        print("after", file=log)
    assert re.fullmatch("before\n.*func.func.*after\n", (tmp_path / "log").read_text(), re.DOTALL)


def test_a_replaced_file_keeps_its_mode(tmp_path):
    (tmp_path / "out.mlir").touch(0o600)
    assert opt.main([SOFTMAX, "-o", str(tmp_path / "out.mlir")]) == 0
    assert (tmp_path / "out.mlir").stat().st_mode & 0o777 == 0o600


def test_a_terminated_compile_leaves_the_folder_as_it_was(tmp_path, monkeypatch):
    rename = Path.replace

    def replace(source, target):
        if source.name == "new2":
            os.kill(os.getpid(), signal.SIGTERM)
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(SystemExit, match="143"):
        cli.main(["compile", SOFTMAX, "-o", str(tmp_path)])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("saved_as", [ml_dtypes.bfloat16, np.uint16])
def test_bf16_inputs_from_a_file(tmp_path, saved_as):
    type = "tensor<4xbf16>"
    (tmp_path / "f.mlir").write_text(f"func.func @f(%x: {type}) -> {type} {{ return %x : {type} }}")
    np.savez(tmp_path / "x.npz", in0=np.arange(4).astype(ml_dtypes.bfloat16).view(saved_as))
    assert cli.main(["run", str(tmp_path / "f.mlir"), "--inputs", str(tmp_path / "x.npz")]) == 0
