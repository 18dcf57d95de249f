"""`ascfuse compile`, `run` and `profile`."""

from __future__ import annotations

import argparse
import json
import re
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import ascfuse
from ascfuse.files import write_file
from ascfuse.target.chips import CHIPS, DEFAULT_CHIP, L2_STATES
from ascfuse.tools.command import ArgumentParser, read_input, run_command

if TYPE_CHECKING:
    from ascfuse.report import Report


def _shape(text: str) -> tuple[int, ...]:
    if text == "scalar":
        return ()
    if not re.fullmatch(r"[0-9]{1,18}([x,][0-9]{1,18})*", text):
        raise argparse.ArgumentTypeError(f"write a shape as 8192x4096, or as scalar; not {text!r}")
    return tuple(map(int, re.split("[x,]", text)))


def _count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", text):
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def _argument_parser() -> ArgumentParser:
    parser = ArgumentParser("ascfuse", description="Compiles MLIR to fused Ascend C, and simulates what it emits.")
    parser.add_version()
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    compile, run, profile = parsers = [
        commands.add_parser(action.__name__.strip("_"), help=action.__doc__, description=action.__doc__)
        for action in _ACTIONS
    ]
    for command, action in zip(parsers, _ACTIONS, strict=True):
        command.set_defaults(action=action)
        command.add_argument("input", help="linalg on tensors or asc IR, as text; - is standard input")
        command.add_argument("--chip", choices=CHIPS, help=f"by default the one that the IR names, or {DEFAULT_CHIP}")
        command.add_argument("--function", metavar="NAME", help="which one, if the file has several")
        command.add_argument("--template", metavar="NAME", help="use this template in every kernel that has it")
        command.add_argument("--rank", type=_count, metavar="N", help="use the tiling N places after the best")
        command.add_argument("--tiles", metavar="AXIS=SIZE,...", help="pin tile sizes")
    compile.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")

    data = run.add_mutually_exclusive_group()
    data.add_argument("--inputs", type=Path, metavar="FILE.npz", help="arrays in0, in1...; bf16 as uint16 bits")
    for command in data, profile:
        meaning = "as in 8192x4096; once for each input, or just for each dynamic one"
        command.add_argument("--shape", type=_shape, action="append", default=[], help=meaning)
    run.add_argument("--seed", type=_count, default=0, help="of the random inputs")

    profile.add_argument("--l2", choices=L2_STATES, default="stream", help="inside a model, alone, or called again")
    profile.add_argument("--json", action="store_true", help="print JSON")
    profile.add_argument("--trace", type=Path, metavar="FILE", help="write a timeline for Perfetto")
    profile.add_argument("--html", type=Path, metavar="FILE", help="write a page with the timeline and the roofline")
    profile.add_argument("--tilings", type=_count, metavar="N", help="list the best N tilings, to pin with --rank")
    return parser


@contextmanager
def _progress(activity: str) -> Iterator[None]:
    """On a terminal, counts the seconds of work that takes more than one."""
    done, start = threading.Event(), time.monotonic()

    def count() -> None:
        shown = False
        while not done.wait(1):
            shown = True
            print(f"\r{activity}... {time.monotonic() - start:.0f} s", end="", file=sys.stderr, flush=True)
        print("\r\x1b[K" * shown, end="", file=sys.stderr, flush=True)

    counter = threading.Thread(target=count if sys.stderr.isatty() else None)
    counter.start()
    try:
        yield
    finally:
        done.set()
        counter.join()


def _shapes(program: ascfuse.Program, given: list[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """Fills in the static shapes, if only the dynamic ones are given."""
    static = [tuple(size for size in x.shape if isinstance(size, int)) for x in program.inputs]
    dynamic = {index: x for index, x in enumerate(program.inputs) if len(static[index]) < len(x.shape)}
    if len(given) == len(dynamic):
        shape_of = dict(zip(dynamic, given, strict=True))
        return [shape_of.get(index, shape) for index, shape in enumerate(static)]
    if len(given) != len(static):
        names = ", ".join(map(str, dynamic.values())) or "none"
        raise ascfuse.Error("give --shape once for each input, or for each dynamic one", note=f"dynamic: {names}")
    return given


def _compile(program: ascfuse.Program, options: argparse.Namespace) -> int:
    """write kernels, host tiling and launch code, and a CMake build"""
    print(*program.write(options.output), sep="\n")
    return 0


def _run(program: ascfuse.Program, options: argparse.Namespace) -> int:
    """simulate the emitted text, and compare its results with the reference"""
    from ascfuse.tools.npz import load_inputs

    with _progress("simulating"):
        if options.inputs:
            inputs = load_inputs(options.inputs, program.inputs)
        else:
            inputs = program.random_inputs(*_shapes(program, options.shape), seed=options.seed)
        comparisons = program.check(*inputs)
    for index, (result, comparison) in enumerate(zip(program.results, comparisons, strict=True)):
        print(f"result {index} ({result._replace(shape=comparison.shape)}): {comparison}")
    return int(any(comparison.wrong for comparison in comparisons))


def _profile(program: ascfuse.Program, options: argparse.Namespace) -> int:
    """print each kernel's modelled time, what bounds it, and its share of the roofline"""
    shapes = _shapes(program, options.shape)
    with _progress("profiling"):
        report = program.profile(*shapes, l2=options.l2, trace=bool(options.trace or options.html))
        ranked = [other.profile(l2=options.l2) for other in program.tilings(options.tilings)] if options.tilings else []
    if options.trace:
        write_file(options.trace, report.to_trace())
    if options.html:
        write_file(options.html, report.to_html())
    if not ranked:
        print(report.to_json() if options.json else report)
    elif options.json:
        print(json.dumps([{"rank": rank, **json.loads(x.to_json())} for rank, x in enumerate(ranked)], indent=2))
    else:
        print("rank  modelled us  template and tiles", *map(_tiling_row, range(len(ranked)), ranked), sep="\n")
    return 0


def _tiling_row(rank: int, report: Report) -> str:
    kernels = []
    for kernel in report.kernels:
        tiles = ",".join(f"{axis}={size}" for axis, size in kernel.facts.tiles.items())
        kernels.append(f"{kernel.facts.template} {tiles} on {kernel.timing.cores} cores")
    return f"{rank:4}  {report.time_us:11.2f}  {'; '.join(kernels)}"


_ACTIONS = (_compile, _run, _profile)


def main(arguments: Sequence[str] | None = None) -> int:
    def command() -> int:
        options = _argument_parser().parse_args(arguments)
        text, filename = read_input(options.input)
        pins = {name: value for name in ("template", "rank", "tiles") if (value := getattr(options, name)) is not None}
        with _progress("compiling"):
            program = ascfuse.compile(
                text, options.chip, function=options.function, tile_options=pins, filename=filename
            )
        return options.action(program, options)

    return run_command(command)
