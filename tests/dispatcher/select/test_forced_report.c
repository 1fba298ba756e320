/* What GEMMUX_KERNEL says at exit. */
#include "tests/dispatcher/support/fixtures.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZE = 8 };

static bool multiply(gemmux_context *ctx, gemmux_type type, int calls)
{
    static _Alignas(256) double a[SIZE * SIZE], d[SIZE * SIZE];
    bool ok = true;
    while (calls-- > 0)
        ok &= gemmux_gemm(ctx, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, type, type, SIZE, SIZE, SIZE, 1, a, SIZE, a,
                          SIZE, 0, d, SIZE, NULL) == GEMMUX_OK;
    return ok;
}

static bool run_plan(const char *kernel, int runs)
{
    static _Alignas(256) float a[SIZE * SIZE], d[SIZE * SIZE];
    const gemmux_problem problem = fixture_problem(SIZE, SIZE, SIZE);
    const gemmux_plan_options options = { sizeof options, .kernel = kernel };
    const gemmux_args args = { sizeof args, .a = a, .b = a, .d = d, .alpha = { 1, 0 } };
    gemmux_plan *plan = NULL;
    bool ok = gemmux_plan_create_with(NULL, &problem, &options, &plan) == GEMMUX_OK;
    while (ok && runs-- > 0)
        ok = gemmux_plan_run(plan, &args) == GEMMUX_OK;
    gemmux_plan_destroy(plan);
    return ok;
}

static bool calls_of_two_types(void)
{
    return multiply(NULL, GEMMUX_F32, 9) && multiply(NULL, GEMMUX_F64, 2);
}

static bool plans(void)
{
    return run_plan(NULL, 3) && run_plan("cpu/portable", 5);
}

static bool a_plan_that_never_runs(void)
{
    return run_plan(NULL, 0);
}

static bool a_context_with_its_own_pattern(void)
{
    const gemmux_context_options options = { sizeof options, .kernel = "cpu/portable" };
    gemmux_context *ctx = NULL;
    return gemmux_context_create(&options, &ctx) == GEMMUX_OK && multiply(ctx, GEMMUX_F32, 1);
}

static bool one_call(void)
{
    return multiply(NULL, GEMMUX_F32, 1);
}

static bool in_child(bool (*program)(void))
{
    int status = 1;
    const pid_t child = fork();
    if (child == 0)
        exit(!program());
    return waitpid(child, &status, 0) == child && status == 0;
}

static bool calls_and_a_child(void)
{
    return multiply(NULL, GEMMUX_F32, 2) && in_child(one_call);
}

static const struct {
    const char *pattern;
    bool (*program)(void);
    const char *report;
} programs[] = {
    { "picky/aligned", calls_of_two_types,
      "gemmux: GEMMUX_KERNEL=picky/aligned took 9 of 11 calls\n"
      "gemmux:    9 ran on picky/aligned\n"
      "gemmux:    2 did not, such as cpu f64 NN 8x8x8 (picky/aligned: does not implement f64)\n" },
    { "picky/aligned", plans,
      "gemmux: GEMMUX_KERNEL=picky/aligned took 3 of 3 calls\ngemmux:   3 ran on picky/aligned\n" },
    { "picky/aligned", a_plan_that_never_runs, "" },
    { "picky/aligned", a_context_with_its_own_pattern, "" },
    { "", one_call, "" },
    { "picky/aligned", calls_and_a_child,
      "gemmux: GEMMUX_KERNEL=picky/aligned took 1 of 1 call\ngemmux:   1 ran on picky/aligned\n"
      "gemmux: GEMMUX_KERNEL=picky/aligned took 2 of 2 calls\ngemmux:   2 ran on picky/aligned\n" },
    { "typo", one_call,
      "gemmux: GEMMUX_KERNEL: skipping the rule \"forced\": no kernel matches \"typo\"\n"
      "gemmux: GEMMUX_KERNEL=typo took 0 of 1 call\n"
      "gemmux:   1 did not, such as cpu f32 NN 8x8x8 (no CPU kernel matches \"typo\")\n" },
};

START_TEST(account_is_given_at_exit)
{
    setenv("GEMMUX_KERNEL", programs[_i].pattern, 1);
    fixture_plugin("picky");
    fixture_watch_stderr();
    ck_assert(in_child(programs[_i].program));
    ck_assert_str_eq(fixture_stderr(), programs[_i].report);
}
END_TEST

Suite *forced_report_suite(void)
{
    Suite *suite = suite_create("forced_report");
    test_add_table(test_case(suite, "forced_report"), account_is_given_at_exit, programs);
    return suite;
}
