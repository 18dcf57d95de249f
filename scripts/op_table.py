"""Measures every elementwise op on the simulator, and writes the table at the end of docs/ops.md.

Run it as `python -m scripts.op_table`.
"""

import math
from collections.abc import Mapping
from pathlib import Path

import ascfuse
from ascfuse.dialects import asc
from ascfuse.dialects.asc.elementwise import DECLARATIONS
from ascfuse.frontend import make_context, parse
from ascfuse.passes.legalize import LegalizePass
from scripts.op_cases import TYPES, Case, Worst, case_program, cases, measure, tolerance

PAGE = Path(__file__).parents[1] / "docs" / "ops.md"
HEADING = "| op | types | meaning | instruction | count | f32 error | f16 | bf16 |\n|---|---|---|---|---|---|---|---|\n"
BATCH = 40
LANES = 4099
ALL_LANES = 2**16 + 2**11
"""Room for every 16-bit value, after the pairs of special ones."""


def simulate(text, *inputs):
    return ascfuse.compile(text).run(*inputs)


def measure_type(dtype: str) -> dict[Case, Worst]:
    """Unary ops on floats and on i16 get many lanes; the others are long, or have few cases to find."""
    worst = {}
    for count in (ALL_LANES, LANES):
        wants_all = count == ALL_LANES
        chosen = [x for x in cases(dtype) if (len(x.operands) == 1 and dtype in (*asc.FLOATS, "i16")) == wants_all]
        for start in range(0, len(chosen), BATCH):
            worst |= measure(chosen[start : start + BATCH], count, simulate)
    return worst


def instruction_count(case: Case) -> int:
    module = parse(case_program([case], LANES)[0], "ops.mlir")
    LegalizePass().apply(make_context(), module)
    return sum(isinstance(op, asc.ElementwiseOp) and op.KIND != "bitcast" for op in module.walk())


def _error(kind: str, dtype: str, worst: Mapping[Case, Worst]) -> str:
    found = [case for case in worst if case.kind == kind and case.operands[-1 if kind == "select" else 0] == dtype]
    found = [case for case in found if case.result == dtype]
    if not found:
        return ""
    error, unit = max(worst[case].error for case in found), tolerance(found[0]).unit
    if unit != "ulp":
        return f"{error:.1e} {unit}"
    return f"{math.ceil(error * 10 - 1e-3) / 10:g} ulp" if error else "exact"


def table(worst: Mapping[Case, Worst]) -> str:
    """The last three columns are empty for what was not measured."""
    rows = []
    for declared in DECLARATIONS:
        kind, has_floats = declared.kind, "f32" in declared.types
        types = "all" if has_floats and "i1" in declared.types else "floats" if has_floats else "integers"
        types = types if len(declared.types) > 2 else ", ".join(declared.types)
        counted = [
            dtype for dtype in ("f32", "i32", "i64") if dtype in declared.types and "U" not in declared.signature
        ]
        firsts = [next(case for case in cases(dtype) if case.kind == kind) for dtype in counted]
        counts = ", ".join(f"{dtype} {instruction_count(case)}" for dtype, case in zip(counted, firsts, strict=True))
        errors = [_error(kind, dtype, worst) for dtype in ("f32", "f16", "bf16")]
        meaning = declared.summary.replace("|", "\\|")
        rows.append(f"| {' | '.join([f'`{kind}`', types, meaning, declared.instruction or '', counts, *errors])} |\n")
    return HEADING + "".join(rows)


def main() -> None:
    worst = {case: lane for dtype in TYPES if dtype in asc.FLOATS for case, lane in measure_type(dtype).items()}
    PAGE.write_text(PAGE.read_text().partition(HEADING)[0] + table(worst))


if __name__ == "__main__":
    main()
