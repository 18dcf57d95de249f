"""The order of ops, which decides how many tiles are alive at once, and so how large they can be.

The source graph is put in order. Within a decomposition, ops keep the order in which its formula makes them.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from xdsl.ir import SSAValue

from ascfuse.passes.legalize.nodes import Graph, Node


def depth_first(graph: Graph, stores: Sequence[Node]) -> Iterator[Node]:
    """From each store in turn, taking first the operand that needs most tiles (Sethi and Ullman's order)."""
    tiles: dict[Node, int] = {}
    reads: defaultdict[tuple[SSAValue, int], list[Node]] = defaultdict(list)
    for node in graph.live(stores):
        needs = sorted((tiles[x] for x in node.args), reverse=True)
        tiles[node] = max((need + place for place, need in enumerate(needs) if need), default=int(node.value is None))
        if node.kind in ("load", "gather"):
            reads[node.attr[2][0]].append(node)
    done: set[Node] = set()
    writes: Counter[SSAValue] = Counter()
    for store in stores:
        buffer = store.attr.memory
        stack = [(node, False) for node in (store, *reads[buffer, writes[buffer]])]  # read before it is overwritten
        writes[buffer] += 1
        while stack:
            node, ready = stack.pop()
            if ready:
                yield node
            elif node not in done:
                done.add(node)
                stack.append((node, True))
                stack.extend((x, False) for x in sorted(node.args, key=tiles.__getitem__, reverse=True)[::-1])


def with_products_at_sums(nodes: Sequence[Node]) -> Iterator[Node]:
    """Moves a product to just before the sum that is its only user, so that the two can be one instruction."""
    users = Counter(arg for node in nodes for arg in node.args)
    product_of = {
        node: arg
        for node in nodes
        if node.kind == "add" and node.dtype == "f32"
        for arg in node.args
        if arg.kind == "mul" and users[arg] == 1 and len(arg.axes) == len(node.axes)
    }
    moved = set(product_of.values())
    for node in nodes:
        if node in product_of:
            yield product_of[node]
        if node not in moved:
            yield node
