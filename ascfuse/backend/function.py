"""One compiled function as the rest of the system sees it: its files, its signature and what each launch does."""

from __future__ import annotations

import functools
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr

from ascfuse.analysis.signature import Argument
from ascfuse.backend.host_printer import HostPrinter, HostState
from ascfuse.backend.names import Namespace, comment_text, function_name, string_literal
from ascfuse.backend.printer import WIDTH, BodyPrinter, task_of, wrapped
from ascfuse.dialects.asc.attributes import dtype_of, element_bytes, shape_of
from ascfuse.dialects.ascendc.arguments import Array
from ascfuse.dialects.ascendc.ops import CHIP, HOST_FUNCTIONS, SUMMARY, CallOp
from ascfuse.errors import Error
from ascfuse.target.chips import chip_named

QUALIFIERS = {
    "inline": "__aicore__ inline",
    "aiv_only": 'extern "C" __global__ __vector__',
    "aic_only": 'extern "C" __global__ __cube__',
    # Cores that wait for each other must all be scheduled at once.
    "mix_aiv_1_0": 'extern "C" __schedmode__(1) __global__ __mix__(0, 1)',
    "mix_aic_1_2": 'extern "C" __schedmode__(1) __global__ __mix__(1, 2)',
}

_HELPERS = {
    "min_of": "a < b ? a : b",
    "max_of": "a > b ? a : b",
    "ceil_div": "(a + b - 1) / b",
    "ceil_div_signed": "a / b + (a % b != 0 && (a < 0) == (b < 0))",
    "floor_div": "a / b - (a % b != 0 && (a < 0) != (b < 0))",
}


class LaunchedKernel(NamedTuple):
    kernel: str
    template: str
    ops: tuple[str, ...]
    tiles: Mapping[str, int]
    cut: str
    """Why the fusion stopped here."""
    index_bound: int
    """The least bound of a gather's index, or 0 if there is no gather."""


class Launch(NamedTuple):
    entry: str
    """The kernel's name in the emitted text. Equal kernels share one."""
    blocks: int
    kernels: tuple[LaunchedKernel, ...]


class TemplateFacts(NamedTuple):
    """The arguments of `ascendc.describe`. A string in place of a number names a field of the tiling struct."""

    launch: int
    entry: str
    kernel: str
    key: int
    chosen_key: int | str
    blocks: int | str
    template: str
    ops: tuple[str, ...]
    axes: tuple[str, ...]
    tiles: tuple[int | str, ...]
    cut: str
    index_bound: int | str


@dataclass(frozen=True)
class Function:
    name: str
    """In C, and in the names of its files."""
    chip: str
    inputs: tuple[Argument, ...]
    results: tuple[Argument, ...]
    files: Mapping[str, str]
    """`NAME.h`, `NAME_tiling.cpp` and `NAME.asc`."""
    fields: tuple[str, ...]
    """Of the tiling struct, in order, by their names in the IR."""
    templates: tuple[TemplateFacts, ...]

    def launches(self, tiling: Sequence[int] = ()) -> list[Launch]:
        """The launches that run, in order, given the fields of the tiling struct. Static shapes need none."""
        values = dict(zip(self.fields, tiling, strict=False))

        def number(fact: int | str) -> int:
            return values[fact] if isinstance(fact, str) else fact

        found: dict[int, Launch] = {}
        for x in self.templates:
            if x.key == number(x.chosen_key):
                tiles = dict(zip(x.axes, map(number, x.tiles), strict=False))
                facts = LaunchedKernel(x.kernel, x.template, x.ops, tiles, x.cut, number(x.index_bound))
                _, blocks, kernels = found.get(x.launch, (x.entry, 0, ()))
                found[x.launch] = Launch(x.entry, blocks + number(x.blocks), (*kernels, facts))
        return [launch for launch in found.values() if launch.blocks > 0]

    def device_files(self) -> dict[str, str]:
        """What builds the function with CANN into a program that runs, checks and times it."""
        inputs, results = (
            ", ".join(f"{{{len(x.shape)}, {element_bytes(x.dtype)}, Kind::{x.dtype.upper()}}}" for x in buffers)
            for buffers in (self.inputs, self.results)
        )
        return {
            "main.cpp": _render("main.cpp", name=self.name, inputs=inputs, results=results),
            "CMakeLists.txt": _render("CMakeLists.txt", name=self.name),
        }


def print_function(module: ModuleOp, name: str) -> Function:
    """Prints the module of one compiled function."""
    chip = module.attributes[CHIP]
    chip = chip_named(chip.data if isinstance(chip, StringAttr) else str(chip)).name
    header: dict[str, list[CallOp]] = {kind: [] for kind in ("Input", "Result", "Constants", "Describe")}
    functions: list[func.FuncOp] = []
    for op in module.ops:
        if isinstance(op, func.FuncOp):
            functions.append(op)
        elif isinstance(op, CallOp) and op.CALL.name in header:
            header[op.CALL.name].append(op)
        else:
            raise Error(f"{op.name} cannot stand in the module of a compiled function", op)
    callees: dict[str, tuple[str, func.FuncOp]] = {}
    device = "\n\n".join(_print_device(name, [x for x in functions if task_of(x)], callees))
    state = HostState()
    host = {x.sym_name.data: HostPrinter(x, callees, state).body() for x in functions if not task_of(x)}
    if sorted(host) != sorted(HOST_FUNCTIONS):
        raise Error(f"the host functions must be exactly {', '.join(HOST_FUNCTIONS)}", module)
    launch = next(x for x in functions if not task_of(x) and x.sym_name.data == "launch")
    host["launch_on_cpu"] = HostPrinter(launch, callees, state, on_cpu=True).body()
    inputs, results = (tuple(map(_buffer, header[kind])) for kind in ("Input", "Result"))
    constants = b"".join(map(_constant_bytes, header["Constants"]))
    common = {"name": name, "chip": chip}
    signature = {key: [comment_text(str(x)) for x in xs] for key, xs in (("inputs", inputs), ("results", results))}
    files = {
        f"{name}.h": _render("header.h", **common, **signature, fields=state.fields.values()),
        f"{name}_tiling.cpp": _render(
            "tiling.cpp",
            **common,
            **host,
            helpers=_helpers("static inline", "\n".join(host[x] for x in HOST_FUNCTIONS if x != "launch")),
            errors=[(code, string_literal(message)) for message, code in state.errors.items()],
            constants=_string_lines(constants),
        ),
        f"{name}.asc": _render(
            "kernels.asc", **common, helpers=_helpers("__aicore__ inline", device), device=device, **host
        ),
    }
    templates = tuple(_facts(op, callees, state) for op in header["Describe"])
    return Function(name, chip, inputs, results, files, tuple(state.fields), templates)


def _print_device(
    name: str, functions: Sequence[func.FuncOp], callees: dict[str, tuple[str, func.FuncOp]]
) -> Iterator[str]:
    names = Namespace(frozenset(f"{name}_{x}" for x in (*HOST_FUNCTIONS, "tiling_t", "error", "constants", "H")))
    for function in functions:
        if (task := task_of(function)) not in QUALIFIERS:
            raise Error(f"a task type is one of {', '.join(QUALIFIERS)}", function)
        printer = BodyPrinter(function, callees)
        own = function_name(function.sym_name.data).removeprefix(f"{name}_")
        c_name = names.claim(f"{name}_{own}")
        summary = function.attributes.get(SUMMARY)
        paragraphs = summary.data.split("\n") if isinstance(summary, StringAttr) else []
        comment = [f"// {line}" for text in paragraphs for line in textwrap.wrap(comment_text(text), WIDTH - 3)]
        qualifier, linkage = QUALIFIERS[task].removeprefix('extern "C" '), 'extern "C" ' * (task != "inline")
        first, *rest = wrapped(f"{qualifier} void {c_name}({printer.parameters()})", " " * len(linkage))
        signature = [linkage + first.lstrip(), *(f"    {line.lstrip()}" for line in rest)]
        yield "\n".join([*comment, *signature, "{", printer.body(), "}"])
        callees[function.sym_name.data] = c_name, function


def _helpers(qualifier: str, code: str) -> str:
    """The small functions that `code` calls."""
    used = [(name, value) for name, value in _HELPERS.items() if f"{name}(" in code]
    return "\n".join(f"{qualifier} int64_t {name}(int64_t a, int64_t b) {{ return {value}; }}" for name, value in used)


def _buffer(op: CallOp) -> Argument:
    return Argument(str(op.arguments.data.values[0]), shape_of(op.results[0]), dtype_of(op.results[0]))


def _constant_bytes(op: CallOp) -> bytes:
    try:
        return bytes.fromhex(str(op.arguments.data.values[0]))
    except ValueError:
        raise Error("constants are bytes in hexadecimal", op) from None


def _string_lines(data: bytes) -> str:
    """Bytes as string literals, which compilers read many times faster than lists of numbers."""
    step = 28 if len(data) < 1 << 16 else 4096
    lines = (data[at : at + step].hex(" ").replace(" ", "\\x") for at in range(0, len(data), step))
    return "\n".join(f'    "\\x{line}"' for line in lines)


def _facts(op: CallOp, callees: Mapping[str, tuple[str, func.FuncOp]], state: HostState) -> TemplateFacts:
    values: list[Any] = [x.items if isinstance(x, Array) else x for x in op.arguments.data.values]
    facts = TemplateFacts(*values)
    named = [x for x in (facts.chosen_key, facts.blocks, facts.index_bound, *facts.tiles) if isinstance(x, str)]
    if op.operands or facts.entry not in callees or not all(x in state.fields for x in named):
        raise Error("this names an entry or a field that does not exist", op)
    return facts._replace(entry=callees[facts.entry][0])


@functools.cache
def _frame(file: str) -> jinja2.Template:
    text = (Path(__file__).parent / "frames" / f"{file}.j2").read_text(encoding="utf-8")
    return jinja2.Template(text, trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined)


def _render(file: str, **values: object) -> str:
    return _frame(file).render(values)
