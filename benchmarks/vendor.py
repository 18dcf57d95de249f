"""ascfuse against the vendor's operators. Our times are modelled and theirs measured, so each ratio is a prediction."""

from statistics import geometric_mean, median

import ascfuse
from ascfuse.report import Report
from benchmarks.table import Options, measure, print_table, print_target
from benchmarks.vendor_programs import program_text
from benchmarks.vendor_rows import Row, vendor_rows

FUSED = ("rms_norm", "add_rms_norm", "layer_norm", "softmax", "rope", "dynamic_quant", "static_quant")
"""The families where the vendor's kernels are far from the roofline."""


def run(options: Options) -> None:
    rows = {name: row for name, row in vendor_rows().items() if options.wants(name, row.family)}
    reports = measure(rows, _profile)
    speedups = {name: rows[name].time_us / report.time_us for name, report in reports.items()}
    print_table(
        ("worst rows", "call", "vendor, us", "modelled, us", "predicted speed-up", "bound by"),
        [
            (
                name,
                rows[name],
                f"{rows[name].time_us:.1f}",
                f"{reports[name].time_us:.1f}",
                f"{speedups[name]:.2f}x",
                max(reports[name].kernels, key=lambda kernel: kernel.time_us).bound,
            )
            for name in options.worst({name: 1 / speedup for name, speedup in speedups.items()})
        ],
    )

    families: dict[str, list[float]] = {}
    for name, speedup in speedups.items():
        families.setdefault(rows[name].family, []).append(speedup)
    print_table(
        ("family", "rows", "predicted speed-up, geometric mean", "median", "least"),
        [
            (family, len(values), *(f"{figure(values):.2f}x" for figure in (geometric_mean, median, min)))
            for family, values in sorted(families.items(), key=lambda item: median(item[1]))
        ],
    )
    if fused := {family: geometric_mean(values) for family, values in families.items() if family in FUSED}:
        mean = geometric_mean(fused.values())
        print_target(f"Norms, softmax, rope and quantisation: {mean:.2f}x over {len(fused)} families", "2x", mean >= 2)
    if others := [speedup for family, speedup in fused.items() if family != "softmax"]:
        print(f"- The same without softmax, whose rows are all tiny: {geometric_mean(others):.2f}x")
    if plain := {family: median(values) for family, values in families.items() if family not in FUSED}:
        worst = min(plain, key=plain.__getitem__)
        print_target(f"The worst other family is {worst}, at {plain[worst]:.2f}x", "0.91x", plain[worst] >= 1 / 1.1)


def _profile(row: Row) -> Report:
    return ascfuse.compile(program_text(row), chip=row.chip).profile(l2="stream")
