"""Random programs on two cores: the clocks must agree with a plain search of the happens-before graph."""

import random
from collections import defaultdict
from itertools import combinations

import numpy as np
from handwritten import Kernel, Kernels

from ascfuse.errors import Error

PIPES = ("MTE2", "V", "MTE3")
EVENTS = [(source, target) for source in PIPES for target in PIPES if source != target]

# Each copy or Abs moves two blocks, two blocks apart, between the blocks `p` and `q`.
STATEMENTS = {
    ("move", "MTE2"): "DataCopy(a[8 * p], gm(work)[8 * q], {2, 1, 1, 1})",
    ("move", "V"): "Abs(a[8 * p], a[8 * q], 8, 2, {1, 1, 2, 2})",
    ("move", "MTE3"): "DataCopy(gm(work)[8 * p], a[8 * q], {2, 1, 1, 1})",
    **{("barrier", pipe): f"PipeBarrier<PIPE_{pipe}>()" for pipe in PIPES},
    **{("event", pair): f"sync<HardEvent::{'_'.join(pair)}>()" for pair in EVENTS},
    **{("meet", pipe): f"CrossCoreSetFlag<0, PIPE_{pipe}>(0); CrossCoreWaitFlag(0)" for pipe in PIPES},
}
INTERPRETER = Kernel(
    """auto a = ub(0); auto code = gm<int32_t>(y)[GetBlockIdx() * gm<int32_t>(x).GetValue(0)];
    for (int i = 0; i < gm<int32_t>(x).GetValue(0); i += 3) {
        const int p = code.GetValue(i + 1), q = code.GetValue(i + 2);
        switch (code.GetValue(i)) {"""
    + "".join(f"case {number}: {text}; break;\n" for number, text in enumerate(STATEMENTS.values()))
    + "} }",
    blocks=2,
    qualifier="__mix__(0, 1)",
)


def random_programs(draw):
    """The cores meet at the same places. No Abs overlaps itself."""
    kinds = draw.choices(["move", "barrier", "event", "meet"], [3, 1, 4, 3], k=12)

    def statement(kind):
        where = draw.choice(EVENTS if kind == "event" else PIPES)
        p, q = draw.randrange(12), draw.randrange(12)
        return kind, where, p, p if where == "V" and abs(p - q) == 2 else q

    return [[statement(kind) for kind in kinds] for _ in range(2)]


def has_unordered_conflict(programs):
    issued, finished = defaultdict(set), defaultdict(set)  # by core and pipe: its moves, and those it knows are over
    moves = []
    for statements in zip(*programs, strict=True):
        reported = set()
        for core, (kind, where, p, q) in enumerate(statements):
            if kind == "move":
                target, source = ("GM" if where == pipe else core for pipe in ("MTE3", "MTE2"))
                issued[core, where].add(len(moves))
                moves.append(({(target, p), (target, p + 2)}, {(source, q), (source, q + 2)}, {*finished[core, where]}))
            elif kind == "meet":
                reported |= issued[core, where] | finished[core, where]
            else:
                source, target = where if kind == "event" else (where, where)
                finished[core, target] |= issued[core, source] | finished[core, source]
        for core in range(2):
            for pipe in PIPES:
                finished[core, pipe] |= reported
    return any(
        first not in known and (writes & (later_writes | later_reads) or reads & later_writes)
        for (first, (writes, reads, _)), (_, (later_writes, later_reads, known)) in combinations(enumerate(moves), 2)
    )


def test_exactly_the_unordered_programs_are_refused():
    kernels, draw, refusals = Kernels([INTERPRETER]), random.Random(0), []
    for _ in range(300):
        programs = random_programs(draw)
        code = np.array([[(list(STATEMENTS).index(s[:2]), *s[2:]) for s in program] for program in programs], "i4")
        try:
            kernels.run(INTERPRETER, np.array([code[0].size], "i4"), code)
            refusals.append(None)
        except Error as error:
            refusals.append(error.message)
            assert "missing synchronisation" in error.message or "race" in error.message
        assert bool(refusals[-1]) == has_unordered_conflict(programs), (refusals[-1], programs)
    assert 50 < refusals.count(None) < 250
