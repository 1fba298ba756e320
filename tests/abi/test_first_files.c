/* Files that the first release wrote or shipped still open whole, and mean what they meant. */
#include "bench/workload/workload.h"
#include "tests/dispatcher/support/fixtures.h"

#include <stdio.h>
#include <unistd.h>

#define old_file(name) test_source_path(test_format("tests/abi/files-0.1.0/%s", name))

static const char *const workloads[] = { "trace.csv", "results.csv" };

START_TEST(every_row_is_read_whole_and_gets_a_plan)
{
    const char *line = strstr(test_read_file(old_file(workloads[_i]), NULL), "group,name,");
    bench_workload workload;

    test_require(bench_workload_load(old_file(workloads[_i]), &workload));
    ck_assert_str_eq(workload.unknown, "");
    for (const bench_row *row = workload.rows; row < workload.rows + workload.count; row++) {
        char written[4096] = "";
        FILE *file = fmemopen(written, sizeof written, "w");
        bench_row_write(row, workload.columns, file);
        fclose(file);
        line = strchr(line, '\n') + 1;
        ck_assert_msg(strncmp(line, written, strlen(written)) == 0, "%.300s became %s", line, written);

        const gemmux_problem problem = bench_row_problem(row, GEMMUX_DEVICE_CPU);
        gemmux_plan *plan = NULL;
        assert_ok(gemmux_plan_create(NULL, &problem, &plan));
        gemmux_plan_destroy(plan);
    }
    ck_assert_str_eq(strchr(line, '\n'), "\n");
    bench_workload_destroy(&workload);
}
END_TEST

START_TEST(trace_can_be_tuned_onto_the_tuning_file)
{
    test_write_file("rules.json", test_read_file(old_file("tuned.json"), NULL));
    test_write_file("start.csv", test_run("head", "-n", "3", old_file("trace.csv")).out);
    const test_output output = test_gemmux("tune", "start.csv", "-o", "rules.json");
    ck_assert_msg(output.status == 0, "%s", output.err);
    test_assert_contains("table", output.out, " of 2 problems");
    test_assert_contains("rules", test_read_file(test_temp_path("rules.json"), NULL), "summed over 2 problems");
}
END_TEST

typedef struct choice {
    const char *config, *options, *rule;
} choice;

static void assert_choice(choice expected)
{
    const char *path = old_file(expected.config);
    const test_output output = test_run("sh", "-c", test_format("\"$0\" explain --config \"$1\" %s", expected.options),
                                        test_build_path("bin/gemmux"), path);
    ck_assert_msg(output.status == 0, "%s: %s", expected.options, output.err);
    test_assert_contains(expected.options, output.out, test_format("\nrule       %s\n", expected.rule));
    ck_assert_msg(strcmp(expected.config, "config.json") != 0 || !strstr(output.out, "(shipped)"), "%s", output.out);
}

static const choice tuned_choices[] = {
    { "tuned.json", "--device cpu --m 64 --n 48 --k 64", "tuned f32 NN 64x32..96x64" },
    { "tuned.json", "--device cpu --m 64 --n 128 --k 64", "cpu" },
    { "tuned.json", "--device cpu --m 128 --n 64 --k 256 --batch 2 --in bf16 --out f32 --trans TN --epilogue bias_relu",
      "tuned bf16 TN 128x64x256" },
};

START_TEST(tuned_rules_hold_for_their_problems)
{
    assert_choice(tuned_choices[_i]);
}
END_TEST

START_TEST(config_chooses_on_the_cpu)
{
    assert_choice((choice){ "config.json", "--device cpu --m 64 --n 64 --k 64", "cpu" });
}
END_TEST

START_TEST(config_finds_all_its_gpu_kernels)
{
    const test_output output = test_gemmux("config", "check", old_file("config.json"));
    ck_assert_msg(output.status == 0, "%s%s", output.out, output.err);
    assert_choice((choice){ "config.json", "--sm 90 --m 4096 --n 4096 --k 4096 --in bf16", "hopper" });
    assert_choice((choice){ "config.json", "--sm 90 --m 4096 --n 4096 --k 4096 --math split", "split" });
}
END_TEST

Suite *first_files_suite(void)
{
    Suite *suite = suite_create("first_files");
    TCase *tcase = test_case(suite, "first_files");
#ifdef __x86_64__
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    const bool has_avx2 = false;
#endif

    test_add_table(tcase, every_row_is_read_whole_and_gets_a_plan, workloads);
    tcase_add_test(tcase, trace_can_be_tuned_onto_the_tuning_file);
    test_add_if(has_avx2, "AVX2", tcase, tuned_rules_hold_for_their_problems, TEST_COUNT(tuned_choices));
    tcase_add_test(tcase, config_chooses_on_the_cpu);
    test_add_if(access(test_build_path("lib/gemmux/plugins/tensorop_sm90.so"), F_OK) == 0, "the CUDA plugins", tcase,
                config_finds_all_its_gpu_kernels, 1);
    return suite;
}
