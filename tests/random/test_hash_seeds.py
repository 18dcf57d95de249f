"""The emitted text does not depend on Python's hash seed."""

import json
import os
import subprocess
import sys
from random import Random

from tests.random.cases import draw_case

DIGESTS = """
import ascfuse, hashlib, json, sys
for text in json.load(sys.stdin):
    print(hashlib.sha256(repr(ascfuse.compile(text).files).encode()).hexdigest())
"""


def test_random_programs_compile_to_the_same_text():
    texts = [draw_case(Random(seed)).text for seed in range(40)]
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", DIGESTS], input=json.dumps(texts), text=True, env=os.environ | {"PYTHONHASHSEED": x}
        ).split()
        for x in "12"
    )
    assert len(first) == len(texts)
    assert first == second
