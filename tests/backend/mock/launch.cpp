// Stands in for the kernel of y = -x.
#include "f.h"

int32_t f_launch(const f_tiling_t *tiling, void *const *inputs, void *const *results, void *, void *, void *)
{
    for (int64_t i = 0; i < tiling->N; ++i) static_cast<float *>(results[0])[i] = -static_cast<float *>(inputs[0])[i];
    return 0;
}
