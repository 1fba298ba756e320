/* Kernels prune their searches by lower bounds, and recall their last choice. Neither may change an offer. The bounds
 * lean on the fitted constants, so these tests also judge a new fit. They need no GPU. */
#include "bench/conformance/verify.h"
#include "bench/support/random.h"
#include "core/problem/problem.h"
#include "tests/dispatcher/support/fixtures.h"

#include <unistd.h>

enum { PROBLEMS = 400, WORKSPACE_LIMIT = 1 << 28 };

static const struct {
    gemmux_type in, out;
    gemmux_math math;
} arithmetics[] = {
    { GEMMUX_BF16, GEMMUX_BF16, GEMMUX_MATH_DEFAULT }, { GEMMUX_F16, GEMMUX_F16, GEMMUX_MATH_DEFAULT },
    { GEMMUX_F16, GEMMUX_F32, GEMMUX_MATH_DEFAULT },   { GEMMUX_E4M3, GEMMUX_BF16, GEMMUX_MATH_DEFAULT },
    { GEMMUX_F32, GEMMUX_F32, GEMMUX_MATH_TF32 },      { GEMMUX_F64, GEMMUX_F64, GEMMUX_MATH_DEFAULT },
    { GEMMUX_C64, GEMMUX_C64, GEMMUX_MATH_DEFAULT },
};

static int64_t draw_size(bench_random *random, int64_t unit, double most)
{
    return unit * (int64_t)pow(most / (double)unit, bench_random_uniform(random));
}

static gemmux_operand dense(gemmux_type type, int64_t rows, int64_t columns, bool transposed)
{
    return (gemmux_operand){ .type = type,
                             .row_stride = transposed ? columns : 1,
                             .col_stride = transposed ? 1 : rows,
                             .batch_stride = { rows * columns } };
}

static gemmux_problem draw_problem(bench_random *random)
{
    const int64_t which = bench_random_between(random, 0, TEST_COUNT(arithmetics) - 1);
    const int64_t unit = bench_random_chance(random, 70) ? 16 : 1;
    const bool is_batch = bench_random_chance(random, 25);
    gemmux_problem given = { sizeof given, .device = GEMMUX_DEVICE_CUDA, .math = arithmetics[which].math };
    given.m = draw_size(random, unit, is_batch ? 512 : 16384);
    given.n = draw_size(random, unit, is_batch ? 512 : 16384);
    given.k = draw_size(random, unit, 8192);
    given.batch[0] = is_batch ? draw_size(random, 1, 4096) : 1;
    given.beta = bench_random_chance(random, 25) ? GEMMUX_BETA_NONZERO : GEMMUX_BETA_ZERO;
    given.a = dense(arithmetics[which].in, given.m, given.k, bench_random_chance(random, 70));
    given.b = dense(arithmetics[which].in, given.k, given.n, bench_random_chance(random, 30));
    given.d = dense(arithmetics[which].out, given.m, given.n, false);

    gemmux_problem problem;
    assert_ok(gemmux_problem_read(&problem, &given));
    gemmux_problem_canonicalize(&problem);
    return problem;
}

static gemmux_device typical(int sm)
{
    gemmux_device device = { .struct_size = sizeof device };
    assert_ok(gemmux_device_typical(sm, &device));
    return device;
}

/* Infinite if the kernel refuses. */
static double estimate(const gemmux_kernel_info *info, gemmux_query query, double to_beat)
{
    gemmux_offer offer = { .struct_size = sizeof offer };
    query.microseconds_to_beat = to_beat;
    if (query.problem->features & ~info->kernel->features || info->kernel->supports(info->kernel, &query, &offer))
        return INFINITY;
    return offer.microseconds;
}

/* A passing assertion costs Check a system call, and these are many. */
static void expect(bool holds, const gemmux_kernel_info *info, const gemmux_query *query, const char *fault)
{
    char summary[512];
    if (holds)
        return;
    gemmux_problem_format(query->problem, summary, sizeof summary);
    ck_abort_msg("%s %s: %s", info->name, fault, summary);
}

/* Calls `check` for drawn problems, with each of the kernels that takes them. */
static void for_each_offer(const char *kernels, int sm, void (*check)(const gemmux_kernel_info *, gemmux_query))
{
    const gemmux_device device = typical(sm);
    const gemmux_kernel_info *info;
    bench_random random = { 1 };
    int offers = 0;

    for (int i = 0; i < PROBLEMS; i++) {
        const gemmux_problem problem = draw_problem(&random);
        const gemmux_query query = { sizeof query, &problem, &device, .workspace_limit = WORKSPACE_LIMIT };
        for (int32_t k = 0; (info = gemmux_kernel_at(k)); k++) {
            if (bench_kernel_is_selected(info, kernels) && isfinite(estimate(info, query, 0))) {
                check(info, query);
                offers++;
            }
        }
    }
    ck_assert_msg(offers > PROBLEMS / 4, "%s made only %d offers", kernels, offers);
}

static const int architectures[] = { 80, 89, 90 };
#define SEARCHING_KERNELS "tensorop_sm90/*,tensorop_sm80/*,skinny/*,simt/*"

static void check_hints(const gemmux_kernel_info *info, gemmux_query query)
{
    const double whole = estimate(info, query, INFINITY);
    expect(estimate(info, query, 1.0001 * whole) == whole, info, &query, "misses a choice that beats the hint");
    expect(estimate(info, query, 0.5 * whole) >= 0.5 * whole, info, &query, "claims to beat a hint that it cannot");
    expect(estimate(info, query, 0) == whole, info, &query, "recalls a search that it cut short");
}

START_TEST(a_hint_changes_no_offer_that_beats_it)
{
    for_each_offer(SEARCHING_KERNELS, architectures[_i], check_hints);
}
END_TEST

static void check_recall(const gemmux_kernel_info *info, gemmux_query query)
{
    gemmux_problem shallower = *query.problem;
    gemmux_device smaller = *query.device;
    gemmux_query others[] = { query, query, query, query };
    shallower.k = (shallower.k + 1) / 2;
    smaller.processors /= 2;
    others[0].problem = &shallower;
    others[1].device = &smaller;
    others[2].workspace_limit = 0;
    others[3].params[0] = info->kernel->params ? info->kernel->params[0]->values[0] : 0;

    for (int i = 0; i < TEST_COUNT(others); i++) {
        const double searched = estimate(info, others[i], INFINITY);
        estimate(info, query, 0);
        expect(estimate(info, others[i], 0) == searched, info, &query, "recalls its choice for another query");
    }
}

START_TEST(an_offer_does_not_depend_on_the_query_before)
{
    for_each_offer(SEARCHING_KERNELS, 90, check_recall);
}
END_TEST

/* The least estimate over all values of the first `count` params. With those given, a kernel has nothing to prune. */
static double exhaust(const gemmux_kernel_info *info, gemmux_query query, int count,
                      bool (*is_searched)(const gemmux_kernel_info *, const gemmux_query *))
{
    if (count == 0)
        return !is_searched || is_searched(info, &query) ? estimate(info, query, 0) : INFINITY;
    double least = INFINITY;
    for (const int64_t *value = info->kernel->params[count - 1]->values; *value != 0; value++) {
        query.params[count - 1] = *value;
        least = fmin(least, exhaust(info, query, count - 1, is_searched));
    }
    return least;
}

enum { LEAN_WIDTH, LEAN_CLUSTER_K = 3, LEAN_SEARCHED_PARAMS, TINY_PRUNED_PARAMS = 2, LEAST_PACED_WIDTH = 128 };

/* By itself it takes no tile wider than D needs, and splits k only within one wave. */
static bool lean_searches(const gemmux_kernel_info *info, const gemmux_query *query)
{
    const gemmux_problem *problem = query->problem;
    const bool is_swapped = strstr(info->name, "Mx");
    const int64_t x = is_swapped ? problem->n : problem->m, y = is_swapped ? problem->m : problem->n;
    const int64_t rows = is_swapped ? info->kernel->tile_n : info->kernel->tile_m;
    const int64_t width = query->params[LEAN_WIDTH], ways = query->params[LEAN_CLUSTER_K];
    const int64_t blocks = (x + rows - 1) / rows * ((y + width - 1) / width) * problem->batch[0] * ways;
    const bool y_is_mn_major = is_swapped != (bool)gemmux_operand_is_transposed(is_swapped ? &problem->a : &problem->b);
    const int64_t width_step = y_is_mn_major || problem->a.type == GEMMUX_E4M3 ? 16 : 8;
    const bool is_needed = width < y + width_step || (strstr(info->name, "paced") && width == LEAST_PACED_WIDTH);
    return is_needed && (ways == 1 || blocks <= query->device->processors);
}

static void check_lean(const gemmux_kernel_info *info, gemmux_query query)
{
    expect(estimate(info, query, 0) == exhaust(info, query, LEAN_SEARCHED_PARAMS, lean_searches), info, &query,
           "prunes its best choice");
}

static void check_tiny(const gemmux_kernel_info *info, gemmux_query query)
{
    expect(estimate(info, query, 0) == exhaust(info, query, TINY_PRUNED_PARAMS, NULL), info, &query,
           "prunes its best choice");
}

START_TEST(a_pruned_search_equals_an_exhaustive_one)
{
    for_each_offer("tensorop_sm90/lean_*", 90, check_lean);
    for (int i = 0; i < TEST_COUNT(architectures); i++)
        for_each_offer("simt/tiny", architectures[i], check_tiny);
}
END_TEST

Suite *searches_suite(void)
{
    const bool is_built = access(test_build_path("lib/gemmux/plugins/tensorop_sm90.so"), F_OK) == 0;
    Suite *suite = suite_create("searches");
    TCase *tcase = test_case(suite, "searches");
    test_add_if(is_built, "the CUDA plugins", tcase, a_hint_changes_no_offer_that_beats_it, TEST_COUNT(architectures));
    test_add_if(is_built, "the CUDA plugins", tcase, an_offer_does_not_depend_on_the_query_before, 1);
    test_add_if(is_built, "the CUDA plugins", tcase, a_pruned_search_equals_an_exhaustive_one, 1);
    return suite;
}
