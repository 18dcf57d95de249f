// The child process that runs a compiled function's host code and kernels, and sends their calls to the machine.
//
// It is built once, and loads each function as a shared library. Every core is a coroutine, which the machine resumes
// until it ends, needs a value or has filled a batch. process.py is the other end of the two pipes.
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "kernel_operator.h"

namespace {

// The numbers of `Tag` in process.py.
enum Tag : int64_t { PLAN, LAUNCH, FINISHED, REFUSED, ENDED, FULL, ASKS, LOADS };

constexpr int MAX_OPERANDS = 4, MAX_FIELDS = 36, BATCH = 1 << 16, STACK_BYTES = 1 << 20, BUFFER_SHIFT = 44;
constexpr int SILENT_SECONDS = 20;

// `RECORD` and `STEP` in process.py and records.py.
struct Record {
    char name[32];
    int64_t line, cube, operandCount, fieldCount;
    sim::Operand operands[MAX_OPERANDS];
    int64_t fields[MAX_FIELDS];
};
struct Step {
    int64_t call, value;
};

struct Coroutine {
    sim::Core registers;
    ucontext_t context;
    char *stack;
};

FILE *output;
ucontext_t scheduler;
Coroutine *running;
Tag paused;
int64_t reply;
void (*kernelBody)(void *);
void *kernelArguments;
bool probing;
sim::KernelType declared;

Record *calls;
int64_t callCount, sentCalls, *slots, slotCount;
Step steps[BATCH];
int stepCount;

// Without data, `indexBound` is positive. With data, a buffer that no kernel may write is fetched once.
int64_t indexBound, draws, inputCount;
struct Fetched {
    char *data;
    int64_t bytes;
} *fetched;

void put(const void *data, int64_t bytes) { fwrite(data, 1, bytes, output); }
void put(int64_t value) { put(&value, sizeof value); }
void putSized(const void *data, int64_t bytes) { put(bytes), put(data, bytes); }

void get(void *data, int64_t bytes) {
    fflush(output);
    if (bytes && fread(data, bytes, 1, stdin) != 1) _exit(0);
    const itimerval limit = {{}, {SILENT_SECONDS, 0}};
    if (bytes) setitimer(ITIMER_VIRTUAL, &limit, nullptr);
}
int64_t get() {
    int64_t value;
    get(&value, sizeof value);
    return value;
}

int64_t pause(Tag why) {
    paused = why;
    swapcontext(&running->context, &scheduler);
    return reply;
}

uint64_t mix(uint64_t hash, const void *data, int bytes) {
    for (int i = 0; i < bytes; i += 8) {
        uint64_t word;
        memcpy(&word, (const char *)data + i, 8);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 29;
    }
    return hash;
}

// The slot of the hash table that holds this call's number, or the empty one where it belongs.
int64_t &slotOf(const Record &call) {
    const int head = offsetof(Record, operands) + call.operandCount * sizeof(sim::Operand), tail = call.fieldCount * 8;
    for (uint64_t hash = mix(mix(0, &call, head), call.fields, tail);; ++hash) {
        int64_t &slot = slots[hash & (slotCount - 1)];
        if (slot < 0 || (!memcmp(&calls[slot], &call, head) && !memcmp(calls[slot].fields, call.fields, tail)))
            return slot;
    }
}

void resize(int64_t count) {
    slotCount = count;
    calls = (Record *)realloc(calls, count / 2 * sizeof(Record));
    slots = (int64_t *)memset(realloc(slots, count * 8), -1, count * 8);
    for (int64_t i = 0; i < callCount; ++i) slotOf(calls[i]) = i;
}

void runCore() {
    kernelBody(kernelArguments);
    paused = ENDED;
}

void start(Coroutine &core, int64_t number, sim::KernelType type, int64_t blocks) {
    const bool cube = number < type.cubes * blocks;
    const int64_t index = cube ? number : number - type.cubes * blocks, ratio = cube ? 1 : type.vectors;
    core.registers = {cube, index, blocks, index % ratio, ratio, false, {~uint64_t(0), ~uint64_t(0)}, -1};
    getcontext(&core.context);
    core.context.uc_stack = {core.stack = (char *)malloc(STACK_BYTES), 0, STACK_BYTES};
    core.context.uc_link = &scheduler;
    makecontext(&core.context, runCore, 0);
}

// The type that the kernel's first statement declares.
sim::KernelType declaredType() {
    static sim::Core registers = {false, 0, 1, 0, 1};
    sim::core = &registers;
    declared = {};
    probing = true;
    kernelBody(kernelArguments);
    probing = false;
    return declared;
}

const char UNTYPED[] = "the kernel must state its type, with a qualifier or with KERNEL_TASK_TYPE_DEFAULT first";

template <class Result, class... Arguments>
Result callHost(void *library, const char *name, const char *suffix, Arguments... arguments) {
    char *symbol;
    if (asprintf(&symbol, "%s_%s", name, suffix) < 0) abort();
    void *function = dlsym(library, symbol);
    if (!function) sim::refuse({0}, "the host code lacks %s", symbol);
    return ((Result(*)(Arguments...))function)(arguments...);
}

}  // namespace

namespace sim {

Core *core;

void record(const char *name, int line, int64_t value, const Operand *operands, int operandCount, const int64_t *fields,
            int fieldCount) {
    if (probing) refuse({line}, UNTYPED);
    if (stepCount == BATCH) pause(FULL);
    Record call;
    strncpy(call.name, name, sizeof call.name - 1);
    call.name[sizeof call.name - 1] = 0;
    call.line = line, call.cube = core->cube, call.operandCount = operandCount, call.fieldCount = fieldCount;
    for (int i = 0; i < operandCount; ++i) {
        call.operands[i] = operands[i];
        if (operands[i].space == GM) call.operands[i].address = 0;
    }
    memcpy(call.fields, fields, fieldCount * 8);
    if (callCount == slotCount / 2) resize(2 * slotCount);
    int64_t &slot = slotOf(call);
    if (slot < 0) calls[slot = callCount++] = call;
    steps[stepCount++] = {slot, value};
}

int64_t answer() { return pause(ASKS); }

int64_t element(const Operand &source, int bytes) {
    const bool global = source.space == GM, integer = source.type >= I8 && source.type <= U64;
    if (indexBound) {
        const int64_t seed[] = {global ? source.address : ++draws, 1};
        return integer ? mix(1, seed, sizeof seed) % indexBound : 0;
    }
    const uint64_t buffer = (source.address >> BUFFER_SHIFT) - 1;
    if (!global || buffer >= uint64_t(inputCount)) return answer();
    Fetched &input = fetched[buffer];
    if (!input.data) {
        input.bytes = pause(LOADS);
        get(input.data = (char *)malloc(input.bytes + 1), input.bytes);
    }
    const int64_t offset = source.address - ((buffer + 1) << BUFFER_SHIFT);
    if (offset + bytes > input.bytes) return answer();
    int64_t value = 0;
    memcpy(&value, input.data + offset, bytes);
    return value;
}

void refuse(Site at, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    put(REFUSED), put(at.line), putSized(text, strlen(text));
    fflush(output);
    _exit(0);
}

bool declare(KernelType type) {
    declared = type;
    return probing;
}

void launch(const char *name, Site at, KernelType qualifier, int64_t blocks, void (*body)(void *), void *arguments) {
    if (blocks < 1 || blocks > 65535)
        refuse(at, "%s is launched on %ld blocks, outside 1 to 65535", name, long(blocks));
    kernelBody = body, kernelArguments = arguments;
    const KernelType type = qualifier.cubes || qualifier.vectors ? qualifier : declaredType();
    if (!type.cubes && !type.vectors) refuse(at, UNTYPED);
    put(LAUNCH), put(at.line), put(blocks), put(type.cubes), put(type.vectors), put(type.mixed);
    putSized(name, strlen(name));

    callCount = sentCalls = 0;
    resize(1024);
    auto *cores = (Coroutine *)calloc(blocks * (type.cubes + type.vectors), sizeof(Coroutine));
    for (int64_t number; (number = get()) >= 0;) {
        reply = get();
        running = &cores[number];
        if (!running->stack) start(*running, number, type, blocks);
        core = &running->registers;
        swapcontext(&scheduler, &running->context);
        if (paused == ENDED) free(running->stack);
        put(paused);
        putSized(calls + sentCalls, (callCount - sentCalls) * sizeof(Record));
        putSized(steps, stepCount * sizeof(Step));
        sentCalls = callCount, stepCount = 0;
    }
    free(cores);
}

}  // namespace sim

// Arguments: the library and the function's name.
int main(int, char **argv) {
    const rlimit noCoreFile = {0, 0};
    setrlimit(RLIMIT_CORE, &noCoreFile);
    output = fdopen(dup(STDOUT_FILENO), "w");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    void *library = dlopen(argv[1], RTLD_NOW);
    if (!library) sim::refuse({0}, "%s", dlerror());
    const char *name = argv[2];

    indexBound = get(), inputCount = get();
    const int64_t resultCount = get(), resultRanks = get(), inputRanks = get(), tilingFields = get();
    auto *dims = (int64_t *)calloc(inputRanks + resultRanks + 1, 8);
    get(dims, inputRanks * 8);
    fetched = (Fetched *)calloc(inputCount + 1, sizeof(Fetched));

    static int64_t tiling[1 << 20];
    if (const int32_t code = callHost<int32_t>(library, name, "tiling", dims, tiling))
        sim::refuse({0}, "%s", callHost<const char *>(library, name, "error", code));
    callHost<void>(library, name, "result_dims", tiling, dims);
    int64_t constantBytes = 0;
    const void *constants = callHost<const void *>(library, name, "constants", &constantBytes);
    put(PLAN), put(callHost<int64_t>(library, name, "workspace_size", tiling));
    putSized(tiling, tilingFields * 8), putSized(dims, resultRanks * 8), putSized(constants, constantBytes);

    // The buffers are the inputs, the results, the constants and the workspace.
    const int64_t count = inputCount + resultCount;
    auto *buffers = (int64_t *)calloc(count + 2, 8);
    for (int64_t i = 0; i < count + 2; ++i) buffers[i] = (i + 1) << BUFFER_SHIFT;
    const int32_t code = callHost<int32_t>(library, name, "launch", tiling, buffers, buffers + inputCount,
                                           (void *)buffers[count], (void *)buffers[count + 1], nullptr);
    if (code) sim::refuse({0}, "%s_launch returned %d", name, code);
    put(FINISHED);
    return fflush(output);
}
