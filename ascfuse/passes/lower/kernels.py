"""The device side: a function for each template, and an entry for kernels that share a launch."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, StringAttr
from xdsl.ir import Attribute, Block, Region, SSAValue

from ascfuse.analysis.graph import choice_of, is_cube, tensor_ops
from ascfuse.analysis.schedule import schedule_of
from ascfuse.dialects import asc
from ascfuse.dialects.ascendc.ops import NAMES, SUMMARY, TASK, CallOp
from ascfuse.errors import Error
from ascfuse.naming import fresh_name
from ascfuse.passes.lower.builder import KernelBuilder
from ascfuse.passes.lower.frame import BLOCK, Frame, Parameter
from ascfuse.passes.lower.scalars import names_attr
from ascfuse.sizes import Size, eq, le
from ascfuse.target.chips import Chip

MAX_OPS_SHOWN = 24


class Device(NamedTuple):
    """A function that runs one template."""

    name: str
    parameters: Sequence[Parameter]


def tiled(template: asc.TemplateOp) -> asc.ChoiceOp:
    if not (choice := choice_of(template)):
        raise Error("this template is not tiled yet", template, "run asc-auto-tile first")
    return choice


def op_names(template: asc.TemplateOp) -> list[str]:
    """The ops that a kernel fuses, as a person would list them."""
    ops = [op for op in tensor_ops(template) if not isinstance(op, asc.ConstantOp)]
    return [f"reduce_{op.kind.data}" if isinstance(op, asc.ReduceOp) else op.name.removeprefix("asc.") for op in ops]


def tile_sizes(template: asc.TemplateOp) -> dict[str, Size]:
    """How much of each vectorized axis a tile covers."""
    schedule = schedule_of(template)
    return {axis: schedule.step(axis) for axis in schedule.layout}


def function_op(name: str, body: Block, attributes: Mapping[str, Attribute]) -> func.FuncOp:
    assert body.last_op
    type = FunctionType.from_lists(body.arg_types, body.last_op.operand_types)
    properties = {"sym_name": StringAttr(name), "function_type": type}
    return func.FuncOp.create(properties=properties, attributes=attributes, regions=[Region(body)])


class DeviceCode:
    """Collects the device functions of a graph. One that equals an earlier one, names apart, is left out."""

    def __init__(self, graph: asc.GraphOp, chip: Chip, names: Mapping[SSAValue, str], taken: Sequence[str]) -> None:
        self.chip = chip
        self.names = names
        self.functions: list[func.FuncOp] = []
        self._may_repeat = len(graph.kernels) > 1
        self._by_structure: dict[object, str] = {}
        self._taken = set(taken)

    def name_of(self, parameter: Parameter) -> str:
        return parameter.removeprefix("@") if isinstance(parameter, str) else self.names[parameter]

    def template(self, kernel: asc.KernelOp, template: asc.TemplateOp, shares_launch: bool) -> Device:
        choice = tiled(template)
        _check_cores(choice, self.chip)
        frame = Frame(self.chip, choice, self.names, shares_launch)
        _lower(template, frame)
        views = [op for op in template.body.block.ops if isinstance(op, asc.ViewOp)]
        views.sort(key=lambda view: isinstance(view, asc.StoreOp))
        body, parameters = frame.finish([view.memory for view in views])
        names = [self.name_of(parameter) for parameter in parameters]
        name = kernel.sym_name.data + (f"_{template.sym_name.data}" if len(kernel.templates) > 1 else "")
        task = "inline" if shares_launch else choice.task.data
        return Device(self._add(name, body, task, names, _summary(template, choice)), parameters)

    def shared_entry(
        self, name: str, task: str, arguments: Sequence[tuple[str, Attribute]], parts: Sequence[SharedPart]
    ) -> str:
        """An entry whose blocks are dealt to `parts` in turn. Their sizes use the names of `arguments` as symbols."""
        values: dict[str, SSAValue] = {}
        b = KernelBuilder(values.__getitem__)
        values.update({key: b.body.insert_arg(type, index) for index, (key, type) in enumerate(arguments)})
        block: Size = b.number("GetBlockIdx", "block")
        first: Size = 0
        for part in parts:
            with b.when(le(first, block) * le(block + 1, first + part.blocks)):
                for index, (callee, passed) in enumerate(part.calls):
                    with b.when(eq(part.key, index)):
                        own = {BLOCK: block - first, **values}
                        b.call("Invoke", callee, [own[x] if isinstance(x, str) else x for x in passed])
            first = b.let("first", first + part.blocks)
        summary = f"Runs {len(parts)} independent kernels side by side, each on blocks of its own."
        return self._add(name, b.finish(), task, [key for key, _ in arguments], summary)

    def _add(self, name: str, body: Block, task: str, names: Sequence[str], summary: str) -> str:
        structure = (task, *_structure(body, {})) if self._may_repeat else object()
        if structure in self._by_structure:
            return self._by_structure[structure]
        self._taken.add(name := fresh_name(name, self._taken))
        self._by_structure[structure] = name
        attributes = {TASK: StringAttr(task), NAMES: names_attr(*names), SUMMARY: StringAttr(summary)}
        self.functions.append(function_op(name, body, attributes))
        return name


class SharedPart(NamedTuple):
    """One of the kernels of a launch, as their entry sees it."""

    blocks: Size
    key: Size
    calls: Sequence[tuple[str, Sequence[str | int]]]
    """For each template, its function and what to pass: a number, BLOCK, or an argument of the entry."""


def _check_cores(choice: asc.ChoiceOp, chip: Chip) -> None:
    """Cores that may wait for each other must all run at once."""
    task, blocks = choice.task.data, choice.blocks.data
    cores = chip.vector_cores if task == "mix_aiv_1_0" else chip.cube_cores
    if task.startswith("mix") and le(blocks, cores) == 0:
        raise Error(f"a kernel of type {task} may have {cores} blocks on the {chip.name}, not {blocks}", choice)


def _lower(template: asc.TemplateOp, frame: Frame) -> None:
    if is_cube(template):
        from ascfuse.passes.cube.lower import lower_cube

        lower_cube(template, frame)
    else:
        from ascfuse.passes.lower.vector import lower_vector

        lower_vector(template, frame)


def _summary(template: asc.TemplateOp, choice: asc.ChoiceOp) -> str:
    ops = op_names(template)
    listed = ", ".join(ops[:MAX_OPS_SHOWN]) + (f" and {len(ops) - MAX_OPS_SHOWN} more" if ops[MAX_OPS_SHOWN:] else "")
    sizes = tile_sizes(template).items()
    tiles = ", ".join(f"{axis} = {size if isinstance(size, int) else '?'}" for axis, size in sizes)
    blocks = choice.blocks.data
    place = f"on {blocks} block{'s' * (blocks != 1)}" if isinstance(blocks, int) else "sized by the host"
    return f"Template {template.sym_name.data}: tiles of [{tiles}], {place}.\nFuses {listed}."


def _structure(block: Block, numbers: dict[SSAValue, int]) -> Iterator[object]:
    """All that a block's behaviour depends on."""
    yield block.arg_types
    for argument in block.args:
        numbers[argument] = len(numbers)
    for op in block.ops:
        if op.name != "ascendc.comment":
            properties = (op.arguments.data,) if isinstance(op, CallOp) else op.properties.values()
            yield op.name, *map(numbers.__getitem__, op.operands), *properties, *op.result_types
        for result in op.results:
            numbers[result] = len(numbers)
        if op.regions:
            yield tuple(_structure(op.regions[0].block, numbers))
