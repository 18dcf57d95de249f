// Prints the nanoseconds that one call of TILING takes on the sizes DIMS: the best mean of several rounds.
#include <stdio.h>
#include <time.h>

int main() {
    constexpr int CALLS = 2000, ROUNDS = 10;
    const int64_t dims[] = {DIMS};
    TILING_TYPE tiling;
    double best = 1e9;
    for (int round = 0; round < ROUNDS; ++round) {
        const clock_t start = clock();
        for (int call = 0; call < CALLS; ++call)
            if (TILING(dims, &tiling)) return 1;
        const double mean = 1e9 * (clock() - start) / CLOCKS_PER_SEC / CALLS;
        if (mean < best) best = mean;
    }
    printf("%f\n", best);
}
