// What the API's functions and the recorder process (recorder.cpp) share.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace AscendC {
class TPipe;
}

namespace sim {

// The numbers of `Space` in records.py and of `DTYPES` in memory.py.
enum Space : int32_t { GM, UB, L1, L0A, L0B, L0C, BT };
enum Type : int32_t { NO_TYPE, F16, BF16, F32, I8, U8, I16, U16, I32, U32, I64, U64, F64 };

struct Operand {
    Space space;
    Type type;
    int64_t address;
    int64_t limit;  // on the chip, the end of the buffer; in global memory, 1 to bypass L2
    int64_t blockStride;
    int64_t repeatStride;
};

// The caller's line, as a trailing default argument.
struct Site {
    int line;
};
inline Site here(int line = __builtin_LINE()) { return {line}; }
#define SIM_SITE sim::Site at = sim::here()

// The cube and vector cores that each block starts, and whether they can signal each other.
struct KernelType {
    int cubes, vectors, mixed;
};

// The registers of the running core.
struct Core {
    bool cube;
    int64_t index, blocks, subBlock, ratio;
    bool counterMode;
    uint64_t mask[2];
    int64_t deqScale;  // the bits of a half, or -1 until it is set
    bool hf32;
    AscendC::TPipe *pipe;
};
extern Core *core;

void record(const char *name, int line, int64_t value, const Operand *operands, int operandCount, const int64_t *fields,
            int fieldCount);
// What the machine gives for the call just recorded.
int64_t answer();
// The bits of the element that the GetValue just recorded reads.
int64_t element(const Operand &source, int bytes);
[[noreturn]] void refuse(Site at, const char *format, ...);
// True while the launch only asks the kernel for its type.
bool declare(KernelType type);
void launch(const char *name, Site at, KernelType qualifier, int64_t blocks, void (*body)(void *), void *arguments);

template <int N, class... Fields>
inline void call(const char *name, Site at, int64_t value, const Operand (&operands)[N], Fields... fields) {
    const int64_t values[] = {int64_t(fields)..., 0};
    record(name, at.line, value, operands, N, values, sizeof...(fields));
}

template <class... Fields> inline void control(const char *name, Site at, Fields... fields) {
    const int64_t values[] = {int64_t(fields)..., 0};
    record(name, at.line, 0, nullptr, 0, values, sizeof...(fields));
}

template <class T> inline int64_t bits(const T &value) {
    int64_t result = 0;
    __builtin_memcpy(&result, &value, sizeof(T));
    return result;
}

template <class T> inline T fromBits(int64_t value) {
    T result;
    __builtin_memcpy((void *)&result, &value, sizeof(T));
    return result;
}

}  // namespace sim
