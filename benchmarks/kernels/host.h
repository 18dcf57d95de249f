// The parameters of the kernel come before this text, as constants.
typedef struct { int64_t unused; } bench_tiling_t;

extern "C" {
int32_t bench_tiling(const int64_t *input_dims, bench_tiling_t *tiling);
const char *bench_error(int32_t code);
void bench_result_dims(const bench_tiling_t *tiling, int64_t *dims);
int64_t bench_workspace_size(const bench_tiling_t *tiling);
const void *bench_constants(int64_t *bytes);
int32_t bench_launch(const bench_tiling_t *tiling, void *const *inputs, void *const *results, void *constants,
                     void *workspace, void *stream);
}
