"""A profile in each of its forms."""

import json
from itertools import pairwise

import pytest

from ascfuse import sim
from ascfuse.report import KernelFacts, make_report
from ascfuse.sim.timing import Timing
from ascfuse.target.chips import CHIPS
from benchmarks import calibration, handwritten

CHIP = CHIPS["910b1"]
COUNT = 1 << 24
FACTS = KernelFacts(("load", "load", "add", "store"), "flat", {"nt": 16256}, "the function ends", 6 * COUNT)


def profile(name="add", blocks=48, count=COUNT, launches=1):
    kernel = handwritten.elementwise(count, blocks, 16256, calibration.APART, grain=256)
    timing = sim.profile(kernel.source(), CHIP, [((count,), handwritten.F16)] * 2, trace=True)
    return make_report(
        name, Timing(timing.launches * launches), CHIP, "stream", [FACTS] * launches, 4 * count, 2 * count
    )


def test_figures():
    report = profile()
    assert report.gm_bytes == report.least_bytes == 6 * COUNT
    assert report.roofline_us == pytest.approx(1 + 6 * COUNT / 1.8e6)
    assert report.kernels[0].share == report.share == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize(
    ("blocks", "count", "bound"), [(48, COUNT, "HBM"), (2, COUNT, "vector MTE2"), (48, 1 << 14, "launch")]
)
def test_what_bounds_a_kernel(blocks, count, bound):
    assert profile(blocks=blocks, count=count).kernels[0].bound == bound


def test_text_and_json_agree():
    report = profile()
    text, (kernel,) = str(report), json.loads(report.to_json())["kernels"]
    assert f"modelled time {kernel['time_us']:.1f} us" in text
    assert f"HBM {kernel['busy']['HBM']:.0%}" in text
    for expected in ("load x2, add, store", "nt=16256", "48 vector", "96.0 MiB moved (1.00x the least)", FACTS.stopped):
        assert expected in text
    assert (kernel["tiles"], kernel["vector_cores"], kernel["stopped"]) == (FACTS.tiles, 48, FACTS.stopped)


def test_slices_of_a_trace_follow_each_other():
    report = profile(blocks=3, launches=2)
    threads = {}
    for event in json.loads(report.to_trace())["traceEvents"]:
        if event["ph"] == "X":
            threads.setdefault(event["tid"], []).append((event["ts"], event["ts"] + event["dur"]))
    assert len(threads) == 1 + 3 * 3
    assert all(end <= start + 1e-6 for slices in threads.values() for (_, end), (start, _) in pairwise(slices))
    assert max(slices[-1][1] for slices in threads.values()) == pytest.approx(report.time_us, abs=1e-3)


def test_the_page_stands_alone_and_names_stay_text():
    page = profile(name="<script>alert(1)</script>").to_html()
    assert "<script" not in page and "&lt;script&gt;" in page and "http" not in page
    assert "vector core 47 MTE3" in page and page.count("<circle") == 1


def test_a_program_with_no_launch():
    report = make_report("empty", Timing(()), CHIP, "stream", [], 0, 0)
    assert report.time_us == 0 and "0 kernels" in str(report) and "0 kernels" in report.to_html()
