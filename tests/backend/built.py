"""Compiled functions that are built directly with the builders, and host code loaded into the test's process."""

import ctypes
import subprocess

from xdsl.dialects.builtin import ModuleOp, StringAttr, i64

from ascfuse.dialects import asc
from ascfuse.dialects.ascendc.ops import CHIP, HOST_FUNCTIONS, TASK
from ascfuse.passes.lower.builder import KernelBuilder
from ascfuse.passes.lower.frame import ADDRESS
from ascfuse.passes.lower.kernels import function_op
from ascfuse.passes.lower.tiling import field_reader


def module_of(kernel=None, tiling=None, result_size=0, dtype="f32"):
    """`kernel(b, address)` writes the one result. `tiling(b)` sees the input dimensions as the symbols A, B and C."""
    device = KernelBuilder(None)
    address = device.body.insert_arg(ADDRESS, 0)
    if kernel:
        kernel(device, address)
    host = KernelBuilder(lambda name: host.result("InputDim", name, i64, "ABC".index(name)))
    if tiling:
        tiling(host)
    launch, header = field_reader(), field_reader()
    launch.call("Launch", "k", 1, [launch.result("ResultAddress", "y", ADDRESS, 0)])
    result = header.result("Result", "", asc.buffer_type([result_size], dtype), "y").owner
    result.detach()
    bodies = host.finish(), field_reader().finish(result_size), field_reader().finish(0), launch.finish()
    functions = [function_op(name, body, {}) for name, body in zip(HOST_FUNCTIONS, bodies, strict=True)]
    entry = function_op("k", device.finish(), {TASK: StringAttr("aiv_only")})
    module = ModuleOp([ModuleOp([result, entry, *functions], {CHIP: StringAttr("910b1")}, StringAttr("f"))])
    module.verify()
    return module


class Host:
    """A function's tiling code. It is built to stop at any signed overflow or division by zero."""

    def __init__(self, name, files, folder):
        for file, text in files.items():
            (folder / file).write_text(text)
        flags = "-std=c++17 -Wall -Wextra -Werror -fsanitize=undefined -fsanitize-undefined-trap-on-error -shared -fPIC"
        subprocess.run(["c++", *flags.split(), f"{name}_tiling.cpp", "-o", "host.so"], cwd=folder, check=True)
        self.name, self.library = name, ctypes.CDLL(str(folder / "host.so"))
        self.fields = (ctypes.c_int64 * 4096)()

    def call(self, function, restype, *arguments):
        pointer = self.library[f"{self.name}_{function}"]
        pointer.restype = restype
        return pointer(*arguments)

    def tile(self, *dims):
        """None, or why the shapes are refused."""
        code = self.call("tiling", ctypes.c_int32, (ctypes.c_int64 * len(dims))(*dims), self.fields)
        return self.call("error", ctypes.c_char_p, code).decode() if code else None

    def workspace(self):
        return self.call("workspace_size", ctypes.c_int64, self.fields)
