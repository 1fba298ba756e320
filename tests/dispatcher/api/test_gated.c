/* Gated products through the matmul on views. The conformance suite has their layouts, types, groups and blocks. */
#include "bench/support/random.h"
#include "tests/dispatcher/support/resident.h"

/* The gate's or the up product's rows of a matrix that has both, as the columns of a view. */
static gemmux_view half_of(resident *both, bool interleaved, int which)
{
    const int64_t rows = both->rows / 2, ld = both->columns;
    char *first = (char *)resident_view(both)->data + which * (interleaved ? ld : rows * ld) * sizeof(float);
    gemmux_view half;
    assert_ok(gemmux_view_strided(first, GEMMUX_F32, 2, (int64_t[]){ ld, rows },
                                  (int64_t[]){ 1, interleaved ? 2 * ld : ld }, &half));
    return half;
}

static gemmux_matmul_options gated(gemmux_activation activation, const gemmux_view *gate)
{
    gemmux_matmul_options options = gemmux_matmul_defaults();
    options.activation = activation;
    options.gated = GEMMUX_FACTOR_B;
    options.gate = gate;
    return options;
}

static void expect_near(const char *row, resident *array, int64_t first, int64_t count, double expected)
{
    const double *values = resident_load(array);
    for (int64_t i = first; i < first + count; i++)
        ck_assert_msg(isnan(expected) ? isnan(values[i])
                                      : values[i] == expected || fabs(values[i] / expected - 1) < 1e-5,
                      "%s: element %d is %.9g, not %.9g", row, (int)i, values[i], expected);
}

START_TEST(gate_and_up_are_not_mixed)
{
    enum { TOKENS = 3, IN = 4 };
    resident_start(_i);
    for (int form = 0; form < 4; form++) {
        const bool interleaved = form % 2;
        const int64_t outputs = form < 2 ? 8 : 200;
        resident *weights = resident_create(GEMMUX_F32, 2 * outputs, IN, 1, 0);
        resident *y = resident_create(GEMMUX_F32, TOKENS, outputs, 1, NAN);
        for (int64_t i = 0; i < weights->count; i++)
            weights->values[i] = (interleaved ? i / IN % 2 : i / IN / outputs) ? 0.75 : 0.5;
        const gemmux_view gate = half_of(weights, interleaved, 0), up = half_of(weights, interleaved, 1);
        const gemmux_view *x = resident_view(resident_create(GEMMUX_F32, TOKENS, IN, 1, 1));
        gemmux_matmul_options options = gated(GEMMUX_SILU, &gate);
        assert_ok(gemmux_matmul(NULL, x, &up, resident_view(y), &options, NULL));
        expect_near("silu(2) * 3", y, 0, y->count, 5.284782);

        options.gate_scale = resident_view(RESIDENT(GEMMUX_F32, 4));
        options.scale_b = resident_view(RESIDENT(GEMMUX_F32, -2));
        options.gate_bias = resident_view(resident_create(GEMMUX_F32, 1, outputs, 1, 2));
        options.bias = resident_view(resident_create(GEMMUX_F32, 1, outputs, 1, -3));
        assert_ok(gemmux_matmul(NULL, x, &up, resident_view(y), &options, NULL));
        expect_near("silu(10) * -9", y, 0, y->count, -89.995914);

        options.alpha.real = 0;
        assert_ok(gemmux_matmul(NULL, x, &up, resident_view(y), &options, NULL));
        expect_near("the biases alone", y, 0, y->count, -5.284782);
    }
}
END_TEST

static const struct {
    const char *name;
    gemmux_activation activation;
    double slope, limit, offset, gate, up, expected;
} values[] = {
    { "gpt-oss", GEMMUX_SILU, 1.702, 7, 1, 2, 3, 7.742634 },
    { "gpt-oss, clamped", GEMMUX_SILU, 1.702, 7, 1, 10, -9, -41.999719 },
    { "a NaN gate passes the limit", GEMMUX_SILU, 0, 7, 0, NAN, 1, NAN },
    { "and so does a NaN up", GEMMUX_SILU, 0, 7, 0, 1, NAN, NAN },
    { "a closed gate", GEMMUX_SILU, 0, 0, 0, -INFINITY, 3, 0 },
    { "a nearly closed one", GEMMUX_SILU, 0, 0, 0, -20, 1, -4.122307e-8 },
    { "an open one", GEMMUX_SILU, 0, 0, 0, 0x1p100, 3, 0x3p100 },
    { "an infinite one", GEMMUX_SILU, 0, 0, 0, INFINITY, -1, -INFINITY },
    { "GELU's tanh form", GEMMUX_GELU_TANH, 0, 0, 0, -1, 2, -0.3176160 },
    { "far open", GEMMUX_GELU_TANH, 0, 0, 0, 0x1p100, 1, 0x1p100 },
    { "far closed", GEMMUX_GELU_TANH, 0, 0, 0, -0x1p100, 1, 0 },
    { "GELU", GEMMUX_GELU_ERF, 0, 0, 0, -1, 2, -0.3173105 },
    { "ReLU with a limit", GEMMUX_RELU, 0, 2, 1, 3, -5, -2 },
    { "no activation", GEMMUX_NO_ACTIVATION, 0, 0, 0, -3, 5, -15 },
};

START_TEST(known_values)
{
    resident_start(_i);
    for (int i = 0; i < 2 * TEST_COUNT(values); i++) {
        const gemmux_type type = i % 2 ? GEMMUX_F64 : GEMMUX_F32;
        const int row = i / 2;
        resident *y = resident_create(type, 1, 1, 1, 7);
        gemmux_matmul_options options = gated(values[row].activation, resident_view(RESIDENT(type, values[row].gate)));
        options.gate_slope = values[row].slope;
        options.gate_limit = values[row].limit;
        options.gate_offset = values[row].offset;
        assert_ok(gemmux_matmul(NULL, resident_view(RESIDENT(type, 1)), resident_view(RESIDENT(type, values[row].up)),
                                resident_view(y), &options, NULL));
        expect_near(values[row].name, y, 0, 1, values[row].expected);
    }
}
END_TEST

static resident *random_matrix(int64_t rows, int64_t columns, uint64_t seed)
{
    resident *matrix = resident_create(GEMMUX_F32, rows, columns, 1, 0);
    bench_random random = { seed };
    for (int64_t i = 0; i < matrix->count; i++)
        matrix->values[i] = bench_random_uniform(&random) - 0.5;
    return matrix;
}

START_TEST(bits_of_a_token_do_not_depend_on_the_others)
{
    enum { OUT = 37, IN = 300 };
    resident_start(_i);
    const gemmux_view *up = resident_transpose(random_matrix(OUT, IN, 1));
    gemmux_matmul_options options = gated(GEMMUX_SILU, resident_transpose(random_matrix(OUT, IN, 2)));
    resident *y[] = { resident_create(GEMMUX_F32, 1, OUT, 1, 0), resident_create(GEMMUX_F32, 70, OUT, 1, 1) };
    options.flags = GEMMUX_BATCH_INVARIANT;
    for (int i = 0; i < 2; i++)
        assert_ok(gemmux_matmul(NULL, resident_view(random_matrix(y[i]->rows, IN, 3)), up, resident_view(y[i]),
                                &options, NULL));
    ck_assert_mem_eq(resident_load(y[0]), resident_load(y[1]), OUT * sizeof(double));
}
END_TEST

/* Four batch modes that do not coalesce are more than a problem holds, so the call is a loop. */
START_TEST(gate_moves_with_each_slice_of_a_batch)
{
    static const int64_t shape[] = { 1, 1, 2, 2, 2, 2 }, strides[] = { 1, 1, 27, 9, 3, 1 };
    float ones[41], numbers[41], result[16];
    gemmux_view x, up, gate, y;
    for (int i = 0; i < 41; i++) {
        ones[i] = 1;
        numbers[i] = (float)i;
    }
    assert_ok(gemmux_view_strided(ones, GEMMUX_F32, 0, NULL, NULL, &x));
    assert_ok(gemmux_view_strided(ones, GEMMUX_F32, 6, shape, strides, &up));
    assert_ok(gemmux_view_strided(numbers, GEMMUX_F32, 6, shape, strides, &gate));
    assert_ok(gemmux_view_strided(result, GEMMUX_F32, 6, shape, NULL, &y));
    const gemmux_matmul_options options = gated(GEMMUX_RELU, &gate);
    assert_ok(gemmux_matmul(NULL, &x, &up, &y, &options, NULL));
    for (int i = 0; i < 16; i++)
        ck_assert_int_eq((int)result[i], 27 * (i >> 3) + 9 * (i >> 2 & 1) + 3 * (i >> 1 & 1) + (i & 1));
}
END_TEST

typedef struct call {
    gemmux_view x, up, gate, y;
    gemmux_matmul_options options;
    resident *result;
} call;

static void start_call(call *c)
{
    c->result = resident_create(GEMMUX_F32, 4, 4, 1, 7);
    c->x = *resident_view(resident_create(GEMMUX_F32, 4, 4, 1, 1));
    c->up = *resident_view(resident_create(GEMMUX_F32, 4, 4, 1, 1));
    c->gate = *resident_view(resident_create(GEMMUX_F32, 4, 4, 1, 1));
    c->y = *resident_view(c->result);
    c->options = gated(GEMMUX_RELU, &c->gate);
}

#define ASSERT_REFUSED(change, blames)                                                                                 \
    do {                                                                                                               \
        call c;                                                                                                        \
        start_call(&c);                                                                                                \
        (change);                                                                                                      \
        assert_refused(#change, gemmux_matmul(NULL, &c.x, &c.up, &c.y, &c.options, NULL), GEMMUX_ERROR_ARGUMENT,       \
                       blames);                                                                                        \
        resident_expect(#change, c.result, 0, c.result->count, 7);                                                     \
    } while (0)

START_TEST(bad_gate_is_refused_by_name)
{
    ASSERT_REFUSED(c.options.gated = GEMMUX_NO_FACTOR, "both gate and gated");
    ASSERT_REFUSED(c.options.gate = NULL, "both gate and gated");
    ASSERT_REFUSED(c.options.gated = 3, "gated is 3");
    ASSERT_REFUSED(c.gate.type = GEMMUX_BF16, "gate is bf16, but b is f32");
    ASSERT_REFUSED(c.gate = *resident_transpose(c.result), "gate must have the shape and strides of b");
    ASSERT_REFUSED(c.gate.data = NULL, "gate is NULL");
    ASSERT_REFUSED(c.gate.data = c.y.data, "the output overlaps gate");
    ASSERT_REFUSED(c.options.bias = resident_view(RESIDENT(GEMMUX_F32, 1)), "both bias and gate_bias");
    ASSERT_REFUSED(c.options.gate_scale = resident_view(RESIDENT(GEMMUX_F32, 1)), "both scale_b and gate_scale");
    ASSERT_REFUSED(c.options.beta.real = 1, "beta must be 0");
    ASSERT_REFUSED(c.options.fill = GEMMUX_FILL_LOWER, "no fill");
    ASSERT_REFUSED(c.options.gate_slope = 2, "only SiLU has a slope");
    ASSERT_REFUSED(c.options.gate_limit = -1, "gate_limit is -1");
    ASSERT_REFUSED(c.options.gate_offset = NAN, "gate_offset is nan");
}
END_TEST

START_TEST(plan_takes_new_constants_and_checks_the_gate)
{
    call c;
    gemmux_problem problem = { .struct_size = sizeof problem };
    gemmux_args args = { .struct_size = sizeof args };
    gemmux_plan *plan = NULL;
    start_call(&c);
    assert_ok(gemmux_matmul_describe(&c.x, &c.up, &c.y, &c.options, &problem, &args));
    problem.device = GEMMUX_DEVICE_CPU;
    assert_ok(gemmux_plan_create(NULL, &problem, &plan));
    args.gate_limit = 3;
    assert_ok(gemmux_plan_run(plan, &args));
    resident_expect("y", c.result, 0, c.result->count, 9);
    args.gate = (const float *)args.gate + 1;
    assert_refused("gate", gemmux_plan_run(plan, &args), GEMMUX_ERROR_ARGUMENT, "gate is aligned to 4 bytes");
    gemmux_plan_destroy(plan);
}
END_TEST

Suite *gated_suite(void)
{
    Suite *suite = suite_create("gated");
    TCase *tcase = test_case(suite, "gated");
    resident_add(tcase, gate_and_up_are_not_mixed);
    resident_add(tcase, known_values);
    resident_add(tcase, bits_of_a_token_do_not_depend_on_the_others);
    tcase_add_test(tcase, gate_moves_with_each_slice_of_a_batch);
    tcase_add_test(tcase, bad_gate_is_refused_by_name);
    tcase_add_test(tcase, plan_takes_new_constants_and_checks_the_gate);
    return suite;
}
