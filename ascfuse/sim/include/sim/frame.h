// Kernel qualifiers and launches, scalar types, tensors and synchronisation.
#pragma once

#include "recorder.h"

#define __global__
#define __aicore__
#define __gm__
#define __ubuf__
#define __schedmode__(mode)
#define GM_ADDR uint8_t *
#define ASCEND_IS_AIC (sim::core->cube)
#define ASCEND_IS_AIV (!sim::core->cube)

// A qualifier puts the kernel into a section, by which the launch tells its type.
#define __vector__ __attribute__((section("AIV_ONLY")))
#define __cube__ __attribute__((section("AIC_ONLY")))
#define __mix__(cubes, vectors) __attribute__((section("MIX_" #cubes "_" #vectors)))

#define KERNEL_TASK_TYPE_DEFAULT(type) \
    if (sim::declare(type)) return
constexpr sim::KernelType KERNEL_TYPE_AIV_ONLY{0, 1, 0}, KERNEL_TYPE_AIC_ONLY{1, 0, 0};
constexpr sim::KernelType KERNEL_TYPE_MIX_AIV_1_0{0, 1, 1}, KERNEL_TYPE_MIX_AIC_1_0{1, 0, 1};
constexpr sim::KernelType KERNEL_TYPE_MIX_AIC_1_1{1, 1, 1}, KERNEL_TYPE_MIX_AIC_1_2{1, 2, 1};

namespace sim {

inline KernelType qualifier(char *kernel) {
#define SIM_SECTION(name, type)                                                        \
    extern char start_##name[] __asm__("__start_" #name) __attribute__((weak));        \
    extern char stop_##name[] __asm__("__stop_" #name) __attribute__((weak));          \
    if (start_##name <= kernel && kernel < stop_##name) return KERNEL_TYPE_##type;
    SIM_SECTION(AIV_ONLY, AIV_ONLY) SIM_SECTION(MIX_0_1, MIX_AIV_1_0) SIM_SECTION(MIX_1_1, MIX_AIC_1_1)
    SIM_SECTION(AIC_ONLY, AIC_ONLY) SIM_SECTION(MIX_1_0, MIX_AIC_1_0) SIM_SECTION(MIX_1_2, MIX_AIC_1_2)
    return {};
}

}  // namespace sim

#define ICPU_RUN_KF(kernel, blocks, ...)                                                 \
    do {                                                                                 \
        auto sim_body = [&] { kernel(__VA_ARGS__); };                                    \
        auto sim_start = [](void *body) { (*(decltype(sim_body) *)body)(); };            \
        sim::launch(#kernel, {__LINE__}, sim::qualifier((char *)kernel), blocks, sim_start, &sim_body); \
    } while (0)

enum class KernelMode { MIX_MODE, AIC_MODE, AIV_MODE };
enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX };
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

struct half {
    uint16_t bits;
    half() = default;
    half(float value);
    operator float() const;
};

// The chip's compiler converts constants to it, but no variable.
struct bfloat16_t {
    uint16_t bits;
    bfloat16_t() = default;
    bfloat16_t(float value);
};

namespace sim {

template <class T> constexpr Type type = NO_TYPE;
#define SIM_TYPE(T, code) template <> inline constexpr Type type<T> = code;
SIM_TYPE(half, F16) SIM_TYPE(bfloat16_t, BF16) SIM_TYPE(float, F32) SIM_TYPE(double, F64) SIM_TYPE(bool, U8)
SIM_TYPE(int8_t, I8) SIM_TYPE(int16_t, I16) SIM_TYPE(int32_t, I32) SIM_TYPE(int64_t, I64)
SIM_TYPE(uint8_t, U8) SIM_TYPE(uint16_t, U16) SIM_TYPE(uint32_t, U32) SIM_TYPE(uint64_t, U64)

inline void resetMask() { core->mask[0] = core->mask[1] = ~uint64_t(0); }

}  // namespace sim

namespace AscendC {

using ::bfloat16_t;
using ::half;
using ::KernelMode;
using TEventID = int8_t;

enum class TPosition { GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC };
using QuePosition = TPosition;
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };
enum class CacheLine { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT };

// An event is 8 * its source pipe + its target pipe.
#define SIM_PAIR(a, b) a##_##b = 8 * PIPE_##a + PIPE_##b, b##_##a = 8 * PIPE_##b + PIPE_##a
enum class HardEvent {
    SIM_PAIR(S, V), SIM_PAIR(S, MTE2), SIM_PAIR(S, MTE3), SIM_PAIR(V, MTE2), SIM_PAIR(V, MTE3), SIM_PAIR(MTE2, MTE3),
    SIM_PAIR(M, MTE1), SIM_PAIR(M, MTE2), SIM_PAIR(M, FIX), SIM_PAIR(MTE1, MTE2), SIM_PAIR(MTE1, MTE3),
    SIM_PAIR(MTE1, FIX), SIM_PAIR(FIX, MTE2), SIM_PAIR(FIX, MTE3),
};

}  // namespace AscendC

namespace sim {

constexpr Space spaceOf(AscendC::TPosition position) {
    constexpr Space spaces[] = {GM, L1, L0A, L1, L0B, L1, BT, L0C, GM, UB, UB, UB};
    return spaces[int(position)];
}

template <class T> inline T getValue(Operand source, Site at) {
    const bool global = source.space == GM;
    call("GetValue", at, global ? source.address : 0, {source});
    return fromBits<T>(element(source, sizeof(T)));
}

inline void flag(const char *name, AscendC::HardEvent event, int64_t id, Site at) {
    if (!core->pipe && (id == 6 || id == 7)) refuse(at, "%s: event ids 6 and 7 are reserved", name);
    control(name, at, int(event) / 8, int(event) % 8, id);
}

}  // namespace sim

namespace AscendC {

template <class T> struct LocalTensor {
    sim::Operand place = {sim::UB, sim::type<T>, 0, 0, 1, 8};

    LocalTensor() = default;
    explicit LocalTensor(sim::Space space, int64_t address, int64_t limit)
        : place{space, sim::type<T>, address, limit, 1, 8} {}
    LocalTensor(TPosition position, int64_t address, int64_t count)
        : LocalTensor(sim::spaceOf(position), address, address + count * int64_t(sizeof(T))) {}

    LocalTensor operator[](uint32_t offset) const {
        return LocalTensor(place.space, place.address + int64_t(offset) * sizeof(T), place.limit);
    }
    template <class U> LocalTensor<U> ReinterpretCast() const {
        return LocalTensor<U>(place.space, place.address, place.limit);
    }
    // The upper half carries the end of the buffer, so that an address list can be checked as a tensor is.
    uint64_t GetPhyAddr(uint32_t offset = 0) const { return (*this)[offset].place.address + (place.limit << 32); }
    uint32_t GetSize() const { return (place.limit - place.address) / sizeof(T); }
    T GetValue(uint32_t offset, SIM_SITE) const { return sim::getValue<T>((*this)[offset].place, at); }
    template <class U> void SetValue(uint32_t offset, U value, SIM_SITE) const {
        sim::call("SetValue", at, sim::bits(T(value)), {(*this)[offset].place}, 1);
    }
    sim::Operand strided(int64_t block, int64_t repeat) const {
        return {place.space, place.type, place.address, place.limit, block, repeat};
    }
};

template <class T> struct GlobalTensor {
    sim::Operand place = {sim::GM, sim::type<T>, 0, 0, 1, 8};

    void SetGlobalBuffer(T *buffer, uint64_t = 0) { place.address = int64_t(buffer); }
    void SetL2CacheHint(CacheMode mode) { place.limit = mode == CacheMode::CACHE_MODE_DISABLE; }
    GlobalTensor operator[](uint64_t offset) const {
        GlobalTensor result = *this;
        result.place.address += offset * sizeof(T);
        return result;
    }
    template <class U> GlobalTensor<U> ReinterpretCast() const {
        return {{sim::GM, sim::type<U>, place.address, place.limit, 1, 8}};
    }
    T *GetPhyAddr(uint64_t offset = 0) const { return (T *)(*this)[offset].place.address; }
    T GetValue(uint64_t offset, SIM_SITE) const { return sim::getValue<T>((*this)[offset].place, at); }
};

inline int64_t GetBlockIdx() { return sim::core->index; }
inline int64_t GetBlockNum() { return sim::core->blocks; }
inline int64_t GetSubBlockIdx() { return sim::core->subBlock; }
inline int64_t GetTaskRatio() { return sim::core->ratio; }
inline int64_t GetTaskRation() { return sim::core->ratio; }
inline void SetKernelMode(KernelMode) {}

inline float ToFloat(bfloat16_t value) { return sim::fromBits<float>(int64_t(value.bits) << 16); }
inline bfloat16_t ToBfloat16(float value) { return value; }
template <class T, class U> inline U GetScalarBitcodeValue(T value) { return sim::fromBits<U>(sim::bits(value)); }

inline void InitSocState() {
    sim::core->counterMode = false;
    sim::resetMask();
}

inline void Trap(SIM_SITE) {
    sim::control("Trap", at);
    sim::answer();
}

template <HardEvent event> inline void SetFlag(int64_t id, SIM_SITE) { sim::flag("SetFlag", event, id, at); }
template <HardEvent event> inline void WaitFlag(int64_t id, SIM_SITE) { sim::flag("WaitFlag", event, id, at); }
template <pipe_t pipe> inline void PipeBarrier(SIM_SITE) { sim::control("PipeBarrier", at, pipe); }

template <bool isAIVOnly = true> inline void SyncAll(SIM_SITE) {
    PipeBarrier<PIPE_ALL>(at);
    sim::control("SyncAll", at, isAIVOnly);
}
template <uint8_t modeId, pipe_t pipe> inline void CrossCoreSetFlag(int64_t id, SIM_SITE) {
    sim::control("CrossCoreSetFlag", at, modeId, pipe, id);
}
template <uint8_t modeId = 0, pipe_t pipe = PIPE_S> inline void CrossCoreWaitFlag(int64_t id, SIM_SITE) {
    sim::control("CrossCoreWaitFlag", at, id);
}
template <class T, CacheLine lines, DcciDst = DcciDst::CACHELINE_OUT>
inline void DataCacheCleanAndInvalid(const GlobalTensor<T> &tensor, SIM_SITE) {
    const bool entire = lines == CacheLine::ENTIRE_DATA_CACHE;
    sim::call("DataCacheCleanAndInvalid", at, tensor.place.address, {tensor.place}, entire);
}

namespace Std {
template <class T> constexpr T min(T a, T b) { return b < a ? b : a; }
template <class T> constexpr T max(T a, T b) { return a < b ? b : a; }
}  // namespace Std

}  // namespace AscendC
