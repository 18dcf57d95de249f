"""Writes files so that a failure leaves what was there before."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from ascfuse.errors import Error

_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
"""These may stand for a plain file, which a rename would take from under the shell."""


def write_files(folder: Path, files: Mapping[str, str | bytes], signature: bytes = b"") -> list[Path]:
    """Puts `files` into `folder`, all of them or none, and touches nothing else there.

    A file that is there is replaced only if it holds the `signature`, in upper or lower case. The new ones are written
    to a hidden folder inside it and then renamed. How to undo a rename is noted before it.
    """
    paths = [folder / name for name in files]
    try:
        for path in paths if signature else ():
            if path.is_file() and signature not in path.read_bytes().lower():
                raise Error(f"{path} is there already, and ascfuse did not write it", note="choose another folder")
        with ExitStack() as undo:
            for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
                missing.mkdir(exist_ok=True)
                undo.callback(missing.rmdir)
            with tempfile.TemporaryDirectory(prefix=".ascfuse-", dir=folder) as staging:
                _replace(Path(staging), paths, list(files.values()))
            undo.pop_all()
    except OSError as error:
        raise Error(f"cannot write to {folder}: {error.strerror}") from None
    return paths


def write_file(path: Path, content: str | bytes) -> None:
    """As `write_files`, but through a link, and straight into a device, a pipe or an open stream."""
    if str(path).startswith(_STREAMS) or (path.exists() and not (path.is_file() or path.is_dir())):
        with path.open("ab") as stream:
            stream.write(_encoded(content))
    else:
        target = Path(os.path.realpath(path))
        write_files(target.parent, {target.name: content})


def _encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _replace(staging: Path, paths: list[Path], contents: list[str | bytes]) -> None:
    for number, (path, content) in enumerate(zip(paths, contents, strict=True)):
        if path.is_dir():
            raise Error(f"cannot write {path}: it is a folder")
        (staging / f"new{number}").write_bytes(_encoded(content))
        if path.exists():
            shutil.copymode(path, staging / f"new{number}")
    with ExitStack() as undo:
        for number, path in enumerate(paths):
            if path.exists() or path.is_symlink():
                shutil.copy2(path, staging / f"old{number}", follow_symlinks=False)
                undo.callback((staging / f"old{number}").replace, path)
            else:
                undo.callback(path.unlink, missing_ok=True)
            (staging / f"new{number}").replace(path)
        undo.pop_all()
