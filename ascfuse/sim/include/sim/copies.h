// DataCopy and DataCopyPad.
#pragma once

#include "frame.h"

namespace AscendC {

struct DataCopyParams {
    int64_t blockCount, blockLen;
    union { int64_t srcGap, srcStride; };
    union { int64_t dstGap, dstStride; };
    DataCopyParams() : DataCopyParams(1, 0, 0, 0) {}
    DataCopyParams(int64_t count, int64_t length, int64_t srcGap, int64_t dstGap)
        : blockCount(count), blockLen(length), srcGap(srcGap), dstGap(dstGap) {}
};

struct DataCopyExtParams {
    int64_t blockCount = 1, blockLen = 0, srcStride = 0, dstStride = 0, rsv = 0;
    DataCopyExtParams() = default;
    DataCopyExtParams(int64_t count, int64_t length, int64_t srcGap, int64_t dstGap, int64_t)
        : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap) {}
};

template <class T> struct DataCopyPadExtParams {
    bool isPad = false;
    int64_t leftPadding = 0, rightPadding = 0;
    T paddingValue = {};
    DataCopyPadExtParams() = default;
    DataCopyPadExtParams(bool isPad, int64_t left, int64_t right, T value)
        : isPad(isPad), leftPadding(left), rightPadding(right), paddingValue(value) {}
};

struct Nd2NzParams {
    int64_t ndNum = 0, nValue = 0, dValue = 0, srcNdMatrixStride = 0, srcDValue = 0;
    int64_t dstNzC0Stride = 0, dstNzNStride = 0, dstNzMatrixStride = 0;
    Nd2NzParams() = default;
    Nd2NzParams(int64_t count, int64_t rows, int64_t columns, int64_t srcMatrix, int64_t srcPitch, int64_t dstC0,
                int64_t dstRow, int64_t dstMatrix)
        : ndNum(count), nValue(rows), dValue(columns), srcNdMatrixStride(srcMatrix), srcDValue(srcPitch),
          dstNzC0Stride(dstC0), dstNzNStride(dstRow), dstNzMatrixStride(dstMatrix) {}
};

}  // namespace AscendC

namespace sim {

// A copy's global address goes into the step, so that all tiles share one call.
template <class... Fields> inline void copy(const char *name, Site at, Operand dst, Operand src, Fields... fields) {
    call(name, at, dst.space == GM ? dst.address : src.space == GM ? src.address : 0, {dst, src}, fields...);
}

}  // namespace sim

namespace AscendC {

#define SIM_DATA_COPY(Dst, Src, U)                                                                       \
    inline void DataCopy(const Dst<T> &dst, const Src<U> &src, const DataCopyParams &p, SIM_SITE) {      \
        sim::copy("DataCopy", at, dst.place, src.place, p.blockCount, p.blockLen, p.srcGap, p.dstGap);   \
    }                                                                                                    \
    template <class T> inline void DataCopy(const Dst<T> &dst, const Src<T> &src, int64_t count, SIM_SITE) { \
        if (count * sizeof(T) % 32) sim::refuse(at, "DataCopy: the chip would drop the last partial block"); \
        DataCopy(dst, src, DataCopyParams(1, count * int64_t(sizeof(T)) / 32, 0, 0), at);                \
    }
template <class T> SIM_DATA_COPY(LocalTensor, GlobalTensor, T)
template <class T> SIM_DATA_COPY(GlobalTensor, LocalTensor, T)
template <class T, class U> SIM_DATA_COPY(LocalTensor, LocalTensor, U)

template <class T>
inline void DataCopy(const LocalTensor<T> &dst, const GlobalTensor<T> &src, const Nd2NzParams &p, SIM_SITE) {
    sim::copy("DataCopyNd2Nz", at, dst.place, src.place, p.ndNum, p.nValue, p.dValue, p.srcNdMatrixStride, p.srcDValue,
              p.dstNzC0Stride, p.dstNzNStride, p.dstNzMatrixStride);
}

template <class T>
inline void DataCopyPad(const LocalTensor<T> &dst, const GlobalTensor<T> &src, const DataCopyExtParams &p,
                        const DataCopyPadExtParams<T> &pad, SIM_SITE) {
    sim::copy("DataCopyPad", at, dst.place, src.place, p.blockCount, p.blockLen, p.srcStride, p.dstStride, pad.isPad,
              pad.leftPadding, pad.rightPadding, sim::bits(pad.paddingValue));
}

template <class T>
inline void DataCopyPad(const GlobalTensor<T> &dst, const LocalTensor<T> &src, const DataCopyExtParams &p, SIM_SITE) {
    sim::copy("DataCopyPad", at, dst.place, src.place, p.blockCount, p.blockLen, p.srcStride, p.dstStride);
}

}  // namespace AscendC
