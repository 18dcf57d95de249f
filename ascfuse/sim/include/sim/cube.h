// Loads into L0, Mmad and Fixpipe.
#pragma once

#include "copies.h"

enum QuantMode_t { NoQuant, F322F16, F322BF16 };

namespace AscendC {

using ::QuantMode_t;

struct LoadData2DParams {
    int64_t startIndex = 0, repeatTimes = 0, srcStride = 0, sid = 0, dstGap = 0;
    bool ifTranspose = false;
    int64_t addrMode = 0;
    LoadData2DParams() = default;
    LoadData2DParams(int64_t start, int64_t repeats, int64_t stride, int64_t sid, int64_t gap, bool transpose,
                     int64_t mode)
        : startIndex(start), repeatTimes(repeats), srcStride(stride), sid(sid), dstGap(gap), ifTranspose(transpose),
          addrMode(mode) {}
};

struct LoadData2dTransposeParams {
    int64_t startIndex = 0, repeatTimes = 0, srcStride = 0, dstGap = 0, dstFracGap = 0, addrMode = 0;
    LoadData2dTransposeParams() = default;
    LoadData2dTransposeParams(int64_t start, int64_t repeats, int64_t stride, int64_t gap, int64_t fractalGap,
                              int64_t mode = 0)
        : startIndex(start), repeatTimes(repeats), srcStride(stride), dstGap(gap), dstFracGap(fractalGap),
          addrMode(mode) {}
};

template <class T> struct LoadData3DParamsV2 {
    int64_t padList[4] = {};
    int64_t l1H = 0, l1W = 0, channelSize = 0, kExtension = 0, mExtension = 0, kStartPt = 0, mStartPt = 0;
    int64_t strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1, dilationFilterH = 1;
    bool enTranspose = false, enSmallK = false;
    T padValue = {};
    bool filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
    LoadData3DParamsV2() = default;
    LoadData3DParamsV2(const uint8_t pads[4], int64_t height, int64_t width, int64_t channels, int64_t k, int64_t m,
                       int64_t kStart, int64_t mStart, int64_t strideW, int64_t strideH, int64_t filterW,
                       int64_t filterH,
                       int64_t dilationW, int64_t dilationH, bool transpose, bool smallK, T padValue)
        : padList{pads[0], pads[1], pads[2], pads[3]}, l1H(height), l1W(width), channelSize(channels), kExtension(k),
          mExtension(m), kStartPt(kStart), mStartPt(mStart), strideW(strideW), strideH(strideH), filterW(filterW),
          filterH(filterH), dilationFilterW(dilationW), dilationFilterH(dilationH), enTranspose(transpose),
          enSmallK(smallK), padValue(padValue) {}
};

template <class T> struct InitConstValueParams {
    int64_t repeatTimes = 0, blockNum = 0, dstGap = 0;
    T initValue = {};
    InitConstValueParams() = default;
    InitConstValueParams(int64_t repeats, int64_t blocks, int64_t gap, T value)
        : repeatTimes(repeats), blockNum(blocks), dstGap(gap), initValue(value) {}
};

struct MmadParams {
    int64_t m = 0, n = 0, k = 0, unitFlag = 0;
    bool cmatrixSource = false, cmatrixInitVal = true, kDirectionAlign = false;
    MmadParams() = default;
    MmadParams(int64_t m, int64_t n, int64_t k, int64_t unitFlag, bool fromBias, bool fromZero)
        : m(m), n(n), k(k), unitFlag(unitFlag), cmatrixSource(fromBias), cmatrixInitVal(fromZero) {}
};

struct FixpipeParamsV220 {
    int64_t nSize = 0, mSize = 0, srcStride = 0, dstStride = 0;
    bool reluEn = false;
    QuantMode_t quantPre = NoQuant;
    int64_t deqScalar = 0, ndNum = 1, srcNdStride = 0, dstNdStride = 0, unitFlag = 0;
    bool isChannelSplit = false;
    FixpipeParamsV220() = default;
    FixpipeParamsV220(int64_t n, int64_t m, int64_t srcStride, int64_t dstStride, bool relu)
        : nSize(n), mSize(m), srcStride(srcStride), dstStride(dstStride), reluEn(relu) {}
    FixpipeParamsV220(int64_t n, int64_t m, int64_t srcStride, int64_t dstStride, bool relu, QuantMode_t quant,
                      int64_t scale, int64_t count, int64_t srcMatrix, int64_t dstMatrix, int64_t unitFlag,
                      bool channelSplit = false)
        : nSize(n), mSize(m), srcStride(srcStride), dstStride(dstStride), reluEn(relu), quantPre(quant),
          deqScalar(scale),
          ndNum(count), srcNdStride(srcMatrix), dstNdStride(dstMatrix), unitFlag(unitFlag),
          isChannelSplit(channelSplit) {}
};

// Fixpipe stores row-major only.
struct FixpipeConfig {};
inline constexpr FixpipeConfig CFG_ROW_MAJOR;

template <class T, template <class> class Tensor>
inline void LoadData(const LocalTensor<T> &dst, const Tensor<T> &src, const LoadData2DParams &p, SIM_SITE) {
    sim::copy("LoadData", at, dst.place, src.place, p.startIndex, p.repeatTimes, p.srcStride, p.dstGap, p.ifTranspose,
              p.sid, p.addrMode);
}

template <class T>
inline void LoadDataWithTranspose(const LocalTensor<T> &dst, const LocalTensor<T> &src,
                                  const LoadData2dTransposeParams &p,
                                  SIM_SITE) {
    sim::copy("LoadDataWithTranspose", at, dst.place, src.place, p.startIndex, p.repeatTimes, p.srcStride, p.dstGap,
              p.dstFracGap, p.addrMode);
}

template <class T>
inline void LoadData(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LoadData3DParamsV2<T> &p, SIM_SITE) {
    sim::copy("LoadData3D", at, dst.place, src.place, p.padList[0], p.padList[1], p.padList[2], p.padList[3], p.l1H,
              p.l1W,
              p.channelSize, p.kExtension, p.mExtension, p.kStartPt, p.mStartPt, p.strideW, p.strideH,
              p.filterW, p.filterH, p.dilationFilterW, p.dilationFilterH, p.enTranspose, p.enSmallK,
              sim::bits(p.padValue), p.filterSizeW, p.filterSizeH, p.fMatrixCtrl);
}

template <class T> inline void InitConstValue(const LocalTensor<T> &dst, const InitConstValueParams<T> &p, SIM_SITE) {
    sim::call("InitConstValue", at, sim::bits(p.initValue), {dst.place}, p.repeatTimes, p.blockNum, p.dstGap);
}

inline void SetHF32Mode(bool enable, SIM_SITE) {
    sim::core->hf32 = enable;
    sim::control("SetHF32Mode", at);
}
inline void SetMMRowMajor(SIM_SITE) { sim::control("SetMMRowMajor", at); }
inline void SetMMColumnMajor(SIM_SITE) { sim::control("SetMMColumnMajor", at); }

#define SIM_MMAD_FIELDS p.m, p.n, p.k, p.unitFlag, p.cmatrixInitVal, p.kDirectionAlign, sim::core->hf32
template <class T, class U, class S, class V>
inline void Mmad(const LocalTensor<T> &c, const LocalTensor<U> &a, const LocalTensor<S> &b, const LocalTensor<V> &bias,
                 const MmadParams &p, SIM_SITE) {
    sim::call("Mmad", at, 0, {c.place, a.place, b.place, bias.place}, SIM_MMAD_FIELDS);
}
template <class T, class U, class S>
inline void Mmad(const LocalTensor<T> &c, const LocalTensor<U> &a, const LocalTensor<S> &b, const MmadParams &p,
                 SIM_SITE) {
    if (p.cmatrixSource) return Mmad(c, a, b, LocalTensor<T>(sim::BT, 0, 1024), p, at);
    sim::call("Mmad", at, 0, {c.place, a.place, b.place}, SIM_MMAD_FIELDS);
}

template <class T, class U, const FixpipeConfig &config = CFG_ROW_MAJOR>
inline void Fixpipe(const GlobalTensor<T> &dst, const LocalTensor<U> &src, const FixpipeParamsV220 &p, SIM_SITE) {
    sim::copy("Fixpipe", at, dst.place, src.place, p.nSize, p.mSize, p.srcStride, p.dstStride, p.reluEn, p.quantPre,
              p.ndNum, p.srcNdStride, p.dstNdStride, p.unitFlag, p.isChannelSplit);
}

}  // namespace AscendC
