#include "bench/conformance/case.h"

#include "bench/conformance/llm.h"
#include "bench/support/buffer.h"

enum { DEFAULT_TILE = 32, LARGEST_TILE = 384, ROUND_SIZE = 16, VECTOR_SIZE = 8, GRID_LIMIT = 65535 };

static int64_t tile_size(int32_t declared)
{
    return declared <= 0 ? DEFAULT_TILE : declared < LARGEST_TILE ? declared : LARGEST_TILE;
}

/* A size that needs just so many tiles, and often ends at or beside an edge or a vector's end. */
static int64_t span(bench_random *random, int64_t tile, int64_t tiles)
{
    const int64_t anywhere = bench_random_between(random, 1, tile);
    const int64_t ends[] = { tile, tile, tile - 1, 1, tile - 8, 8, tile / 2 + 1, anywhere, anywhere, anywhere };
    const int64_t end = ends[bench_random_between(random, 0, sizeof ends / sizeof *ends - 1)];

    return (tiles - 1) * tile + (end >= 1 && end <= tile ? end : anywhere);
}

static int64_t span_between(bench_random *random, int64_t tile, int64_t fewest, int64_t most)
{
    return span(random, tile, bench_random_between(random, fewest, most));
}

/* Covers about `percent` of the processors with tiles. Small tiles may share one, so they count for less. */
static void draw_waves(gemmux_problem *problem, const bench_tested_kernel *tested, const int64_t tile[3],
                       int64_t percent, bench_random *random)
{
    const int64_t area = tested->device->kind == GEMMUX_DEVICE_CUDA ? 128 * 32 : 256 * 128;
    const int64_t sharing = tile[0] * tile[1] < area ? area / (tile[0] * tile[1]) : 1;
    const int64_t tiles = tested->device->processors * sharing * percent / 100 / gemmux_problem_batches(problem) + 1;
    const int64_t root = (int64_t)sqrt((double)tiles);
    const int64_t across = bench_random_chance(random, 20) ? 1 : bench_random_between(random, root / 2, root) | 1;
    const int64_t along = ((tiles + across - 1) / across) | 1;
    const bool tall = bench_random_chance(random, 50);

    problem->m = span(random, tile[0], tall ? along : across);
    problem->n = span(random, tile[1], tall ? across : along);
}

static void draw_class(gemmux_problem *p, const bench_tested_kernel *tested, bench_size_class sizes,
                       bench_random *random)
{
    const gemmux_kernel *kernel = tested->info->kernel;
    const int64_t tile[] = { tile_size(kernel->tile_m), tile_size(kernel->tile_n), tile_size(kernel->tile_k) };
    const bool small = sizes == BENCH_DEEPEST || sizes == BENCH_MANY_MATRICES;

    p->m = span_between(random, tile[0], 1, small ? 1 : 3);
    p->n = span_between(random, tile[1], 1, small ? 1 : 3);
    p->k = span_between(random, tile[2], 1, small ? 2 : 4);
    switch (sizes) {
    case BENCH_EDGES:
        break;
    case BENCH_TINY:
    case BENCH_MOST_MATRICES:
        p->m = bench_random_between(random, 1, sizes == BENCH_TINY ? 9 : 3);
        p->n = bench_random_between(random, 1, sizes == BENCH_TINY ? 9 : 3);
        p->k = bench_random_between(random, 1, sizes == BENCH_TINY ? 9 : 3);
        if (sizes == BENCH_MOST_MATRICES)
            p->batch[0] = GRID_LIMIT + 2;
        break;
    case BENCH_THIN:
        *(bench_random_chance(random, 50) ? &p->m : &p->n) = span(random, 16, 1);
        p->k = span_between(random, tile[2], 1, 12);
        break;
    case BENCH_DEEP:
        p->k = span_between(random, tile[2], 9, tile[2] <= 128 ? 48 : 16);
        break;
    case BENCH_DEEPEST:
        p->k = span_between(random, 512, 33, 40);
        break;
    case BENCH_GRID:
        p->m = span_between(random, tile[0], 2, 7);
        p->n = span_between(random, tile[1], 2, 7);
        p->k = span_between(random, tile[2], 3, 18);
        break;
    case BENCH_WAVE:
        draw_waves(p, tested, tile, bench_random_between(random, 100, 140), random);
        p->k = span_between(random, tile[2], 5, 18);
        break;
    case BENCH_WAVES:
        draw_waves(p, tested, tile, bench_random_between(random, 205, 260), random);
        p->k = span_between(random, tile[2], 1, 7);
        break;
    case BENCH_MANY_WAVES:
        draw_waves(p, tested, tile, bench_random_between(random, 305, 420), random);
        p->k = span_between(random, tile[2], 1, 5);
        break;
    case BENCH_MANY_MATRICES:
        p->m = p->m % 72 + 1;
        p->n = p->n % 72 + 1;
        p->batch[0] = bench_random_between(random, 2, 3) * tested->device->processors + 5;
        break;
    }
}

static void round_sizes(gemmux_problem *problem, size_t unit)
{
    problem->m = (int64_t)bench_round_up((size_t)problem->m, unit);
    problem->n = (int64_t)bench_round_up((size_t)problem->n, unit);
    problem->k = (int64_t)bench_round_up((size_t)problem->k, unit);
}

void bench_draw_sizes(gemmux_problem *problem, const bench_tested_kernel *tested, const bench_recipe *recipe,
                      bench_random *random)
{
    const bool light = recipe->sizes == BENCH_EDGES || recipe->sizes == BENCH_TINY || recipe->sizes == BENCH_THIN;
    const bool is_slow_to_verify = problem->features & BENCH_FEATURES_WITHOUT_LINES;

    problem->batch[0] = problem->batch[1] = problem->batch[2] = 1;
    if (problem->features & GEMMUX_FEATURE_BATCH)
        problem->batch[0] = bench_random_between(random, 2, light ? 3 : 2);
    if (problem->features & GEMMUX_FEATURE_BATCH_MODES) {
        problem->batch[1] = 2;
        problem->batch[2] = bench_random_between(random, 1, 2);
    }
    draw_class(problem, tested, is_slow_to_verify && recipe->sizes >= BENCH_DEEPEST ? BENCH_GRID : recipe->sizes,
               random);
    if (recipe->as_layer)
        problem->k =
            (int64_t)bench_round_up((size_t)problem->k, (size_t)VECTOR_SIZE << bench_random_between(random, 0, 4));
    if (recipe->sizes != BENCH_TINY && recipe->sizes != BENCH_MOST_MATRICES &&
        bench_random_chance(random, recipe->modest ? 50 : 10))
        round_sizes(problem, ROUND_SIZE);
    if (problem->features & GEMMUX_FEATURE_FILL && recipe->sizes <= BENCH_GRID && bench_random_chance(random, 70))
        problem->n = problem->m;
    if (recipe->usual)
        problem->m = (int64_t)bench_round_up((size_t)problem->m, VECTOR_SIZE);
    if (problem->features & GEMMUX_FEATURE_MIRROR)
        problem->m = problem->n = (int64_t)bench_round_up((size_t)(problem->m + problem->n), VECTOR_SIZE);
    if (problem->features & GEMMUX_FEATURE_NESTED)
        round_sizes(problem, 12); /* an axis needs factors to be split */
    if ((problem->features & GEMMUX_FEATURE_EMPTY_K) || tested->info->kernel->operation == GEMMUX_OPERATION_COPY)
        problem->k = 0;
}
