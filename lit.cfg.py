"""The configuration of lit: `lit tests/filecheck`."""

import os
import shutil
import sys
from pathlib import Path

import lit.formats

root = Path(__file__).parent

config.name = "ascfuse"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "workloads", "examples", ".venv", "build"]
config.test_source_root = str(root)
config.test_exec_root = str(root / "build" / "lit")

# The tools of lit's own environment come first. Debian keeps MLIR's under /usr/lib.
path = os.pathsep.join([str(Path(sys.executable).parent), "/usr/lib/llvm-22/bin", os.environ["PATH"]])
config.environment["PATH"] = path
config.environment["PYTHONPATH"] = str(root)
config.environment |= {name: os.environ[name] for name in ("HOME", "XDG_CACHE_HOME", "CXX") if name in os.environ}
if shutil.which("mlir-opt", path=path):
    config.available_features.add("mlir-opt")

config.substitutions += [
    ("%workloads", str(root / "tests" / "workloads")),
    ("%examples", str(root / "examples")),
    ("%python", sys.executable),
]
