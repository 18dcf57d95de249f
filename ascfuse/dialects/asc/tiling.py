"""What `asc-auto-tile` adds to a template, and from which the host's tiling function is made."""

from __future__ import annotations

import math
from typing import ClassVar

from xdsl.dialects.builtin import StringAttr
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def, traits_def
from xdsl.traits import HasParent

from ascfuse.dialects.asc.attributes import SizeAttr
from ascfuse.dialects.asc.structure import AxisOp, TemplateOp
from ascfuse.dialects.asc.syntax import AscOp
from ascfuse.dialects.asc.tensor_ops import require
from ascfuse.sizes import Expr, Size, bounds, known_multiple, substitute, symbol

TASK_TYPES = ("aiv_only", "mix_aiv_1_0", "aic_only", "mix_aic_1_2")


@irdl_op_definition
class LetOp(AscOp):
    """Names a size for the rest of a template: `asc.let rows be <min(M, 8)>`.

    With `choices <n>` in place of `be`, the host tries every value below n. Like any symbol, it is never negative.
    """

    name = "asc.let"
    symbol = prop_def(StringAttr)
    be = opt_prop_def(SizeAttr)
    choices = opt_prop_def(SizeAttr)
    traits = traits_def(HasParent(TemplateOp))
    WORD: ClassVar = "symbol"
    CLAUSES: ClassVar = {"be": SizeAttr, "choices": SizeAttr}

    def __init__(self, name: str, be: Size | None = None, choices: int | None = None) -> None:
        value, count = (None if size is None else SizeAttr(size) for size in (be, choices))
        self.fill(symbol=StringAttr(name), be=value, choices=count)

    def verify_(self) -> None:
        require((self.be is None) != (self.choices is None), "give either `be` or `choices`")
        count = self.choices.data if self.choices else 1
        require(isinstance(count, int) and 1 <= count <= 4096, "`choices` is a number from 1 to 4096")

    @property
    def size(self) -> Expr:
        """The symbol, knowing what can be known of its value."""
        if self.be:
            low, high = bounds(self.be.data)
            multiple = known_multiple(self.be.data)
            # What is known stays within 64 bits, or each square in a chain of lets would double its digits.
            low, high = min(max(low, 0), 2**63), max(high, 0) if high < 2**63 else math.inf
            return symbol(self.symbol.data, low, high, multiple if 0 < multiple < 2**63 else 1)
        assert self.choices and isinstance(self.choices.data, int)
        return symbol(self.symbol.data, high=self.choices.data - 1)


@irdl_op_definition
class ChoiceOp(AscOp):
    """Marks a template as tiled. Of a kernel's templates that fit, the host launches the cheapest.

    `cost` is the cost model's estimate in cycles, and `scratch` the bytes of workspace that the template needs for
    itself. They lie behind the graph's own `workspace`.
    """

    name = "asc.choice"
    task = prop_def(StringAttr)
    blocks = prop_def(SizeAttr)
    scratch = prop_def(SizeAttr)
    fits = prop_def(SizeAttr)
    cost = prop_def(SizeAttr)
    traits = traits_def(HasParent(TemplateOp))
    WORD: ClassVar = "task"
    CLAUSES: ClassVar = {"blocks": SizeAttr, "scratch": SizeAttr, "fits": SizeAttr, "cost": SizeAttr}

    def __init__(self, task: str, blocks: Size, scratch: Size, fits: Size, cost: Size) -> None:
        sizes = {"blocks": blocks, "scratch": scratch, "fits": fits, "cost": cost}
        self.fill((), None, (), task=StringAttr(task), **{key: SizeAttr(size) for key, size in sizes.items()})

    def verify_(self) -> None:
        require(self.task.data in TASK_TYPES, f"a task type is one of {', '.join(TASK_TYPES)}")


def bind_lets(template: TemplateOp) -> None:
    """Gives each use of an `asc.let` what is known of its value, since text keeps only the name."""
    known: dict[str, Size] = {}
    for op in template.body.block.ops:
        if known and isinstance(op, LetOp | ChoiceOp | AxisOp):
            for key, value in op.properties.items():
                if isinstance(value, SizeAttr):
                    op.properties[key] = SizeAttr(substitute(value.data, known))
        if isinstance(op, LetOp):
            known[op.symbol.data] = op.size
