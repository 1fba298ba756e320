/* The tiny kernel's params, and the choice among them by estimate. */
#pragma once

#include "plugins/simt/fitted.cuh"
#include "plugins/simt/tiny/layout.cuh"

#include <array>
#include <cmath>

namespace tiny
{

constexpr int MAX_SHARED_BYTES = 99 * 1024;

/* The values of the param `subtile`. */
enum { FMA_SMALL = 1, FMA_LARGE, MMA_SMALL, MMA_MIDDLE, MMA_LARGE, SUBTILES = MMA_LARGE };

extern const gemmux_param *const knob_list[];

/* A compiled kernel. */
struct Variant {
    const void *kernel; /* null if there is no such variant */
    Subtile subtile;
    int resident_threads;
    const SubtileCosts *costs;
};

/* Those that can take a problem, by `subtile`. */
using Variants = std::array<Variant, SUBTILES>;

struct Choice {
    Variant variant;
    Layout layout;
    int threads, shared_bytes;
    double microseconds = INFINITY; /* if nothing fits */
};

/* `is_plain` says that the variants are of gemm_plain. A choice that does not beat the query's hint has only a time. */
Choice choose(const gemmux_query &query, const Variants &variants, bool is_plain);

} // namespace tiny
