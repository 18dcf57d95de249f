// Vector instructions. Each is recorded with the mask register as it stands when the instruction issues.
#pragma once

#include "queues.h"

namespace AscendC {

constexpr uint64_t MASK_PLACEHOLDER = 0;

enum class MaskMode { NORMAL, COUNTER };
enum class CMPMODE { LT, GT, EQ, LE, GE, NE };
enum class SELMODE { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class RoundMode { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };
enum class ReduceOrder { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };

struct BinaryRepeatParams {
    int64_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
    int64_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
    BinaryRepeatParams() = default;
    BinaryRepeatParams(int64_t dstBlk, int64_t src0Blk, int64_t src1Blk, int64_t dstRep, int64_t src0Rep,
                       int64_t src1Rep)
        : dstBlkStride(dstBlk), src0BlkStride(src0Blk), src1BlkStride(src1Blk), dstRepStride(dstRep),
          src0RepStride(src0Rep), src1RepStride(src1Rep) {}
};

// A struct of four fields, each followed by its default.
#define SIM_PARAMS(Name, a, a0, b, b0, c, c0, d, d0)                                 \
    struct Name {                                                                    \
        int64_t a = a0, b = b0, c = c0, d = d0;                                      \
        Name() = default;                                                            \
        Name(int64_t a, int64_t b, int64_t c, int64_t d) : a(a), b(b), c(c), d(d) {} \
    };
SIM_PARAMS(UnaryRepeatParams, dstBlkStride, 1, srcBlkStride, 1, dstRepStride, 8, srcRepStride, 8)
SIM_PARAMS(CopyRepeatParams, dstStride, 0, srcStride, 0, dstRepeatSize, 8, srcRepeatSize, 8)
SIM_PARAMS(GatherMaskParams, src0BlockStride, 1, repeatTimes, 0, src0RepeatStride, 8, src1RepeatStride, 8)

struct BrcbRepeatParams {
    int64_t dstBlkStride = 1, dstRepStride = 8;
    BrcbRepeatParams() = default;
    BrcbRepeatParams(int64_t dstBlk, int64_t dstRep) : dstBlkStride(dstBlk), dstRepStride(dstRep) {}
};

struct TransDataTo5HDParams {
    bool dstHighHalf = false, srcHighHalf = false;
    int64_t repeatTimes = 1, dstRepStride = 0, srcRepStride = 0;
    TransDataTo5HDParams() = default;
    TransDataTo5HDParams(bool dstHigh, bool srcHigh, int64_t repeats, int64_t dstRep, int64_t srcRep)
        : dstHighHalf(dstHigh), srcHighHalf(srcHigh), repeatTimes(repeats), dstRepStride(dstRep),
          srcRepStride(srcRep) {}
};

}  // namespace AscendC

namespace sim {

// The `mask` argument: a count of leading lanes, or a bit for each lane.
struct Mask {
    int64_t lanes = 0;
    const uint64_t *bits = nullptr;
    Mask(int64_t lanes) : lanes(lanes) {}
    template <class T> Mask(const T *bits) : bits(bits) {}
};

// How far an instruction runs: the mask register, its mode and the number of repeats.
struct Extent {
    bool countForm, counterMode;
    uint64_t low, high;
    int64_t repeats;
};

// The repeat form, on elements of `bytes`. It loads the mask register first if `setMask`.
Extent repeated(bool setMask, Mask mask, int64_t repeats, int bytes, Site at);
// The count form, which leaves normal mode and a full mask behind.
Extent counted(int64_t count);

constexpr int wider(int a, int b) { return a > b ? a : b; }

// A dense operand of a call whose widest elements have `bytes`.
template <class T> inline Operand dense(const AscendC::LocalTensor<T> &tensor, int bytes) {
    return tensor.strided(1, 8 * sizeof(T) / bytes);
}

template <int N, class... Fields>
inline void vector(const char *name, Site at, Extent e, int64_t scalar, const Operand (&operands)[N],
                   Fields... fields) {
    call(name, at, scalar, operands, e.countForm, e.counterMode, e.low, e.high, e.repeats, fields...);
}

}  // namespace sim

namespace AscendC {

inline void SetMaskCount(SIM_SITE) {
    sim::core->counterMode = true;
    sim::control("SetMaskCount", at);
}
inline void SetMaskNorm(SIM_SITE) {
    sim::core->counterMode = false;
    sim::control("SetMaskNorm", at);
}
inline void ResetMask(SIM_SITE) {
    sim::resetMask();
    sim::control("ResetMask", at);
}
template <class T, MaskMode mode = MaskMode::NORMAL> inline void SetVectorMask(uint64_t high, uint64_t low, SIM_SITE) {
    const uint64_t bits[] = {low, high};
    sim::repeated(true, bits, 0, sizeof(T), at);
    sim::control("SetVectorMask", at);
}
template <class T, MaskMode mode = MaskMode::NORMAL> inline void SetVectorMask(int64_t length, SIM_SITE) {
    if (mode == MaskMode::COUNTER) return SetVectorMask<T, mode>(0, length, at);
    sim::repeated(true, length, 0, sizeof(T), at);
    sim::control("SetVectorMask", at);
}
inline void SetDeqScale(half scale, SIM_SITE) {
    sim::core->deqScale = scale.bits;
    sim::control("SetDeqScale", at);
}
enum class SaturationMode { FLOAT };
template <SaturationMode> inline void SetSaturationFlag(bool enable, SIM_SITE) {
    sim::control("SetSaturationFlag", at, enable);
}

#define SIM_TENSOR(T) const LocalTensor<T> &
#define SIM_REPEATS sim::Mask mask, int64_t repeats
#define SIM_REPEATED(bytes) sim::repeated(isSetMask, mask, repeats, bytes, at)
#define SIM_UNARY_OPERANDS dst.strided(p.dstBlkStride, p.dstRepStride), src.strided(p.srcBlkStride, p.srcRepStride)
#define SIM_FIRST_OPERANDS dst.strided(p.dstBlkStride, p.dstRepStride), src0.strided(p.src0BlkStride, p.src0RepStride)
#define SIM_BINARY_OPERANDS SIM_FIRST_OPERANDS, src1.strided(p.src1BlkStride, p.src1RepStride)

// In these macros U is the type of the sources, and the trailing arguments are the template's type parameters.
#define SIM_BINARY(Name, U, ...)                                                                                   \
    template <__VA_ARGS__>                                                                                         \
    inline void Name(SIM_TENSOR(T) dst, SIM_TENSOR(U) src0, SIM_TENSOR(U) src1, int64_t count, SIM_SITE) {         \
        sim::vector(#Name, at, sim::counted(count), 0,                                                             \
                    {dst.place, sim::dense(src0, sizeof(T)), sim::dense(src1, sizeof(T))});                        \
    }                                                                                                              \
    template <__VA_ARGS__, bool isSetMask = true>                                                                  \
    inline void Name(SIM_TENSOR(T) dst, SIM_TENSOR(U) src0, SIM_TENSOR(U) src1, SIM_REPEATS,                       \
                     const BinaryRepeatParams &p, SIM_SITE) {                                                      \
        sim::vector(#Name, at, SIM_REPEATED(sizeof(T)), 0, {SIM_BINARY_OPERANDS});                                 \
    }

#define SIM_WITH_SCALAR(Name, U, ...)                                                                              \
    template <__VA_ARGS__, bool isSetMask = true>                                                                  \
    inline void Name(SIM_TENSOR(T) dst, SIM_TENSOR(U) src, const U &scalar, int64_t count, SIM_SITE) {             \
        sim::vector(#Name, at, isSetMask ? sim::counted(count) : sim::repeated(false, count, 1, sizeof(T), at),    \
                    sim::bits(scalar), {dst.place, sim::dense(src, sizeof(T))});                                   \
    }                                                                                                              \
    template <__VA_ARGS__, bool isSetMask = true>                                                                  \
    inline void Name(SIM_TENSOR(T) dst, SIM_TENSOR(U) src, const U &scalar, SIM_REPEATS,                           \
                     const UnaryRepeatParams &p, SIM_SITE) {                                                       \
        sim::vector(#Name, at, SIM_REPEATED(sizeof(T)), sim::bits(scalar), {SIM_UNARY_OPERANDS});                  \
    }

#define SIM_UNARY(Name)                                                                                            \
    template <class T> inline void Name(SIM_TENSOR(T) dst, SIM_TENSOR(T) src, int64_t count, SIM_SITE) {           \
        sim::vector(#Name, at, sim::counted(count), 0, {dst.place, src.place});                                    \
    }                                                                                                              \
    template <class T, bool isSetMask = true>                                                                      \
    inline void Name(SIM_TENSOR(T) dst, SIM_TENSOR(T) src, SIM_REPEATS, const UnaryRepeatParams &p, SIM_SITE) {    \
        sim::vector(#Name, at, SIM_REPEATED(sizeof(T)), 0, {SIM_UNARY_OPERANDS});                                  \
    }

SIM_BINARY(Add, T, class T) SIM_BINARY(Sub, T, class T) SIM_BINARY(Mul, T, class T) SIM_BINARY(Div, T, class T)
SIM_BINARY(Max, T, class T) SIM_BINARY(Min, T, class T) SIM_BINARY(And, T, class T) SIM_BINARY(Or, T, class T)
SIM_BINARY(FusedMulAdd, T, class T) SIM_BINARY(MulAddDst, U, class T, class U)
SIM_WITH_SCALAR(Adds, T, class T) SIM_WITH_SCALAR(Muls, T, class T) SIM_WITH_SCALAR(Maxs, T, class T)
SIM_WITH_SCALAR(Mins, T, class T) SIM_WITH_SCALAR(LeakyRelu, T, class T) SIM_WITH_SCALAR(Axpy, U, class T, class U)
SIM_WITH_SCALAR(ShiftLeft, T, class T) SIM_WITH_SCALAR(ShiftRight, T, class T)
SIM_UNARY(Exp) SIM_UNARY(Ln) SIM_UNARY(Sqrt) SIM_UNARY(Rsqrt) SIM_UNARY(Reciprocal) SIM_UNARY(Abs) SIM_UNARY(Relu)
SIM_UNARY(Not)

template <class T, class U>
inline void Cast(SIM_TENSOR(T) dst, SIM_TENSOR(U) src, RoundMode mode, int64_t count, SIM_SITE) {
    constexpr int bytes = sim::wider(sizeof(T), sizeof(U));
    sim::vector("Cast", at, sim::counted(count), 0, {sim::dense(dst, bytes), sim::dense(src, bytes)}, mode,
                sim::core->deqScale);
}
template <class T, class U, bool isSetMask = true>
inline void Cast(SIM_TENSOR(T) dst, SIM_TENSOR(U) src, RoundMode mode, SIM_REPEATS, const UnaryRepeatParams &p,
                 SIM_SITE) {
    sim::vector("Cast", at, SIM_REPEATED(sim::wider(sizeof(T), sizeof(U))), 0, {SIM_UNARY_OPERANDS}, mode,
                sim::core->deqScale);
}

template <class T> inline void Duplicate(SIM_TENSOR(T) dst, const T &scalar, int64_t count, SIM_SITE) {
    sim::vector("Duplicate", at, sim::counted(count), sim::bits(scalar), {dst.place});
}
template <class T, bool isSetMask = true>
inline void Duplicate(SIM_TENSOR(T) dst, const T &scalar, SIM_REPEATS, int64_t blockStride, int64_t repeatStride,
                      SIM_SITE) {
    sim::vector("Duplicate", at, SIM_REPEATED(sizeof(T)), sim::bits(scalar), {dst.strided(blockStride, repeatStride)});
}

template <class T, bool isSetMask = true>
inline void Copy(SIM_TENSOR(T) dst, SIM_TENSOR(T) src, SIM_REPEATS, const CopyRepeatParams &p, SIM_SITE) {
    sim::vector("Copy", at, SIM_REPEATED(sizeof(T)), 0,
                {dst.strided(p.dstStride, p.dstRepeatSize), src.strided(p.srcStride, p.srcRepeatSize)});
}

// The count forms of the comparisons run whole repeats, and leave the mask mode as it is.
#define SIM_WHOLE_REPEATS sim::Extent{true, sim::core->counterMode, uint64_t(count), 0, 0}
template <class T, class U>
inline void Compare(SIM_TENSOR(U) dst, SIM_TENSOR(T) src0, SIM_TENSOR(T) src1, CMPMODE mode, int64_t count, SIM_SITE) {
    sim::vector("Compare", at, SIM_WHOLE_REPEATS, 0, {dst.place, src0.place, src1.place}, mode);
}
template <class T, class U, bool isSetMask = true>
inline void Compare(SIM_TENSOR(U) dst, SIM_TENSOR(T) src0, SIM_TENSOR(T) src1, CMPMODE mode, SIM_REPEATS,
                    const BinaryRepeatParams &p, SIM_SITE) {
    sim::vector("Compare", at, SIM_REPEATED(sizeof(T)), 0, {SIM_BINARY_OPERANDS}, mode);
}
template <class T, class U>
inline void CompareScalar(SIM_TENSOR(U) dst, SIM_TENSOR(T) src, const T scalar, CMPMODE mode, int64_t count, SIM_SITE) {
    sim::vector("CompareScalar", at, SIM_WHOLE_REPEATS, sim::bits(scalar), {dst.place, src.place}, mode);
}
template <class T, class U, bool isSetMask = true>
inline void CompareScalar(SIM_TENSOR(U) dst, SIM_TENSOR(T) src, const T scalar, CMPMODE mode, SIM_REPEATS,
                          const UnaryRepeatParams &p, SIM_SITE) {
    sim::vector("CompareScalar", at, SIM_REPEATED(sizeof(T)), sim::bits(scalar), {SIM_UNARY_OPERANDS}, mode);
}

template <class T, class U>
inline void Select(SIM_TENSOR(T) dst, SIM_TENSOR(U) bits, SIM_TENSOR(T) src0, SIM_TENSOR(T) src1, SELMODE mode,
                   int64_t count, SIM_SITE) {
    sim::vector("Select", at, sim::counted(count), 0, {dst.place, src0.place, src1.place, bits.place}, mode);
}
template <class T, class U, bool isSetMask = true>
inline void Select(SIM_TENSOR(T) dst, SIM_TENSOR(U) bits, SIM_TENSOR(T) src0, SIM_TENSOR(T) src1, SELMODE mode,
                   SIM_REPEATS, const BinaryRepeatParams &p, SIM_SITE) {
    sim::vector("Select", at, SIM_REPEATED(sizeof(T)), 0, {SIM_BINARY_OPERANDS, bits.place}, mode);
}
template <class T, class U>
inline void Select(SIM_TENSOR(T) dst, SIM_TENSOR(U) bits, SIM_TENSOR(T) src0, T scalar, SELMODE mode, int64_t count,
                   SIM_SITE) {
    sim::vector("Select", at, sim::counted(count), sim::bits(scalar), {dst.place, src0.place, bits.place}, mode);
}
template <class T, class U, bool isSetMask = true>
inline void Select(SIM_TENSOR(T) dst, SIM_TENSOR(U) bits, SIM_TENSOR(T) src0, T scalar, SELMODE mode, SIM_REPEATS,
                   const BinaryRepeatParams &p, SIM_SITE) {
    sim::vector("Select", at, SIM_REPEATED(sizeof(T)), sim::bits(scalar), {SIM_FIRST_OPERANDS, bits.place}, mode);
}

#define SIM_REDUCE_STRIDES int64_t dstRepStride, int64_t srcBlkStride, int64_t srcRepStride
#define SIM_REDUCE(Name, order)                                                                      \
    sim::vector(#Name, at, SIM_REPEATED(sizeof(T)), 0,                                               \
                {dst.strided(1, dstRepStride), src.strided(srcBlkStride, srcRepStride)}, order)
#define SIM_BLOCK_REDUCE(Name)                                                                                     \
    template <class T, bool isSetMask = true>                                                                      \
    inline void Name(SIM_TENSOR(T) dst, SIM_TENSOR(T) src, int64_t repeats, sim::Mask mask, SIM_REDUCE_STRIDES,    \
                     SIM_SITE) {                                                                                   \
        SIM_REDUCE(Name, ReduceOrder::ORDER_ONLY_VALUE);                                                           \
    }
#define SIM_WHOLE_EXTREME(Name)                                                                                    \
    template <class T, bool isSetMask = true>                                                                      \
    inline void Name(SIM_TENSOR(T) dst, SIM_TENSOR(T) src, SIM_REPEATS, SIM_REDUCE_STRIDES,                        \
                     ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, SIM_SITE) {                               \
        SIM_REDUCE(Name, order);                                                                                   \
    }
SIM_BLOCK_REDUCE(BlockReduceSum) SIM_BLOCK_REDUCE(BlockReduceMax) SIM_BLOCK_REDUCE(BlockReduceMin)
SIM_WHOLE_EXTREME(WholeReduceMax) SIM_WHOLE_EXTREME(WholeReduceMin)
template <class T, bool isSetMask = true>
inline void WholeReduceSum(SIM_TENSOR(T) dst, SIM_TENSOR(T) src, SIM_REPEATS, SIM_REDUCE_STRIDES, SIM_SITE) {
    SIM_REDUCE(WholeReduceSum, ReduceOrder::ORDER_ONLY_VALUE);
}

template <class T>
inline void Brcb(SIM_TENSOR(T) dst, SIM_TENSOR(T) src, int64_t repeats, const BrcbRepeatParams &p, SIM_SITE) {
    sim::resetMask();
    sim::call("Brcb", at, 0, {dst.strided(p.dstBlkStride, p.dstRepStride), src.strided(0, 1)}, repeats);
}

// The library writes the first block from the scalar pipe, and the rest with Adds, which leaves the mask changed.
template <class T> inline void CreateVecIndex(LocalTensor<T> dst, const T &first, int64_t count, SIM_SITE) {
    constexpr int64_t block = 32 / sizeof(T), repeat = 8 * block;
    sim::call("SetValue", at, sim::bits(first), {dst.place}, Std::min(count, block));
    const TEventID id = GetTPipePtr(at)->FetchEventID(HardEvent::S_V, at);
    SetFlag<HardEvent::S_V>(id, at);
    WaitFlag<HardEvent::S_V>(id, at);
    sim::call("CreateVecIndex", at, sim::bits(first), {dst.place}, sim::core->counterMode, count);
    if (count > block) sim::repeated(true, (count - 1) % (count > repeat ? repeat : block) + 1, 0, sizeof(T), at);
}

template <class T>
inline void Gather(SIM_TENSOR(T) dst, SIM_TENSOR(T) src, SIM_TENSOR(uint32_t) offsets, int64_t base, SIM_REPEATS,
                   int64_t dstRepStride, SIM_SITE) {
    sim::vector("Gather", at, sim::repeated(true, mask, repeats, sizeof(T), at), 0,
                {dst.strided(1, dstRepStride), src.place, offsets.strided(1, 32 / sizeof(T))}, base);
}
template <class T>
inline void Gather(SIM_TENSOR(T) dst, SIM_TENSOR(T) src, SIM_TENSOR(uint32_t) offsets, int64_t base, int64_t count,
                   SIM_SITE) {
    constexpr int64_t lanes = 256 / sizeof(T);
    const int64_t whole = count - count % lanes;
    if (whole) Gather(dst, src, offsets, base, lanes, whole / lanes, 8, at);
    if (count != whole) Gather(dst[whole], src, offsets[whole], base, count - whole, 1, 8, at);
}

#define SIM_GATHER_MASK(pattern, ...)                                                                     \
    sim::core->counterMode = false;                                                                       \
    sim::core->mask[0] = mask;                                                                            \
    sim::core->mask[1] = 0;                                                                               \
    sim::call("GatherMask", at, 0, {dst.place, src.strided(p.src0BlockStride, p.src0RepeatStride), __VA_ARGS__}, \
              reduceMode, mask, p.repeatTimes, pattern)
template <class T>
inline void GatherMask(SIM_TENSOR(T) dst, SIM_TENSOR(T) src, int64_t pattern, bool reduceMode, int64_t mask,
                       const GatherMaskParams &p, uint64_t &kept, SIM_SITE) {
    SIM_GATHER_MASK(pattern, );
    const int64_t period = pattern < 3 ? 2 : pattern < 7 ? 4 : 1, first = (pattern + 1) % period;
    kept = p.repeatTimes * (((reduceMode ? mask : 256 / sizeof(T)) - first + period - 1) / period);
}
template <class T, class U>
inline void GatherMask(SIM_TENSOR(T) dst, SIM_TENSOR(T) src, SIM_TENSOR(U) bits, bool reduceMode, int64_t mask,
                       const GatherMaskParams &p, uint64_t &kept, SIM_SITE) {
    static_assert(sizeof(T) == sizeof(U), "the pattern has the width of the data");
    SIM_GATHER_MASK(0, bits.strided(1, p.src1RepeatStride));
    kept = sim::answer();
}

template <class T>
inline void TransDataTo5HD(uint64_t dstList[16], uint64_t srcList[16], const TransDataTo5HDParams &p, SIM_SITE) {
    int64_t fields[35] = {p.dstHighHalf, p.srcHighHalf, p.repeatTimes};
    for (int i = 0; i < 16; ++i) fields[3 + i] = dstList[i], fields[19 + i] = srcList[i];
    const sim::Operand operands[] = {
        {sim::UB, sim::type<T>, uint32_t(dstList[0]), int64_t(dstList[0] >> 32), 1, p.dstRepStride},
        {sim::UB, sim::type<T>, uint32_t(srcList[0]), int64_t(srcList[0] >> 32), 1, p.srcRepStride}};
    sim::record("TransDataTo5HD", at.line, 0, operands, 2, fields, 35);
}
template <class T>
inline void TransDataTo5HD(const LocalTensor<T> (&dstList)[16], const LocalTensor<T> (&srcList)[16],
                           const TransDataTo5HDParams &p, SIM_SITE) {
    uint64_t dst[16], src[16];
    for (int i = 0; i < 16; ++i) dst[i] = dstList[i].GetPhyAddr(), src[i] = srcList[i].GetPhyAddr();
    TransDataTo5HD<T>(dst, src, p, at);
}

}  // namespace AscendC
