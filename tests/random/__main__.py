"""Runs random programs at length: `python -m tests.random --seed 1000 --count 5000`.

Each program has a seed of its own, so `--seed N --count 1` repeats one. A failure leaves its text, its inputs, its
options and its traceback in the folder.
"""

import argparse
import sys
import traceback
from pathlib import Path
from random import Random

import numpy as np

from tests.random.cases import check, draw_case, draw_tiling


def save(case, stem):
    stem.parent.mkdir(parents=True, exist_ok=True)
    shapes = [x.shape for x in case.inputs]
    stem.with_suffix(".mlir").write_text(f"// {case.chip}, {case.tile_options}, {shapes}\n{case.text}")
    stem.with_suffix(".txt").write_text(traceback.format_exc())
    np.savez(stem.with_suffix(".npz"), *case.inputs)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.random", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--failures", type=Path, default=Path("out/random"), metavar="FOLDER")
    options = parser.parse_args()
    failed = 0
    for done, seed in enumerate(range(options.seed, options.seed + options.count), 1):
        random = Random(seed)
        case = draw_case(random)
        try:
            case.tile_options = draw_tiling(random, case)
            check(case)
        except Exception as error:
            failed += 1
            save(case, options.failures / str(seed))
            print(f"seed {seed}: {type(error).__name__}: {str(error).splitlines()[0][:200]}", flush=True)
        if done % 100 == 0 or done == options.count:
            print(f"{done} programs, {failed} failed", flush=True)
    return bool(failed)


sys.exit(main())
