"""What all scheduling steps share: finding the template that they act on, and recording what was done to it."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.passes import ModulePass

from ascfuse.analysis.graph import axis_ops, choice_of, graphs, is_cube, tensor_ops
from ascfuse.analysis.nest import nest_of
from ascfuse.dialects import asc
from ascfuse.errors import Error

STEPS = "steps"
"""The attribute in which a template lists the steps that made it, as a pass pipeline."""

_PLAIN_WORD = re.compile(r'(?<=[=,])"(?!true"|false")([A-Za-z_][A-Za-z0-9_]*)"')


@dataclass(frozen=True, kw_only=True)
class Step(ModulePass):
    """A rewrite of one template. As a pass, it acts on every template that has the axes that it names."""

    kernel: str | None = None
    """Act on this kernel only."""
    template: str | None = None
    """Act on the templates of this name only."""

    REWRITES_OPS: ClassVar[bool] = False
    """Such a step must come before the axes are split or ordered."""

    @abstractmethod
    def rewrite(self, template: asc.TemplateOp) -> bool:
        """Makes the step, or refuses it. False if there was nothing to do."""

    def named_axes(self) -> Sequence[str]:
        return ()

    def apply_to(self, template: asc.TemplateOp) -> bool:
        """Makes the step and records it."""
        if self.REWRITES_OPS and template.is_scheduled:
            raise Error(f"{self.name} must come before the steps that split or order axes", template)
        if changed := self.rewrite(template):
            spec = self.spec()
            for selector in ("kernel", "template"):
                spec.parameters.pop(selector, None)
            text = _PLAIN_WORD.sub(r"\1", str(spec))
            earlier = template.attributes.get(STEPS)
            template.attributes[STEPS] = StringAttr(
                f"{earlier.data},{text}" if isinstance(earlier, StringAttr) else text
            )
        return changed

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        candidates = list(self.candidates(op))
        targets = [t for t in candidates if all(axis in axis_ops(t) for axis in self.named_axes())]
        if not targets:
            raise self.nothing_to_act_on(op, candidates)
        for template in targets:
            if choice_of(template):
                raise Error(f"{self.name} must come before asc-auto-tile", template)
            if self.apply_to(template) and template.is_scheduled:
                nest_of(template)

    def candidates(self, module: ModuleOp) -> Iterator[asc.TemplateOp]:
        for graph in graphs(module):
            for kernel in graph.kernels or [as_one_kernel(graph)]:
                if self.kernel in (None, kernel.sym_name.data):
                    yield from (
                        t for t in kernel.templates if self.template in (None, t.sym_name.data) and not is_cube(t)
                    )

    def nothing_to_act_on(self, module: ModuleOp, candidates: list[asc.TemplateOp]) -> Error:
        if candidates:
            known = ", ".join(dict.fromkeys(f"@{axis}" for template in candidates for axis in axis_ops(template)))
            wanted = " and ".join(f"@{axis}" for axis in self.named_axes())
            return Error(f"{self.name}: no template has {wanted}", candidates[0], f"the axes are {known}")
        kernels = [kernel for graph in graphs(module) for kernel in graph.kernels]
        names = [f"@{t.sym_name.data} of @{k.sym_name.data}" for k in kernels for t in k.templates if not is_cube(t)]
        note = f"there are: {', '.join(names)}" if names else "only vector kernels are scheduled by steps"
        return Error(f"{self.name}: there is no such template", kernels[0] if kernels else module, note)


def as_one_kernel(graph: asc.GraphOp) -> asc.KernelOp:
    """Moves all the ops of an unfused graph into one kernel."""
    ops = tensor_ops(graph)
    stored = {op.memory for op in ops if isinstance(op, asc.StoreOp)}
    if not stored:
        raise Error("this graph stores nothing, so there is nothing to schedule", graph)
    for op in ops:
        if isinstance(op, asc.CubeOp) or (op.results and isinstance(op, asc.ViewOp) and op.memory in stored):
            cause = "runs on the cube" if isinstance(op, asc.CubeOp) else "reads what the graph stores"
            raise Error(f"the graph cannot be one vector kernel: this op {cause}", op, "run asc-fuse first")
    moved = [*axis_ops(graph).values(), *ops]
    for op in moved:
        op.detach()
    kernel = asc.KernelOp("k0", [asc.TemplateOp("base", moved)])
    graph.body.block.add_op(kernel)
    return kernel
