// The parts of the API that are no templates, built once with the recorder so that each kernel compiles quickly.
#include <math.h>
#include <string.h>

#include "kernel_operator.h"

using namespace AscendC;

half::half(float value) {
    const float magnitude = fabsf(value);
    const int exponent = magnitude < 0x1p-14f ? -14 : magnitude < 65536.0f ? ilogbf(magnitude) : 16;
    bits = exponent == 16 ? (value != value ? 0x7e00 : 0x7c00)
                          : (exponent + 14) * 1024 + int(rintf(ldexpf(magnitude, 10 - exponent)));
    if (signbit(value)) bits |= 0x8000;
}

half::operator float() const {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                            : exponent     ? ldexpf(1024 + fraction, exponent - 25)
                                           : ldexpf(fraction, -24);
    return bits & 0x8000 ? -magnitude : magnitude;
}

bfloat16_t::bfloat16_t(float value) {
    const int64_t wide = sim::bits(value);
    bits = value != value ? 0x7fff : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
}

namespace sim {

Extent repeated(bool setMask, Mask mask, int64_t repeats, int bytes, Site at) {
    const int lanes = 256 / wider(bytes, 2);
    if (setMask && mask.bits) {
        const bool tooWide = lanes < 128 && (mask.bits[1] || (lanes < 64 && mask.bits[0] >> lanes));
        if (tooWide && ~(mask.bits[0] & mask.bits[1]))
            refuse(at, "the mask has bits past the %d lanes of a repeat", lanes);
        core->mask[0] = mask.bits[0], core->mask[1] = mask.bits[1];
    } else if (setMask) {
        if (mask.lanes < 0 || mask.lanes > lanes)
            refuse(at, "the mask is %ld, but a repeat has %d lanes", long(mask.lanes), lanes);
        for (int word = 0; word < 2; ++word) {
            const int64_t count = mask.lanes - 64 * word;
            core->mask[word] = count <= 0 ? 0 : count >= 64 ? ~uint64_t(0) : (uint64_t(1) << count) - 1;
        }
    }
    return {false, core->counterMode, core->mask[0], core->mask[1], repeats};
}

Extent counted(int64_t count) {
    InitSocState();
    return {true, true, uint64_t(count), 0, 0};
}

Buffer &Queue::allocate(Site at) {
    for (int tried = 0; tried < count; ++tried) {
        Buffer &buffer = buffers[cursor];
        cursor = (cursor + 1) % count;
        if (buffer.state != Buffer::FREE) continue;
        if (buffer.id >= 0) {
            flag("WaitFlag", freed, buffer.id, at);
            GetTPipePtr(at)->give(freed, buffer.id, at);
        }
        buffer.state = Buffer::HELD, buffer.id = -1;
        return buffer;
    }
    refuse(at, "AllocTensor: deadlock: none of the queue's %d buffers is free", count);
}

Buffer &Queue::held(const char *name, const Operand &tensor, Site at) {
    for (Buffer *buffer = buffers; buffer < buffers + count; ++buffer)
        if (buffer->state == Buffer::HELD && tensor.space == space && tensor.address >= buffer->address &&
            tensor.limit == buffer->limit)
            return *buffer;
    refuse(at, "%s: the tensor is not one that this queue has handed out", name);
}

void Queue::enqueue(const Operand &tensor, Site at) {
    Buffer &buffer = held("EnQue", tensor, at);
    if (queued == depth) refuse(at, "EnQue: the queue already holds its depth of %d", depth);
    buffer.state = Buffer::QUEUED, buffer.id = GetTPipePtr(at)->take(filled, at);
    order[queued++] = &buffer;
    flag("SetFlag", filled, buffer.id, at);
}

Buffer &Queue::dequeue(Site at) {
    if (!queued) refuse(at, "DeQue: the queue is empty");
    Buffer &buffer = *order[0];
    memmove(order, order + 1, --queued * sizeof *order);
    flag("WaitFlag", filled, buffer.id, at);
    GetTPipePtr(at)->give(filled, buffer.id, at);
    buffer.state = Buffer::HELD, buffer.id = -1;
    return buffer;
}

void Queue::release(const Operand &tensor, Site at) {
    Buffer &buffer = held("FreeTensor", tensor, at);
    buffer.state = Buffer::FREE, buffer.freed = freed, buffer.id = GetTPipePtr(at)->take(freed, at);
    flag("SetFlag", freed, buffer.id, at);
}

}  // namespace sim

// On a cube core the library keeps this many M_MTE1 flags up for its own Matmul.
constexpr int MATMUL_FLAGS = 3;

void TPipe::open(sim::Site at) {
    if (sim::core->pipe) sim::refuse(at, "TPipe: another TPipe is still alive");
    memset((void *)this, 0, sizeof *this);
    sim::core->pipe = this;
    opened = at;
    InitSocState();
    for (int i = 0; sim::core->cube && i < MATMUL_FLAGS; ++i) SetFlag<HardEvent::M_MTE1>(take(HardEvent::M_MTE1, at),
         at);
}

void TPipe::Destroy(sim::Site at) {
    if (sim::core->pipe != this) return;
    for (sim::Buffer *buffer = buffers; buffer < buffers + bufferCount; ++buffer)
        if (buffer->state == sim::Buffer::FREE && buffer->id >= 0) sim::flag("WaitFlag", buffer->freed, buffer->id, at);
    for (int i = 0; sim::core->cube && i < MATMUL_FLAGS; ++i) WaitFlag<HardEvent::M_MTE1>(i, at);
    PipeBarrier<PIPE_ALL>(at);
    sim::core->pipe = nullptr;
}

sim::Buffer *TPipe::reserve(sim::Space space, int64_t bytes, sim::Site at) {
    if (bufferCount == 64) sim::refuse(at, "InitBuffer: a TPipe has at most 64 buffers");
    if (bytes <= 0) sim::refuse(at, "InitBuffer: a buffer cannot have %ld bytes", long(bytes));
    const int64_t address = used[space];
    used[space] += (bytes + 31) / 32 * 32;
    sim::call("InitBuffer", at, 0, {{space, sim::U8, address, used[space], 1, 8}});
    buffers[bufferCount] = {space, address, used[space], sim::Buffer::FREE, {}, -1};
    return &buffers[bufferCount++];
}

bool TPipe::InitBuffer(sim::Queue &queue, int64_t count, int64_t bytes, sim::Site at) {
    uint8_t &total = queueBuffers[int(queue.filled)];
    if (count < 1 || total + count > 8)
        sim::refuse(at, "InitBuffer: the queues of one position have 1 to 8 buffers, not %ld", long(total + count));
    total += count;
    queue.buffers = buffers + bufferCount, queue.count = count, queue.cursor = queue.queued = 0;
    for (int i = 0; i < count; ++i) reserve(queue.space, bytes, at);
    return true;
}

TEventID TPipe::FetchEventID(HardEvent event, sim::Site at) {
    const int id = __builtin_ctz(~takenIds[int(event)]);
    if (id == 8) sim::refuse(at, "all 8 event ids between the two pipes are taken");
    return id;
}

TEventID TPipe::take(HardEvent event, sim::Site at) {
    const TEventID id = FetchEventID(event, at);
    takenIds[int(event)] |= 1 << id;
    return id;
}

void TPipe::give(HardEvent event, int id, sim::Site at) {
    if (id < 0 || id > 7 || !(takenIds[int(event)] >> id & 1))
        sim::refuse(at, "ReleaseEventID: id %d is not taken", id);
    takenIds[int(event)] &= ~(1 << id);
}
