/* gemmux tune, on the kernels of tests/doubles/sleepy.c. */
#include "tests/support/simulation.h"

#include <stdlib.h>

#define SLOW_RULES "{ \"rules\": [ // mine\n{ \"name\": \"slow\", \"use\": \"sleepy/slow\" } ] }"

static void install_sleepy(void)
{
    install_as("sleepy", "sleepy.so");
    test_write_file("rules.json", SLOW_RULES);
    test_write_file("w.csv", "device,trans,m,n,k\ncpu,TN,512,1,512\n");
}

#define tune(kernels, ...) test_gemmux("tune", "-o", "rules.json", "--kernel", kernels, __VA_ARGS__)

static const char *rules(void)
{
    return test_read_file(test_temp_path("rules.json"), NULL);
}

static const char *choice_for(const char *m, const char *lda)
{
    const test_output output = test_gemmux("explain", "--device", "cpu", "--trans", "TN", "--m", m, "--n", "1", "--k",
                                           "512", "--lda", lda, "--config", "rules.json", "--json");
    ck_assert_str_eq(output.err, "");
    return test_format("%.*s", (int)(strstr(output.out, "\"steps\"") - output.out), output.out);
}

START_TEST(winner_and_its_params_become_a_rule_before_those_that_were_there)
{
    const test_output output = tune("sleepy/knobs,sleepy/slow", "w.csv", "--verbose");
    ck_assert_msg(output.status == 0, "%s", output.err);
    test_assert_contains("table", output.out, "sleepy/knobs first=2,second=5, was sleepy/slow");
    test_assert_contains("rule", rules(), "\"use\": \"sleepy/knobs\", \"params\": { \"first\": 2, \"second\": 5 }");
    test_assert_contains("merge", rules(), "// mine\n{ \"name\": \"slow\"");
    test_assert_contains("tuned", choice_for("512", "512"), "sleepy/knobs");
    test_assert_contains("another size", choice_for("516", "512"), "sleepy/slow");
    test_assert_contains("unaligned", choice_for("512", "513"), "sleepy/slow");
    ck_assert_int_eq(test_gemmux("config", "check", "rules.json").status, 0);

    const char *first = rules();
    test_assert_contains("again", tune("sleepy/slow", "w.csv").out, "sleepy/knobs stays");
    ck_assert_str_eq(rules(), first);
}
END_TEST

START_TEST(bad_candidates_cost_only_themselves)
{
    const test_output output = tune("sleepy", "w.csv");
    ck_assert_msg(output.status == 0, "%s", output.err);
    test_assert_contains("wrong", output.err, "leaving out sleepy/wrong: ");
    test_assert_contains("spoils", output.err, "leaving out sleepy/spoils: ");
    test_assert_contains("crashes", output.err, "leaving out sleepy/crashes: it crashed");
    test_assert_contains("hangs", output.err, "leaving out sleepy/hangs: it hung");
    ck_assert_msg(!strstr(output.err, "knobs") && !strstr(output.err, "slow"), "%s", output.err);
    test_assert_contains("winner", rules(), "\"use\": \"sleepy/knobs\"");
}
END_TEST

START_TEST(bias_and_scales_of_a_trace_are_timed_and_checked)
{
    test_write_file("w.csv", "device,in,out,m,n,k,align_b,more\ncpu,e4m3,bf16,200,300,400,1,"
                             "bias.type=3 bias.axis=2 scale_a.type=3 scale_a.axis=1 scale_b.type=3\n");
    const test_output output = tune("cpu", "w.csv", "--budget", "20");
    ck_assert_str_eq(output.err, "");
    test_assert_contains("measured", output.out, " of 1 problems");
}
END_TEST

START_TEST(rule_for_quantised_experts_names_their_features)
{
    test_write_file("w.csv", "device,in,in_b,out,trans,m,n,k,batch,ragged,gathered,blocks_a,gated,kernel\n"
                             "cpu,u4b8,bf16,f32,TN,64,40,256,8,n,b,bf16 1x128 zero_points,a,decline\n");
    const test_output output = tune("cpu", "w.csv");
    ck_assert_msg(output.status == 0, "%s", output.err);
    test_assert_contains("rule", rules(),
                         "\"ragged\": \"n\", \"gathered\": \"b\", \"block_scales\": \"a\", \"zero_points\": \"a\", "
                         "\"gated\": \"a\" }");
    ck_assert_int_eq(test_gemmux("config", "check", "rules.json").status, 0);
}
END_TEST

START_TEST(rules_for_training_name_their_epilogues)
{
    test_write_file("w.csv", "device,in,m,n,k,batch,epilogue,gated,aux,d_sum,kernel\n"
                             "cpu,bf16,64,40,96,2,gelu,none,derivative,d,decline\n"
                             "cpu,bf16,64,40,96,1,silu,a,save,none,decline\n"
                             "cpu,bf16,64,40,96,1,silu,none,gated_derivative,b,decline\n");
    const test_output output = tune("cpu", "w.csv");
    ck_assert_msg(output.status == 0, "%s", output.err);
    test_assert_contains("rule", rules(), "\"aux\": \"derivative\", \"d_sum\": \"d\" }");
    test_assert_contains("rule", rules(), "\"gated\": \"a\", \"aux\": \"save\" }");
    test_assert_contains("rule", rules(), "\"aux\": \"gated_derivative\", \"d_sum\": \"b\" }");
    ck_assert_int_eq(test_gemmux("config", "check", "rules.json").status, 0);
}
END_TEST

START_TEST(rule_for_mixed_inputs_takes_no_other_pair)
{
    static const char *const pairs[][2] = { { "e4m3", "e5m2" }, { "e4m3", "e4m3" }, { "e5m2", "e4m3" } };
    test_write_file("w.csv", "device,in,in_b,out,m,n,k,kernel\ncpu,e4m3,e5m2,f32,16,16,16,decline\n");
    const test_output output = tune("cpu", "w.csv");
    test_assert_contains(output.err, rules(), "\"in_a\": \"e4m3\", \"in_b\": \"e5m2\"");
    for (int i = 0; i < TEST_COUNT(pairs); i++) {
        const char *json =
            test_gemmux("explain", "--device", "cpu", "--in", pairs[i][0], "--in-b", pairs[i][1], "--out", "f32", "--m",
                        "16", "--n", "16", "--k", "16", "--config", "rules.json", "--json")
                .out;
        const bool is_tuned = strstr(json, "\n  \"rule\": \"tuned");
        ck_assert_msg(is_tuned == (i == 0) && strstr(json, "cpu/"), "%s x %s: %.900s", pairs[i][0], pairs[i][1], json);
    }
}
END_TEST

START_TEST(config_with_a_no_break_space_gets_its_rule)
{
    test_write_file("rules.json", "{\u00A0\"rules\":\u00A0[{ \"use\": \"sleepy/slow\" }] }");
    const test_output output = tune("sleepy/knobs", "w.csv");
    ck_assert_msg(output.status == 0, "%s", output.err);
    test_assert_contains("tuned", choice_for("512", "512"), "sleepy/knobs");
}
END_TEST

START_TEST(calls_are_spaced_unless_chained_in_simulation)
{
    simulate_gpu();
    setenv("SIMULATED_SPACING", "1", 1);
    test_write_file("rules.json", "{ \"rules\": [{ \"use\": \"simulated_gpu/none\" }] }");
    test_write_file("w.csv", "device,m,n,k\ncuda,9,7,100\n");
    test_assert_contains("spaced", tune("simulated_gpu/none", "w.csv").out, " of 1 problems");
    test_assert_contains("chained", tune("simulated_gpu/none", "w.csv", "--chained").out, "simulated fault");
}
END_TEST

START_TEST(vendor_races_only_if_allowed)
{
    test_assert_contains("unasked", tune("sleepy/vendor,sleepy/slow", "w.csv").out, "sleepy/slow stays");
    test_assert_contains("asked", tune("sleepy/vendor", "w.csv", "--allow-vendor").out, "x  sleepy/vendor\n");
}
END_TEST

/* `vendor` stands in for the plugin of that library. */
static const struct {
    const char *ours, *vendor, *verdict;
    bool gets_rule;
} declined[] = {
    { "sleepy/vendor", "tests/doubles/sleepy.so", "sleepy/vendor, was blas/slow", true },
    { "sleepy/slow", "lib/gemmux/plugins/cpu.so", "stays", false },
};

START_TEST(declined_problem_gets_a_rule_if_it_keeps_up_with_the_vendor)
{
    ck_assert_int_eq(symlink(test_build_path(declined[_i].vendor), test_temp_path("blas.so")), 0);
    setenv("GEMMUX_NUM_THREADS", "1", 1);
    test_write_file("rules.json", test_format("{ \"rules\": [{ \"use\": \"%s\" }] }", declined[_i].ours));
    test_write_file("w.csv", "device,trans,m,n,k,calls,kernel\ncpu,TN,512,1,512,5,decline\n");
    const test_output output = tune("sleepy/slow", "w.csv", "--verbose");
    test_assert_contains(output.err, output.out, declined[_i].verdict);
    test_assert_contains(output.err, output.out, "blas/");
    ck_assert_int_eq(strstr(rules(), "\"tuned\"") != NULL, declined[_i].gets_rule);
}
END_TEST

START_TEST(traces_add_up_and_the_most_time_comes_first)
{
    test_write_file("one.csv", "device,trans,m,n,k,calls\ncpu,TN,1024,1,512,1\ncpu,TN,512,1,512,2\ncuda,TN,8,8,8,1\n");
    test_write_file("two.csv", "trans,m,n,k,calls,ldc\nTN,512,1,512,5,640\n");
    setenv("GEMMUX_TRACE", test_temp_path("two.csv"), 1);
    const test_output output = tune("sleepy/vendor", "one.csv", "two.csv", "--allow-vendor", "--device", "cpu");
    const char *first = strstr(output.out, "512x1x512       7 "), *second = strstr(output.out, "1024x1x");
    ck_assert_msg(first && second > first && !strstr(output.out, "8x8x8"), "%s%s", output.out, output.err);
    test_assert_contains("range", rules(), "\"m\": { \"min\": 512, \"max\": 1024 }");
    test_assert_contains("trace", test_read_file(test_temp_path("two.csv"), NULL), "5,640");
}
END_TEST

/* The interrupt comes once the kernel that crashes has been reported for the second problem. */
START_TEST(interrupt_keeps_what_was_measured)
{
    test_write_file("w.csv", "device,trans,m,n,k\ncpu,TN,600,1,512\ncpu,TN,512,1,512\n");
    const char *script =
        "touch log; \"$0\" tune w.csv -o rules.json --kernel sleepy/knobs,sleepy/crashes,sleepy/hangs 2>log &\n"
        "until grep -q 512x1x512 log; do sleep 0.02; done; kill -INT $!; wait $!";
    const test_output output = test_run("sh", "-c", script, test_build_path("bin/gemmux"));
    ck_assert_int_eq(output.status, 130);
    test_assert_contains("table", output.out, "1 more were not reached");
    test_assert_contains("kept", choice_for("600", "512"), "sleepy/knobs");
    test_assert_contains("not reached", choice_for("512", "512"), "sleepy/slow");
}
END_TEST

START_TEST(kill_loses_no_rule_that_was_found)
{
    test_write_file("w.csv", "device,trans,m,n,k\ncpu,TN,600,1,512\ncpu,TN,512,1,512\n");
    const char *script =
        "touch log; \"$0\" tune w.csv -o rules.json --kernel sleepy/knobs,sleepy/crashes,sleepy/hangs 2>log &\n"
        "until grep -q 512x1x512 log; do sleep 0.02; done; kill -KILL $!; wait $!";
    ck_assert_int_eq(test_run("sh", "-c", script, test_build_path("bin/gemmux")).status, 128 + 9);
    test_assert_contains("kept", choice_for("600", "512"), "sleepy/knobs");
}
END_TEST

START_TEST(budget_ends_even_a_hanging_choice)
{
    const char *hanging = "{ \"rules\": [{ \"use\": \"sleepy/hangs\" }] }";
    test_write_file("rules.json", hanging);
    test_write_file("w.csv", "device,m,n,k\ncpu,1000000,1,1\ncpu,8,8,8\n");
    const test_output output = tune("sleepy/slow", "w.csv", "--budget", "0.5");
    ck_assert_int_eq(output.status, 1);
    test_assert_contains("budget", output.out, "were not reached within --budget");
    ck_assert_str_eq(rules(), hanging);
}
END_TEST

static const struct {
    const char *rules, *option, *value, *blames;
} refusals[] = {
    { "m,n,k\n", "--budget", "1", "cannot add to rules.json: rules.json:1:" },
    { "{ \"rules\": { \"use\": \"cpu\" } }", "--budget", "1", "is not a list in brackets" },
    { SLOW_RULES, "--budget", "0", "--budget is 0" },
    { SLOW_RULES, "--kernel", "slepy", "no kernel matches \"slepy\"" },
    { SLOW_RULES, "--kernel", "sleepy/vendor", "without --allow-vendor" },
    { SLOW_RULES, "--config", "absent.json", "absent.json" },
    { SLOW_RULES, "absent.csv", NULL, "cannot read absent.csv" },
};

START_TEST(refusal_leaves_the_file_alone)
{
    test_write_file("rules.json", refusals[_i].rules);
    const test_output output =
        test_gemmux("tune", "w.csv", "-o", "rules.json", refusals[_i].option, refusals[_i].value);
    ck_assert_int_ne(output.status, 0);
    test_assert_contains(refusals[_i].blames, output.err, refusals[_i].blames);
    ck_assert_str_eq(rules(), refusals[_i].rules);
}
END_TEST

START_TEST(file_is_the_same_in_a_decimal_comma_locale)
{
    setenv("LC_NUMERIC", test_comma_locale(), 1);
    ck_assert_int_eq(tune("sleepy/vendor", "w.csv", "--allow-vendor").status, 0);
    const char *time = strstr(rules(), "\"comment\": \"") + strlen("\"comment\": \"");
    ck_assert_int_eq(time[strspn(time, "0123456789")], '.');
    test_assert_contains("read back", choice_for("512", "512"), "sleepy/vendor");
}
END_TEST

START_TEST(fault_on_a_simulated_gpu_costs_only_its_kernel)
{
    simulate_gpu();
    test_write_file("rules.json", "{ \"rules\": [{ \"use\": \"simulated_gpu/none\" }] }");
    test_write_file("w.csv", "m,n,k\n40,30,20\n30,30,20\n20,30,20\n");
    const test_output output = tune("simulated_gpu/none,simulated_gpu/faults", "w.csv", "--budget", "20");
    test_assert_contains(output.err, output.out, " of 3 problems");
    test_assert_contains("first strike", output.err, "40x30x20: leaving out simulated_gpu/faults");
    test_assert_contains("second strike", output.err, "30x30x20: leaving out simulated_gpu/faults");
    ck_assert_msg(output.status == 0 && !strstr(output.err, "20x30x20"), "%s", output.err);
}
END_TEST

START_TEST(gpu_rules_name_their_gpu)
{
    test_write_file("rules.json", "{ \"rules\": [{ \"use\": \"simt/*\" }] }");
    test_write_file("w.csv", "in,trans,m,n,k\nf16,TN,1024,1024,1024\n");
    const test_output output = test_gemmux("tune", "w.csv", "-o", "rules.json", "--budget", "20");
    ck_assert_msg(output.status == 0 && !*output.err, "%s", output.err);
    if (test_gpu_sm() >= 80)
        test_assert_contains("tensor cores win", rules(), "\"when\": { \"gpu\": \"");
}
END_TEST

Suite *tune_suite(void)
{
    Suite *suite = suite_create("tune");
    TCase *tcase = test_case(suite, "tune");
    tcase_add_checked_fixture(tcase, install_sleepy, NULL);
    tcase_add_test(tcase, winner_and_its_params_become_a_rule_before_those_that_were_there);
    tcase_add_test(tcase, bad_candidates_cost_only_themselves);
    tcase_add_test(tcase, bias_and_scales_of_a_trace_are_timed_and_checked);
    tcase_add_test(tcase, rule_for_quantised_experts_names_their_features);
    tcase_add_test(tcase, rules_for_training_name_their_epilogues);
    tcase_add_test(tcase, rule_for_mixed_inputs_takes_no_other_pair);
    tcase_add_test(tcase, config_with_a_no_break_space_gets_its_rule);
    tcase_add_test(tcase, calls_are_spaced_unless_chained_in_simulation);
    tcase_add_test(tcase, vendor_races_only_if_allowed);
    test_add_table(tcase, declined_problem_gets_a_rule_if_it_keeps_up_with_the_vendor, declined);
    tcase_add_test(tcase, traces_add_up_and_the_most_time_comes_first);
    tcase_add_test(tcase, interrupt_keeps_what_was_measured);
    tcase_add_test(tcase, kill_loses_no_rule_that_was_found);
    tcase_add_test(tcase, budget_ends_even_a_hanging_choice);
    test_add_table(tcase, refusal_leaves_the_file_alone, refusals);
    tcase_add_test(tcase, file_is_the_same_in_a_decimal_comma_locale);
    tcase_add_test(tcase, fault_on_a_simulated_gpu_costs_only_its_kernel);
    test_add_gpu(test_case(suite, "gpu"), gpu_rules_name_their_gpu);
    return suite;
}
