"""`ascfuse-opt`: runs passes over MLIR, with mlir-opt's flags."""

import argparse
import io
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.printer import Printer
from xdsl.utils.target import Target

from ascfuse import frontend
from ascfuse.dialects import DIALECTS
from ascfuse.errors import Error
from ascfuse.files import write_file
from ascfuse.passes.runner import running
from ascfuse.tools.command import ArgumentParser, read_input, run_command
from ascfuse.tools.expectations import unmet_expectations
from ascfuse.tools.irdl import export_irdl
from ascfuse.tools.pass_pipeline import STEPS, Step, describe_steps, make_step, parse_pipeline

_SPLIT_MARKER = "// -----"
_SWITCHES = {
    "split-input-file": f"treat the parts between '{_SPLIT_MARKER}' lines as separate inputs",
    "verify-diagnostics": "succeed if the errors are those that expected-error comments name",
    "allow-unregistered-dialect": "take ops of unknown dialects, in generic form",
    "mlir-print-op-generic": "print ops in generic form",
    "mlir-print-debuginfo": "print locations",
    "mlir-print-ir-after-all": "print the IR to standard error after each pass",
    "export-irdl": "print the asc and ascendc dialects as IRDL, and read no input",
    "mlir-timing": "print the time of each pass to standard error",
}


class _ArgumentParser(ArgumentParser):
    def format_help(self) -> str:
        return f"{super().format_help()}\n{describe_steps()}\n"


def _parse_arguments(arguments: Sequence[str]) -> tuple[argparse.Namespace, list[Step]]:
    parser = _ArgumentParser("ascfuse-opt", description="Runs passes over MLIR, as mlir-opt does.", allow_abbrev=False)
    parser.add_version()
    parser.add_argument("input", nargs="?", default="-", help="an MLIR file; by default, standard input")
    parser.add_argument("-o", dest="output", default="-", metavar="FILE", help="by default, standard output")
    parser.add_argument("-p", "--pass-pipeline", metavar="PIPELINE", help="builtin.module(a,b{x=1}), or just a,b{x=1}")
    for switch, meaning in _SWITCHES.items():
        parser.add_argument(f"--{switch}", action="store_true", help=meaning)

    # Pass flags keep their order and take a value only after `=`. Like all of LLVM's flags, they may have one dash.
    steps, others = [], []
    for argument in arguments:
        name, _, options = argument.lstrip("-").partition("=")
        if argument.startswith("-") and name in STEPS:
            steps.append(make_step(name, options))
        elif argument.startswith("-") and name in (*_SWITCHES, "pass-pipeline"):
            others.append("--" + argument.lstrip("-"))
        else:
            others.append(argument)
    parsed = parser.parse_args(others)
    if parsed.pass_pipeline is not None:
        if steps:
            parser.error("--pass-pipeline cannot be used with the flags of single passes")
        steps = parse_pipeline(parsed.pass_pipeline)
    if early := [step.name for step in steps[:-1] if isinstance(step, Target)]:
        parser.error(f"{early[0]} must come last, since what it prints is not IR")
    return parsed, steps


def _split(text: str) -> Iterator[str]:
    """The parts of the text, each after enough empty lines to keep its line numbers."""
    lines = 0
    for part in re.split(rf"(?m)^[ \t]*{_SPLIT_MARKER}[ \t\r]*$", text.removeprefix("\ufeff")):
        yield "\n" * lines + part
        lines += part.count("\n")


class _Driver:
    def __init__(self, options: argparse.Namespace, steps: Sequence[Step]) -> None:
        self.options, self.steps = options, steps
        self.seconds = defaultdict[str, float](float)

    def run(self) -> int:
        if self.options.export_irdl:
            self.write(export_irdl([load() for load in DIALECTS.values()]))
            return 0
        text, filename = read_input(self.options.input)
        outputs: list[str] = []
        errors: list[Error] = []
        for source in _split(text) if self.options.split_input_file else [text]:
            output, raised = "", []
            try:
                output = self.transform(source, filename)
            except Error as error:
                raised.append(error)
            outputs.append(output)
            verifying = self.options.verify_diagnostics
            errors += unmet_expectations(source, filename, next(iter(raised), None)) if verifying else raised
        for error in errors:
            print(error, file=sys.stderr)
        if self.options.output == "-" or not errors:
            self.write(f"{_SPLIT_MARKER}\n".join(outputs))
        if self.options.mlir_timing:
            self.print_timing()
        return 1 if errors else 0

    def write(self, output: str) -> None:
        if self.options.output == "-":
            sys.stdout.buffer.write(output.encode())
        else:
            write_file(Path(self.options.output), output)

    def transform(self, source: str, filename: str) -> str:
        context = frontend.make_context(self.options.allow_unregistered_dialect)
        with self.timed("Parser"):
            module = frontend.parse(source, filename, context)
        for step in self.steps:
            with running(step.name, module), self.timed(step.name):
                if isinstance(step, Target):
                    step.emit(context, module, text := io.StringIO())
                    return text.getvalue()
                step.apply(context, module)
            with self.timed("Verifier"):
                frontend.verify(module)
            if self.options.mlir_print_ir_after_all:
                print(f"// -----// IR Dump After {step.name} //----- //\n{self.text_of(module)}", file=sys.stderr)
        with self.timed("Output"):
            return self.text_of(module)

    def text_of(self, module: ModuleOp) -> str:
        text, generic, located = io.StringIO(), self.options.mlir_print_op_generic, self.options.mlir_print_debuginfo
        with running("the printer", module):
            Printer(text, print_generic_format=generic, print_debuginfo=located).print_op(module)
        return text.getvalue() + "\n"

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start

    def print_timing(self) -> None:
        total, rule = sum(self.seconds.values()), f"==={'-' * 73}==="
        print(f"{rule}\n{'... Execution time report ...':^79}\n{rule}", file=sys.stderr)
        print(f"  Total Execution Time: {total:.4f} seconds\n\n  ----Wall Time----  ----Name----", file=sys.stderr)
        for name, seconds in (*self.seconds.items(), ("Total", total)):
            print(f"  {seconds:8.4f} ({seconds / (total or 1):6.1%})  {name}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(lambda: _Driver(*_parse_arguments(sys.argv[1:] if arguments is None else arguments)).run())
