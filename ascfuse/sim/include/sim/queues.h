// TPipe, TQue and TBuf. They record only the flags that Huawei's library sets and waits for on their behalf.
#pragma once

#include "frame.h"

namespace sim {

struct Buffer {
    enum State { FREE, HELD, QUEUED };
    Space space;
    int64_t address, limit;
    State state;
    AscendC::HardEvent freed;
    int id;  // the event that its last EnQue or FreeTensor set, or -1
};

// What TQueBind does, whatever its positions. library.cpp defines the methods.
struct Queue {
    Space space;
    AscendC::HardEvent filled, freed;
    int depth;
    Buffer *buffers = nullptr;
    int count = 0, cursor = 0, queued = 0;
    Buffer *order[8] = {};

    Buffer &allocate(Site at);
    void enqueue(const Operand &tensor, Site at);
    Buffer &dequeue(Site at);
    void release(const Operand &tensor, Site at);
    Buffer &held(const char *name, const Operand &tensor, Site at);
};

constexpr AscendC::HardEvent filledEvent(AscendC::TPosition source, AscendC::TPosition target) {
    using AscendC::HardEvent;
    if (spaceOf(source) == L0C) return HardEvent::M_FIX;
    if (spaceOf(source) == UB) return spaceOf(target) == UB ? HardEvent::MTE2_MTE3 : HardEvent::V_MTE3;
    if (spaceOf(source) == L1) return HardEvent::MTE1_M;
    return spaceOf(target) == UB ? HardEvent::MTE2_V : HardEvent::MTE2_MTE1;
}

constexpr AscendC::TPosition sourceOf(AscendC::TPosition position) {
    using AscendC::TPosition;
    if (position == TPosition::VECOUT || position == TPosition::CO1) return position;
    return spaceOf(position) == UB || spaceOf(position) == L1 ? TPosition::GM : TPosition::A1;
}

constexpr AscendC::TPosition targetOf(AscendC::TPosition position) {
    return sourceOf(position) == position ? AscendC::TPosition::GM : position;
}

}  // namespace sim

namespace AscendC {

template <TPosition source, TPosition target, int32_t queueDepth, int mask = 0> struct TQueBind : sim::Queue {
    static_assert(queueDepth > 0 && target != TPosition::VECCALC, "the simulator has no such queue");
    static constexpr int event = int(sim::filledEvent(source, target));

    TQueBind()
        : Queue{sim::spaceOf(target == TPosition::GM ? source : target), HardEvent(event),
                HardEvent(event % 8 * 8 + event / 8), queueDepth} {}

    template <class T> LocalTensor<T> AllocTensor(SIM_SITE) { return tensor<T>(allocate(at)); }
    template <class T> bool EnQue(const LocalTensor<T> &tensor, SIM_SITE) { return enqueue(tensor.place, at), true; }
    template <class T> LocalTensor<T> DeQue(SIM_SITE) { return tensor<T>(dequeue(at)); }
    template <class T> void FreeTensor(LocalTensor<T> &tensor, SIM_SITE) { release(tensor.place, at); }

private:
    template <class T> LocalTensor<T> tensor(const sim::Buffer &b) { return LocalTensor<T>(space, b.address, b.limit); }
};

template <TPosition position, int32_t depth, int mask = 0>
struct TQue : TQueBind<sim::sourceOf(position), sim::targetOf(position), depth, mask> {};

template <TPosition position = TPosition::VECCALC> struct TBuf {
    sim::Buffer buffer = {sim::spaceOf(position), 0, 0};

    template <class T> LocalTensor<T> Get() { return LocalTensor<T>(buffer.space, buffer.address, buffer.limit); }
    template <class T> LocalTensor<T> Get(int64_t count, SIM_SITE) { return GetWithOffset<T>(count, 0, at); }
    template <class T> LocalTensor<T> GetWithOffset(int64_t count, int64_t byteOffset, SIM_SITE) {
        const int64_t address = buffer.address + byteOffset, limit = address + count * sizeof(T);
        if (byteOffset < 0 || limit > buffer.limit) sim::refuse(at, "Get: the tensor overflows its buffer");
        return LocalTensor<T>(buffer.space, address, (limit + 31) / 32 * 32);
    }
};

class TPipe {
public:
    explicit TPipe(SIM_SITE) { open(at); }
    TPipe(const TPipe &) = delete;
    ~TPipe() { Destroy(opened); }

    void Destroy(SIM_SITE);
    void Reset(SIM_SITE) {
        Destroy(at);
        open(at);
    }
    bool InitBuffer(sim::Queue &queue, int64_t count, int64_t bytes, SIM_SITE);
    template <TPosition position> bool InitBuffer(TBuf<position> &buffer, int64_t bytes, SIM_SITE) {
        buffer.buffer = *reserve(sim::spaceOf(position), bytes, at);
        return true;
    }

    TEventID FetchEventID(HardEvent event, SIM_SITE);
    template <HardEvent event> TEventID FetchEventID(SIM_SITE) { return FetchEventID(event, at); }
    template <HardEvent event> TEventID AllocEventID(SIM_SITE) { return take(event, at); }
    template <HardEvent event> void ReleaseEventID(TEventID id, SIM_SITE) { give(event, id, at); }

private:
    friend sim::Queue;
    void open(sim::Site at);
    sim::Buffer *reserve(sim::Space space, int64_t bytes, sim::Site at);
    TEventID take(HardEvent event, sim::Site at);
    void give(HardEvent event, int id, sim::Site at);

    sim::Site opened;
    sim::Buffer buffers[64];
    int bufferCount;
    int64_t used[7];
    uint8_t takenIds[64], queueBuffers[64];  // by event
};

inline TPipe *GetTPipePtr(SIM_SITE) {
    if (!sim::core->pipe) sim::refuse(at, "the call needs a TPipe, and none is alive");
    return sim::core->pipe;
}

}  // namespace AscendC
