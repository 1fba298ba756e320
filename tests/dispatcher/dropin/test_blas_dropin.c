/* libgemmux_blas.so inside a program: what netlib's testers do not look at. */
#include "tests/support/support.h"

#include <sched.h>
#include <stdlib.h>

typedef enum { NO_BLAS, GLOBAL_BLAS, LOCAL_BLAS } real_blas;

static const char *const decline = "{ \"version\": 1, \"rules\": [ { \"name\": \"all\", \"use\": \"decline\" } ] }";

static test_output play(const char *scenario, real_blas real)
{
    const char *program = test_build_path("tests/programs/blas_caller");
    const char *dropin = test_build_path("lib/libgemmux_blas.so"),
               *fake = test_build_path("tests/doubles/fake_blas.so");
    const test_output output = real == LOCAL_BLAS ? test_run(program, scenario, dropin, "--", fake)
                                                  : test_run(program, scenario, dropin, real ? fake : NULL);
    ck_assert_msg(output.status == 0, "%s: status %d: %s", scenario, output.status, output.err);
    return output;
}

enum { THREADS = 3, FORKS };
static const char *const scenarios[] = { "letters", "unread",
                                         "large", [THREADS] = "threads_alone", [FORKS] = "threads_and_forks" };

/* The fake BLAS would print any call that reached it. */
START_TEST(products_are_right_and_ours)
{
    const test_output output = play(scenarios[_i], GLOBAL_BLAS);
    ck_assert_msg(!*output.out && !*output.err, "%s: %s%s", scenarios[_i], output.out, output.err);
}
END_TEST

static const struct {
    const char *scenario, *variable, *expected;
} thread_limits[] = {
    { "workers", NULL, "workers\n" },
    { "workers", "OPENBLAS_NUM_THREADS", "no workers\n" },
    { "workers", "OMP_NUM_THREADS", "no workers\n" },
    { "pinned_workers", NULL, "no workers\n" },
};

START_TEST(threads_follow_the_variables_and_the_affinity)
{
    static const char *const prefixes[] = { "GEMMUX", "OPENBLAS", "GOTO", "MKL", "BLIS", "OMP" };
    for (int i = 0; i < TEST_COUNT(prefixes); i++)
        unsetenv(test_format("%s_NUM_THREADS", prefixes[i]));
    if (thread_limits[_i].variable)
        setenv(thread_limits[_i].variable, "1", 1);
    ck_assert_str_eq(play(thread_limits[_i].scenario, NO_BLAS).out, thread_limits[_i].expected);
}
END_TEST

START_TEST(bad_arguments_reach_the_handlers_or_else_stderr)
{
    ck_assert_str_eq(play("bad_arguments", NO_BLAS).err,
                     " ** On entry to DGEMM  parameter number  2 had an illegal value\n"
                     " ** On entry to DGEMM  parameter number 13 had an illegal value\n"
                     "Parameter 9 to routine cblas_dgemm was incorrect\n");

    const test_output handled =
        test_run(test_build_path("tests/programs/blas_caller"), "bad_arguments",
                 test_build_path("tests/doubles/blas_handlers.so"), test_build_path("lib/libgemmux_blas.so"));
    ck_assert_str_eq(handled.out, "xerbla_ 'DGEMM ' 2\nxerbla_ 'DGEMM ' 13\ncblas_xerbla cblas_dgemm 9 0\n");
    ck_assert_msg(handled.status == 0 && !*handled.err, "%s", handled.err);
}
END_TEST

START_TEST(declined_calls_reach_the_real_blas_as_they_came)
{
    setenv("GEMMUX_CONFIG", test_write_file("decline.json", decline), 1);
    ck_assert_str_eq(play("distinct_arguments", _i).out, "dgemm_ T N 2 3 4 8 10 5 11 6 9 12 7\n"
                                                         "cblas_sgemm 101 111 112 2 3 4 8 10 5 11 6 9 12 7\n"
                                                         "cblas_zgemm 102 113 111 2 3 4 8 10 5 11 6 9 12 7\n"
                                                         "cblas_dgemm 102 111 111 2 3 4 8 10 5 11 6 9 12 7\n"
                                                         "dgemm_ N N 2 3 4 8 10 5 11 6 9 12 7\n");
}
END_TEST

START_TEST(declined_calls_are_taken_where_there_is_no_real_blas)
{
    setenv("GEMMUX_CONFIG", test_write_file("decline.json", decline), 1);
    ck_assert_str_eq(play("large", NO_BLAS).err, "");
}
END_TEST

START_TEST(batch_invariance_declines_nothing)
{
    setenv("GEMMUX_CONFIG", test_write_file("decline.json", decline), 1);
    setenv("GEMMUX_BATCH_INVARIANT", "1", 1);
    ck_assert_str_eq(play("large", GLOBAL_BLAS).out, "");
}
END_TEST

/* The fake's zgemm_ calls cblas_zgemm, which is ours again. */
START_TEST(the_blas_plugin_reaches_the_real_blas_and_never_comes_back)
{
    ck_assert_int_eq(test_run("ln", "-s", test_build_path("tests/doubles/fake_blas.so"), "libopenblas.so.0").status, 0);
    setenv("LD_LIBRARY_PATH", test_temp_path(""), 1);
    setenv("GEMMUX_KERNEL", "blas/gemm", 1);
    const test_output output = play("caught_and_native", NO_BLAS);
    const char *once = "zgemm_ N N 1 1 1 1 2 16 3 16 1 4 16\ncblas_zgemm 102 111 111 1 1 1 1 2 16 3 16 1 4 16\n";
    ck_assert_str_eq(output.out, test_format("%s%s", once, once));
    test_assert_contains("the report", output.err, "took 2 of 2 calls");
}
END_TEST

START_TEST(the_math_mode_applies)
{
    setenv("GEMMUX_MATH", "split", 1);
    setenv("GEMMUX_TRACE", test_temp_path("trace.csv"), 1);
    play("distinct_arguments", NO_BLAS);
    test_assert_contains("trace", test_read_file(test_temp_path("trace.csv"), NULL), "f32,f32,split");
}
END_TEST

Suite *blas_dropin_suite(void)
{
    Suite *suite = suite_create("blas_dropin");
    TCase *tcase = test_case(suite, "blas_dropin");
    cpu_set_t allowed;
    tcase_add_loop_test(tcase, products_are_right_and_ours, 0, THREADS);
    tcase_add_loop_test(test_case(suite, "threads"), products_are_right_and_ours, THREADS, THREADS + 1);
    tcase_add_loop_test(test_case_unsanitized(suite, "forks"), products_are_right_and_ours, FORKS, FORKS + 1);
    test_add_if(sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) > 1, "two processors", tcase,
                threads_follow_the_variables_and_the_affinity, TEST_COUNT(thread_limits));
    tcase_add_test(tcase, bad_arguments_reach_the_handlers_or_else_stderr);
    tcase_add_loop_test(tcase, declined_calls_reach_the_real_blas_as_they_came, GLOBAL_BLAS, LOCAL_BLAS + 1);
    tcase_add_test(tcase, declined_calls_are_taken_where_there_is_no_real_blas);
    tcase_add_test(tcase, batch_invariance_declines_nothing);
    tcase_add_test(tcase, the_blas_plugin_reaches_the_real_blas_and_never_comes_back);
    tcase_add_test(tcase, the_math_mode_applies);
    return suite;
}
