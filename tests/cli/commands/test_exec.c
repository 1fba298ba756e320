/* gemmux exec, and the drop-ins as preloaded libraries. */
#include "tests/support/simulation.h"

#define CALLER test_build_path("tests/programs/cublas_caller"), test_build_path("tests/doubles/mock_cublas.so")
#define TAKEN "status 0, 0 real, 7 10 15 22\n"
#define PASSED_ON "status 0, 1 real, 0 0 0 0\n"

static void set_up(void)
{
    simulate_gpu();
    test_write_file("rules.json", "{ \"rules\": [{ \"use\": \"simulated_gpu/none\" }] }");
}

START_TEST(settings_reach_the_program_and_its_status_comes_back)
{
    setenv("LD_PRELOAD", "libm.so.6", 1);
    const test_output output =
        test_gemmux("exec", "--trace=t-%p.csv", "--config", "rules.json", "--kernel", "cpu", "--math", "split",
                    "--batch-invariant", "--offload", "--verify", "--", "sh", "-c", "env; exit 7");
    const char *here = test_run("sh", "-c", "printf %s \"$(pwd -P)\"").out;
    const char *const expected[] = {
        test_format("GEMMUX_TRACE=%s/t-%%p.csv\n", here),
        test_format("GEMMUX_CONFIG=%s/rules.json\n", here),
        "GEMMUX_KERNEL=cpu\n",
        "GEMMUX_MATH=split\n",
        "GEMMUX_BATCH_INVARIANT=1\n",
        "GEMMUX_OFFLOAD=1\n",
        "GEMMUX_VERIFY=1\n",
        "/lib/libgemmux_cublas.so:/",
        "/lib/libgemmux_blas.so:libm.so.6\n",
    };
    ck_assert_msg(output.status == 7 && !*output.err, "%d: %s", output.status, output.err);
    for (int i = 0; i < TEST_COUNT(expected); i++)
        ck_assert_msg(strstr(output.out, expected[i]), "%s is missing", expected[i]);
}
END_TEST

START_TEST(arguments_from_the_programs_name_on_are_its_own)
{
    ck_assert_str_eq(test_gemmux("exec", "--kernel", "cpu", "printf", "%s ", "--verify", "--help", "--", "").out,
                     "--verify --help --  ");
}
END_TEST

static const struct {
    const char *variable, *value, *arguments[3];
    int status;
    const char *message;
} mistakes[] = {
    { NULL, NULL, { "--config", "missing.json", "true" }, 1, "missing.json" },
    { NULL, NULL, { "--config", "bad.json", "true" }, 1, "bad.json:1" },
    { "GEMMUX_CONFIG", "bad.json", { "true" }, 1, "bad.json:1" },
    { NULL, NULL, { "--kernel", "nonesuch/*", "true" }, 1, "no kernel matches \"nonesuch/*\"" },
    { "GEMMUX_KERNEL", "nonesuch", { "true" }, 1, "no kernel matches" },
    { NULL, NULL, { "--trace", "no/folder.csv", "true" }, 1, "no/folder.csv" },
    { NULL, NULL, { "--math", "tf32", "true" }, 1, "--math is \"tf32\", but must be split or default" },
    { "GEMMUX_MATH", "fast", { "true" }, 1, "GEMMUX_MATH is \"fast\"" },
    { "GEMMUX_OFFLOAD", "maybe", { "true" }, 1, "GEMMUX_OFFLOAD is \"maybe\"" },
    { NULL, NULL, { "--verfy", "true" }, 2, "--verify" },
    { NULL, NULL, { "--trace" }, 2, "--trace" },
    { NULL, NULL, { "--verify", "--" }, 2, "there is no program" },
    { NULL, NULL, { "--", "./nonesuch" }, 127, "cannot run ./nonesuch" },
    { NULL, NULL, { "--", "./rules.json" }, 126, "Permission denied" },
};

START_TEST(mistake_is_named_once_and_nothing_runs)
{
    const char *const *arguments = mistakes[_i].arguments;
    test_write_file("bad.json", "{ \"rules\": 3 }");
    if (mistakes[_i].variable)
        setenv(mistakes[_i].variable, mistakes[_i].value, 1);
    const test_output output = test_gemmux("exec", arguments[0], arguments[1], arguments[2]);
    test_assert_contains(arguments[0], output.err, mistakes[_i].message);
    ck_assert_msg(output.status == mistakes[_i].status && !strstr(output.err + 1, "gemmux: "), "%d: %s", output.status,
                  output.err);
}
END_TEST

START_TEST(program_without_products_loads_nothing_more)
{
    const test_output output = test_gemmux("exec", "--trace", "t.csv", "cat", "/proc/self/maps");
    ck_assert(strstr(output.out, "/libgemmux_cublas.so") && strstr(output.out, "/libgemmux_blas.so"));
    ck_assert_msg(!strstr(output.out, "/libgemmux.so") && !strstr(output.out, "simulated_gpu"), "%.2000s", output.out);
    ck_assert(!*output.err && access(test_temp_path("t.csv"), F_OK) != 0);
}
END_TEST

START_TEST(child_that_changes_its_folder_is_served_and_traced)
{
    const test_output output =
        test_gemmux("exec", "--config", "rules.json", "--trace", "t.csv", "sh", "-c", "\"$0\" \"$1\" /", CALLER);
    ck_assert_msg(strcmp(output.out, TAKEN) == 0 && !*output.err, "%s%s", output.out, output.err);
    test_assert_contains("trace", test_read_file(test_temp_path("t.csv"), NULL), ",1,simulated_gpu/none\n");
    ck_assert_str_eq(test_gemmux("exec", "--kernel", "decline", CALLER).out, PASSED_ON);
}
END_TEST

/* The mock computes nothing, so it disagrees. */
START_TEST(verify_reports_at_exit)
{
    const test_output output = test_gemmux("exec", "--verify", "--config", "rules.json", CALLER);
    ck_assert_str_eq(output.out, "status 0, 1 real, 7 10 15 22\n");
    test_assert_contains("report", output.err, "1 problem compared with the real library, 1 beyond rounding");
}
END_TEST

START_TEST(copied_tree_works_under_a_name_with_spaces)
{
    const char *script =
        "mkdir -p 'a b/lib/gemmux' && cp -R \"$0/bin\" 'a b' && cp -P \"$0\"/lib/libgemmux* 'a b/lib' && "
        "{ cp \"$0\"/lib/gemmux/lib* 'a b/lib/gemmux' 2>&-; 'a b/bin/gemmux' exec --config rules.json \"$1\" \"$2\"; }";
    const test_output output = test_run("sh", "-c", script, test_build_path(""), CALLER);
    ck_assert_msg(strcmp(output.out, TAKEN) == 0 && !*output.err, "%s%s", output.out, output.err);
}
END_TEST

START_TEST(openblas_spins_briefly_unless_the_user_says_otherwise)
{
    unsetenv("OPENBLAS_THREAD_TIMEOUT");
    ck_assert_str_eq(test_gemmux("exec", "printenv", "OPENBLAS_THREAD_TIMEOUT").out, "18\n");
    setenv("OPENBLAS_THREAD_TIMEOUT", "26", 1);
    ck_assert_str_eq(test_gemmux("exec", "printenv", "OPENBLAS_THREAD_TIMEOUT").out, "26\n");
}
END_TEST

START_TEST(drop_in_finds_the_library_through_a_relative_link)
{
    ck_assert_int_eq(symlink(test_build_path("lib/libgemmux_cublas.so"), test_temp_path("link.so")), 0);
    setenv("GEMMUX_KERNEL", "simulated_gpu/none", 1);
    ck_assert_str_eq(test_run("env", "LD_PRELOAD=./link.so", CALLER, "/").out, TAKEN);
}
END_TEST

START_TEST(missing_library_is_said)
{
    test_run("cp", test_build_path("lib/libgemmux_cublas.so"), "alone.so");
    const test_output alone = test_run("env", "LD_PRELOAD=./alone.so", CALLER);
    ck_assert_str_eq(alone.out, PASSED_ON);
    test_assert_contains("no libgemmux", alone.err, "every call goes to the real library");

    const test_output bare = test_gemmux("exec", test_build_path("tests/programs/cublas_caller"));
    ck_assert_str_eq(bare.out, "status 1, 0 real, 0 0 0 0\n");
    test_assert_contains("no cuBLAS", bare.err, "cublasSgemm_v2 fails: no cuBLAS is loaded");
}
END_TEST

Suite *exec_suite(void)
{
    Suite *suite = suite_create("exec");
    TCase *tcase = test_case(suite, "exec");
    tcase_add_checked_fixture(tcase, set_up, NULL);
    tcase_add_test(tcase, settings_reach_the_program_and_its_status_comes_back);
    tcase_add_test(tcase, arguments_from_the_programs_name_on_are_its_own);
    test_add_table(tcase, mistake_is_named_once_and_nothing_runs, mistakes);
    tcase_add_test(tcase, program_without_products_loads_nothing_more);
    tcase_add_test(tcase, child_that_changes_its_folder_is_served_and_traced);
    tcase_add_test(tcase, verify_reports_at_exit);
    tcase_add_test(tcase, copied_tree_works_under_a_name_with_spaces);
    tcase_add_test(tcase, openblas_spins_briefly_unless_the_user_says_otherwise);
    tcase_add_test(tcase, drop_in_finds_the_library_through_a_relative_link);
    tcase_add_test(tcase, missing_library_is_said);
    return suite;
}
