"""The function around one template's code: its buffers, its block index and its size arguments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, Block, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascfuse.analysis.graph import buffer_name
from ascfuse.dialects import asc
from ascfuse.dialects.ascendc.types import AddressType, object_type
from ascfuse.passes.lower.builder import KernelBuilder, Ref
from ascfuse.sizes import Size, bounds, floordiv
from ascfuse.target.chips import Chip
from ascfuse.target.instructions import TYPE_BYTES

BLOCK = "@block"
"""The parameter that gives the block index to a kernel that shares its launch."""
SCRATCH = "@scratch"
"""The parameter that gives a template's own workspace."""

Parameter = SSAValue | str
"""What a kernel takes: an `asc` buffer, a symbol's name, BLOCK or SCRATCH."""

ADDRESS = object_type(AddressType)


def buffer_names(graph: asc.GraphOp) -> dict[SSAValue, str]:
    """The name of each buffer. Those that are no part of the signature are numbered."""
    held = [op.result for op in graph.body.block.ops if isinstance(op, asc.WorkspaceOp | asc.DataOp)]
    numbered = {buffer: f"{buffer_name(buffer)}{index}" for index, buffer in enumerate(held)}
    return {**{buffer: buffer_name(buffer) for buffer in graph.body.block.args}, **numbered}


class Frame:
    """What `lower_vector` and `lower_cube` build into. Buffers and symbols become parameters when they are used."""

    def __init__(self, chip: Chip, choice: asc.ChoiceOp, names: Mapping[SSAValue, str], shares_launch: bool) -> None:
        self.b = KernelBuilder(lambda name: self._parameter(name, i64))
        self.chip = chip
        self.names = names
        """The name of each buffer."""
        self.blocks: Size = choice.blocks.data
        self._parameters: dict[Parameter, SSAValue] = {}
        self._tensors: dict[tuple[Parameter, str], tuple[Ref, Block]] = {}
        """Each `GlobalTensor`, with the ops that declare it."""
        self._stand_ins = Block()
        self.block = self._block_index(2 if choice.task.data == "mix_aic_1_2" else 1, shares_launch)
        """`GetBlockIdx()`, from this kernel's first block. Two vector cores to a block count twice as far."""

    def buffer(self, buffer: SSAValue, dtype: str | None = None) -> Ref:
        """The `GlobalTensor` of an `asc` buffer."""
        dtype = dtype or asc.dtype_of(buffer)
        return self._tensor(buffer, self.names[buffer], "i8" if dtype == "i1" else dtype)

    def scratch(self, dtype: str, byte_offset: Size = 0) -> Ref:
        """A place in the workspace that the template asked for in its `asc.choice`."""
        return self._tensor(SCRATCH, "scratch", dtype)[floordiv(byte_offset, TYPE_BYTES[dtype])]

    def finish(self, buffers: Sequence[SSAValue]) -> tuple[Block, list[Parameter]]:
        """The function's body, and the parameters that it uses: addresses first, in the order of `buffers`."""
        order = {parameter: index for index, parameter in enumerate(dict.fromkeys([*buffers, SCRATCH]))}

        def place(parameter: Parameter) -> tuple[int, str]:
            return order.get(parameter, len(order)), parameter if isinstance(parameter, str) else ""

        body = self.b.finish()
        # In a fixed order, so that kernels differ only where they do different things.
        for key in sorted(self._tensors, key=lambda key: (place(key[0]), key[1]), reverse=True):
            Rewriter.inline_block(self._tensors[key][1], InsertPoint.at_start(body))
        used = sorted((x for x, value in self._parameters.items() if value.first_use is not None), key=place)
        for index, parameter in enumerate(used):
            stand_in = self._parameters[parameter]
            stand_in.replace_all_uses_with(body.insert_arg(stand_in.type, index))
        return body, used

    def _block_index(self, ratio: int, shares_launch: bool) -> Size:
        last = bounds(self.blocks)[1] * ratio - 1
        if last <= 0:
            return 0
        if shares_launch:
            return self.b.bind("block", self._parameter(BLOCK, i64), 0, last)
        return self.b.number("GetBlockIdx", "block", high=last)

    def _parameter(self, parameter: Parameter, type: Attribute) -> SSAValue:
        if parameter not in self._parameters:
            self._parameters[parameter] = self._stand_ins.insert_arg(type, len(self._parameters))
        return self._parameters[parameter]

    def _tensor(self, parameter: Parameter, name: str, dtype: str) -> Ref:
        if (parameter, dtype) not in self._tensors:
            with self.b.at_top(Block()) as block:
                tensor = self.b.global_tensor(f"{name}_gm", self._parameter(parameter, ADDRESS), dtype)
            self._tensors[parameter, dtype] = tensor, block
        return self._tensors[parameter, dtype][0]
