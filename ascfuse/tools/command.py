"""What the two commands share: how they start, read their input and end."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import ascfuse
from ascfuse import frontend, limits
from ascfuse.passes.runner import running


class ArgumentParser(argparse.ArgumentParser):
    """Refuses as the rest of a command does, with exit status 1."""

    def error(self, message: str) -> NoReturn:
        raise ascfuse.Error(message, note=f"see {self.prog} --help")

    def add_version(self) -> None:
        self.add_argument("--version", action="version", version=f"%(prog)s {ascfuse.__version__}")


def read_input(name: str) -> tuple[str, str]:
    """The text of the file, or of standard input for `-`, and what diagnostics call it."""
    if name == "-":
        return frontend.decode(sys.stdin.buffer.read(limits.FILE_BYTES + 1), "<stdin>"), "<stdin>"
    return frontend.read(Path(name)), name


def run_command(command: Callable[[], int]) -> int:
    """The command's exit status. A refusal is printed, without a traceback."""
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that writes are undone
    try:
        with running("the command"):
            status = command()
        sys.stdout.flush()
    except ascfuse.Error as error:
        print(error, file=sys.stderr)
        return 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush fails too
        return 1
    except (OSError, MemoryError) as error:
        print(ascfuse.Error(str(error) or "out of memory"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
    return status
