"""Draws a whole random case, and holds its compiled form against the reference."""

from dataclasses import dataclass

import numpy as np

import ascfuse
from ascfuse import frontend
from ascfuse.analysis.graph import axis_ops, graphs, is_cube, kernels
from ascfuse.passes.auto_tile import AutoTilePass
from ascfuse.passes.pipeline import PipelinePass
from ascfuse.target.chips import CHIPS
from tests.random import elementwise, products, reductions, views
from tests.random.draft import TYPES, Draft, Unfit, require, spacing

STEPS = elementwise.STEPS | views.STEPS | reductions.STEPS | products.STEPS
"""Each way to make a tensor from another, with how often it is taken. Each program favours some of them."""
TILES = (1, 2, 3, 7, 8, 16, 17, 32, 64, 100, 256, 300, 1024, 2041, 4100)
CUBE_TILES = (16, 32, 48, 64, 128, 256)
MAX_TRIPS = 100
"""A pinned tile is large enough to cover its axis in this many steps, which keeps the simulation short."""


@dataclass
class Case:
    text: str
    inputs: list[np.ndarray]
    tolerances: list[np.ndarray]
    """For each element of each result."""
    chip: str
    tile_options: dict


def draw_case(random, types=TYPES, sizes=None, without=()):
    """`without` names ops that the program must not have."""
    draft = Draft(random, types, sizes)
    draft.tensors.append(draft.input(draft.shape(random.choice((0, *(1, 2, 2, 2, 3, 3, 4) * 4))), draft.dtype()))
    length = random.choice((1, 2, 3, 4, 5, 6, 8, 12))
    weights = [weight * random.choice((0.1, 1, 1, 6)) for weight in STEPS.values()]
    for _ in range(4 * length):
        if len(draft.tensors) <= length:
            _grow(draft, random.choices(list(STEPS), weights)[0], without)
    results = [x for x in draft.tensors[1:-1] if draft.chance(0.15 if f"{x.name} " in "".join(draft.lines) else 0.7)]
    results = [*results[-3:], draft.tensors[-1], *random.choices(draft.tensors, k=draft.chance(0.1))]
    inputs = [array for _, _, array in draft.arguments]
    return Case(draft.text(results), inputs, list(map(_tolerance, results)), random.choice(list(CHIPS)), {})


def _tolerance(x):
    """The reference's result is rounded too."""
    return 0 if x.is_exact else x.error + (x.error > 0) * spacing(x.values, x.dtype) / 2


def _grow(draft, step, without):
    """Tries one step, mostly on the newest tensor, and takes it back if it does not fit."""
    x = draft.tensors[-1] if draft.chance(0.8) else draft.random.choice(draft.tensors)
    lines, arguments, tensors = len(draft.lines), len(draft.arguments), len(draft.tensors)
    try:
        with np.errstate(all="ignore"):
            y = step(draft, x)
        require(not any(op in line for op in without for line in draft.lines[lines:]))
        draft.tensors += [y] * (y is not x)
    except Unfit:
        del draft.lines[lines:], draft.arguments[arguments:], draft.tensors[tensors:]


def draw_tiling(random, case):
    """Options that force one of the program's templates, a rank, and some tile sizes. Half the time there are none."""
    if random.random() < 0.5:
        return {}
    context = frontend.make_context()
    module = frontend.parse(case.text, "<input>", context)
    for step in PipelinePass(chip=case.chip).passes():
        if isinstance(step, AutoTilePass):
            break
        step.apply(context, module)
    templates = [template for graph in graphs(module) for kernel in kernels(graph) for template in kernel.templates]
    if not templates:
        return {}
    template = random.choice(templates)
    options = {"template": template.sym_name.data, "rank": random.choice((0, 1, 2, 5, 100))}
    inner = [name for name, axis in axis_ops(template).items() if axis.kind.data == "tile_inner"]
    longest = max((size for x in case.inputs for size in x.shape), default=1)
    sizes = [size for size in (CUBE_TILES if is_cube(template) else TILES) if size * MAX_TRIPS >= longest]
    if sizes and (pinned := [name for name in inner if random.random() < 0.4]):
        options["tiles"] = ",".join(f"{name}={random.choice(sizes)}" for name in pinned)
    return options


def run(case):
    """The program and its results. A forced tiling need not fit, and then gives way to the chosen one."""
    try:
        program = ascfuse.compile(case.text, case.chip, tile_options=case.tile_options)
        return program, program.run(*case.inputs)
    except ascfuse.Error as error:
        if not (case.tile_options and "no template" in str(error)):
            raise
    case.tile_options = {}
    return run(case)


def check(case):
    program, results = run(case)
    assert_close(results, program.reference(*case.inputs), case.tolerances)


def assert_close(results, expected, tolerances):
    for index, (got, want, tolerance) in enumerate(zip(results, expected, tolerances, strict=True)):
        assert (got.shape, got.dtype) == (want.shape, want.dtype), f"result {index} has the wrong type"
        wrong = (got != want) & ((got == got) | (want == want))
        if wrong.any() and np.any(tolerance):
            wrong &= ~(np.abs(got.astype(float) - want.astype(float)) <= tolerance)
        if wrong.any():
            at = tuple(np.argwhere(wrong)[0].tolist())
            raise AssertionError(
                f"result {index}: {wrong.sum()} of {list(want.shape)} are wrong, first {got[at]} for {want[at]} at {at}"
            )
