"""Emits the exchange that finishes a reduction split across cores.

Every core writes its accumulator to the workspace. After a barrier, each combines all of them if they are small. If
they are not, each combines one slice, and a second barrier lets all read the whole. The order is fixed either way, so
sums come out the same on every run.
"""

from __future__ import annotations

from ascfuse.analysis.plan.steps import EXCHANGE_GRAIN, Exchange
from ascfuse.passes.lower.vector.copies import Rows, copy
from ascfuse.passes.lower.vector.site import Site
from ascfuse.passes.lower.vector.strided import Dim, emit_strided
from ascfuse.sizes import Size, align, ceildiv, floordiv, le, minimum, product, select


def exchange(site: Site, step: Exchange) -> None:
    b, plan, block, blocks = site.b, site.plan, site.frame.block, site.frame.blocks
    offset: Size = 0
    for earlier in list(plan.exchanges)[: list(plan.exchanges).index(step)]:
        offset = offset + plan.exchange_bytes(earlier, site.tiles, blocks)
    turn: Size = 0
    for axis in plan.exchanges[step]:
        each = plan.schedule.step(axis)
        turn = turn * ceildiv(plan.schedule.sizes[axis], each) + floordiv(site.position[axis], each)
    counts = [b.let("count", plan.exchange_count(x, site.tiles)) for x in step.accumulators]
    sizes = [(blocks + 1) * count * (x.bits // 8) for count, x in zip(counts, step.accumulators, strict=True)]
    offset = offset + turn * sum(sizes)
    shared = [site.frame.scratch(x.dtype, offset + sum(sizes[:n])) for n, x in enumerate(step.accumulators)]
    accumulators = [site.ref(x) for x in step.accumulators]
    room = EXCHANGE_GRAIN * plan.chip.vector_cores
    is_small = b.let("is_small", product(le(count * blocks, count + room) for count in dict.fromkeys(counts)))

    b.comment("Combine the partial results of all cores.")
    b.sync("V", "MTE3")
    for own, memory, count in zip(accumulators, shared, counts, strict=True):
        b.call("DataCopy", memory[block * count], own, count)
    b.call("SyncAll")
    for n, (own, memory, count) in enumerate(zip(accumulators, shared, counts, strict=True)):
        width = b.let("width", select(is_small, count, align(ceildiv(count, blocks), EXCHANGE_GRAIN)))
        first, parts = b.let("first", select(is_small, 0, block * width)), site.ref(step.parts[n])
        with b.when(le(first + 1, count)):
            mine = site.positive("mine", minimum(width, count - first))
            if step.parts[n] in step.parts[:n]:
                b.barrier("ALL")  # not a flag: freed input buffers may hold every id from V to MTE2
            copy(site, parts, memory[first], mine, [Rows(blocks, count, width)], is_load=True)
            b.call("Duplicate", own, site.number(step.identities[n]), mine)
            b.barrier("V")
            b.sync("MTE2", "V")
            dims = [Dim(blocks, blocks, (0, width, 0)), Dim(mine, width, (1, 1, 1))]
            emit_strided(site, step.instructions[n], [own, parts, own], dims)
            with b.when(1 - is_small):
                b.sync("V", "MTE3")
                b.call("DataCopy", memory[blocks * count + first], own, mine)
    with b.when(1 - is_small):
        b.call("SyncAll")
        for own, memory, count in zip(accumulators, shared, counts, strict=True):
            b.call("DataCopy", own, memory[blocks * count], count)
        b.sync("MTE2", "V")
