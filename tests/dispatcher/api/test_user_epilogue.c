/* A user's epilogue, from the API to the command. Its function is that of tests/doubles/every_input.h. */
#include "bench/conformance/check.h"
#include "bench/support/error.h"
#include "bench/support/kernel.h"
#include "tests/support/support.h"

#include <gemmux/gemmux.h>
#include <gemmux/inspect.h>
#include <stdlib.h>

enum { M = 70, N = 6, K = 3 };

#define assert_ok(call) ck_assert_msg((call) == GEMMUX_OK, "%s: %s", #call, gemmux_last_error())

typedef struct inputs {
    const float *down;
    double gain;
    gemmux_input_matrix mask;
    const float *across;
} inputs;

typedef struct call {
    float a[M][K], b[K][N], d[M * N], down[M], mask[M][N], across[N];
    gemmux_view views[3];
    inputs data;
    gemmux_matmul_options options;
} call;

/* Puts the plugin and its rule on the search path, of this process and of the command. */
static void install(void)
{
    ck_assert_int_eq(test_run("install", "-Dt", "plugins", test_build_path("tests/doubles/every_input.so")).status, 0);
    test_write_file(
        "plugins/every_input.json",
        "{ \"version\": 1, \"rules\": [{ \"name\": \"own\", \"when\": { \"user_epilogue\": \"every_input\" },"
        " \"use\": \"every_input/*\" }] }");
    setenv("GEMMUX_PLUGIN_PATH", test_temp_path("plugins"), 1);
}

static void set_up(call *c, int64_t row_stride, int64_t col_stride)
{
    install();
    for (int i = 0; i < M * N; i++) {
        c->a[i % M][i % K] = (float)(i % 5 - 2);
        c->b[i % K][i / K % N] = (float)(i % 7 - 3);
        c->mask[i / N][i % N] = (float)(i % 11);
        c->down[i / N] = (float)(i % 13);
        c->across[i % N] = (float)(i % 17);
        c->d[i] = -1000;
    }
    assert_ok(gemmux_view_strided(c->a, GEMMUX_F32, 2, (int64_t[]){ M, K }, NULL, &c->views[0]));
    assert_ok(gemmux_view_strided(c->b, GEMMUX_F32, 2, (int64_t[]){ K, N }, NULL, &c->views[1]));
    assert_ok(gemmux_view_strided(c->d, GEMMUX_F32, 2, (int64_t[]){ M, N }, (int64_t[]){ row_stride, col_stride },
                                  &c->views[2]));
    c->data = (inputs){ c->down, 2, { c->mask, N, 1 }, c->across };
    c->options = gemmux_matmul_defaults();
    c->options.epilogue = "every_input";
    c->options.epilogue_data = &c->data;
    c->options.epilogue_data_size = sizeof c->data;
}

static gemmux_status multiply(const call *c)
{
    return gemmux_matmul(NULL, &c->views[0], &c->views[1], &c->views[2], &c->options, NULL);
}

static double expected_at(const call *c, int row, int column)
{
    double sum = 0;
    for (int i = 0; i < K; i++)
        sum += c->a[row][i] * c->b[i][column];
    return c->data.gain * c->options.alpha.real * sum + c->down[row] - 2 * c->across[column] +
           3 * c->mask[row][column] + row % 8 - 4 * (column % 4);
}

static const struct {
    const char *name;
    int64_t row_stride, col_stride;
    double alpha;
} layouts[] = {
    { "column-major", 1, M, 1 },
    { "row-major", N, 1, -2 },
    { "no product", N, 1, 0 },
};

static void assert_right(const call *c, int layout)
{
    int wrong = 0;
    for (int row = 0; row < M; row++)
        for (int column = 0; column < N; column++)
            wrong += c->d[row * layouts[layout].row_stride + column * layouts[layout].col_stride] !=
                     expected_at(c, row, column);
    ck_assert_msg(wrong == 0, "%s: %d elements are wrong", layouts[layout].name, wrong);
}

START_TEST(function_sees_the_callers_rows_and_columns)
{
    call c = { 0 };
    set_up(&c, layouts[_i].row_stride, layouts[_i].col_stride);
    c.options.alpha.real = layouts[_i].alpha;
    assert_ok(multiply(&c));
    assert_right(&c, _i);
}
END_TEST

START_TEST(plan_takes_other_data_in_each_run)
{
    call c = { 0 };
    gemmux_problem problem = { .struct_size = sizeof problem };
    gemmux_args args = { .struct_size = sizeof args };
    gemmux_plan *plan = NULL;
    set_up(&c, layouts[_i].row_stride, layouts[_i].col_stride);
    c.options.alpha.real = layouts[_i].alpha;
    assert_ok(gemmux_matmul_describe(&c.views[0], &c.views[1], &c.views[2], &c.options, &problem, &args));
    problem.device = GEMMUX_DEVICE_CPU;
    assert_ok(gemmux_plan_create(NULL, &problem, &plan));
    for (int gain = 1; gain <= 2; gain++) {
        c.data.gain = gain;
        assert_ok(gemmux_plan_run(plan, &args));
        assert_right(&c, _i);
    }
    gemmux_plan_destroy(plan);

    problem.epilogue = gemmux_epilogue_id("other");
    ck_assert_int_eq(gemmux_plan_create(NULL, &problem, &plan), GEMMUX_ERROR_ARGUMENT);
    test_assert_contains("plan", gemmux_last_error(), "those that are: every_input");
}
END_TEST

/* Without an epilogue the rows (2, 35) of A and D would be sorted into one run. */
START_TEST(nested_rows_keep_their_order)
{
    call c = { 0 };
    set_up(&c, N, 1);
    for (int i = 0; i < 3; i += 2) {
        const int64_t width = i ? N : K;
        assert_ok(gemmux_view_strided(c.views[i].data, GEMMUX_F32, 3, (int64_t[]){ 2, M / 2, width },
                                      (int64_t[]){ M / 2 * width, width, 1 }, &c.views[i]));
        assert_ok(gemmux_view_group(&c.views[i], 0, 2, &c.views[i]));
    }
    c.data.gain = 0;
    assert_ok(multiply(&c));
    ck_assert(c.d[M * N / 2] == expected_at(&c, 1, 0) && c.d[N] == expected_at(&c, 2, 0));
}
END_TEST

enum { UNKNOWN, NAMELESS, SHORT, NO_DATA, NULL_TENSOR, MISALIGNED, OVERLAP, HUGE_STRIDE, ACTIVATION };

static const char *const refusals[] = {
    [UNKNOWN] = "epilogue is \"rbf\", but no such epilogue is installed; those that are: every_input",
    [NAMELESS] = "epilogue_data is given, but no epilogue",
    [SHORT] = "the 48 of struct { const void *down; double gain; gemmux_input_matrix mask; const void *across; }",
    [NO_DATA] = "epilogue_data has 0 bytes",
    [NULL_TENSOR] = "across is NULL",
    [MISALIGNED] = "down is not aligned for f32",
    [OVERLAP] = "the output overlaps the epilogue's mask",
    [HUGE_STRIDE] = "mask span more than",
    [ACTIVATION] = "takes the place of the activation",
};

START_TEST(refused_call_says_why_and_leaves_d_alone)
{
    call c = { 0 };
    set_up(&c, N, 1);
    c.options.epilogue = _i == UNKNOWN ? "rbf" : _i == NAMELESS ? NULL : c.options.epilogue;
    c.options.epilogue_data_size -= _i == SHORT;
    c.options.epilogue_data = _i == NO_DATA ? NULL : &c.data;
    c.options.activation = _i == ACTIVATION ? GEMMUX_RELU : GEMMUX_NO_ACTIVATION;
    c.data.across = _i == NULL_TENSOR ? NULL : c.across;
    c.data.down = (const float *)((const char *)c.down + (_i == MISALIGNED));
    c.data.mask =
        (gemmux_input_matrix){ _i == OVERLAP ? (const void *)c.d : c.mask, _i == HUGE_STRIDE ? INT64_MIN : N, 1 };
    ck_assert_int_eq(multiply(&c), GEMMUX_ERROR_ARGUMENT);
    test_assert_contains("message", gemmux_last_error(), refusals[_i]);
    ck_assert(c.d[0] == -1000 && c.d[M * N - 1] == -1000);
}
END_TEST

START_TEST(its_kernels_take_no_other_product)
{
    install();
    const test_output output =
        test_gemmux("explain", "--m", "8", "--n", "8", "--k", "8", "--device", "cpu", "--kernel", "every_input");
    test_assert_contains("winner", output.out, "kernel     cpu/");
    test_assert_contains("reason", output.out, "applies the epilogue every_input");
}
END_TEST

/* A kernel of the plugin, whose reference is off by a thousandth. */
static gemmux_kernel flawed;
static const gemmux_epilogue_function *true_function;

static double evaluate_wrongly(gemmux_type precision, double x, int64_t row, int64_t column, const double *values)
{
    return true_function->evaluate(precision, x, row, column, values) * 1.001;
}

static const gemmux_plugin *flawed_plugin(const gemmux_host *host)
{
    static const gemmux_kernel *const kernels[] = { &flawed, NULL };
    static const gemmux_plugin plugin = { sizeof plugin, "", kernels };
    (void)host;
    return &plugin;
}

static void keep_status(void *user, const gemmux_kernel_info *kernel, const bench_verdict *verdict)
{
    (void)kernel;
    *(bench_check_status *)user = verdict->status;
}

START_TEST(check_holds_a_kernel_to_its_function)
{
    install();
    test_assert_contains("right", test_gemmux("check", "--quick", "--kernel", "every_input/portable").out, "1 passed");

    const gemmux_kernel_info *kernel = NULL;
    for (int32_t i = 0; !kernel || strcmp(kernel->name, "every_input/portable") != 0; i++)
        ck_assert((kernel = gemmux_kernel_at(i)));
    flawed = *kernel->kernel;
    true_function = flawed.epilogue_function;
    flawed.epilogue_function = NULL;
    ck_assert_int_eq(gemmux_plugin_register("every_input", flawed_plugin, NULL), GEMMUX_ERROR_PLUGIN);
    test_assert_contains("no function", gemmux_last_error(), "no whole epilogue_function");

    static gemmux_epilogue_function wrong;
    wrong = (gemmux_epilogue_function){ sizeof wrong, true_function->inputs, evaluate_wrongly };
    flawed.epilogue_function = &wrong;
    assert_ok(gemmux_plugin_register("every_input", flawed_plugin, NULL));
    kernel = gemmux_kernel_at((int32_t)bench_kernel_count() - 1);
    bench_check_status status = BENCH_CHECK_PASSED;
    test_require(bench_check(
        &kernel, 1,
        &(bench_check_options){ .quick = true, .in_process = true, .report = keep_status, .user = &status }));
    ck_assert_int_eq(status, BENCH_CHECK_FAILED);
}
END_TEST

START_TEST(trace_names_it_and_tuning_keeps_to_it)
{
    install();
    test_write_file("work.csv", "in,m,n,k,user_epilogue\nf32,96,96,96,every_input\n");
    setenv("GEMMUX_TRACE", "trace.csv", 1);
    const test_output timed = test_gemmux("bench", "work.csv", "--device", "cpu");
    ck_assert_msg(timed.status == 0, "%s", timed.err);
    unsetenv("GEMMUX_TRACE");
    test_assert_contains("trace", test_read_file(test_temp_path("trace.csv"), NULL), ",every_input,");

    /* A declined problem that no library takes gets a rule, whichever kernel wins the race. */
    ck_assert_int_eq(test_run("sed", "-i", "s|every_input/.*|decline|", "trace.csv").status, 0);
    const test_output tuned = test_gemmux("tune", "trace.csv", "--device", "cpu", "--budget", "2", "-o", "tuned.json");
    ck_assert_msg(tuned.status == 0, "%s", tuned.err);
    const char *rules = test_read_file(test_temp_path("tuned.json"), NULL);
    test_assert_contains("condition", rules, "\"user_epilogue\": \"every_input\"");
    test_assert_contains("kernel", rules, "\"use\": \"every_input/");
}
END_TEST

Suite *user_epilogue_suite(void)
{
    Suite *suite = suite_create("user_epilogue");
    TCase *tcase = test_case(suite, "user_epilogue");
    test_add_table(tcase, function_sees_the_callers_rows_and_columns, layouts);
    test_add_table(tcase, plan_takes_other_data_in_each_run, layouts);
    tcase_add_test(tcase, nested_rows_keep_their_order);
    test_add_table(tcase, refused_call_says_why_and_leaves_d_alone, refusals);
    tcase_add_test(tcase, its_kernels_take_no_other_product);
    tcase_add_test(tcase, check_holds_a_kernel_to_its_function);
    tcase_add_test(tcase, trace_names_it_and_tuning_keeps_to_it);
    return suite;
}
