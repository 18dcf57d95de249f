"""What the results of a function need."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from xdsl.ir import Operation

from ascfuse.dialects.asc import FLOATS
from ascfuse.passes.import_linalg.nodes import Buffer, Graph, Node


def needs_of(node: Node) -> Iterable[Node]:
    stored = node.detail.buffer.source if node.kind == "load" else None
    return (*node.operands, stored) if stored else node.operands


def live_nodes(results: Sequence[Buffer], needs: Callable[[Node], Iterable[Node]] = needs_of) -> set[Node]:
    return _reached([buffer.source for buffer in results if buffer.source], needs)


def compared_twins(graph: Graph, results: Sequence[Buffer]) -> set[Operation]:
    """The float sums and products that views have computed twice, where a comparison could tell the two apart.

    Each twin may take its terms in another order.
    """
    if not graph.copied:
        return set()
    tested = _reached([node for node in live_nodes(results) if node.dtype not in FLOATS], needs_of)
    folds = (x for x in tested if x.kind == "reduce" and x.dtype in FLOATS and x.detail in ("sum", "prod"))
    return {op for op, count in Counter(x.source for x in folds).items() if count > 1 and op in graph.copied}


def _reached(pending: list[Node], needs: Callable[[Node], Iterable[Node]]) -> set[Node]:
    found = set(pending)
    while pending:
        for needed in needs(pending.pop()):
            if needed not in found:
                found.add(needed)
                pending.append(needed)
    return found
