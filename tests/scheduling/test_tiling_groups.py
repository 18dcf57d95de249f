"""Tiling groups and the norm-like test, on cases from AutoFuse's unit tests and traced from its source.

A group is written "x/y/r/n", with one letter for each axis. Its loops run in alphabetical order unless they are given.
"""

import itertools

import pytest

from ascfuse.analysis.graph import tensor_ops
from ascfuse.analysis.properties import properties_of
from ascfuse.analysis.tiling_group import Refusal, TilingGroup, group_of, merge, stage_groups, transposition
from ascfuse.analysis.traffic import layout_order
from ascfuse.builder import Graph
from ascfuse.dialects import asc


def group(text, loops=None):
    x, y, r, n = map(tuple, text.split("/"))
    return TilingGroup(tuple(loops or (sorted(x + y + r) if x or r else y)), x, y, r, n)


def written(result):
    return None if isinstance(result, Refusal) else "/".join(map("".join, result[1:]))


def graph(**sizes):
    g = Graph("g")
    for axis in "abcdnpqr":
        if sizes.get(axis, "") is not None:
            g.axis(axis, sizes.get(axis, axis.upper()))
    return g


def joined(g, before, after):
    return g.concat([g.input(before + piece + after) for piece in "pq"], "pq", "n")


def softmax(g):
    x = g.input("ab")
    e = g.op("exp", g.op("sub", x, g.broadcast(g.reduce("max", x, "b"), "ab")))
    return [g.op("div", e, g.broadcast(g.reduce("sum", e, "b"), "ab"))]


OPS = {
    "op-elementwise": ({}, lambda g: g.op("abs", g.input("ab")), "/ab//"),
    "op-reduce-last": ({}, lambda g: g.reduce("sum", g.input("ab"), "b"), "/a/b/"),
    "op-reduce-first": ({}, lambda g: g.reduce("sum", g.input("ab"), "a"), "/b/a/"),
    "op-reduce-all": ({}, lambda g: g.reduce("sum", g.input("ab"), "ab"), "//ab/"),
    "op-reduce-unit-axis": ({"b": 1}, lambda g: g.reduce("sum", g.input("abc"), "c"), "/ab/c/"),
    "op-reduce-full-load-ara": ({}, lambda g: g.reduce("sum", g.input("abc"), "b"), "/ac//b"),
    "op-transpose-0312": ({}, lambda g: g.transpose(g.input("abcd"), "adbc"), "d/abc//"),
    "op-transpose-102": ({}, lambda g: g.transpose(g.input("abc"), "bac"), "b/a//c"),
    "op-transpose-021": ({}, lambda g: g.transpose(g.input("abc"), "acb"), "c/ab//"),
    "reversal": ({}, lambda g: g.transpose(g.input("abcd"), "dcba"), "cd/ba//"),
    # Each piece has an axis of its own here, and it is in N too.
    "op-concat-inner": ({"n": None}, lambda g: joined(g, "ab", "c"), "/ab//cnpq"),
    "op-concat-unit-prefix": ({"n": None, "a": 1, "b": 1}, lambda g: joined(g, "ab", "c"), "/ab//cnpq"),
    # AutoFuse leaves nothing to tile. Like a split along the first axis, it is only offsets.
    "op-concat-first": ({"n": None}, lambda g: joined(g, "", "b"), "/nb//"),
    "op-split-unit-prefix": ({"a": 1, "b": 1}, lambda g: g.split(g.input("abnc"), "n", "p"), "/abpc//"),
    "split-inner": ({}, lambda g: g.split(g.input("anc"), "n", "p"), "/a//cnp"),
}


@pytest.mark.parametrize("name", OPS)
def test_the_group_of_one_op(name):
    sizes, build, expected = OPS[name]
    g = graph(**sizes)
    assert written(group_of(build(g).owner, g.sizes, full_load="full-load" in name)) == expected


def constant(g):
    g.graph.body.block.add_op(op := asc.ConstantOp(1, "f32", "ab"))
    return [op.result]


def two_reductions(first, second):
    return lambda g: [g.reduce("sum", x := g.input("ab"), first), g.reduce("max", x, second)]


GRAPHS = {
    "graph-scalar-store": (constant, ["/ab//"]),
    "graph-broadcast-add": (lambda g: [g.op("add", g.input("ab"), g.broadcast(g.input("b"), "ab"))], ["/ab//"]),
    "graph-softmax": (softmax, ["/a/b/"]),
    # No one group holds both, as in AutoFuse. They are two stages of one kernel.
    "graph-row-and-column-reduce": (two_reductions("b", "a"), ["/a/b/", "/b/a/"]),
    # AutoFuse refuses the next three for want of a rule.
    "graph-two-total-reduces": (two_reductions("ab", "ab"), ["//ab/"]),
    "graph-two-equal-transposes": (
        lambda g: [g.op("add", g.transpose(g.input("ab"), "ba"), g.transpose(g.input("ab"), "ba"))],
        ["a/b//"],
    ),
    # Axes have names, so nothing needs to move before this sum.
    "graph-transpose-then-reduce": (lambda g: [g.reduce("sum", g.transpose(g.input("ab"), "ba"), "a")], ["/b/a/"]),
    "reduce-then-transpose": (lambda g: [g.transpose(g.reduce("sum", g.input("abc"), "c"), "ba")], ["a/b/c/"]),
    "graph-concat-own-axes": (lambda g: [joined(g, "a", "")], ["/a//npq"]),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_the_groups_of_a_graph(name):
    build, expected = GRAPHS[name]
    g = graph(n=None)
    for value in build(g):
        g.output(value)
    ops = tensor_ops(g.graph)
    sizes = {
        x: size for x, size in g.sizes.items() if any(op.results and x in asc.axes_of(op.results[0]) for op in ops)
    }
    assert [written(x) for x in stage_groups(ops, sizes, layout_order(ops, sizes))] == expected


MERGES = {
    "graph-loop-order-differs": ("/ab//", "/ba//", None),
    "merge-y-y": ("/ab//", "/ab//", "/ab//"),
    "merge-y-y-reordered": ("/ab//", "/ba//", None),
    "merge-y-yr": ("/ab//", "/a/b/", "/a/b/"),
    "merge-yr-y": ("/a/b/", "/ab//", "/a/b/"),
    "merge-yr-y-reordered": ("/a/b/", "/ba//", None),
    "merge-y-xy": ("/ab//", "a/b//", "a/b//"),
    "merge-xy-y": ("a/b//", "/ab//", "a/b//"),
    "merge-yr-yr": ("/a/b/", "/a/b/", "/a/b/"),
    "merge-n-removed": ("/a//bc", "/abc//", "/a//bc"),
    "merge-rhs-emptied-by-n": ("/a//bc", "/c//", "/a//bc"),  # AutoFuse refuses this, but not its mirror image.
    "merge-lhs-emptied-by-n": ("/c//", "/a//bc", "/a//bc"),
    "merge-y-r": ("/ab//", "//ab/", "//ab/"),
    "merge-stale-order": ("/abc//a", "/ab/c/", "/b/c/a"),  # AutoFuse does not renumber `order`, and refuses.
    "fuse-y-y-reordered": ("/abcd//", "/adbc//", "/abcd//"),
    "fuse-y-y-fewer-axes": ("/abcd//", "/abc//", None),
    "fuse-y-yr-reordered": ("/abcd//", "/cb/ad/", "/cb/ad/"),
    "fuse-yr-yr-reordered": ("/cb/ad/", "/bc/da/", "/cb/ad/"),
    "fuse-xy-xy": ("a/b//", "a/b//", "a/b//"),  # AutoFuse has no rule 11.
    "different-r": ("/ab/c/", "/ac/b/", None),
    "x-reduced-away": ("c/ab//", "/ab/c/", "/ab/c/"),
    "y-reduced-away": ("a/b//", "/a/b/", "a//b/"),
    "inverse-transposes": ("a/b//", "b/a//", "a/b//"),
    "two-transposes": ("c/ab//", "b/ac//", "cb/a//"),
    "no-y-left": ("ab/c//", "bc/a//", None),
    "neither-side-in-order": ("/badc//", "cd/ab//", None),
}


@pytest.mark.parametrize("name", MERGES)
def test_merging(name):
    left, right, expected = MERGES[name]
    result = merge(group(left), group(right), ordered=not name.startswith("fuse"))
    assert written(result) == expected
    assert expected or "@" in result.reason


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize("left, right", list(itertools.product(["Y", "YR", "XY", "XYR"], repeat=2)))
def test_all_sixteen_rules(left, right, ordered):
    groups = {"Y": "/abc//", "YR": "/ab/c/", "XY": "a/bc//", "XYR": "a/b/c/"}
    kind = "".join(letter for letter in "XYR" if letter in left + right)
    assert merge(group(groups[left]), group(groups[right]), ordered) == group(groups[kind])


@pytest.mark.parametrize("ordered", [True, False])
def test_merging_is_symmetric_and_a_group_merges_with_itself(ordered):
    groups = [transposition(tuple("abc"), order) for order in itertools.permutations("abc")]
    for roles in itertools.product("xyrn", repeat=3):
        text = "/".join("".join(a for a, role in zip("abc", roles, strict=True) if role == name) for name in "xyrn")
        groups.append(group(text))
    for left, right in itertools.product(groups, repeat=2):
        one, other = merge(left, right, ordered), merge(right, left, ordered)
        assert isinstance(one, Refusal) == isinstance(other, Refusal), (left, right)
        if not isinstance(one, Refusal):
            assert (sorted(one.r), one.n) == (sorted(other.r), other.n)
        assert left != right or one == left


def test_order_is_renumbered_after_n_removal():
    assert group("/ac/bd/").order == (0, 2, 1, 3)
    assert group("/ac/bd/").keeping_whole("b").order == (0, 1, 2)


NORMS = {
    "norm-at-thresholds": ((128, 32), "b", True),
    "norm-r-too-large": ((128, 33), "b", False),
    "norm-a-too-small": ((127, 32), "b", False),
    "norm-first-axis-reduced": ((8, 1024), "a", False),
    "norm-rank-4": ((16, 4, 4, 8), "d", False),
    "norm-symbolic": (("A", 16), "b", False),
    "norm-no-reduce": ((128, 32), "", False),
    "kept-on-both-sides": ((16, 32, 8), "b", True),
}


@pytest.mark.parametrize("name", NORMS)
def test_norm_like(name):
    shape, over, expected = NORMS[name]
    g = graph(**dict(zip("abcd", shape, strict=False)))
    x = g.input("abcd"[: len(shape)])
    g.output(g.reduce("sum", x, over) if over else g.op("abs", x))
    assert properties_of(g.graph).norm_like == expected


def test_properties_follow_the_graph_as_it_changes():
    g = graph()
    x = g.input("ab")
    assert properties_of(g.graph).kinds == ("load", "buffer")
    g.output(g.reduce("sum", x, "b"))
    g.output(g.reduce("sum", g.op("abs", x), "a"))
    assert properties_of(g.graph).kinds == ("load", "store", "elementwise", "reduce", "buffer")
    assert properties_of(g.graph).last_axis_reduce == (True, False)


@pytest.mark.parametrize("size, static, empty", [(0, True, True), (4, True, False), ("N", False, False)])
def test_static_and_empty(size, static, empty):
    g = Graph("g")
    g.output(g.input([g.axis("n", size)]))
    assert properties_of(g.graph)[-2:] == (static, empty)
