/* How much of its operands a short kernel asks L2 for as it starts. */
#include "plugins/common/head_start.cuh"
#include "tests/support/support.h"

constexpr int THREADS = 128, PROCESSORS = 132;

/* Of f32 cubes with a C, whose leading dimension is `ld`. */
template <Fetched COUNT>
static HeadStart<COUNT> head_start_of(int64_t side, int64_t ld, int64_t batches, unsigned blocks)
{
    gemmux_problem problem = {};
    gemmux_device device = {};
    gemmux_query query = {};
    problem.m = problem.n = problem.k = side;
    problem.batch[0] = batches;
    problem.beta = GEMMUX_BETA_NONZERO;
    problem.a.type = GEMMUX_F32, problem.a.row_stride = 1, problem.a.col_stride = ld;
    problem.a.batch_stride[0] = batches > 1 ? side * ld : 0;
    problem.b = problem.d = problem.a;
    device.processors = PROCESSORS;
    query.problem = &problem, query.device = &device;
    return HeadStart<COUNT>::of(query, { dim3(blocks), THREADS });
}

static const struct {
    const char *name;
    int64_t side, ld, batches;
    unsigned blocks;
    uint32_t share, bytes;
} products[] = {
    { "a small batch, of which each block takes its own members", 10, 10, 1000, 500, 800, 400000 },
    { "the first members of a large batch", 10, 10, 100000, 50000, 800, 1250000 },
    { "one matrix, by the first wave", 330, 330, 1, 1000, 3300, 435600 },
    { "no more lines than a block has threads", 300, 300, 1, 2, THREADS * 128, 360000 },
    { "nothing of a large matrix", 660, 660, 1, 1000, 13200, 0 },
    { "nothing that is mostly padding", 10, 1000, 10, 10, 0, 0 },
};

START_TEST(it_stays_within_the_operands_and_its_limit)
{
    const auto &product = products[_i];
    for (const auto &run : head_start_of<A_AND_B>(product.side, product.ld, product.batches, product.blocks).runs)
        ck_assert_msg(run.share == product.share && run.bytes == product.bytes, "%s: %u of %u bytes", product.name,
                      run.share, run.bytes);
}
END_TEST

START_TEST(a_kernel_that_loads_at_once_takes_larger_matrices_and_c)
{
    for (const auto &run : head_start_of<A_B_AND_C>(660, 660, 1, 1000).runs)
        ck_assert_uint_eq(run.bytes, 660 * 660 * sizeof(float));
}
END_TEST

extern "C" Suite *head_start_suite(void)
{
    Suite *suite = suite_create("head_start");
    TCase *tcase = test_case(suite, "runs");
    tcase_add_loop_test(tcase, it_stays_within_the_operands_and_its_limit, 0, TEST_COUNT(products));
    tcase_add_test(tcase, a_kernel_that_loads_at_once_takes_larger_matrices_and_c);
    return suite;
}
