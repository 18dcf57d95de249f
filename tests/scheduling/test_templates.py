"""Every template that a graph gets is right, not only the winner, and is just its recorded steps."""

import pytest
from scheduled import FUSE, GENERATE, after, assert_same, inputs_for, names, workload

import ascfuse
from ascfuse.analysis.graph import choice_of
from ascfuse.builder import Graph


def softmax(g, x, over):
    e = g.op("exp", g.op("sub", x, g.reduce("max", x, over)))
    return g.op("div", e, g.reduce("sum", e, over))


def weight_gradient(g):
    x = g.input("mn")
    return [g.op("sub", x, g.reduce("max", x, "n")), g.reduce("sum", g.op("mul", x, x), "m")]


def rotary(g):
    x = g.input("mn")
    low, high = (g.split(x, "n", "p", start) for start in (0, 21))
    return [g.op("mul", g.concat([g.op("neg", high), low], "pp", "j"), g.input("j"))]


def joined(g):
    return g.concat([g.op("abs", g.input("mp")), g.input("mq")], "pq", "j")


# For each graph: its axes, what it computes, and the templates that it gets. Sizes in capitals are dynamic.
GRAPHS = {
    "bias": ("m=M n=N", lambda g: [g.op("add", g.input("mn"), g.input("n"))], "tiled narrow"),
    "softmax": ("m=M n=N", lambda g: [softmax(g, g.input("mn"), "n")], "full_load tiled split narrow"),
    "column softmax": ("m=M n=N", lambda g: [softmax(g, g.input("mn"), "m")], "full_load tiled split narrow"),
    "scattered sum": ("m=M p=P n=N", lambda g: [g.reduce("sum", g.input("mpn"), "mn")], "full_load tiled split narrow"),
    "argmax": ("m=M n=N", lambda g: [g.reduce("argmax", g.input("mn"), "n")], "full_load tiled split narrow"),
    "weight gradient": ("m=M n=N", weight_gradient, "full_load tiled split narrow"),
    "narrow rows": ("m=M n=3", lambda g: [softmax(g, g.input("mn"), "n")], "full_load full_load_dense"),
    "two transposes": (
        "m=M p=P n=N",
        lambda g: [g.op("add", g.op("add", g.input("mpn"), g.input("npm")), g.input("mnp"))],
        "tiled rows",
    ),
    "transposed sum": (
        "m=M n=67",
        lambda g: [g.reduce("sum", g.op("mul", g.input("mn"), g.input("nm")), "n")],
        "full_load",
    ),
    "long transposed sum": (
        "m=M n=20011",
        lambda g: [g.reduce("sum", g.op("mul", g.input("mn"), g.input("nm")), "n")],
        "tiled split",
    ),
    "unit axis": ("n=2048 u=1", lambda g: [softmax(g, g.input("nu"), "u")], "tiled"),
    "concat": ("m=M p=P q=Q", lambda g: [g.op("mul", joined(g), g.input("m"))], "tiled tiled_offsets uneven_offsets"),
    "small tails": ("m=M p=3 q=1", lambda g: [joined(g)], "tiled tiled_dense"),
    "softmax of a concat": (
        "m=M p=P q=Q",
        lambda g: [softmax(g, joined(g), "j")],
        "tiled full_load_offsets tiled_offsets split_offsets",
    ),
    "rotary": ("m=M n=42 p=21", rotary, "tiled"),
    "gather": (
        "m=M n=N p=P",
        lambda g: [g.gather("mn", "n", g.input("mp", "i32"))],
        "tiled narrow tiled_resident narrow_resident",
    ),
}


def build(name):
    axes, compute, _ = GRAPHS[name]
    g = Graph("g")
    for axis, size in (item.split("=") for item in axes.split()):
        g.axis(axis, int(size) if size.isdigit() else size)
    for value in compute(g):
        g.output(value)
    return g


TEMPLATES = [(name, template) for name, (*_, templates) in GRAPHS.items() for template in templates.split()]


@pytest.mark.parametrize("name", GRAPHS)
def test_the_templates_on_offer(name):
    assert names(after(build(name), GENERATE)) == GRAPHS[name][2].split()


@pytest.mark.parametrize("name, template", TEMPLATES)
def test_each_template_in_turn(name, template):
    g = build(name)
    program = ascfuse.compile(str(after(g, f"{GENERATE},asc-auto-tile{{template={template}}}")))
    for m, n in ((37, 131), (3, 259)):
        inputs = inputs_for(g.graph, M=m, N=n, P=13, Q=n)
        assert_same(program.run(*inputs), g, inputs)


@pytest.mark.parametrize("name, template", TEMPLATES)
def test_replaying_the_steps_gives_the_same_template(name, template):
    g = build(name)
    (made,) = (t for t in after(g, GENERATE).kernels[0].templates if t.sym_name.data == template)
    (replayed,) = after(g, f"{FUSE},{made.attributes['steps'].data}").kernels[0].templates
    replayed.sym_name, replayed.score = made.sym_name, made.score
    assert str(replayed) == str(made)


@pytest.mark.parametrize(
    "name, loops",
    [
        ("bias_add", "nTbmT"),
        ("middle_broadcast", "bnTmT"),
        ("rope", "mTcb"),
        ("softmax_masked", "cmTb"),
        ("repeat_kv", "cbmnTb1"),
    ],
)
def test_the_loops_that_a_broadcast_operand_lacks_are_innermost(name, loops):
    (template,) = after(workload(name), GENERATE).kernels[0].templates
    assert template.loops.data == (f"{loops}B", f"{loops}b")


def padded_twice(g):
    x = g.concat([g.input("mhw", "f16"), g.input("mpw", "f16")], "hp", "j")
    return g.concat([x, g.input("mjp", "f16")], "wp", "k")


@pytest.mark.parametrize(
    "sizes, compute",
    [
        ({"m": "M", "c": 19, "n": 195}, lambda g: g.transpose(g.input("mcn", "f16"), "mnc")),
        ({"m": "M", "h": 19, "w": 28, "p": 2}, padded_twice),
        (
            {"m": "M", "n": 40, "p": 40, "q": 272},
            lambda g: g.transpose(g.op("max", g.input("q"), g.input("pnm")), "mnpq"),
        ),
    ],
)
def test_a_template_fits_where_shuffles_take_much_ub(sizes, compute):
    g = Graph("g")
    for axis, size in sizes.items():
        g.axis(axis, size)
    g.output(compute(g))
    inputs = inputs_for(g.graph, M=3)
    assert_same(ascfuse.compile(str(g)).run(*inputs), g, inputs)


def test_only_a_template_with_a_barrier_is_a_mixed_task():
    templates = after(build("softmax"), f"{GENERATE},asc-auto-tile").kernels[0].templates
    tasks = {template.sym_name.data: choice_of(template).task.data for template in templates}
    assert tasks == {"full_load": "aiv_only", "tiled": "aiv_only", "split": "mix_aiv_1_0", "narrow": "aiv_only"}


@pytest.mark.parametrize("rows, columns, template", [(9000, 3, "narrow"), (2000, 77, "narrow"), (300, 4096, "tiled")])
def test_the_host_takes_the_narrow_template_for_short_ragged_rows(rows, columns, template):
    g = build("bias")
    program, inputs = ascfuse.compile(str(g)), inputs_for(g.graph, M=rows, N=columns)
    assert program.profile(*(x.shape for x in inputs)).kernels[0].facts.template == template
    assert_same(program.run(*inputs), g, inputs)


@pytest.mark.parametrize("shape", [(5000, 1, 1), (700, 8, 16), (300, 17, 3), (3, 200, 130)])
def test_short_dynamic_axes_leave_the_tile_to_those_outside(shape):
    g = Graph("g")
    for axis in "mpn":
        g.axis(axis, axis.upper())
    g.output(g.op("add", g.input("mpn"), g.input("p")))
    program = ascfuse.compile(str(g), tile_options={"template": "tiled"})
    inputs = inputs_for(g.graph, **dict(zip("MPN", shape, strict=True)))
    tiles = program.profile(*(x.shape for x in inputs)).kernels[0].facts.tiles
    assert tiles["m"] * min(tiles["p"], shape[1]) > 16
    assert tiles["n"] < shape[2] + 8
    assert_same(program.run(*inputs), g, inputs)
