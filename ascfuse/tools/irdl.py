"""Our dialects in IRDL, which `mlir-opt --irdl-file` loads."""

from collections.abc import Iterator, Sequence

from xdsl.ir import Dialect, TypeAttribute
from xdsl.irdl import IRDLOperation, OpDef, OptionalDef, VariadicDef


def export_irdl(dialects: Sequence[Dialect]) -> str:
    """The names of the types and attributes, and the operands, results, properties and regions of each op.

    IRDL cannot express our verifiers or an optional property, so every constraint is `irdl.any`.
    """
    return "".join(f"{line}\n" for dialect in dialects for line in _dialect(dialect))


def _dialect(dialect: Dialect) -> Iterator[str]:
    yield f"irdl.dialect @{dialect.name} {{"
    for attribute in dialect.attributes:
        kind, sigil = ("type", "!") if issubclass(attribute, TypeAttribute) else ("attribute", "#")
        yield f'  irdl.{kind} @"{sigil}{Dialect.split_name(attribute.name)[1]}"'
    for op in dialect.operations:
        assert issubclass(op, IRDLOperation)
        yield f"  irdl.operation @{Dialect.split_name(op.name)[1]} {{"
        yield from (f"    {line}" for line in _parts(op.get_irdl_definition()))
        yield "  }"
    yield "}"


def _parts(definition: OpDef) -> Iterator[str]:
    """Each part has a constraint of its own, since parts that share one must be equal."""
    for kind, parts in ("operands", definition.operands), ("results", definition.results):
        yield from (f"%{kind}.{name} = irdl.any" for name, _ in parts)
        if parts:
            yield f"irdl.{kind}({', '.join(f'{name}: {_count(part)} %{kind}.{name}' for name, part in parts)})"
    if required := [name for name, part in definition.properties.items() if not isinstance(part, OptionalDef)]:
        yield from (f"%{name} = irdl.any" for name in required)
        yield "irdl.attributes {" + ", ".join(f'"{name}" = %{name}' for name in required) + "}"
    if regions := [name for name, _ in definition.regions]:
        yield from (f"%regions.{name} = irdl.region" for name in regions)
        yield f"irdl.regions({', '.join(f'{name}: %regions.{name}' for name in regions)})"


def _count(part: object) -> str:
    return "optional" if isinstance(part, OptionalDef) else "variadic" if isinstance(part, VariadicDef) else "single"
