"""The ops that hold a program together: graph, kernel and template, with their axes, checks and buffers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import IntegerAttr, StringAttr, UnitAttr, i64
from xdsl.ir import Block, BlockArgument, Operation, Region
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def, region_def, result_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsolatedFromAbove, NoTerminator
from xdsl.utils.exceptions import VerifyException

from ascfuse.dialects.asc.attributes import AxesAttr, BufferType, SizeAttr, dtype_of, element_bytes, shape_of
from ascfuse.dialects.asc.syntax import AscOp
from ascfuse.sizes import Size, product, symbol


@irdl_op_definition
class GraphOp(AscOp):
    """A function from input buffers to result buffers: AutoFuse's AscGraph.

    A symbol is defined by the first input dimension that is exactly that symbol; the host checks the others. Before
    `asc-fuse` the body holds axes and tensor ops; after it, kernels in launch order.
    """

    name = "asc.graph"
    sym_name = prop_def(StringAttr)
    input_count = prop_def(IntegerAttr)
    chip = opt_prop_def(StringAttr)
    """The chip that the graph is being compiled for, once a pass has depended on it."""
    workspace = opt_prop_def(SizeAttr)
    """The bytes that the workspace buffers take together, once `asc-allocate` has placed them."""
    body = region_def("single_block")
    traits = traits_def(IsolatedFromAbove(), NoTerminator())

    def __init__(self, name: str, inputs: Sequence[BufferType], results: Sequence[BufferType]) -> None:
        body = Region(Block(arg_types=[*inputs, *results]))
        self.fill(regions=[body], sym_name=StringAttr(name), input_count=IntegerAttr(len(inputs), i64))

    @property
    def inputs(self) -> tuple[BlockArgument, ...]:
        return self.body.block.args[: self.input_count.value.data]

    @property
    def outputs(self) -> tuple[BlockArgument, ...]:
        return self.body.block.args[self.input_count.value.data :]

    @property
    def kernels(self) -> list[KernelOp]:
        return [op for op in self.body.block.ops if isinstance(op, KernelOp)]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def argument() -> Parser.Argument:
            parsed = parser.parse_argument()
            parsed.location = parser.parse_optional_location()
            return parsed

        name = parser.parse_symbol_name()
        inputs = parser.parse_comma_separated_list(parser.Delimiter.PAREN, argument)
        parser.parse_punctuation("->")
        results = parser.parse_comma_separated_list(parser.Delimiter.PAREN, argument)
        properties = {"sym_name": name, "input_count": IntegerAttr(len(inputs), i64)}
        if parser.parse_optional_keyword("chip"):
            properties["chip"] = StringAttr(parser.parse_str_literal())
        if parser.parse_optional_keyword("workspace"):
            properties["workspace"] = SizeAttr(SizeAttr.parse_parameter(parser))
        attributes = parser.parse_optional_attr_dict_with_keyword()
        body = parser.parse_region([*inputs, *results])
        return cls.create(properties=properties, attributes=attributes.data if attributes else {}, regions=[body])

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_symbol_name(self.sym_name.data)
        for lead, buffers in (("", self.inputs), (" -> ", self.outputs)):
            printer.print_string(lead)
            with printer.in_parens():
                printer.print_list(buffers, printer.print_block_argument)
        if self.chip:
            printer.print_string(" chip ")
            printer.print_string_literal(self.chip.data)
        if self.workspace:
            printer.print_string(f" workspace <{self.workspace.data}>")
        printer.print_op_attributes(self.attributes, print_keyword=True)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False, print_empty_block=False)

    def verify_(self) -> None:
        from ascfuse.dialects.asc.verifier import verify_graph

        verify_graph(self)


@irdl_op_definition
class KernelOp(AscOp):
    """Ops that run fused, as alternative templates. Kernels talk through buffers only."""

    name = "asc.kernel"
    sym_name = prop_def(StringAttr)
    shares_launch = opt_prop_def(UnitAttr)
    """Runs in the launch of the kernel before it, on cores of its own. Neither may need the other, or a barrier."""
    cut = opt_prop_def(StringAttr)
    """Why the fusion stopped here."""
    body = region_def("single_block")
    traits = traits_def(HasParent(GraphOp), NoTerminator())
    SYMBOL: ClassVar = "sym_name"
    CLAUSES: ClassVar = {"shares_launch": UnitAttr, "cut": StringAttr}

    def __init__(self, name: str, templates: Sequence[TemplateOp], cut: str | None = None) -> None:
        self.fill(regions=[Region(Block(templates))], sym_name=StringAttr(name), cut=StringAttr(cut) if cut else None)

    @property
    def templates(self) -> list[TemplateOp]:
        return [op for op in self.body.block.ops if isinstance(op, TemplateOp)]


@irdl_op_definition
class TemplateOp(AscOp):
    """One way to run a kernel: its own axes and ops, and a schedule.

    Scheduling never touches the ops, whose types keep the original axes. It derives new axes from them, and lists
    the axes that nothing is derived from either as `loops`, outermost first, or as `vectorized`, in the order that
    tiles have in UB. Each op runs inside just the loops that it varies along. Without either list, the template is
    not scheduled yet.
    """

    name = "asc.template"
    sym_name = prop_def(StringAttr)
    loops = opt_prop_def(AxesAttr)
    vectorized = opt_prop_def(AxesAttr)
    score = opt_prop_def(SizeAttr)
    """Breaks ties of cost: the higher wins."""
    body = region_def("single_block")
    traits = traits_def(HasParent(KernelOp), NoTerminator())
    SYMBOL: ClassVar = "sym_name"
    CLAUSES: ClassVar = {"loops": AxesAttr, "vectorized": AxesAttr, "score": SizeAttr}

    def __init__(self, name: str, ops: Sequence[Operation] = ()) -> None:
        self.fill(regions=[Region(Block(ops))], sym_name=StringAttr(name))

    @property
    def is_scheduled(self) -> bool:
        return "loops" in self.properties or "vectorized" in self.properties


AXIS_KINDS = ("original", "tile_outer", "tile_inner", "block_outer", "block_inner", "merged")


@irdl_op_definition
class AxisOp(AscOp):
    """Declares an axis.

        asc.axis @n original size <N>
        asc.axis @nT tile_outer of [@n]
        asc.axis @nt tile_inner of [@n] size <2048>

    A block-outer axis counts cores, and its inner partner the steps of one core. An inner axis without a size leaves
    it to `asc-auto-tile`. The last piece of a split is simply shorter.
    """

    name = "asc.axis"
    axis = prop_def(StringAttr)
    kind = prop_def(StringAttr)
    of = opt_prop_def(AxesAttr)
    size = opt_prop_def(SizeAttr)
    SYMBOL: ClassVar = "axis"
    WORD: ClassVar = "kind"
    CLAUSES: ClassVar = {"of": AxesAttr, "size": SizeAttr}

    def __init__(self, name: str, size: Size | None, kind: str = "original", of: Sequence[str] = ()) -> None:
        self.fill(
            axis=StringAttr(name),
            kind=StringAttr(kind),
            of=AxesAttr(tuple(of)) if of else None,
            size=None if size is None else SizeAttr(size),
        )

    @property
    def parents(self) -> tuple[str, ...]:
        return self.of.data if self.of else ()

    @property
    def extent(self) -> Size:
        """The size of an original or inner axis: if it is still open, a symbol that no user can spell."""
        return self.size.data if self.size else symbol(f"@{self.axis.data}", low=1)

    def verify_(self) -> None:
        kind = self.kind.data
        if kind not in AXIS_KINDS:
            raise VerifyException(f"an axis is one of {', '.join(AXIS_KINDS)}; not {kind}")
        if kind == "original" and (self.parents or not self.size):
            raise VerifyException("an original axis has a size and no parent")
        if kind == "merged" and not 2 <= len(self.parents) == len(set(self.parents)):
            raise VerifyException("a merged axis has two parents or more, all different")
        if kind not in ("original", "merged") and len(self.parents) != 1:
            raise VerifyException("half of a split has one parent")
        if self.size and kind != "original" and not kind.endswith("_inner"):
            raise VerifyException(f"the size of a {kind} axis follows from the others, and cannot be given")
        if isinstance(self.extent, int) and self.extent < (least := int(kind != "original")):
            raise VerifyException(f"the size of this axis must be at least {least}")


@irdl_op_definition
class CheckOp(AscOp):
    """A condition on the sizes, which the host tests before a launch: `asc.check <eq(M, N)> message "..."`."""

    name = "asc.check"
    value = prop_def(SizeAttr)
    message = prop_def(StringAttr)
    traits = traits_def(HasParent(GraphOp))
    CLAUSES: ClassVar = {"value": SizeAttr, "message": StringAttr}

    def __init__(self, condition: Size, message: str) -> None:
        self.fill(value=SizeAttr(condition), message=StringAttr(message))


@irdl_op_definition
class WorkspaceOp(AscOp):
    """A buffer that lives between kernels. `asc-allocate` gives it its offset in the workspace, in bytes.

    A store to it need not round a 16-bit float: only a cast is sure to.
    """

    name = "asc.workspace"
    offset = opt_prop_def(SizeAttr)
    result = result_def(BufferType)
    traits = traits_def(HasParent(GraphOp))
    CLAUSES: ClassVar = {"offset": SizeAttr}

    def __init__(self, type: BufferType) -> None:
        self.fill(result=type)


@irdl_op_definition
class DataOp(AscOp):
    """A read-only buffer held in the file, as little-endian bytes in hexadecimal."""

    name = "asc.data"
    value = prop_def(StringAttr)
    result = result_def(BufferType)
    traits = traits_def(HasParent(GraphOp))
    CLAUSES: ClassVar = {"value": StringAttr}

    def __init__(self, data: bytes, type: BufferType) -> None:
        self.fill(result=type, value=StringAttr(data.hex()))

    @property
    def data(self) -> bytes:
        return bytes.fromhex(self.value.data)

    def verify_(self) -> None:
        size = product(shape_of(self.result)) * element_bytes(dtype_of(self.result))
        if len(self.value.data) != 2 * size or not re.fullmatch("[0-9a-fA-F]*", self.value.data):
            raise VerifyException(f"expected {size} bytes, as two hexadecimal digits each")
