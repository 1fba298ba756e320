/* Rules that decline, and what the shipped ones of the cuBLAS drop-in leave to it. */
#include "bench/workload/workload.h"
#include "dispatcher/dropin/serve/settings.h"
#include "tests/dispatcher/support/fixtures.h"

#include <stdlib.h>
#include <unistd.h>

static const char *config_of(const char *rules)
{
    return test_write_file("rules.json", test_format("{ \"rules\": [\n%s ] }", rules));
}

static gemmux_context *context_of(const char *rules, uint64_t flags)
{
    return fixture_context((gemmux_context_options){ .config = config_of(rules), .flags = flags });
}

static gemmux_status multiply(gemmux_context *ctx, int64_t m, float *c)
{
    const float *ones = fixture_floats(64, 1);
    return gemmux_sgemm(ctx, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, m, 2, 2, 1, ones, m, ones, 2, 0, c, m, NULL);
}

START_TEST(declined_call_or_plan_fails_with_its_own_status)
{
    gemmux_context *ctx =
        context_of("{ \"when\": { \"m\": 2 }, \"use\": \"cpu\" },"
                   "{ \"name\": \"small\", \"when\": { \"m\": { \"max\": 4 } }, \"use\": \"Decline\" }",
                   0);
    const gemmux_problem problem = fixture_problem(4, 2, 2);
    gemmux_plan *plan = NULL;
    float *c = fixture_floats(16, 7);
    assert_refused("call", multiply(ctx, 4, c), GEMMUX_ERROR_DECLINED, "the rule \"small\" declines cpu f32 NN 4x2x2");
    assert_refused("plan", gemmux_plan_create(ctx, &problem, &plan), GEMMUX_ERROR_DECLINED, "\"small\"");
    fixture_expect_all("declined", c, 16, 7);
    assert_ok(multiply(ctx, 2, c));
    assert_ok(multiply(ctx, 8, c));
    fixture_expect_all("taken", c, 16, 2);
}
END_TEST

START_TEST(plan_that_was_taken_runs_with_a_zero_alpha_too)
{
    gemmux_context *ctx = context_of("{ \"when\": { \"k\": { \"max\": 4 } }, \"use\": \"decline\" }", 0);
    const gemmux_problem problem = fixture_problem(2, 2, 8);
    const gemmux_args args = { sizeof args, fixture_floats(16, 1), fixture_floats(16, 1), .d = fixture_floats(4, 7) };
    gemmux_plan *plan = NULL;
    assert_ok(gemmux_plan_create(ctx, &problem, &plan));
    assert_ok(gemmux_plan_run(plan, &args));
    fixture_expect_all("zero", args.d, 4, 0);
}
END_TEST

START_TEST(batch_invariance_declines_nothing)
{
    assert_ok(multiply(context_of("{ \"use\": \"decline\" }", GEMMUX_BATCH_INVARIANT), 4, fixture_floats(8, 0)));
}
END_TEST

static const struct {
    const char *rules, *finding;
} checked[] = {
    { "{ \"use\": [\"decline\", \"cpu\"] }", "rules.json:2: \"decline\" stands alone" },
    { "{ \"use\": \"decline\", \"params\": { \"split_k\": 2 } }", "stands alone" },
    { "{ \"use\": \"decline\" }, { \"when\": { \"invariant\": false }, \"use\": \"cpu\" }",
      "takes all its problems first" },
    { "{ \"use\": \"decline\" }, { \"when\": { \"invariant\": true }, \"use\": \"cpu\" }", ": ok" },
    { "{ \"use\": \"decline\" }, { \"use\": \"cpu\" }", ": ok" },
    { "{ \"when\": { \"invariant\": true }, \"use\": \"decline\" }", "is never declined" },
    { "{ \"use\": \"decline\" }, { \"when\": { \"m\": 1 }, \"use\": \"decline\" }", "takes all its problems first" },
    { "{ \"when\": { \"device\": \"cuda\" }, \"use\": \"decline\" }, { \"use\": \"cpu\" }", ": ok" },
    { "{ \"when\": { \"device\": \"cpu\" }, \"use\": \"cpu\" }, { \"use\": \"decline\" }", ": ok" },
};

START_TEST(config_check_knows_of_declining)
{
    const test_output output = test_gemmux("config", "check", config_of(checked[_i].rules));
    test_assert_contains(checked[_i].rules, test_format("%s%s", output.out, output.err), checked[_i].finding);
}
END_TEST

START_TEST(explain_names_the_rule)
{
    const char *config = test_source_path("configs/dropin.json");
    const test_output output =
        test_gemmux("explain", "--m", "8", "--n", "8", "--k", "8", "--sm", "80", "--config", config, "--json");
    test_assert_contains("json", output.out, "\"rule\": \"unmeasured_architecture\",\n  \"kernel\": \"decline\"");
    ck_assert_int_eq(output.status, 0);
}
END_TEST

START_TEST(shipped_rules_have_no_mistake)
{
    const test_output output = test_gemmux("config", "check", test_source_path("configs/dropin.json"));
    ck_assert_msg(output.status == 0, "%s", output.out);
}
END_TEST

/* The rule of the drop-in's own context that declines the problem, or NULL. */
static const char *declining_rule(const gemmux_problem *problem, int sm, const char *gpu)
{
    gemmux_context *ctx = fixture_context((gemmux_context_options){ 0 });
    gemmux_device device = { .struct_size = sizeof device };
    gemmux_explanation *explanation = NULL;
    gemmux_dropin_front_cublas(ctx);
    assert_ok(gemmux_device_typical(sm, &device));
    snprintf(device.name, sizeof device.name, "%s", gpu);
    assert_ok(gemmux_explain(ctx, problem, NULL, &device, &explanation));
    return explanation->kernel && strcmp(explanation->kernel, "decline") == 0 ? explanation->rule : NULL;
}

static const struct {
    int sm;
    const char *name;
    bool is_taken;
} gpus[] = {
    { 90, "NVIDIA H100 80GB HBM3", true },
    { 90, "NVIDIA H100 PCIe", true },
    { 90, "NVIDIA H200", true },
    { 90, "NVIDIA H20", false },
    { 90, "NVIDIA H20-3e", false },
    { 90, "NVIDIA H100 80GB HBM3 MIG 1g.10gb", false },
    { 80, "NVIDIA A100-SXM4-80GB", false },
    { 89, "NVIDIA L4", false },
    { 100, "NVIDIA B200", false },
};

START_TEST(unmeasured_gpu_is_declined_until_a_rule_of_the_users_says_otherwise)
{
    const gemmux_problem problem = fixture_problem(4096, 4096, 4096);
    ck_assert_msg(!declining_rule(&problem, gpus[_i].sm, gpus[_i].name) == gpus[_i].is_taken, "%s", gpus[_i].name);
    fixture_plugin("fake_cuda");
    setenv("GEMMUX_CONFIG", config_of("{ \"use\": \"fake_cuda/frugal\" }"), 1);
    ck_assert_ptr_null(declining_rule(&problem, gpus[_i].sm, gpus[_i].name));
}
END_TEST

/* Each rule for a kind of problem, and beside it a problem that differs in one respect. */
static const struct {
    const char *row, *rule;
} kinds[] = {
    { "c32,tf32,NN,2048,2048,2048,1,none", "complex_tf32" },
    { "c32,split,NN,2048,2048,2048,1,none", "" },
    { "c64,default,TN,64,1,512,100,none", "" },
    { "f32,default,TN,512,2048,16,1,bias_gelu", "" },
    { "f32,default,TN,512,2048,16,1,bias", "" },
    { "bf16,default,NN,255,2048,64,1,none", "" },
    { "f32,tf32,TN,72,4096,1023,1,none", "" },
    { "f16,default,NT,2048,8,24,256,none", "" },
    { "i8,default,TN,512,64,512,1,none", "" },
    { "i8,default,TN,4096,4096,32,1,none", "shallow_int8" },
    { "i8,default,TN,4096,4096,4096,1,none", "" },
};

START_TEST(slow_kind_is_declined_unless_it_is_batch_invariant)
{
    const char *text = test_format("in,math,trans,m,n,k,batch,epilogue\n%s\n", kinds[_i].row);
    bench_workload workload;
    ck_assert_msg(bench_workload_load(test_write_file("row.csv", text), &workload), "%s", bench_error());
    gemmux_problem problem = bench_row_problem(workload.rows, GEMMUX_DEVICE_CUDA);
    const char *rule = declining_rule(&problem, 90, "NVIDIA H200");
    ck_assert_str_eq(rule ? rule : "", kinds[_i].rule);
    problem.flags = GEMMUX_BATCH_INVARIANT;
    ck_assert_ptr_null(declining_rule(&problem, 90, "NVIDIA H200"));
}
END_TEST

/* The ratio is the last cell of the row's line. */
static double ratio_of(const char *results, const bench_row *row)
{
    const char *line = strstr(results, test_format("\n%s,%s,", row->group, row->name));
    ck_assert_msg(line, "%s has no result", row->name);
    return strtod((const char *)memrchr(line, ',', strcspn(line + 1, "\n") + 1) + 1, NULL);
}

START_TEST(every_suite_row_at_a_ratio_of_one_or_more_is_taken)
{
    const char *path = test_source_path("bench/results/h100.csv"), *results = test_read_file(path, NULL);
    bench_workload workload;
    ck_assert_msg(bench_workload_load(path, &workload) && workload.count > 100, "%s", bench_error());
    for (const bench_row *row = workload.rows; row < workload.rows + workload.count; row++) {
        const gemmux_problem problem = bench_row_problem(row, GEMMUX_DEVICE_CUDA);
        const char *rule = declining_rule(&problem, 90, "NVIDIA H100 80GB HBM3");
        const double ratio = ratio_of(results, row);
        ck_assert_msg(!rule || ratio < 1, "\"%s\" declines %s, at %g", rule, row->name, ratio);
    }
}
END_TEST

Suite *decline_suite(void)
{
    Suite *suite = suite_create("decline");
    TCase *tcase = test_case(suite, "decline");
    tcase_add_test(tcase, declined_call_or_plan_fails_with_its_own_status);
    tcase_add_test(tcase, plan_that_was_taken_runs_with_a_zero_alpha_too);
    tcase_add_test(tcase, batch_invariance_declines_nothing);
    test_add_table(tcase, config_check_knows_of_declining, checked);
    tcase_add_test(tcase, explain_names_the_rule);
    test_add_if(access(test_build_path("lib/gemmux/plugins/layer_sm90.so"), F_OK) == 0, "the CUDA plugins", tcase,
                shipped_rules_have_no_mistake, 1);
    test_add_table(tcase, unmeasured_gpu_is_declined_until_a_rule_of_the_users_says_otherwise, gpus);
    test_add_table(tcase, slow_kind_is_declined_unless_it_is_batch_invariant, kinds);
    tcase_add_test(tcase, every_suite_row_at_a_ratio_of_one_or_more_is_taken);
    return suite;
}
