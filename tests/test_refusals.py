"""The refusals that `ascfuse-opt` cannot show: those of the Python API, the reference and the emitted host code."""

from pathlib import Path

import numpy as np
import pytest

import ascfuse
from ascfuse import frontend, limits
from ascfuse.files import write_files
from ascfuse.passes.runner import running
from ascfuse.reference import draw, evaluate
from ascfuse.tools import opt
from ascfuse.tools.command import run_command

SOFTMAX = Path(__file__).parent.parent / "examples" / "softmax.mlir"
VECTOR = "tensor<?xf32>"


def function(body, argument=VECTOR):
    """`%x` is its argument, `%n` the length of that, and `%y` its result."""
    return f"""func.func @f(%x: {argument}) -> {VECTOR} {{
      %zero = arith.constant 0 : index
      %two = arith.constant 2 : index
      %n = tensor.dim %x, %zero : {argument}
      %less = arith.subi %n, %two : index
      {body}
      return %y : {VECTOR}
    }}"""


def prefix(length):
    return f"%y = tensor.extract_slice %x[0] [{length}] [1] : {VECTOR} to {VECTOR}"


def test_a_source_is_text_or_a_path():
    with pytest.raises(ascfuse.Error, match="must be MLIR text or a pathlib.Path, not bytes"):
        ascfuse.compile(SOFTMAX.read_bytes())


def test_an_unknown_cache_state():
    with pytest.raises(ascfuse.Error, match="l2 is one of .*; not 'hot'"):
        ascfuse.compile(SOFTMAX).profile((2, 2), l2="hot")


@pytest.mark.parametrize(
    ("shape", "seed", "message"), [((1,), -1, "a seed cannot be negative"), ((2**40, 2**40), 0, "too little memory")]
)
def test_inputs_that_cannot_be_drawn(shape, seed, message):
    with pytest.raises(ascfuse.Error, match=message):
        draw([(shape, np.dtype(np.float32))], 0, seed)


def test_a_folder_is_not_replaced_by_a_file(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(ascfuse.Error, match="taken: it is a folder"):
        write_files(tmp_path, {"first": "text", "taken": "text"})
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_a_fault_of_ours_is_called_one(monkeypatch):
    monkeypatch.delenv("ASCFUSE_TRACEBACK", raising=False)
    with pytest.raises(ascfuse.Error, match="internal error in a-pass: KeyError"), running("a-pass"):
        raise KeyError("axis")


def test_running_out_of_memory_ends_without_a_traceback(capsys):
    def command():
        raise MemoryError

    assert run_command(command) == 1
    assert "error: out of memory" in capsys.readouterr().err


def test_an_expectation_must_be_a_regular_expression(tmp_path, capsys):
    (path := tmp_path / "test.mlir").write_text("no.such // expected-error-re {{{{(}}}}")
    assert opt.main([str(path), "--verify-diagnostics"]) == 1
    assert "test.mlir:1:1: error: invalid regular expression" in capsys.readouterr().err


def test_the_host_refuses_sizes():
    program = ascfuse.compile(function(f"%half = arith.divui %less, %two : index {prefix('%half')}"))
    assert program.run(np.ones(8, np.float32))[0].shape == (3,)
    with pytest.raises(ascfuse.Error, match="divided as unsigned cannot be negative"):
        program.profile((1,))
    with pytest.raises(ascfuse.Error, match=r"too large: it may have 2\^40 elements at most"):
        program.profile((2**41,))


def test_the_host_refuses_too_many_blocks():
    """Each of two kernels in one launch takes a block for every element."""
    buffer = "!asc.buffer<[N], f32>"
    kernels = (
        f"""asc.kernel {head} {{ asc.template @t loops [@B, @b] {{
          asc.axis @n original size <N>
          asc.axis @B block_outer of [@n]
          asc.axis @b block_inner of [@n] size <1>
          %0 = asc.load %x strides <1> : !asc.tensor<[@n], f32>
          asc.store %0, {result} strides <1>
        }} }}"""
        for head, result in (("@k0", "%y"), ("@k1 shares_launch", "%z"))
    )
    program = ascfuse.compile(f"asc.graph @f(%x: {buffer}) -> (%y: {buffer}, %z: {buffer}) {{ {' '.join(kernels)} }}")
    with pytest.raises(ascfuse.Error, match="would need too many blocks"):
        program.profile((40_000,))


def test_calls_that_multiply_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "OPS", 100)
    calls = [f"func.call @g{i}() : () -> () " for i in range(9)]
    callers = (f"func.func private @g{i}() {{ {2 * calls[i + 1]} return }}" for i in range(8))
    text = f"{function(calls[0] + prefix('%n'))} {' '.join(callers)} func.func private @g8() {{ return }}"
    with pytest.raises(ascfuse.Error, match="more than 100 ops once its calls are inlined"):
        ascfuse.compile(text)


def generic(ins, outs, operand="%x"):
    return f"""%y = linalg.generic {{iterator_types = ["parallel"],
        indexing_maps = [affine_map<(i) -> ({ins})>, affine_map<(i) -> ({outs})>]}}
        ins({operand} : {VECTOR}) outs(%x : {VECTOR}) {{ ^bb0(%a: f32, %b: f32): linalg.yield %a : f32 }} -> {VECTOR}"""


def graph(body):
    return f"asc.graph @f(%x: !asc.buffer<[N], f32>) -> (%y: !asc.buffer<[], f32>) {{ {body} }}"


THIRD = "%0 = asc.load %x strides <> offset <2> : !asc.tensor<[], f32>  asc.store %0, %y strides <>"
NOT_EVALUATED = {
    "not what they are lowered to": 'module { module @f attributes {ascendc.chip = "910b1"} {} }',
    "needs a function of one block": f"func.func private @f({VECTOR})",
    "the sizes do not fit 'tensor.empty'": function(f"%y = tensor.empty(%less) : {VECTOR}"),
    "cannot evaluate 'memref.alloc'": function(f"%m = memref.alloc() : memref<1xf32> {prefix('%n')}"),
    "cannot compute in i4": function(f"%c = arith.index_cast %n : index to i4 {prefix('%n')}"),
    "loop d0 has both the sizes 2 and 1": function(f"%e = tensor.empty(%two) : {VECTOR} {generic('i', 'i', '%e')}"),
    "each index of a result to be a loop or a constant": function(generic("i", "i floordiv 2")),
    "the shapes are refused: too short": graph(f'asc.check <le(3, N)> message "too short" {THIRD}'),
    "this view leaves its buffer": graph(THIRD),
}


@pytest.mark.parametrize("message", NOT_EVALUATED)
def test_the_reference_refuses(message):
    first = frontend.parse(NOT_EVALUATED[message], "<input>").body.block.first_op
    with pytest.raises(ascfuse.Error, match=message):
        evaluate(first, [np.ones(1, np.float32)])
