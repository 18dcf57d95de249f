"""Compiles a function's text, unchanged, with the host's C++ compiler, and keeps the result in a private cache."""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from ascfuse.errors import Error

INCLUDE = Path(__file__).parent / "include"

_FLAGS = ("-std=c++17", "-pipe", "-w", f"-I{INCLUDE}")
_LIBRARY_FLAGS = ("-DASCENDC_CPU_DEBUG=1", "-D__NPU_ARCH__=2201", "-fno-exceptions", "-fPIC", "-shared", "-nostdlib")
_KEPT_BUILDS = 4000


def build_recorder() -> Path:
    """The executable that loads and runs a library."""
    sources = [str(INCLUDE / name) for name in ("recorder.cpp", "library.cpp")]
    return _build(["-O2", "-rdynamic", *sources, "-ldl"], {})


def build_library(name: str, files: Mapping[str, str]) -> Path:
    """A function's kernels and host code as a shared library."""
    sources = [file for file in (f"{name}.asc", f"{name}_tiling.cpp") if file in files]
    return _build([*_LIBRARY_FLAGS, "-x", "c++", *(f"./{source}" for source in sources)], files)


def _build(arguments: Sequence[str], files: Mapping[str, str]) -> Path:
    command = [*_compiler(), *_FLAGS, *arguments]
    key = hashlib.sha256(repr((command, sorted(files.items()), _headers_digest())).encode()).hexdigest()
    try:
        folder = _cache_folder()
        built = folder / key
        if built.exists():
            built.touch()
            return built
        # Two processes may build the same thing at once: each works apart, and the rename is atomic.
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            for name, text in files.items():
                Path(scratch, Path(name).name).write_text(text, encoding="utf-8")
            result = subprocess.run(
                [*command, "-o", key], cwd=scratch, capture_output=True, text=True, errors="replace", check=False
            )
            if result.returncode:
                errors = [line for line in result.stderr.splitlines() if "error" in line]
                raise Error("the C++ compiler refused the kernel", note="\n".join(errors[:5]) or result.stderr.strip())
            Path(scratch, key).replace(built)
        if key.startswith("00"):
            _trim(folder)
    except OSError as error:
        raise Error(f"cannot build the kernel for the simulator: {error}") from None
    return built


def _compiler() -> list[str]:
    try:
        name, *options = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    except ValueError as error:
        raise Error(f"cannot read the command in CXX: {error}") from None
    path = shutil.which(name)
    if path is None:
        raise Error(f"the simulator needs a C++ compiler, and {name!r} was not found; install one or set CXX")
    return [str(Path(path).absolute()), *options]


@cache
def _headers_digest() -> str:
    texts = [path.read_bytes() for path in sorted(INCLUDE.rglob("*")) if path.is_file()]
    return hashlib.sha256(b"".join(texts)).hexdigest()


def _cache_folder() -> Path:
    """What is in the cache gets run, so nobody else may be able to write there."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ascfuse").absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise Error(f"other users can write to the build cache {folder}", note="remove it, or set XDG_CACHE_HOME")
    return folder


def _trim(folder: Path) -> None:
    """Drops the builds that were used longest ago. About one build in 256 calls this."""
    used = []
    for path in folder.glob("[0-9a-f]" * 64):
        try:
            used.append((path.stat().st_mtime, path))
        except FileNotFoundError:
            continue
    for _, path in sorted(used)[:-_KEPT_BUILDS]:
        path.unlink(missing_ok=True)
