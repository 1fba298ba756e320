/* Seeded random numbers, the same on every run. */
#ifndef GEMMUX_BENCH_RANDOM_H
#define GEMMUX_BENCH_RANDOM_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct bench_random {
    uint64_t state;
} bench_random;

/* The SplitMix64 generator. */
static inline uint64_t bench_random_next(bench_random *random)
{
    uint64_t x = random->state += UINT64_C(0x9E3779B97F4A7C15);
    x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
    return x ^ x >> 31;
}

/* From `least` to `most`, both included, which must be less than 2^32 apart. */
static inline int64_t bench_random_between(bench_random *random, int64_t least, int64_t most)
{
    return least + (int64_t)((bench_random_next(random) >> 32) * (uint64_t)(most - least + 1) >> 32);
}

static inline bool bench_random_chance(bench_random *random, int percent)
{
    return bench_random_between(random, 0, 99) < percent;
}

/* From 0 up to, but not including, 1. */
static inline double bench_random_uniform(bench_random *random)
{
    return (double)(bench_random_next(random) >> 11) * 0x1p-53;
}

static inline double bench_random_normal(bench_random *random)
{
    const double radius = bench_random_uniform(random) + 0x1p-53;
    const double turn = bench_random_uniform(random);
    return sqrt(-2 * log(radius)) * cos(2 * M_PI * turn);
}

#endif
