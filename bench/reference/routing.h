/* The offsets and the gather index of a grouped product, as functions of a seed. */
#ifndef GEMMUX_BENCH_ROUTING_H
#define GEMMUX_BENCH_ROUTING_H

#include <stdint.h>

/* The indices from `first` to before `end`. */
typedef struct bench_interval {
    int64_t first, end;
} bench_interval;

/* Seed 0 is for timing: every token has a group, and the first g of G groups hold a share of sqrt(g / G), about the
 * skew of a real router. Other seeds are for a few groups. They leave some empty, give one all that is left, or leave
 * tokens past the last. */
bench_interval bench_group_of(uint64_t seed, int64_t tokens, int64_t groups, int64_t group);

/* Element `index` of the gather index, which is below `extent`. */
int64_t bench_token_of(uint64_t seed, int64_t extent, int64_t index);

#endif
