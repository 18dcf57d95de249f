"""Runs the benchmark, and prints each section as Markdown with its worst rows first."""

import argparse
from pathlib import Path

from benchmarks import calibration, compile_time, handtuned, host, search, short_axes, validation, vendor, workloads
from benchmarks.table import Options

SECTIONS = {
    "calibration": ("The model against Huawei's kit", calibration.run),
    "validation": ("The model against the vendor's add, mul and cast", validation.run),
    "workloads": ("Workloads on their large shapes", workloads.run_listed),
    "seeded": ("Workloads on seeded shapes", workloads.run_seeded),
    "dynamic": ("Dynamic against static kernels", workloads.run_dynamic),
    "short": ("Dynamic kernels on short axes", short_axes.run),
    "vendor": ("Against the vendor's operators", vendor.run),
    "handtuned": ("Against Huawei's hand-tuned kernels", handtuned.run),
    "search": ("The cost model against a search", search.run),
    "tiling": ("Host tiling", host.run_tiling),
    "compile": ("Compile time", compile_time.run),
}


def main() -> None:
    listing = "\n".join(f"  {name:13}{title}" for name, (title, _) in SECTIONS.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=f"sections:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="what to run (default: all)")
    parser.add_argument("--only", nargs="+", default=[], metavar="PATTERN", help="names or families, such as 'gelu*'")
    parser.add_argument("--seed", type=int, default=0, help="of the seeded shapes")
    parser.add_argument("--rows", type=int, default=10, help="how many of the worst rows a long table shows")
    parser.add_argument("--charts", type=Path, metavar="FOLDER", help="write the charts of docs/performance.md there")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(f"no section is called {unknown[0]!r}; choose from {', '.join(SECTIONS)}")
    if arguments.charts and not arguments.charts.is_dir():
        parser.error(f"{arguments.charts} is not a folder")
    options = Options(tuple(arguments.only), arguments.seed, arguments.rows, arguments.charts)
    for name in arguments.sections or SECTIONS:
        title, run = SECTIONS[name]
        print(f"### {title}", flush=True)
        run(options)
        print(flush=True)


if __name__ == "__main__":
    main()
