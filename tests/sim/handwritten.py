"""Hand-written kernels, several to a compiled file, with the least host code that launches one of them."""

from dataclasses import dataclass

import numpy as np

from ascfuse import sim

PRELUDE = """
#include "kernel_operator.h"
using namespace AscendC;

template <class T = float> GlobalTensor<T> gm(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((__gm__ T *)address);
    return tensor;
}
template <class T = float> LocalTensor<T> at(TPosition position, int address, int bytes = 16384) {
    return LocalTensor<T>(position, address, bytes / sizeof(T));
}
template <class T = float> LocalTensor<T> ub(int address, int bytes = 16384) {
    return at<T>(TPosition::VECCALC, address, bytes);
}
template <HardEvent event> void sync() {
    SetFlag<event>(0);
    WaitFlag<event>(0);
}
void drain() { PipeBarrier<PIPE_ALL>(); }
"""

HOST = """
#include <stdint.h>
extern "C" {
int32_t k_tiling(const int64_t *dims, int64_t *tiling) {
    tiling[0] = dims[0], tiling[1] = dims[1];
    return dims[0] == 999;
}
const char *k_error(int32_t) { return "no such kernel"; }
void k_result_dims(const int64_t *tiling, int64_t *dims) { dims[0] = tiling[1]; }
int64_t k_workspace_size(const int64_t *) { return 1 << 18; }
const void *k_constants(int64_t *bytes) { return *bytes = 0, nullptr; }
}
"""


@dataclass(frozen=True)
class Kernel:
    """The body sees the global addresses `x` and `y` (inputs), `out` and `work`."""

    body: str
    blocks: int = 1
    qualifier: str = "__vector__"


class Kernels:
    def __init__(self, kernels):
        kernels = [kernel if isinstance(kernel, Kernel) else Kernel(kernel) for kernel in kernels]
        self.numbers = {kernel: number for number, kernel in enumerate(kernels)}
        text = PRELUDE
        for kernel, number in self.numbers.items():
            text += (
                f"__global__ {kernel.qualifier} void k{number}(GM_ADDR x, GM_ADDR y, GM_ADDR out, GM_ADDR work) {{\n"
            )
            text += f"{kernel.body}\n}}\n"
        text += 'extern "C" int32_t k_launch('
        text += "int64_t *tiling, uint8_t **in, uint8_t **out, void *, uint8_t *work, void *) {\n"
        for kernel, number in self.numbers.items():
            text += f"if (*tiling == {number}) ICPU_RUN_KF(k{number}, {kernel.blocks}, in[1], in[2], out[0], work);\n"
        self.text = text + "return 0;\n}\n"

    def source(self, dtype="f4"):
        return sim.Source("k", {"k.asc": self.text, "k_tiling.cpp": HOST}, [(np.dtype(dtype), 1)])

    def inputs(self, kernel, x=None, y=None, size=4096):
        """The shape of a first, empty input carries the kernel's number and the size of the result."""
        number = self.numbers[kernel if isinstance(kernel, Kernel) else Kernel(kernel)]
        return [np.empty((number, size, 0)), *(np.zeros(4096, "f4") if a is None else a for a in (x, y))]

    def run(self, kernel, x=None, y=None, size=4096, dtype="f4"):
        return sim.run(self.source(dtype), "910b1", self.inputs(kernel, x, y, size))[0]

    def signature(self, kernel, x=None, y=None, size=4096):
        return [(array.shape, array.dtype) for array in self.inputs(kernel, x, y, size)]
