"""One view of every structured op, whatever its name: a loop nest around a scalar body."""

from dataclasses import dataclass

from xdsl.dialects.builtin import DYNAMIC_INDEX, ArrayAttr, DenseArrayBase, TensorType
from xdsl.ir import Block, Data, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.type import get_element_type_or_self

from ascfuse.dialects.linalg.named import FORMS, Maps, indexing_maps, shape_of


@dataclass(frozen=True)
class Structured:
    """What `linalg.generic` spells out, and a named op implies."""

    inputs: tuple[SSAValue, ...]
    inits: tuple[SSAValue, ...]
    maps: Maps
    """From the loops to the indices of each input, then of each init. A scalar's map has no results."""
    iterators: tuple[str, ...]
    """`"parallel"` or `"reduction"`, for each loop."""
    body: Block
    """Has an argument for each input, then each init, and yields a value for each init."""


def structured(op: Operation) -> Structured | None:
    """The view of `op`, or None if it is not a structured op. It reads xDSL's own linalg ops too."""
    if op.name not in FORMS:
        return None
    operands, maps, inputs = tuple(op.operands), indexing_maps(op), input_count(op)
    if isinstance(given := op.properties.get("iterator_types"), ArrayAttr):
        iterators = tuple(str(kind.data) if isinstance(kind, Data) else "" for kind in given.data)
    else:
        kept = [index.position for index in maps[-1].results if isinstance(index, AffineDimExpr)]
        iterators = tuple("parallel" if loop in kept else "reduction" for loop in range(maps[-1].num_dims))
    return Structured(operands[:inputs], operands[inputs:], maps, iterators, op.regions[0].block)


def input_count(op: Operation) -> int:
    if isinstance(segments := op.get_attr_or_prop("operandSegmentSizes"), DenseArrayBase):
        return int(segments.get_values()[0])
    return len(op.operands) // 2 if op.name == "linalg.reduce" else len(op.operands) - 1


def verify_structured(op: Operation) -> None:
    """Checks that the maps, the operands, the body and the results fit one another."""
    if not op.operands or [len(region.blocks) for region in op.regions] != [1]:
        raise VerifyException("expected operands and a body of one block")
    if not 0 <= input_count(op) <= len(op.operands) - (op.name != "linalg.generic"):
        raise VerifyException("expected 'outs'")
    view = structured(op)
    assert view is not None
    if len(view.maps) != len(op.operands):
        raise VerifyException(f"expected {len(view.maps)} operands, not {len(op.operands)}")
    if any(kind not in ("parallel", "reduction") for kind in view.iterators):
        raise VerifyException("an iterator must be parallel or reduction")
    _verify_shapes(op, view)
    elements = [get_element_type_or_self(operand.type) for operand in op.operands]
    if [arg.type for arg in view.body.args] != elements:
        raise VerifyException(f"the body's arguments must have the types ({', '.join(map(str, elements))})")
    last, yielded = view.body.last_op, elements[len(view.inputs) :]
    if last is None or last.name != "linalg.yield" or list(last.operand_types) != yielded:
        raise VerifyException(f"the body must end in a linalg.yield of ({', '.join(map(str, yielded))})")
    if list(op.result_types) != [init.type for init in view.inits if isinstance(init.type, TensorType)]:
        raise VerifyException("the results must have the types of the inits")


def _verify_shapes(op: Operation, view: Structured) -> None:
    sizes: dict[int, int] = {}
    computed = []
    for position, (operand, indexing) in enumerate(zip(op.operands, view.maps, strict=True)):
        shape = shape_of(operand)
        if indexing.num_dims != len(view.iterators) or indexing.num_symbols or len(indexing.results) != len(shape):
            raise VerifyException(
                f"operand {position} needs a map from {len(view.iterators)} loops to {len(shape)} indices, "
                f"not {indexing}"
            )
        for index, size in zip(indexing.results, shape, strict=True):
            if not isinstance(index, AffineDimExpr):
                computed.append((position, index, size))
            elif (known := sizes.get(index.position, DYNAMIC_INDEX)) == DYNAMIC_INDEX:
                sizes[index.position] = size
            elif size not in (known, DYNAMIC_INDEX):
                raise VerifyException(f"loop {index} has size {known}, but {size} in operand {position}")
    if len(sizes) != len(view.iterators):
        raise VerifyException("the size of every loop must be a dimension of some operand")
    if computed and min(sizes.values(), default=1) > 0:
        corners = [0] * len(sizes), [sizes[loop] - 1 for loop in range(len(sizes))]
        for position, index, size in computed:
            if size != DYNAMIC_INDEX and not all(0 <= index.eval(corner, ()) < size for corner in corners):
                raise VerifyException(f"index {index} leaves operand {position}, whose size there is {size}")
