"""Damages programs at every stage of the compiler, and finds those that get anything but a kernel or a located error.

    python -m tests.mutations --seed 0 --count 5000 [--run]

With --run, each mutant that compiles is also simulated, and must agree with the reference.
"""

import argparse
import functools
import io
import random
import re
import signal
import sys
import tempfile
from pathlib import Path

from xdsl.printer import Printer

import ascfuse
from ascfuse import frontend
from ascfuse.passes import PASSES
from ascfuse.passes.pipeline import PipelinePass
from ascfuse.passes.runner import running
from ascfuse.sizes import FUNCTIONS
from ascfuse.tools.pass_pipeline import parse_pipeline

WORKLOADS = Path(__file__).parent / "workloads"
NAMES = """add rms_norm softmax_last sum_first sum_long_row transpose_add concat_last pad rope embedding gather_last
flip argmax_last frozen_weights reduce_broadcast_reduce reshape_without_common_axes matmul linear_bias_gelu
conv2d_bias_relu split_epilogues int64_arith clamp_where_compare""".split()
PROGRAMS = [
    path for name in NAMES for kind in ("small", "dynamic") if (path := WORKLOADS / name / f"{kind}.mlir").exists()
]
STAGES = len(PipelinePass().passes()) + 1
CPU_SECONDS = 10

TOKEN = re.compile(r'[%@#!^]?[A-Za-z_][\w.]*|%\d+|\d+(?:\.\d+(?:e[-+]?\d+)?)?|"[^"\n]*"|\s+|.')
NUMBERS = (0, 1, 2, 3, 7, 8, 33, 255, 4096, 65536, 2**31, 2**32 + 1, 2**58, 2**63 - 1, 2**64)
TYPES = ("i1", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64", "index")


@functools.cache
def stage(path, passes, generic):
    """A program's text after its first passes."""
    if not passes and not generic:
        return path.read_text()
    context = frontend.make_context()
    module = frontend.parse(path.read_text(), context=context)
    for step in PipelinePass().passes()[:passes]:
        step.apply(context, module)
    Printer(text := io.StringIO(), print_generic_format=generic).print_op(module)
    return text.getvalue()


def random_size(choose, symbols, depth=2):
    kind = choose.randrange(5 if depth else 2)
    if kind < 2:
        return choose.choice(symbols) if kind and symbols else str(choose.choice(NUMBERS) * choose.choice((1, 1, -1)))
    a, b, c = (random_size(choose, symbols, depth - 1) for _ in range(3))
    if kind == 2:
        return f"({a} {choose.choice('+-*')} {b})"
    function = choose.choice(list(FUNCTIONS))
    return f"select({a}, {b}, {c})" if function == "select" else f"{function}({a}, {b})"


def _kind(token):
    if token in TYPES:
        return "type"
    return (
        "number"
        if token[0].isdigit()
        else token.partition(".")[0] + "."
        if "." in token
        else token[0].isalpha() or token[0]
    )


def _change_token(text, choose):
    """Mostly for another of its kind, which gets further than the parser."""
    tokens = TOKEN.findall(text)
    at = choose.choice([i for i, token in enumerate(tokens) if len(token.strip()) > 1 or token.isalnum()])
    kind = _kind(tokens[at])
    alike = {"type": TYPES, "number": [*map(str, NUMBERS), "-1"]}.get(kind) or [x for x in tokens if _kind(x) == kind]
    new = choose.choice(alike)
    if choose.random() < 0.25:
        return "".join(new if token == tokens[at] else token for token in tokens)
    return "".join([*tokens[:at], new, *tokens[at + 1 :]])


def _change_size(text, choose):
    sizes = [*re.finditer(r"(?<=[<\[ (])(?:\d+|[A-Z]\w*)(?=[>\],)]| [-+*] )", text)]
    if not sizes or "asc.graph" not in text:
        return _change_token(text, choose)
    size = choose.choice(sizes)
    new = random_size(choose, sorted({x[0] for x in sizes if not x[0].isdigit()}), choose.randrange(3))
    if choose.random() < 0.25:
        return re.sub(rf"(?<=[<\[ (]){size[0]}\b", new, text)
    return text[: size.start()] + new + text[size.end() :]


def _change_lines(text, choose):
    lines = text.splitlines()
    at = choose.randrange(len(lines))
    line = lines[at] if choose.random() < 0.3 else lines.pop(at)
    if choose.random() < 0.6:
        lines.insert(choose.choice([at + 1, max(at - 1, 0), choose.randrange(len(lines) + 1)]), line)
    return "\n".join(lines)


def _drop_clause(text, choose):
    clauses = [*re.finditer(r' \w+ (?:<[^<>\n]*>|\[[^]\n]*\]|"\w*")|, [^,<>()\[\]{}\n]+(?:<[^<>\n]*>)?', text)]
    clause = choose.choice(clauses)
    return text[: clause.start()] + text[clause.end() :]


def _damage(text, choose):
    at = choose.randrange(len(text))
    return text[:at] + choose.choice(["", text[at + 1 :], choose.choice(text) + text[at:]])


def random_pipeline(text, choose):
    """A few passes in any order, with options made of the program's own words."""
    words = [*sorted(set(re.findall(r"@(\w+)", text))), "0", "1", "8", "-1", "4096", str(2**63), '""', "910b4"]
    steps = []
    for name in choose.choices([*PASSES, "cse", "canonicalize", "dce"], k=choose.randint(1, 3)):
        fields = [field for field in getattr(PASSES.get(name, object)(), "__dataclass_fields__", ()) if field != "name"]
        values = {field: choose.choices(words, k=choose.choice((1, 1, 1, 2))) for field in fields}
        options = [
            f"{x.replace('_', '-')}={','.join(values[x])}" for x in fields if choose.random() < 1.2 / len(fields)
        ]
        steps.append(f"{name}{{{' '.join(options)}}}")
    return ",".join(steps)


def mutant(seed):
    """A damaged program, and the passes to run on it before it is compiled."""
    choose = random.Random(seed)
    text = stage(choose.choice(PROGRAMS), choose.randrange(STAGES), choose.random() < 0.15)
    if choose.random() < 0.2:
        return text, random_pipeline(text, choose)
    changes = choose.choices([_change_token, _change_size, _change_lines, _drop_clause, _damage], [4, 4, 2, 2, 1])
    return changes[0](text, choose), ""


def _compile(text, pipeline):
    if pipeline:
        try:
            steps = parse_pipeline(pipeline)
        except ascfuse.Error:
            return None  # a bad option has no place in the file
        context = frontend.make_context()
        module = frontend.parse(text, context=context)
        for step in steps:
            with running(step.name, module):
                step.apply(context, module)
            frontend.verify(module)
        Printer(printed := io.StringIO()).print_op(module)
        text = printed.getvalue()
    return ascfuse.compile(text)


def _wrong_result(program):
    """Dynamic sizes are all 5, which the host may refuse."""
    shapes = [[size if isinstance(size, int) else 5 for size in x.shape] for x in program.inputs]
    if any(size > 4096 for x in (*program.inputs, *program.results) for size in x.shape if isinstance(size, int)):
        return None
    try:
        return next((str(x) for x in program.check(*program.random_inputs(*shapes)) if x.wrong), None)
    except ascfuse.Error as error:
        return str(error) if "internal error" in error.message or ".asc:" in str(error.place) else None


class Hang(BaseException):
    """No handler of the compiler's may catch this."""


def _hang(*_):
    raise Hang


def fault_of(text, pipeline="", run=False):
    """What is wrong with how the compiler takes the text, if anything is."""
    before = signal.signal(signal.SIGVTALRM, _hang)
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
    try:
        program = _compile(text, pipeline)
        # That the templates of a kernel compute the same is their author's word.
        has_one_meaning = "asc.graph" in text and text.count("asc.template") == text.count("asc.kernel")
        return _wrong_result(program) if run and program and has_one_meaning else None
    except ascfuse.Error as error:
        is_clear = "internal error" not in error.message and re.fullmatch(r"<input>:\d+:\d+", str(error.place))
        return None if is_clear else str(error)
    except Hang:
        return f"no end after {CPU_SECONDS} s"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def main():
    parser = argparse.ArgumentParser("python -m tests.mutations", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--run", action="store_true")
    options = parser.parse_args()
    folder, faults = Path(tempfile.mkdtemp(prefix="mutants-")), 0
    for seed in range(options.seed, options.seed + options.count):
        text, pipeline = mutant(seed)
        if fault := fault_of(text, pipeline, options.run):
            faults += 1
            (folder / f"{seed}.mlir").write_text(text)
            print(folder / f"{seed}.mlir", pipeline, fault.splitlines()[0], flush=True)
    print(f"{faults} faults in {options.count} mutants")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
