#ifndef GEMMUX_BENCH_CLOCK_H
#define GEMMUX_BENCH_CLOCK_H

#include <time.h>

/* Since some fixed moment, which all processes share. */
static inline double bench_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
