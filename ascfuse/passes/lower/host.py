"""Lowers one graph: groups its kernels into launches, and writes the host functions around them."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp, StringAttr, i64
from xdsl.ir import Attribute, SSAValue

from ascfuse.analysis.graph import chip_of, kernels
from ascfuse.dialects import asc
from ascfuse.dialects.ascendc.ops import CHIP, HOST_FUNCTIONS
from ascfuse.errors import Error
from ascfuse.naming import fresh_name
from ascfuse.passes.lower.builder import KernelBuilder, Operand
from ascfuse.passes.lower.frame import ADDRESS, BLOCK, SCRATCH, Parameter, buffer_names
from ascfuse.passes.lower.kernels import Device, DeviceCode, SharedPart, function_op, op_names, tile_sizes, tiled
from ascfuse.passes.lower.tiling import Tiling, field_reader
from ascfuse.sizes import Size, align, eq, le, maximum, minimum, symbol, total
from ascfuse.target.chips import LINE_BYTES, MAX_BLOCKS

_BLOCKS, _SCRATCH_BYTES, _BOUND, _TILE = "@blocks", "@scratch_bytes", "@index_bound", "@tile_"


class _Tiled(NamedTuple):
    """A kernel as the launch function sees it. Its sizes are numbers, or fields of the tiling struct."""

    op: asc.KernelOp
    key: Size
    devices: Sequence[Device]
    sizes: Sequence[Mapping[str, Size]]
    """For each template: the symbols that its function takes, its block count, scratch bytes and facts."""
    scratch: Size
    """Where its scratch starts in the workspace."""

    @property
    def blocks(self) -> Size:
        return self.sizes[0][_BLOCKS]


def lower_graph(graph: asc.GraphOp) -> ModuleOp:
    return _Lowering(graph).module()


def _launches(graph: asc.GraphOp) -> list[list[asc.KernelOp]]:
    """Kernels run side by side only if all their templates need the same kind of core and no barrier."""
    launches: list[list[asc.KernelOp]] = []
    before: set[str] = set()
    for kernel in kernels(graph):
        tasks = {tiled(template).task.data for template in kernel.templates}
        if kernel.shares_launch and tasks == before and tasks in ({"aiv_only"}, {"aic_only"}):
            launches[-1].append(kernel)
        else:
            launches.append([kernel])
        before = tasks
    return launches


class _Lowering:
    def __init__(self, graph: asc.GraphOp) -> None:
        self.graph = graph
        self.launches = _launches(graph)
        if not graph.workspace and any(isinstance(op, asc.WorkspaceOp) for op in graph.body.block.ops):
            raise Error("this graph's workspace is not placed yet", graph, "run asc-allocate first")
        self.chip = chip_of(graph)
        self.names = buffer_names(graph)
        self.code = DeviceCode(graph, self.chip, self.names, HOST_FUNCTIONS)
        self.tiling = Tiling(graph, self.names)
        self.launch = field_reader()
        self.header = field_reader()
        self.addresses: dict[SSAValue, SSAValue] = {}
        self.constants: dict[str, int] = {}
        """The offset of each constant, by its bytes in hexadecimal."""
        self.constant_bytes = 0

    def module(self) -> ModuleOp:
        graph = self.graph
        for role, buffers in (("Input", graph.inputs), ("Result", graph.outputs)):
            for buffer in buffers:
                self.header.result(role, "", buffer.type, self.names[buffer])
        start = self.tiling.keep("scratch_start", align(graph.workspace.data if graph.workspace else 0, LINE_BYTES))
        scratch: Size = 0
        for index, group in enumerate(self.launches):
            scratch = self.tiling.b.let("scratch", maximum(scratch, self._lower_launch(index, group, start) - start))
        if self.constants:
            ends = [*list(self.constants.values())[1:], self.constant_bytes]
            pieces = zip(self.constants.items(), ends, strict=True)
            self.header.call("Constants", "".join(data.ljust(2 * (to - at), "0") for (data, at), to in pieces))
        dims = [size for buffer in graph.outputs for size in asc.shape_of(buffer)]
        workspace = field_reader().finish(self.tiling.keep("workspace_bytes", start + scratch))
        bodies = (self.tiling.finish(), field_reader().finish(*dims), workspace, self.launch.finish())
        host = [function_op(name, body, {}) for name, body in zip(HOST_FUNCTIONS, bodies, strict=True)]
        header = [self.header.body.detach_op(op) for op in list(self.header.body.ops)]
        module = ModuleOp([*header, *self.code.functions, *host], {CHIP: StringAttr(self.chip.name)}, graph.sym_name)
        module.location = graph.location
        return module

    def _lower_launch(self, index: int, group: Sequence[asc.KernelOp], scratch: Size) -> Size:
        """Gives the end of the launch's scratch."""
        parts: list[_Tiled] = []
        for kernel in group:
            devices = [self.code.template(kernel, template, len(group) > 1) for template in kernel.templates]
            wanted = [_wanted(*pair) for pair in zip(kernel.templates, devices, strict=True)]
            key, sizes = self.tiling.choose(kernel, wanted, common=(_BLOCKS, _SCRATCH_BYTES))
            parts.append(_Tiled(kernel, key, devices, sizes, scratch))
            scratch = scratch + sizes[0][_SCRATCH_BYTES]
        blocks = total(part.blocks for part in parts)
        if le(blocks, MAX_BLOCKS) == 0:
            raise Error(f"this launch has {blocks} blocks, but {MAX_BLOCKS} is the most", group[0])
        self.tiling.require(le(blocks, MAX_BLOCKS), f"kernel {group[0].sym_name.data} would need too many blocks")
        with self.launch.when(le(1, blocks)):
            entries = self._launch_shared(parts, blocks) if len(parts) > 1 else self._launch_alone(parts[0])
        for part in parts:
            for key, template in enumerate(part.op.templates):
                self._describe(index, entries[key if len(parts) == 1 else 0], part, key, template)
        return scratch

    def _launch_alone(self, part: _Tiled) -> list[str]:
        """Each template is an entry of its own, since they may differ in task type."""
        for key, (device, sizes) in enumerate(zip(part.devices, part.sizes, strict=True)):
            with self.launch.when(eq(part.key, key)):
                arguments: list[Operand] = [self._argument(x, part, sizes) for x in device.parameters]
                self.launch.call("Launch", device.name, part.blocks, arguments)
        return [device.name for device in part.devices]

    def _launch_shared(self, parts: Sequence[_Tiled], blocks: Size) -> list[str]:
        passed: dict[Size | SSAValue, str] = {}

        def through(name: str, value: Size | SSAValue) -> str | int:
            """What the entry passes on: a number as it is, and anything else as an argument of its own."""
            return value if isinstance(value, int) else passed.setdefault(value, fresh_name(name, passed.values()))

        shared: list[SharedPart] = []
        for part in parts:
            calls = [
                (
                    device.name,
                    [
                        BLOCK if x == BLOCK else through(self.code.name_of(x), self._argument(x, part, sizes))
                        for x in device.parameters
                    ],
                )
                for device, sizes in zip(part.devices, part.sizes, strict=True)
            ]
            selectors = through("blocks", part.blocks), through("key", part.key)
            count, key = (x if isinstance(x, int) else symbol(x) for x in selectors)
            shared.append(SharedPart(count, key, calls))
        values = sorted(passed, key=lambda value: not isinstance(value, SSAValue))
        arguments: list[tuple[str, Attribute]] = [
            (passed[x], ADDRESS if isinstance(x, SSAValue) else i64) for x in values
        ]
        task = tiled(parts[0].op.templates[0]).task.data
        name = f"{parts[0].op.sym_name.data}_to_{parts[-1].op.sym_name.data}"
        entry = self.code.shared_entry(name, task, arguments, shared)
        self.launch.call("Launch", entry, blocks, list[Operand](values))
        return [entry]

    def _argument(self, parameter: Parameter, part: _Tiled, sizes: Mapping[str, Size]) -> Size | SSAValue:
        if parameter == SCRATCH:
            return self.launch.result("WorkspaceAddress", "", ADDRESS, part.scratch)
        if isinstance(parameter, str):
            return sizes[parameter]
        if parameter not in self.addresses:
            with self.launch.at_top():
                self.addresses[parameter] = self._address(self.launch, parameter)
        return self.addresses[parameter]

    def _address(self, b: KernelBuilder, buffer: SSAValue) -> SSAValue:
        owner, name = buffer.owner, self.names[buffer]
        if isinstance(owner, asc.WorkspaceOp):
            if not owner.offset:
                raise Error("this buffer is not placed yet", owner, "run asc-allocate first")
            return b.result("WorkspaceAddress", name, ADDRESS, self.tiling.keep(f"{name}_offset", owner.offset.data))
        if isinstance(owner, asc.DataOp):
            data = owner.value.data.lower()
            if data not in self.constants:
                self.constants[data] = self.constant_bytes
                self.constant_bytes += -(-len(data) // (2 * LINE_BYTES)) * LINE_BYTES
            return b.result("ConstantsAddress", name, ADDRESS, self.constants[data])
        index = self.graph.body.block.args.index(buffer) - len(self.graph.inputs)
        if index < 0:
            return b.result("InputAddress", name, ADDRESS, index + len(self.graph.inputs))
        return b.result("ResultAddress", name, ADDRESS, index)

    def _describe(self, launch: int, entry: str, part: _Tiled, key: int, template: asc.TemplateOp) -> None:
        def fact(size: Size) -> Operand:
            return size if isinstance(size, int) else str(size)

        sizes = part.sizes[key]
        tiles = {role.removeprefix(_TILE): size for role, size in sizes.items() if role.startswith(_TILE)}
        self.header.call(
            "Describe",
            *(launch, entry, part.op.sym_name.data, key, fact(part.key), fact(part.blocks), template.sym_name.data),
            *(list[Operand](op_names(template)), list[Operand](tiles), [fact(size) for size in tiles.values()]),
            *(part.op.cut.data if part.op.cut else "", fact(sizes[_BOUND])),
        )


def _wanted(template: asc.TemplateOp, device: Device) -> dict[str, Size]:
    """The sizes that the tiling function must hand on if it picks this template."""
    choice = tiled(template)
    limits = [bound for op in template.body.block.ops if isinstance(op, asc.GatherOp) for bound in op.bounds.data]
    return {
        _BLOCKS: choice.blocks.data,
        _SCRATCH_BYTES: align(choice.scratch.data, LINE_BYTES),
        **{name: symbol(name) for name in device.parameters if isinstance(name, str) and name not in (BLOCK, SCRATCH)},
        **{_TILE + axis: size for axis, size in tile_sizes(template).items()},
        _BOUND: functools.reduce(minimum, limits) if limits else 0,
    }
