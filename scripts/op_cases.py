"""Every elementwise op in every type: inputs that probe it, and how far the compiled op is from NumPy's answer."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import ml_dtypes
import numpy as np

from ascfuse.dialects import asc
from ascfuse.dialects.asc.elementwise import DECLARATIONS, HALVES, INTEGERS
from ascfuse.dialects.asc.numerics import DTYPES
from ascfuse.target.instructions import CASTS

TYPES = ("f32", "f16", "bf16", *INTEGERS)
DIVISIONS = ("div", "rem", "floordiv", "mod", "ceildiv", "divu", "remu", "ceildivu")
SHIFTS = ("shl", "shr", "shru")
PERIODIC = ("sin", "cos", "tan")
MAX_ANGLE = 2**17


class Case(NamedTuple):
    kind: str
    operands: tuple[str, ...]
    result: str
    clauses: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {' '.join(self.operands)} -> {self.result}{self.clauses}"


def cases(dtype: str) -> Iterator[Case]:
    for declared in DECLARATIONS:
        if dtype not in declared.types:
            continue
        choices = {"T": [dtype], "i1": ["i1"], "I": ["i32", "i64"] if dtype in asc.FLOATS else [dtype], "U": TYPES}
        letters = [*declared.operand_types, declared.result_type]
        for *operands, result in itertools.product(*(choices.get(x) or [HALVES[dtype]] for x in letters)):
            if declared.kind == "convert":
                for mode in CASTS.get((dtype, result), ()):
                    yield Case("convert", (dtype,), result, f' mode "{mode.removeprefix("CAST_").lower()}"')
            elif declared.kind != "bitcast" or asc.BITS[dtype] == asc.BITS[result]:
                yield Case(declared.kind, tuple(operands), result)


def special_values(dtype: str) -> np.ndarray:
    if dtype == "i1":
        return np.array([False, True])
    if dtype in asc.FLOATS:
        info = ml_dtypes.finfo(DTYPES[dtype])
        values = [0, 0.5, 1, 1.5, 2, 2.5, 3, 0.49999997, 8, 20, 88.5, 89.2, 100, 127.5, 1000, 2**23 + 1, 3e9, math.inf]
        values += [math.nan, *map(float, (info.max, info.smallest_normal, info.smallest_subnormal))]
        with np.errstate(over="ignore"):
            return np.array([sign * float(x) for x in values for sign in (1, -1)]).astype(DTYPES[dtype])
    edges = [2**bit + step for bit in (7, 15, 24, 31, 32, 63) if bit <= asc.BITS[dtype] for step in (-1, 0, 1)]
    values = [sign * x % 2**64 for x in (0, 1, 2, 3, 7, 13, *edges) for sign in (1, -1)]
    return np.unique(np.array(values, np.uint64).astype(DTYPES[dtype]))


def random_values(dtype: str, count: int, rng: np.random.Generator) -> np.ndarray:
    """Any bits at all, mixed with the magnitudes at which something happens."""
    if dtype == "i1":
        return rng.random(count) < 0.5
    bits = np.frombuffer(rng.bytes(count * DTYPES[dtype].itemsize), DTYPES[dtype])
    if dtype in asc.FLOATS:
        scaled = rng.uniform(-1, 1, count) * rng.choice([0.1, 1, 1, 2, 2, 5, 12, 110, 1000, 60000], count)
        return np.where(rng.random(count) < 0.25, bits, scaled.astype(DTYPES[dtype]))
    return bits >> (rng.integers(0, asc.BITS[dtype], count) * (rng.random(count) < 0.7)).astype(bits.dtype)


def operand(dtype: str, place: int, count: int) -> np.ndarray:
    """The first two operands start with every pair of special values. A first one of 16 bits goes through them all."""
    rng = np.random.default_rng([TYPES.index(dtype), place])
    special = special_values(dtype)
    grid = np.repeat(special, len(special)) if place == 0 else np.tile(special, len(special))
    values = np.concatenate([rng.permutation(grid) if place == 2 else grid, random_values(dtype, count, rng)])[:count]
    if place == 0 and asc.BITS[dtype] == 16 and count >= len(grid) + 2**16:
        values[-(2**16) :] = np.arange(2**16, dtype=np.uint16).view(DTYPES[dtype])
    return values


def program(inputs: Sequence[str], lines: Sequence[str], results: Sequence[str], count: int) -> str:
    """A graph that loads `%x0`, `%x1`..., runs some lines and stores `%y0`, `%y1`..."""

    def buffers(prefix: str, dtypes: Sequence[str]) -> str:
        return ", ".join(f"%{prefix}{i}: !asc.buffer<[{count}], {dtype}>" for i, dtype in enumerate(dtypes))

    return "\n".join([
        f"asc.graph @ops({buffers('in', inputs)}) -> ({buffers('out', results)}) {{",
        f"asc.axis @n original size <{count}>",
        *(f"%x{i} = asc.load %in{i} strides <1> : !asc.tensor<[@n], {dtype}>" for i, dtype in enumerate(inputs)),
        *lines,
        *(f"asc.store %y{i}, %out{i} strides <1>" for i in range(len(results))),
        "}",
    ])  # fmt: skip


def case_program(batch: Sequence[Case], count: int) -> tuple[str, list[tuple[str, int]]]:
    """One program for several cases, and the type and operand number of each of its inputs."""
    inputs = list(dict.fromkeys((dtype, place) for case in batch for place, dtype in enumerate(case.operands)))
    lines = []
    for i, case in enumerate(batch):
        operands = [f"%x{inputs.index((dtype, place))}" for place, dtype in enumerate(case.operands)]
        if case.kind in SHIFTS:  # an amount past the width has no meaning
            type = f"!asc.tensor<[@n], {case.result}>"
            lines.append(f"%most{i} = asc.constant <{asc.BITS[case.result] - 1}> : {type}")
            lines.append(f"%by{i} = asc.and {operands[1]}, %most{i} : {type}")
            operands[1] = f"%by{i}"
        lines.append(f"%y{i} = asc.{case.kind} {', '.join(operands)}{case.clauses} : !asc.tensor<[@n], {case.result}>")
    return program([dtype for dtype, _ in inputs], lines, [case.result for case in batch], count), inputs


def widened(x: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return x if x.dtype.kind in "iub" else x.astype(np.float64) * 1  # a NaN becomes quiet


def expected(case: Case, operands: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The answer in f64, and where there is one."""
    values = [asc.ConstantOp(0, dtype).result for dtype in case.operands]
    mode = case.clauses.split('"')[1:2]
    op = asc.ELEMENTWISE[case.kind](values, case.result, (), *mode)
    x, *others = map(widened, operands)
    if case.kind in SHIFTS:
        others[0] = (others[0] & asc.BITS[case.result] - 1).astype(x.dtype)
    defined = np.ones(x.shape, bool)
    if case.kind in DIVISIONS and case.result not in asc.FLOATS:
        defined = others[0] != 0
    elif case.kind in ("cast", "castu") and case.operands[0] in asc.FLOATS and case.result not in asc.FLOATS:
        low = 0 if case.kind == "castu" else -(2 ** (asc.BITS[case.result] - 1))
        defined = (np.trunc(x) >= low) & (np.trunc(x) < low + 2 ** asc.BITS[case.result])
    elif case.kind in PERIODIC:
        defined = ~(np.abs(x) > MAX_ANGLE) | np.isinf(x)
    elif case.kind == "copysign" or (case.kind == "bitcast" and case.operands[0] in asc.FLOATS):
        defined = ~np.isnan([x, *others][-1])  # the bits of a NaN do not survive the trip through f64
    elif case.kind in ("maxnum", "minnum"):
        defined = (x != 0) | (others[0] != 0)
    want = op.evaluate(x, *others)
    with np.errstate(all="ignore"):
        if case.kind == "tan":
            defined &= ~(np.abs(np.sin(2 * x)) < 0.01) | (np.abs(x) < 1)
        elif case.kind in ("fma", "axpy"):  # the product is rounded too, so what cancels or overflows is open
            product = x * others[0] if case.kind == "fma" else others[0] * others[1]
            defined = ~(np.abs(product) > np.minimum(2 * np.abs(want), 3e38)) & ~(np.abs(product) < 1e-37)
    return want, defined


class Tolerance(NamedTuple):
    unit: str
    """"ulp", "relative" or "absolute"."""
    limit: float


def tolerance(case: Case) -> Tolerance:
    if case.result in ("f16", "bf16"):
        return Tolerance("ulp", 1.5)
    if case.kind in ("sin", "cos", "gelu"):
        return Tolerance("absolute", 2e-6)
    return Tolerance("relative", 2e-5) if case.kind in ("pow", "powi", "erfc", "tan") else Tolerance("ulp", 4)


def errors(case: Case, got: np.ndarray, operands: Sequence[np.ndarray]) -> np.ndarray:
    """Each lane's error, in the unit of its tolerance. A wrong integer, NaN, infinity or sign of zero is infinite."""
    want, defined = expected(case, operands)
    if case.result not in asc.FLOATS:
        return np.where(defined & (got != want), np.inf, 0)
    info, got = ml_dtypes.finfo(DTYPES[case.result]), widened(got)
    with np.errstate(all="ignore"):
        top = 2.0**info.maxexp  # infinity counts as the number after the largest
        near, exact = np.clip(got, -top, top), np.clip(want, -top, top)
        size = np.clip(np.abs(exact), float(info.smallest_normal), float(info.max))
        ulp = np.ldexp(1.0, np.frexp(size)[1] - 1 - info.nmant)
        if case.kind in ("sin", "cos", "gelu"):  # near a zero, these are right to an absolute error only
            ulp = np.maximum(ulp, 2**-22)
        unit = {"ulp": ulp, "relative": size, "absolute": np.maximum(size, 1)}[tolerance(case).unit]
        error = np.abs(near - exact) / unit
        special = (got != want) & np.isinf(want) & ~(np.abs(got) >= float(info.max) / 2)
        special |= (got == 0) & (want == 0) & (np.signbit(got) != np.signbit(want))
        error = np.where(np.isnan(got) & np.isnan(want), 0, np.where(special | np.isnan(error), np.inf, error))
    return np.where(defined, error, 0)


class Worst(NamedTuple):
    error: float
    lane: str


def measure(batch: Sequence[Case], count: int, run: Callable[..., Sequence[np.ndarray]]) -> dict[Case, Worst]:
    """The worst lane of each case. `run` takes a program's text and its inputs."""
    text, inputs = case_program(batch, count)
    arrays = {(dtype, place): operand(dtype, place, count) for dtype, place in inputs}
    worst = {}
    for case, got in zip(batch, run(text, *arrays.values()), strict=True):
        operands = [arrays[dtype, place] for place, dtype in enumerate(case.operands)]
        error = errors(case, got, operands)
        lane = error.argmax()
        worst[case] = Worst(error[lane], f"{case} of {', '.join(str(x[lane]) for x in operands)} gave {got[lane]}")
    return worst
