/* Grouped products through the matmul on views. The conformance suite has their layouts, types and epilogues. */
#include "bench/support/gpu.h"
#include "bench/support/random.h"
#include "tests/dispatcher/support/resident.h"

static gemmux_matmul_options grouped(gemmux_ragged ragged, resident *offsets)
{
    gemmux_matmul_options options = gemmux_matmul_defaults();
    options.ragged = ragged;
    options.offsets = resident_view(offsets);
    return options;
}

/* Expert g is all g + 1, and stored as [outputs, inputs]. */
static resident *experts(gemmux_type type, int64_t count, int64_t outputs, int64_t inputs)
{
    resident *weights = resident_create(type, outputs, inputs, count, 0);
    for (int64_t i = 0, expert = 0; i < weights->count; expert = ++i / (outputs * inputs))
        weights->values[i] = (double)expert + 1;
    return weights;
}

START_TEST(expert_without_tokens_gets_a_gradient_of_zero)
{
    enum { OUT = 64, IN = 48, TOKENS = 135 };
    static const double sizes[] = { 5, 0, 130, 0 };
    resident_start(_i);
    for (int beta = 0; beta <= 1; beta++) {
        resident *dy = resident_create(GEMMUX_BF16, TOKENS, OUT, 1, 1),
                 *x = resident_create(GEMMUX_BF16, TOKENS, IN, 1, 1);
        resident *dw = resident_create(GEMMUX_F32, OUT, IN, 4, beta ? 3 : NAN);
        gemmux_matmul_options options = grouped(GEMMUX_RAGGED_K, RESIDENT(GEMMUX_I32, 5, 5, 135, 135));
        options.beta.real = beta;
        assert_ok(gemmux_matmul(NULL, resident_transpose(dy), resident_view(x), resident_view(dw), &options, NULL));
        for (int64_t g = 0; g < 4; g++)
            resident_expect("dW", dw, g * OUT * IN, (int64_t)OUT * IN, sizes[g] + 3 * beta);
    }
}
END_TEST

START_TEST(no_tokens_at_all)
{
    resident_start(_i);
    resident *x = resident_create(GEMMUX_BF16, 0, 8, 1, 1), *y = resident_create(GEMMUX_BF16, 0, 4, 1, 1);
    resident *dw = resident_create(GEMMUX_F32, 4, 8, 3, NAN);
    gemmux_matmul_options options = grouped(GEMMUX_RAGGED_M, RESIDENT(GEMMUX_I32, 0, 0, 0));
    assert_ok(gemmux_matmul(NULL, resident_view(x), resident_transpose(experts(GEMMUX_BF16, 3, 4, 8)), resident_view(y),
                            &options, NULL));
    options.ragged = GEMMUX_RAGGED_K;
    assert_ok(gemmux_matmul(NULL, resident_transpose(y), resident_view(x), resident_view(dw), &options, NULL));
    resident_expect("dW", dw, 0, dw->count, 0);
}
END_TEST

START_TEST(groups_smaller_than_a_tile_leave_the_other_rows)
{
    enum { OUT = 24, IN = 128 };
    resident_start(_i);
    for (int64_t full = 8; full <= 32; full *= 2) {
        const int64_t ends[] = { 0, 1, 1 + full, 1 + full, 6 + full, 4 * full };
        resident *y = resident_create(GEMMUX_F32, 4 * full, OUT, 1, 7);
        const gemmux_matmul_options options =
            grouped(GEMMUX_RAGGED_M, RESIDENT(GEMMUX_I32, 1, ends[2], ends[3], ends[4]));
        assert_ok(gemmux_matmul(NULL, resident_view(resident_create(GEMMUX_E4M3, 4 * full, IN, 1, 1)),
                                resident_transpose(experts(GEMMUX_E4M3, 4, OUT, IN)), resident_view(y), &options,
                                NULL));
        for (int g = 0; g < 5; g++)
            resident_expect("y", y, ends[g] * OUT, (ends[g + 1] - ends[g]) * OUT, g < 4 ? IN * (g + 1) : 7);
    }
}
END_TEST

START_TEST(deep_and_wide_gradients)
{
    static const int64_t shapes[][4] = { { 8, 256, 768, 192 }, { 1, 147456, 8, 16 } }; /* groups, their size, m and n */
    resident_start(_i);
    for (int i = 0; i < TEST_COUNT(shapes); i++) {
        const int64_t groups = shapes[i][0], size = shapes[i][1], m = shapes[i][2], n = shapes[i][3];
        resident *offsets = resident_create(GEMMUX_I32, 1, groups, 1, 0),
                 *dw = resident_create(GEMMUX_F32, m, n, groups, NAN);
        for (int64_t g = 0; g < groups; g++)
            offsets->values[g] = (double)((g + 1) * size);
        const gemmux_matmul_options options = grouped(GEMMUX_RAGGED_K, offsets);
        assert_ok(gemmux_matmul(NULL, resident_view(resident_create(GEMMUX_E4M3, m, groups * size, 1, 1)),
                                resident_transpose(resident_create(GEMMUX_E4M3, n, groups * size, 1, 1)),
                                resident_view(dw), &options, NULL));
        resident_expect("dW", dw, 0, dw->count, (double)size);
    }
}
END_TEST

START_TEST(gathered_tokens_bring_their_scales_and_meet_their_experts_bias)
{
    enum { OUT = 3, IN = 4 };
    static const double expected[] = { 30 * 3 * IN * 1 + 100, 10 * 1 * IN * 2 + 200, 30 * 3 * IN * 2 + 200,
                                       20 * 2 * IN * 2 + 200 };
    resident_start(_i);
    resident *x = experts(GEMMUX_F32, 3, 1, IN), *y = resident_create(GEMMUX_F32, 4, OUT, 1, NAN),
             *bias = experts(GEMMUX_F32, 2, 1, OUT);
    gemmux_matmul_options options = grouped(GEMMUX_RAGGED_M, RESIDENT(GEMMUX_I32, 1, 4));
    gemmux_view tokens;
    for (int i = 0; i < bias->count; i++)
        bias->values[i] *= 100;
    assert_ok(gemmux_view_strided(resident_view(x)->data, GEMMUX_F32, 2, (int64_t[]){ 3, IN }, NULL, &tokens));
    options.gathered = GEMMUX_FACTOR_A;
    options.gather = resident_view(RESIDENT(GEMMUX_I32, 2, 0, 2, 1));
    options.scale_a = resident_transpose(RESIDENT(GEMMUX_F32, 10, 20, 30));
    options.bias = resident_view(bias);
    assert_ok(gemmux_matmul(NULL, &tokens, resident_transpose(experts(GEMMUX_F32, 2, OUT, IN)), resident_view(y),
                            &options, NULL));
    for (int64_t token = 0; token < 4; token++)
        resident_expect("y", y, token * OUT, OUT, expected[token]);

    resident *dw = resident_create(GEMMUX_F32, OUT, IN, 2, NAN);
    options.ragged = GEMMUX_RAGGED_K;
    options.gathered = GEMMUX_FACTOR_B;
    options.scale_a = options.bias = NULL;
    assert_ok(gemmux_matmul(NULL, resident_transpose(resident_create(GEMMUX_F32, 4, OUT, 1, 1)), &tokens,
                            resident_view(dw), &options, NULL));
    resident_expect("dW", dw, 0, (int64_t)OUT * IN, 3);
    resident_expect("dW", dw, (int64_t)OUT * IN, (int64_t)OUT * IN, 1 + 3 + 2);
}
END_TEST

static resident *random_array(gemmux_type type, int64_t rows, int64_t columns, int64_t matrices)
{
    bench_random random = { (uint64_t)rows };
    resident *array = resident_create(type, rows, columns, matrices, 0);
    for (int64_t i = 0; i < array->count; i++)
        array->values[i] = bench_random_normal(&random);
    return array;
}

/* Token 5 goes to expert 1: alone, among a few, and among all. */
START_TEST(bits_of_a_token_do_not_depend_on_the_routing)
{
    enum { OUT = 70, IN = 640, TOKENS = 90 };
    static const gemmux_type types[] = { GEMMUX_F32, GEMMUX_BF16, GEMMUX_U4B8 };
    static const int routings[][4] = {
        { 0, 1, 1, 0 }, { 3, 5, 9, 4 }, { 0, 90, 90, 77 }, { 70, 71, 90, 70 }
    }; /* ends, and its place */
    resident_start(_i);
    for (int t = 0; t < TEST_COUNT(types); t++) {
        resident *x = random_array(t == 0 ? GEMMUX_F32 : GEMMUX_BF16, TOKENS, IN, 1),
                 *w = random_array(types[t], OUT, IN, 3);
        double first[OUT];
        for (int r = 0; r < TEST_COUNT(routings); r++) {
            const int *routing = routings[r];
            resident *y = resident_create(GEMMUX_F32, routing[2], OUT, 1, 0),
                     *gather = resident_create(GEMMUX_I32, 1, routing[2], 1, 8);
            gemmux_matmul_options options =
                grouped(GEMMUX_RAGGED_M, RESIDENT(GEMMUX_I32, routing[0], routing[1], routing[2]));
            gather->values[routing[3]] = 5;
            options.gather = resident_view(gather);
            options.gathered = GEMMUX_FACTOR_A;
            options.flags = GEMMUX_BATCH_INVARIANT;
            if (types[t] == GEMMUX_U4B8)
                options.b_blocks =
                    (gemmux_blocks){ resident_transpose(random_array(GEMMUX_BF16, OUT, IN / 128, 3)), NULL, 128, 1 };
            assert_ok(gemmux_matmul(NULL, resident_view(x), resident_transpose(w), resident_view(y), &options, NULL));
            const double *got = resident_load(y) + (ptrdiff_t)routing[3] * OUT;
            if (r == 0)
                memcpy(first, got, sizeof first);
            ck_assert_msg(first[0] != 0 && memcmp(got, first, sizeof first) == 0, "%s, routing %d",
                          gemmux_type_name(types[t]), r);
        }
    }
}
END_TEST

static const struct {
    const char *blames;
    double offsets[3], gather[4];
} bad_routings[] = {
    { "offsets[1] is 1, but its group starts at 3", { 3, 1, 4 }, { 0, 1, 2, 3 } },
    { "offsets[0] is -1, but its group starts at 0", { -1, 1, 4 }, { 0, 1, 2, 3 } },
    { "offsets[2] is 2147483647, but there are only 4 tokens", { 1, 2, INT32_MAX }, { 0, 1, 2, 3 } },
    { "gather[1] is -1", { 1, 2, 4 }, { 0, -1, 2, 3 } },
    { "gather[3] is 2000000000, but the gathered factor has 5 tokens", { 1, 2, 4 }, { 0, 1, 2, 2e9 } },
};

/* The GPU cannot refuse them, but must neither fault nor write beside D. */
START_TEST(routing_that_points_nowhere)
{
    resident_start(_i);
    for (int i = 0; i < TEST_COUNT(bad_routings); i++) {
        resident *y = resident_create(GEMMUX_F32, 4, 2, 3, 7);
        gemmux_matmul_options options = grouped(GEMMUX_RAGGED_M, resident_of(GEMMUX_I32, 3, bad_routings[i].offsets));
        gemmux_view middle;
        options.gather = resident_view(resident_of(GEMMUX_I32, 4, bad_routings[i].gather));
        options.gathered = GEMMUX_FACTOR_A;
        assert_ok(gemmux_view_select(resident_view(y), 2, 1, &middle));
        const gemmux_status status =
            gemmux_matmul(NULL, resident_view(resident_create(GEMMUX_F32, 5, 8, 1, 1)),
                          resident_transpose(experts(GEMMUX_F32, 3, 2, 8)), &middle, &options, NULL);
        if (_i == GEMMUX_DEVICE_CPU)
            assert_refused("routing", status, GEMMUX_ERROR_ARGUMENT, bad_routings[i].blames);
        else
            assert_ok(status);
        resident_expect("before", y, 0, _i == GEMMUX_DEVICE_CPU ? 16 : 8, 7);
        resident_expect("after", y, 16, 8, 7);
    }
}
END_TEST

typedef struct call {
    gemmux_view x, w, y;
    gemmux_matmul_options options;
    void *stream;
} call;

static call small_call(resident *offsets, resident *y)
{
    return (call){ *resident_view(resident_create(GEMMUX_F32, 4, 8, 1, 1)),
                   *resident_transpose(experts(GEMMUX_F32, 2, 3, 8)), *resident_view(y),
                   grouped(GEMMUX_RAGGED_M, offsets), NULL };
}

static gemmux_status multiply(const call *c)
{
    return gemmux_matmul(NULL, &c->x, &c->w, &c->y, &c->options, c->stream);
}

static bool enqueue(void *user)
{
    return bench_ok(multiply(user));
}

START_TEST(one_graph_serves_every_routing)
{
    resident *on_host = RESIDENT(GEMMUX_I32, 1, 4);
    resident_start(GEMMUX_DEVICE_CUDA);
    resident *offsets = RESIDENT(GEMMUX_I32, 1, 4), *y = resident_create(GEMMUX_F32, 4, 3, 1, 0);
    call c = small_call(offsets, y);
    void *graph = NULL;
    test_require(bench_stream_create(&c.stream) && bench_graph_capture(c.stream, enqueue, &c, &graph));
    for (int64_t first = 0; first <= 4; first++) {
        offsets->values[0] = (double)first;
        resident_view(offsets);
        test_require(bench_graph_launch(graph, c.stream) && bench_stream_wait(c.stream));
        resident_expect("expert 0", y, 0, 3 * first, 8);
        resident_expect("expert 1", y, 3 * first, 3 * (4 - first), 16);
    }
    c.options.offsets = resident_view(on_host);
    assert_refused("host", multiply(&c), GEMMUX_ERROR_ARGUMENT, "offsets is in host memory");
}
END_TEST

static void expect_refusal(const call *c, const char *blames)
{
    assert_refused(blames, multiply(c), GEMMUX_ERROR_ARGUMENT, blames);
}

START_TEST(bad_description_is_refused_by_name)
{
    resident *y = resident_create(GEMMUX_F32, 4, 3, 1, 7);
    const call good = small_call(RESIDENT(GEMMUX_I32, 1, 4), y);
    gemmux_view index = *good.options.offsets;
    call c = good;

    c.options.ragged = GEMMUX_NOT_GROUPED;
    expect_refusal(&c, "needs both offsets and a ragged axis");
    c.options.ragged = GEMMUX_RAGGED_N;
    expect_refusal(&c, "b has the ragged axis n");
    c.options.ragged = GEMMUX_RAGGED_K;
    expect_refusal(&c, "mode 2 of d has size 1, but offsets has 2 groups");
    c = good;
    c.options.offsets = resident_view(RESIDENT(GEMMUX_I32, 1, 2, 4));
    expect_refusal(&c, "mode 2 of b has size 2, but offsets has 3 groups");
    c.options.offsets = resident_view(RESIDENT(GEMMUX_F32, 1, 4));
    expect_refusal(&c, "offsets is f32, but must be i32");
    c.options.offsets = &index;
    index.layout.stride[1] = 2;
    expect_refusal(&c, "offsets must be consecutive");
    index.layout.stride[1] = 1;
    index.data = y->view.data;
    expect_refusal(&c, "the output overlaps offsets");
    index.data = NULL;
    expect_refusal(&c, "offsets is NULL");
    c = good;
    c.options.gather = resident_view(RESIDENT(GEMMUX_I32, 0, 1, 2));
    expect_refusal(&c, "gather and gathered must be given together");
    c.options.gathered = GEMMUX_FACTOR_A;
    expect_refusal(&c, "gather has 3 indices, but there are 4 tokens");
    c.options.gather = resident_view(RESIDENT(GEMMUX_I32, 0, 1, 2, 3));
    c.options.gathered = GEMMUX_FACTOR_B;
    expect_refusal(&c, "b is gathered, but lacks the ragged axis m");
    resident_expect("y", y, 0, y->count, 7);
}
END_TEST

START_TEST(plan_takes_new_offsets_and_any_alpha)
{
    resident *y = resident_create(GEMMUX_F32, 4, 3, 1, 7);
    const call c = small_call(RESIDENT(GEMMUX_I32, 1, 4), y);
    gemmux_problem problem = { .struct_size = sizeof problem };
    gemmux_args args = { .struct_size = sizeof args };
    gemmux_plan *plan = NULL;
    assert_ok(gemmux_matmul_describe(&c.x, &c.w, &c.y, &c.options, &problem, &args));
    problem.device = GEMMUX_DEVICE_CPU;
    assert_ok(gemmux_plan_create(NULL, &problem, &plan));
    args.offsets = (const int32_t[]){ 2, 3 };
    assert_ok(gemmux_plan_run(plan, &args));
    args.offsets = (const int32_t[]){ 0, 1 };
    args.alpha.real = 0;
    assert_ok(gemmux_plan_run(plan, &args));
    for (int64_t token = 0; token < 4; token++)
        resident_expect("y", y, 3 * token, 3, ((double[]){ 0, 8, 16, 7 })[token]);
    gemmux_plan_destroy(plan);
}
END_TEST

Suite *grouped_suite(void)
{
    Suite *suite = suite_create("grouped");
    TCase *tcase = test_case(suite, "grouped");
    resident_add(tcase, expert_without_tokens_gets_a_gradient_of_zero);
    resident_add(tcase, no_tokens_at_all);
    resident_add(tcase, groups_smaller_than_a_tile_leave_the_other_rows);
    resident_add(tcase, deep_and_wide_gradients);
    resident_add(tcase, gathered_tokens_bring_their_scales_and_meet_their_experts_bias);
    resident_add(tcase, bits_of_a_token_do_not_depend_on_the_routing);
    resident_add(tcase, routing_that_points_nowhere);
    test_add_gpu(tcase, one_graph_serves_every_routing);
    tcase_add_test(tcase, bad_description_is_refused_by_name);
    tcase_add_test(tcase, plan_takes_new_offsets_and_any_alpha);
    return suite;
}
