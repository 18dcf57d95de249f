"""Programs far deeper than Python's stack, or with 2^200 paths, compile and give the right results."""

import pytest

import ascfuse
from benchmarks.long_programs import chain, diamonds, stacked
from tests.mutations import WORKLOADS


@pytest.mark.parametrize(
    "text", [chain(1200), diamonds(200, reduce=False), diamonds(200, reduce=True)], ids=["chain", "diamonds", "reduced"]
)
def test_a_long_program(text):
    program = ascfuse.compile(text.replace("256x512", "3x40").replace("256xf32", "3xf32"))
    x, *others = program.random_inputs()
    assert not any(result.wrong for result in program.check(x, *(abs(y) % 1 for y in others)))


def test_stacked_layers_share_their_kernels():
    program = ascfuse.compile(stacked((WORKLOADS / "llama_decoder_layer/large.mlir").read_text(), 5))
    text = program.files["stacked.asc"]
    assert 2 * text.count("__global__") < text.count("ICPU_RUN_KF(")
