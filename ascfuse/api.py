"""`compile`, and the program that it returns.

NumPy, the simulator and the reports are imported where they are needed, since compiling needs none of them.
"""

from __future__ import annotations

import gc
import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ascfuse import backend, frontend
from ascfuse.analysis.graph import graphs
from ascfuse.analysis.signature import Argument, bind_symbols, describe, require_count
from ascfuse.analysis.work import Work, work_of
from ascfuse.dialects import asc
from ascfuse.errors import Error
from ascfuse.files import write_files
from ascfuse.frontend.entry import keep_entry
from ascfuse.passes.pipeline import PipelinePass
from ascfuse.passes.runner import running
from ascfuse.sizes import Size, product, substitute, symbols_in
from ascfuse.target.chips import L2_STATES, chip_named

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike

    from ascfuse import sim
    from ascfuse.reference import Comparison
    from ascfuse.report import KernelFacts, Report

Shape = Sequence[int]

_TILE_OPTIONS = {"template": str, "rank": int, "tiles": str}


def compile(
    source: str | os.PathLike[str],
    chip: str | None = None,
    *,
    function: str | None = None,
    tile_options: Mapping[str, Any] | None = None,
    filename: str = "<input>",
) -> Program:
    """Compiles MLIR text, or the file at a path: linalg on tensors, or our own IR at any stage.

    `chip` is by default the one that the IR names, or the 910b1. `function` chooses among several. `tile_options` are
    those of `asc-auto-tile`: `template`, `rank` and `tiles`. `filename` is what diagnostics call a text.
    """
    if isinstance(source, os.PathLike):
        source, filename = frontend.read(Path(source)), os.fspath(source)
    if not isinstance(source, str):
        raise Error(f"the source must be MLIR text or a pathlib.Path, not {type(source).__name__}")
    for name, value in (tile_options or {}).items():
        if not isinstance(value, _TILE_OPTIONS.get(name, ())):
            raise Error(f"{name}={value!r} is not a tile option", note="they are template=str, rank=int and tiles=str")
    pipeline = PipelinePass(chip=None if chip is None else chip_named(chip).name, **tile_options or {})
    return _Job(source, filename, function, pipeline).compile()


@dataclass(frozen=True)
class _Job:
    text: str
    filename: str
    function: str | None
    pipeline: PipelinePass

    def compile(self) -> Program:
        with _without_collection():
            context = frontend.make_context()
            module = frontend.parse(self.text, self.filename, context)
            entry = keep_entry(module, self.function)
            work: dict[str, Work] = {}
            if entry.name != module.name:
                *planning, lowering = self.pipeline.passes()
                for step in planning:
                    with running(step.name, module):
                        step.apply(context, module)
                with running(lowering.name, module):
                    work = {k.sym_name.data: work_of(k) for graph in graphs(module) for k in graph.kernels}
                    lowering.apply(context, module)
            with running(backend.EmitAscendCPass.name, module):
                (function,) = backend.emit(module)
        if self.pipeline.chip not in (None, function.chip):
            raise Error(f"this function was compiled for the {function.chip}, not the {self.pipeline.chip}", entry)
        return Program(function, self, work)


@contextmanager
def _without_collection() -> Iterator[None]:
    """IR is one big cycle that lives to the end, so Python's collector would only walk it again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@dataclass(frozen=True, repr=False)
class Program:
    """One compiled function. It runs on the simulator, and its times are modelled."""

    _function: backend.Function
    _job: _Job
    _work: Mapping[str, Work] = field(compare=False)

    def __repr__(self) -> str:
        inputs, results = (", ".join(map(str, x)) for x in (self._function.inputs, self._function.results))
        return f"<Program {self.name}({inputs}) -> ({results}) for the {self.chip}>"

    @property
    def name(self) -> str:
        """The function's name in C, and in the names of its files."""
        return self._function.name

    @property
    def chip(self) -> str:
        return self._function.chip

    @property
    def inputs(self) -> list[Argument]:
        """The name, shape and element type of each input. A dynamic size is symbolic."""
        return [Argument(*buffer) for buffer in self._function.inputs]

    @property
    def results(self) -> list[Argument]:
        return [Argument(*buffer) for buffer in self._function.results]

    @property
    def files(self) -> dict[str, str]:
        """The text of the kernels, the host code and the build, by file name."""
        return {**self._function.files, **self._function.device_files()}

    def write(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Writes `files` into the folder, all of them or none, and leaves its other files alone."""
        return write_files(Path(folder), self.files)

    def run(self, *inputs: ArrayLike) -> tuple[np.ndarray, ...]:
        """Simulates the emitted text. A scalar input may be a Python number."""
        from ascfuse import sim

        return sim.run(self._source(), self.chip, self._arrays(inputs))

    def reference(self, *inputs: ArrayLike) -> tuple[np.ndarray, ...]:
        """What the source means, evaluated with NumPy."""
        from ascfuse.reference import evaluate

        arrays, module = self._arrays(inputs), frontend.parse(self._job.text, self._job.filename)
        with running("the reference", module):
            return evaluate(keep_entry(module, self._job.function), arrays)

    def check(self, *inputs: ArrayLike) -> list[Comparison]:
        """Holds each result of `run` against that of `reference`."""
        from ascfuse.reference import compare, narrowest_cast

        narrowest = narrowest_cast(frontend.parse(self._job.text, self._job.filename))
        pairs = zip(self.run(*inputs), self.reference(*inputs), strict=True)
        return [compare(got, want, narrowest) for got, want in pairs]

    def random_inputs(self, *shapes: Shape, seed: int = 0) -> list[np.ndarray]:
        """Normal floats, and uniform integers that are valid indices if the program gathers."""
        from ascfuse.reference import draw

        shapes = self._shapes(shapes)
        return draw(list(zip(shapes, _dtypes(self.inputs), strict=True)), _index_bound(self._launches(shapes)), seed)

    def profile(self, *shapes: Shape, l2: str = "stream", trace: bool = False) -> Report:
        """The modelled times, for one shape per input; static inputs need none.

        `l2` is "stream" inside a model, "cold" for a lone run and "warm" for repeated calls. `trace` keeps every
        instruction, for the report's timelines.
        """
        from ascfuse import sim
        from ascfuse.report import make_report

        if l2 not in L2_STATES:
            raise Error(f"l2 is one of {', '.join(L2_STATES)}; not {l2!r}")
        shapes = self._shapes(shapes)
        symbols, launches = bind_symbols(self.inputs, shapes), self._launches(shapes)
        signature = list(zip(shapes, _dtypes(self.inputs), strict=True))
        timing = sim.profile(self._source(), self.chip, signature, l2, _index_bound(launches), trace)
        facts = [self._facts(launch, symbols) for launch in launches]
        read, written = (
            sum(_number(product(x.shape), symbols) * asc.element_bytes(x.dtype) for x in buffers)
            for buffers in (self.inputs, self.results)
        )
        return make_report(self.name, timing, chip_named(self.chip), l2, facts, read, written)

    def tilings(self, count: int) -> Iterator[Program]:
        """The program at the cost model's ranks 0, 1... until `count` or the tilings run out, each ready to profile."""
        if symbols_in(*(size for argument in self.inputs for size in argument.shape)):
            raise Error("tilings are ranked for static shapes only", note="with dynamic ones, the host code chooses")
        previous = None
        for rank in range(count):
            program = replace(self._job, pipeline=replace(self._job.pipeline, rank=rank)).compile()
            if program._function.templates == previous:
                return
            previous = program._function.templates
            yield program

    def _source(self) -> sim.Source:
        from ascfuse import sim

        ranks = (len(result.shape) for result in self.results)
        return sim.Source(self.name, self._function.files, list(zip(_dtypes(self.results), ranks, strict=True)))

    def _arrays(self, inputs: Sequence[ArrayLike]) -> list[np.ndarray]:
        import numpy as np

        arguments, arrays = self.inputs, []
        require_count(arguments, len(inputs))
        for index, (given, dtype) in enumerate(zip(inputs, _dtypes(arguments), strict=True)):
            number = type(given) in {"b": (bool,), "i": (int,)}.get(dtype.kind, (int, float))
            try:
                arrays.append(np.asarray(given, dtype if number else None))
            except (OverflowError, TypeError, ValueError) as error:
                raise Error(f"{describe(arguments, index)} cannot take this value: {error}") from None
            if arrays[-1].dtype != dtype:
                raise Error(f"{describe(arguments, index)} must hold {dtype}, not {arrays[-1].dtype}")
        bind_symbols(arguments, [array.shape for array in arrays])
        return arrays

    def _shapes(self, given: Sequence[Shape]) -> tuple[Shape, ...]:
        arguments, shapes = self.inputs, []
        require_count(arguments, len(given) or len(arguments))
        for index, shape in enumerate(given or [argument.shape for argument in arguments]):
            try:
                shapes.append(tuple(map(operator.index, shape)))  # pyright: ignore[reportArgumentType]
            except TypeError:
                problem = f"needs a tuple of integers as its shape, not {shape!r}" if given else "has a dynamic shape"
                raise Error(f"{describe(arguments, index)} {problem}", note="give one shape for each input") from None
        bind_symbols(arguments, shapes)
        return tuple(shapes)

    def _launches(self, shapes: Sequence[Shape]) -> list[backend.Launch]:
        from ascfuse import sim

        fields = len(self._function.fields)
        return self._function.launches(sim.tiling(self._source(), shapes, fields) if fields else ())

    def _facts(self, launch: backend.Launch, symbols: Mapping[str, int]) -> KernelFacts:
        """Kernels that share a launch are reported as one."""
        from ascfuse.report import KernelFacts

        kernels = launch.kernels
        work = [self._work[kernel.kernel] for kernel in kernels if kernel.kernel in self._work]
        return KernelFacts(
            ops=tuple(op for kernel in kernels for op in kernel.ops),
            template=" + ".join(kernel.template for kernel in kernels),
            tiles={axis: size for kernel in kernels for axis, size in kernel.tiles.items()},
            stopped=kernels[-1].cut,
            least_bytes=sum(min(_number(size, symbols) for size in pair) for x in work for pair in x.buffers),
            flops=sum(_number(x.flops, symbols) for x in work),
            cube_type=work[0].cube_type if work else "f16",
        )


def _dtypes(buffers: Sequence[Argument]) -> list[np.dtype]:
    from ascfuse.dialects.asc.numerics import DTYPES

    return [DTYPES[buffer.dtype] for buffer in buffers]


def _number(size: Size, symbols: Mapping[str, int]) -> int:
    value = substitute(size, symbols)
    assert isinstance(value, int)
    return value


def _index_bound(launches: Sequence[backend.Launch]) -> int:
    """What every gathered index must be below, or 0 if there is no gather."""
    return min(
        (kernel.index_bound for launch in launches for kernel in launch.kernels if kernel.index_bound), default=0
    )
