"""The template of a cube kernel: axes merged, the product turned to suit its store, bias and rounding folded in."""

from __future__ import annotations

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from ascfuse.analysis.cube import own_axes
from ascfuse.dialects import asc
from ascfuse.dialects.asc.cube import MatmulOp
from ascfuse.passes.cube.product import OUTPUT_TYPES, Product
from ascfuse.passes.schedule import MergeAxisPass
from ascfuse.passes.schedule.axes import Lists
from ascfuse.passes.schedule.rewrite import copy_template


def templates(kernel: asc.KernelOp) -> list[asc.TemplateOp]:
    template = copy_template(next(base for base in kernel.templates if not base.is_scheduled))
    MergeAxisPass().rewrite(template)
    p = Product(template)
    if isinstance(p.op, MatmulOp) and p.stores and not p.op.bias:
        strides = p.stores[0].stride_of
        if any(strides.get(axis) == 1 for axis in p.long(own_axes(p.op, p.a.result))):
            p.op.operands = p.op.operands[::-1]
            p = Product(template)
    _fold_bias(p)
    _fold_output(p.op)
    p = Product(template)
    template.sym_name = StringAttr("cube" if p.direct_store else "cube_vector")
    _schedule(p)
    return [template]


def _fold_bias(p: Product) -> None:
    op = p.op
    add = op.result.get_user_of_unique_use()
    if op.bias or op.relu or not isinstance(add, asc.ELEMENTWISE["add"]) or asc.dtype_of(op.result) not in OUTPUT_TYPES:
        return
    addend = row = add.operands[add.operands[0] is op.result]
    if isinstance(addend.owner, asc.ConvertOp) and addend.owner.cast_types == ("f16", "f32"):
        row = addend.owner.operands[0]
    if not p.takes_bias(row) or not set(asc.axes_of(row)) <= set(asc.axes_of(op.result)):
        return
    load = row.owner
    assert isinstance(load, Operation) and op.parent
    load.detach()
    op.parent.insert_op_before(load, next(x for x in p.ops if x is not load))
    op.operands, op.bias = [*op.operands, row], UnitAttr()
    _absorb(op, [add])
    if addend is not row and addend.first_use is None and isinstance(addend.owner, Operation):
        op.parent.erase_op(addend.owner)


def _fold_output(op: asc.CubeOp) -> None:
    """Folds a ReLU and one rounding. They commute, and widening the rounded value in between changes nothing."""
    value, rounded = op.result, asc.dtype_of(op.result)
    chain: list[Operation] = []
    folded: list[Operation] = []
    while isinstance(user := value.get_user_of_unique_use(), asc.ElementwiseOp):
        value, dtype = user.result, asc.dtype_of(user.result)
        if isinstance(user, asc.ConvertOp) and user.mode.data in ("none", "rint") and rounded in asc.FLOATS:
            if rounded == "f32" and dtype in OUTPUT_TYPES["f32"] and dtype != asc.dtype_of(user.operands[0]):
                rounded = dtype
            elif dtype == asc.dtype_of(user.operands[0]) or dtype not in (rounded, "f32"):
                break
        elif user.KIND != "relu":
            break
        if len(asc.axes_of(value)) != len(asc.axes_of(op.result)):
            break
        chain.append(user)
        if dtype == rounded:
            folded = list(chain)
    if any(not isinstance(user, asc.ConvertOp) for user in folded):
        op.relu = UnitAttr()
    if folded:
        _absorb(op, folded)


def _absorb(op: asc.CubeOp, chain: list[Operation]) -> None:
    """Makes the product stand for the last of a chain of its users."""
    (last,) = chain[-1].results
    last.replace_all_uses_with(op.result)
    for user in reversed(chain):
        user.detach()
        user.erase()
    Rewriter.replace_value_with_new_type(op.result, last.type)


def _schedule(p: Product) -> None:
    lists = Lists(p.template)
    lists.loops = list(p.loops)
    whole = [axis for axis in p.sizes if axis not in lists.loops]
    lists.vectorized = [lists.split(axis, "tile", None)[1] for axis in p.tiled] + whole
    lists.save()
