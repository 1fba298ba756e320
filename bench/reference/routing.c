#include "bench/reference/routing.h"

#include "bench/support/random.h"

static int64_t skewed_end(int64_t tokens, int64_t groups, int64_t count)
{
    return (int64_t)((double)tokens * sqrt((double)count / (double)groups));
}

bench_interval bench_group_of(uint64_t seed, int64_t tokens, int64_t groups, int64_t group)
{
    bench_random random = { seed };
    bench_interval part = { 0, 0 };

    if (seed == 0)
        return (bench_interval){ skewed_end(tokens, groups, group), skewed_end(tokens, groups, group + 1) };
    for (int64_t g = 0; g <= group; g++) {
        const int64_t left = tokens - part.end, lot = bench_random_between(&random, 0, 99);
        const int64_t few = left < 3 ? left : 3, share = g + 1 < groups ? (2 * left + 1) / (groups - g) : left;
        part.first = part.end;
        if (lot >= (g + 1 < groups ? 92 : 40))
            part.end = tokens;
        else if (lot >= 15)
            part.end += bench_random_between(&random, 0, lot < 30 ? few : share);
    }
    return part;
}

int64_t bench_token_of(uint64_t seed, int64_t extent, int64_t index)
{
    return bench_random_between(&(bench_random){ ~seed + (uint64_t)index }, 0, extent - 1);
}
