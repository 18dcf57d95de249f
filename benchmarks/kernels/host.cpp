// The host interface of a hand-written kernel: one launch, and one flat result of RESULT_SIZE elements.
#include "bench.h"

int32_t bench_tiling(const int64_t *, bench_tiling_t *) { return 0; }
const char *bench_error(int32_t) { return ""; }
void bench_result_dims(const bench_tiling_t *, int64_t *dims) { dims[0] = RESULT_SIZE; }
int64_t bench_workspace_size(const bench_tiling_t *) { return 0; }
const void *bench_constants(int64_t *bytes) {
    *bytes = 0;
    return nullptr;
}
