/* Which matrices the kernels ask L2 to give up first. */
#include "plugins/common/streaming.cuh"
#include "tests/support/support.h"

/* Of a bf16 TN product, or one with so many groups along n, on a GPU with 50 MiB of L2. */
static Streaming streaming_of(int64_t m, int64_t n, int64_t k, int64_t groups = 1)
{
    gemmux_problem problem = {};
    gemmux_device device = {};
    gemmux_query query = {};
    problem.m = m, problem.n = n, problem.k = k;
    problem.batch[0] = groups, problem.batch[1] = problem.batch[2] = 1;
    problem.a.type = problem.b.type = problem.d.type = GEMMUX_BF16;
    problem.a.row_stride = problem.b.col_stride = k, problem.a.col_stride = problem.b.row_stride = 1;
    if (groups > 1)
        problem.ragged = GEMMUX_RAGGED_N, problem.a.batch_stride[0] = m * k;
    device.l2_bytes = 50 << 20;
    query.problem = &problem, query.device = &device;
    return Streaming::of(query);
}

/* Each number stands for matrices of its own. */
static gemmux_args call(int number)
{
    static char matrices[128][2];
    gemmux_args args = {};
    args.a = &matrices[number][0], args.b = &matrices[number][1];
    return args;
}

static const struct {
    const char *name;
    int64_t m, n, k, groups;
    Eviction a, b, d;
} products[] = {
    { "few tokens", 4096, 300, 4096, 1, EVICT_FIRST, EVICT_NORMAL, EVICT_NORMAL },
    { "the same, transposed", 300, 4096, 4096, 1, EVICT_NORMAL, EVICT_FIRST, EVICT_NORMAL },
    { "many tokens", 4096, 4096, 4096, 1, EVICT_NORMAL, EVICT_NORMAL, EVICT_NORMAL },
    { "small weights", 512, 16, 512, 1, EVICT_NORMAL, EVICT_NORMAL, EVICT_NORMAL },
    { "unaligned lines", 4096, 300, 4104, 1, EVICT_NORMAL, EVICT_NORMAL, EVICT_NORMAL },
    { "a long k", 512, 256, 65536, 1, EVICT_FIRST, EVICT_FIRST, EVICT_NORMAL },
    { "a large D", 16384, 4096, 512, 1, EVICT_NORMAL, EVICT_NORMAL, EVICT_FIRST },
    { "experts with few tokens", 2048, 2048, 1024, 64, EVICT_FIRST, EVICT_NORMAL, EVICT_NORMAL },
    { "experts with many", 1024, 16384, 1024, 64, EVICT_NORMAL, EVICT_NORMAL, EVICT_NORMAL },
};

START_TEST(what_is_large_and_read_once_goes_first)
{
    const auto &product = products[_i];
    const Streaming streaming = streaming_of(product.m, product.n, product.k, product.groups);
    const gemmux_args args = call(100 + _i);
    ck_assert_msg(streaming.of_a(args) == product.a && streaming.of_b(args) == product.b &&
                      streaming.of_d() == product.d,
                  "%s", product.name);
}
END_TEST

/* Each layer has 8 MiB of weights. */
START_TEST(weights_stay_if_all_the_layers_fit)
{
    const Streaming streaming = streaming_of(4096, 16, 1024);
    int first = 0;
    for (const int layers : { 1, 6, 7, 70 }) {
        for (int step = 0; step < 3; step++)
            for (int layer = 0; layer < layers; layer++)
                ck_assert_msg(streaming.of_a(call(first + layer)) ==
                                  (step > 0 && layers <= 6 ? EVICT_NORMAL : EVICT_FIRST),
                              "layer %d of %d in step %d", layer, layers, step);
        first += layers;
    }
}
END_TEST

extern "C" Suite *streaming_suite(void)
{
    Suite *suite = suite_create("streaming");
    TCase *tcase = test_case(suite, "eviction");
    tcase_add_loop_test(tcase, what_is_large_and_read_once_goes_first, 0, TEST_COUNT(products));
    tcase_add_test(tcase, weights_stay_if_all_the_layers_fit);
    return suite;
}
