/* Plans: what a run accepts, and what a plan owns. */
#include "tests/dispatcher/support/fixtures.h"

#include <math.h>

enum { SIDE = 8, ELEMENTS = SIDE * SIDE, SCRATCH = 512 };

static gemmux_status plan_with(const gemmux_problem *problem, const char *kernel, const char *params,
                               gemmux_plan **plan)
{
    const gemmux_plan_options options = { sizeof options, kernel, .params = params };
    return gemmux_plan_create_with(NULL, problem, &options, plan);
}

static gemmux_args args_of(float input, float output)
{
    return (gemmux_args){ sizeof(gemmux_args),
                          .a = fixture_floats(ELEMENTS + 1, input),
                          .b = fixture_floats(ELEMENTS, input),
                          .d = fixture_floats(ELEMENTS, output),
                          .alpha = { 1, 0 },
                          .workspace = fixture_floats(SCRATCH, 0),
                          .workspace_size = SCRATCH };
}

static const struct {
    double alpha, beta;
    float input, output, expected;
} scalars[] = {
    { 2, 3, 1, 1, 19 }, { 2, 0, 1, NAN, 16 }, { 0, 3, NAN, 1, 3 }, { 0, 0, NAN, NAN, 0 }, { 0, 1, NAN, 5, 5 }
};

/* The kernel fails if it is shown a zero, and cannot take the k of 0 that a zero alpha leaves. */
START_TEST(one_plan_takes_every_alpha_and_beta)
{
    void *picky = fixture_plugin("picky");
    gemmux_problem problem = fixture_problem(SIDE, SIDE, SIDE);
    gemmux_plan *plan = NULL;
    problem.beta = GEMMUX_BETA_NONZERO;
    assert_ok(plan_with(&problem, "picky/aligned", "scratch=512", &plan));
    ck_assert_str_eq(gemmux_plan_kernel(plan), "picky/aligned");
    ck_assert_str_eq(gemmux_plan_rule(plan), "forced");
    ck_assert(gemmux_plan_workspace_size(plan) == SCRATCH && gemmux_plan_estimate(plan) == 11.5);

    gemmux_args args = args_of(scalars[_i].input, scalars[_i].output);
    args.alpha.real = scalars[_i].alpha;
    args.beta.real = scalars[_i].beta;
    assert_ok(gemmux_plan_run(plan, &args));
    fixture_expect_all("D", args.d, ELEMENTS, scalars[_i].expected);
    gemmux_plan_destroy(plan);
    ck_assert(fixture_counter(picky, "picky_prepared") == 2 && fixture_counter(picky, "picky_released") == 2);
}
END_TEST

enum { SHORT_STRUCT, BETA, COMPLEX_ALPHA, DEVICE_ALPHA, MISALIGNED, OVERLAP, LITTLE_WORKSPACE, ODD_WORKSPACE };

static const char *const bad_runs[] = {
    [SHORT_STRUCT] = "struct_size is 8",
    [BETA] = "made for GEMMUX_BETA_ZERO",
    [COMPLEX_ALPHA] = "alpha has an imaginary part",
    [DEVICE_ALPHA] = "device_alpha",
    [MISALIGNED] = "a is aligned to 4 bytes, but the plan needs 16",
    [OVERLAP] = "overlaps b",
    [LITTLE_WORKSPACE] = "workspace_size is 511",
    [ODD_WORKSPACE] = "not aligned to 256",
};

START_TEST(bad_run_is_refused)
{
    fixture_plugin("picky");
    const gemmux_problem problem = fixture_problem(SIDE, SIDE, SIDE);
    gemmux_plan *plan = NULL;
    assert_ok(plan_with(&problem, "picky/aligned", "scratch=512", &plan));
    gemmux_args args = args_of(1, 7);
    args.struct_size = _i == SHORT_STRUCT ? 8 : sizeof args;
    args.beta.real = _i == BETA;
    args.alpha.imag = _i == COMPLEX_ALPHA;
    args.device_alpha = _i == DEVICE_ALPHA ? args.a : NULL;
    args.a = (const float *)args.a + (_i == MISALIGNED);
    args.b = _i == OVERLAP ? args.d : args.b;
    args.workspace_size -= _i == LITTLE_WORKSPACE;
    args.workspace = (char *)args.workspace + (_i == ODD_WORKSPACE ? 128 : 0);
    assert_refused(bad_runs[_i], gemmux_plan_run(plan, &args), GEMMUX_ERROR_ARGUMENT, bad_runs[_i]);
    fixture_expect_all(bad_runs[_i], args.d, ELEMENTS, 7);
    gemmux_plan_destroy(plan);
}
END_TEST

static const struct {
    const char *kernel, *params;
    gemmux_status status;
    const char *cause;
} bad_options[] = {
    { "nothing/*", NULL, GEMMUX_ERROR_UNSUPPORTED, "no CPU kernel matches \"nothing/*\"" },
    { "picky/planar", NULL, GEMMUX_ERROR_UNSUPPORTED,
      "no kernel takes cpu f32 NN 8x8x8; picky/planar: does not implement f32" },
    { "picky/copy", NULL, GEMMUX_ERROR_UNSUPPORTED, "no CPU kernel matches" },
    { "picky/tn", "scrach=4", GEMMUX_ERROR_UNSUPPORTED, "the nearest is \"scratch\"" },
    { "picky/tn", "scratch=999999999999", GEMMUX_ERROR_UNSUPPORTED, "more workspace than the limit" },
    { "picky/tn", "scratch", GEMMUX_ERROR_ARGUMENT, "params is \"scratch\"" },
    { "picky/tn", "scratch=4x", GEMMUX_ERROR_ARGUMENT, "params is" },
    { NULL, "scratch=4", GEMMUX_ERROR_ARGUMENT, "no kernel that they are for" },
    { "picky/tn", "scratch=4, FAIL = 1", GEMMUX_ERROR_PLUGIN, "picky/tn: was told to fail" },
};

START_TEST(bad_options_make_no_plan)
{
    void *picky = fixture_plugin("picky");
    const gemmux_problem problem = fixture_problem(SIDE, SIDE, SIDE);
    gemmux_plan *plan = NULL;
    assert_refused(bad_options[_i].cause, plan_with(&problem, bad_options[_i].kernel, bad_options[_i].params, &plan),
                   bad_options[_i].status, bad_options[_i].cause);
    ck_assert(!plan && fixture_counter(picky, "picky_released") == 0);
}
END_TEST

START_TEST(problems_flag_is_not_taken_for_a_plans)
{
    const gemmux_problem problem = fixture_problem(SIDE, SIDE, SIDE);
    const gemmux_plan_options options = { sizeof options, .flags = GEMMUX_BATCH_INVARIANT };
    gemmux_plan *plan = NULL;
    assert_refused("flags", gemmux_plan_create_with(NULL, &problem, &options, &plan), GEMMUX_ERROR_ARGUMENT,
                   "flags is");
}
END_TEST

START_TEST(c_may_be_d_but_not_overlap_it)
{
    gemmux_problem problem = fixture_problem(SIDE, SIDE - 1, SIDE);
    gemmux_plan *plan = NULL;
    problem.beta = GEMMUX_BETA_NONZERO;
    problem.c = problem.d;
    assert_ok(gemmux_plan_create(NULL, &problem, &plan));
    gemmux_args args = args_of(1, 2);
    args.beta.real = 1;
    args.c = (float *)args.d + SIDE;
    assert_refused("shifted", gemmux_plan_run(plan, &args), GEMMUX_ERROR_ARGUMENT, "overlaps c");
    args.c = args.d;
    assert_ok(gemmux_plan_run(plan, &args));
    fixture_expect_all("in place", args.d, ELEMENTS - SIDE, SIDE + 2);
    gemmux_plan_destroy(plan);
}
END_TEST

START_TEST(empty_plan_touches_nothing)
{
    const gemmux_problem problem = fixture_problem(0, SIDE, SIDE);
    gemmux_plan *plan = NULL;
    assert_ok(gemmux_plan_create(NULL, &problem, &plan));
    assert_ok(gemmux_plan_run(plan, &(gemmux_args){ sizeof(gemmux_args), .alpha = { 1, 0 } }));
    ck_assert_str_eq(gemmux_plan_kernel(plan), "");
    gemmux_plan_destroy(plan);
}
END_TEST

Suite *plan_suite(void)
{
    Suite *suite = suite_create("plan");
    TCase *tcase = test_case(suite, "plan");
    test_add_table(tcase, one_plan_takes_every_alpha_and_beta, scalars);
    test_add_table(tcase, bad_run_is_refused, bad_runs);
    test_add_table(tcase, bad_options_make_no_plan, bad_options);
    tcase_add_test(tcase, problems_flag_is_not_taken_for_a_plans);
    tcase_add_test(tcase, c_may_be_d_but_not_overlap_it);
    tcase_add_test(tcase, empty_plan_touches_nothing);
    return suite;
}
