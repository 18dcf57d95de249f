"""Writes files so that a failure leaves what was there before."""

import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from ascfuse.errors import Error


def write_files(folder: Path, files: Mapping[str, str | bytes]) -> list[Path]:
    """Puts `files` into `folder`, all of them or none, and touches nothing else there.

    They are written to a hidden folder inside it and then renamed. How to undo a rename is noted before it.
    """
    paths = [folder / name for name in files]
    try:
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
    """As `write_files`, but through a link, and straight into a device or a pipe."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        path.write_bytes(_encoded(content))
    else:
        write_files(path.resolve().parent, {path.resolve().name: content})


def _encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _replace(staging: Path, paths: list[Path], contents: list[str | bytes]) -> None:
    for number, (path, content) in enumerate(zip(paths, contents, strict=True)):
        if path.is_dir():
            raise Error(f"cannot write {path}: it is a folder")
        (staging / f"new{number}").write_bytes(_encoded(content))
    with ExitStack() as undo:
        for number, path in enumerate(paths):
            if path.exists() or path.is_symlink():
                shutil.copy2(path, staging / f"old{number}", follow_symlinks=False)
                undo.callback((staging / f"old{number}").replace, path)
            else:
                undo.callback(path.unlink, missing_ok=True)
            (staging / f"new{number}").replace(path)
        undo.pop_all()
