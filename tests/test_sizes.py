"""The algebra of sizes agrees with plain integers, whatever it simplifies."""

import operator

from hypothesis import given, settings
from hypothesis import strategies as st

from ascfuse import sizes
from ascfuse.sizes import bounds, equal, exact_quotient, floordiv, known_multiple, substitute, symbol

M, N = symbol("M"), symbol("N")
OPERATORS = [operator.add, operator.sub, operator.mul, sizes.minimum, sizes.maximum, sizes.le, sizes.eq]
DIVISIONS = [sizes.floordiv, sizes.ceildiv, sizes.mod]
LEAVES = st.one_of(st.integers(-9, 33), st.sampled_from(["M", "N"]))
TREES = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.tuples(st.sampled_from(OPERATORS), inner, inner),
        st.tuples(st.sampled_from(DIVISIONS), inner, st.one_of(st.integers(1, 8), st.just("K"))),
        st.tuples(st.just(sizes.select), inner, inner, inner),
    ),
    max_leaves=8,
)


def evaluate(tree, names):
    if isinstance(tree, tuple):
        return tree[0](*(evaluate(x, names) for x in tree[1:]))
    return names.get(tree, tree)


@settings(max_examples=600, derandomize=True, deadline=None)
@given(TREES, st.integers(0, 40), st.integers(0, 3), st.integers(1, 5))
def test_symbols_stand_for_any_value(tree, m, n, k):
    values = {"M": m, "N": n, "K": k}
    size, want = evaluate(tree, {name: symbol(name) for name in values}), evaluate(tree, values)
    assert substitute(size, values) == want
    low, high = bounds(size)
    assert low <= want <= high
    assert want % (known_multiple(size) or 1) == 0


def test_comparison_has_three_answers():
    assert equal((M + 1) * N, N + N * M) is True
    assert equal(M + 1, M) is False
    assert equal(M, N) is None


def test_exact_division():
    assert floordiv(M * 6048, M * 32) == 189
    assert exact_quotient((M + N) * (M + 2), M + N) == M + 2
    assert exact_quotient(M * N + 1, M + N) is None
