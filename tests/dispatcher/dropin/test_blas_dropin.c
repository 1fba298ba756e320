/* libgemmux_blas.so inside a program: what netlib's testers do not look at. */
#include "core/device/threads.h"
#include "tests/support/simulation.h"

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

/* In front of a library that is named as dlopen wants it. */
static const char *play_before(const char *library, const char *scenario)
{
    const test_output output = test_run(test_build_path("tests/programs/blas_caller"), scenario,
                                        test_build_path("lib/libgemmux_blas.so"), library);
    ck_assert_msg(output.status == 0, "%s, %s: status %d: %s", library, scenario, output.status, output.err);
    return output.out;
}

#define FAKE_OPENBLAS test_build_path("tests/doubles/fake_openblas.so")

enum { THREADS = 4, FORKS };
static const char *const scenarios[] = {
    "letters", "level3_letters", "unread", "large", [THREADS] = "threads_alone", [FORKS] = "threads_and_forks"
};

/* The fake BLAS would print any call that reached it. */
START_TEST(products_are_right_and_ours)
{
    const test_output output = play(scenarios[_i], GLOBAL_BLAS);
    ck_assert_msg(!*output.out && !*output.err, "%s: %s%s", scenarios[_i], output.out, output.err);
}
END_TEST

static const struct {
    const char *scenario, *variable, *value;
    real_blas real;
    const char *expected;
} thread_limits[] = {
    { "workers", NULL, NULL, NO_BLAS, "workers\n" },
    { "workers", "OPENBLAS_NUM_THREADS", "1", NO_BLAS, "no workers\n" },
    { "workers", "OMP_NUM_THREADS", "1", NO_BLAS, "no workers\n" },
    { "pinned_workers", NULL, NULL, NO_BLAS, "no workers\n" },
    { "workers", NULL, NULL, GLOBAL_BLAS, "no workers\n" },
    { "workers", "GEMMUX_NUM_THREADS", "2", GLOBAL_BLAS, "workers\n" },
};

static void unset_thread_variables(void)
{
    static const char *const prefixes[] = { "GEMMUX", "OPENBLAS", "GOTO", "MKL", "BLIS", "OMP" };
    for (int i = 0; i < TEST_COUNT(prefixes); i++)
        unsetenv(test_format("%s_NUM_THREADS", prefixes[i]));
}

START_TEST(threads_follow_the_variables_and_the_affinity)
{
    unset_thread_variables();
    if (thread_limits[_i].variable)
        setenv(thread_limits[_i].variable, thread_limits[_i].value, 1);
    ck_assert_str_eq(play(thread_limits[_i].scenario, thread_limits[_i].real).out, thread_limits[_i].expected);
}
END_TEST

START_TEST(threads_follow_the_real_blas_from_call_to_call)
{
    unset_thread_variables();
    setenv("GEMMUX_KERNEL", "cpu/*", 1);
    ck_assert_str_eq(play_before(FAKE_OPENBLAS, "limited_workers"), "300\n0 workers\n300\n1 workers\n");
}
END_TEST

#define LEFT(size) "scipy_cblas_dgemm64_ 101 111 111 " #size " " #size " " #size "\n0\n"

static const struct {
    const char *variable, *value, *expected;
} reasons_to_take[] = {
    { "GEMMUX_KERNEL", "", LEFT(3) LEFT(3) LEFT(200) },
    { "GEMMUX_TRACE", "trace.csv", LEFT(3) LEFT(3) LEFT(200) },
    { "GEMMUX_MATH", "split", LEFT(3) LEFT(3) LEFT(200) },
    { "GEMMUX_OFFLOAD", "1", LEFT(3) LEFT(3) LEFT(200) },
    { "GEMMUX_CONFIG", "large.json", LEFT(3) LEFT(3) "200\n" },
    { "GEMMUX_KERNEL", "cpu/*", "3\n3\n200\n" },
    { "GEMMUX_BATCH_INVARIANT", "1", "3\n3\n200\n" },
};

START_TEST(tuned_blas_keeps_what_the_user_has_not_asked_for)
{
    test_write_file("large.json", "{ \"rules\": [{ \"when\": { \"k\": { \"min\": 100 } }, \"use\": \"cpu\" }] }");
    setenv(reasons_to_take[_i].variable, reasons_to_take[_i].value, 1);
    ck_assert_str_eq(play_before(FAKE_OPENBLAS, "wheel"), reasons_to_take[_i].expected);
}
END_TEST

/* The first calls stay, until together they would have repaid starting the GPU. */
static void expect_offloaded_ending(const char *scenario, const char *end)
{
    simulate_gpu();
    install_as("staged", "staged.so");
    test_write_file("rules.json", "{ \"rules\": [{ \"when\": { \"device\": \"cuda\" }, \"use\": \"staged\" }] }");
    setenv("GEMMUX_CONFIG", "rules.json", 1);
    setenv("GEMMUX_OFFLOAD", "1", 1);
    setenv("GEMMUX_NUM_THREADS", "1", 1);
    const char *out = play_before(FAKE_OPENBLAS, scenario);
    ck_assert(strlen(out) > strlen(end));
    ck_assert_str_eq(out + strlen(out) - strlen(end), end);
}

START_TEST(tuned_blas_loses_only_the_offloaded_calls)
{
    expect_offloaded_ending("busy_wheel", LEFT(400) "400\n" LEFT(3));
}
END_TEST

#define GRAM_LEFT(size) "scipy_cblas_dsyrk64_ 101 121 112 " #size " " #size "\n1 1\n"
#define SOLVE_LEFT(size) "scipy_cblas_dtrsm64_ 102 141 122 111 132 " #size "\n1\n"

/* A solve follows once a product as large as its own has been offloaded. */
START_TEST(tuned_blas_loses_a_large_gram_matrix_to_offload)
{
    expect_offloaded_ending("level3_busy_wheel", GRAM_LEFT(400) "400 1\n" SOLVE_LEFT(200) "0\n");
}
END_TEST

static const struct {
    const char *variable, *value, *expected;
} reasons_to_take_level3[] = {
    { "GEMMUX_KERNEL", "", GRAM_LEFT(3) SOLVE_LEFT(3) GRAM_LEFT(200) SOLVE_LEFT(200) },
    { "GEMMUX_TRACE", "trace.csv", GRAM_LEFT(3) SOLVE_LEFT(3) GRAM_LEFT(200) SOLVE_LEFT(200) },
    { "GEMMUX_OFFLOAD", "1", GRAM_LEFT(3) SOLVE_LEFT(3) GRAM_LEFT(200) SOLVE_LEFT(200) },
    { "GEMMUX_CONFIG", "large.json", GRAM_LEFT(3) SOLVE_LEFT(3) "200 1\n0\n" },
    { "GEMMUX_KERNEL", "cpu/*", "3 1\n0\n200 1\n0\n" },
};

START_TEST(tuned_blas_keeps_the_other_routines_as_it_does_gemm)
{
    test_write_file("large.json", "{ \"rules\": [{ \"when\": { \"k\": { \"min\": 150 } }, \"use\": \"cpu\" }] }");
    setenv(reasons_to_take_level3[_i].variable, reasons_to_take_level3[_i].value, 1);
    ck_assert_str_eq(play_before(FAKE_OPENBLAS, "level3_wheel"), reasons_to_take_level3[_i].expected);
}
END_TEST

START_TEST(integers_are_as_wide_as_those_of_the_real_blas)
{
    ck_assert_str_eq(play_before(FAKE_OPENBLAS, "wide_integers"), "sgemm_ N N 1 1 2 1 1 4294967312\n0\n");
    setenv("GEMMUX_KERNEL", "cpu/*", 1);
    ck_assert_str_eq(play_before(FAKE_OPENBLAS, "wide_integers"), "3\n");
}
END_TEST

#define DEBIAN "/usr/lib/x86_64-linux-gnu/"

static const struct {
    const char *library, *scenario, *expected, *kernel;
} real_libraries[] = {
    { DEBIAN "libopenblas.so.0", "empty_matrices", "0\n", NULL },
    { DEBIAN "libopenblas.so.0", "large", "", ",decline\n" },
    { DEBIAN "libopenblas64.so.0", "wide_integers", "3\n", ",decline\n" },
    { DEBIAN "blas/libblas.so.3", "large", "", ",cpu/" },
    { DEBIAN "blas64/libblas64.so.3", "wide_integers", "3\n", ",cpu/" },
    { DEBIAN "openblas-pthread/libblas.so.3", "large", "", ",decline\n" },
    { DEBIAN "blis-pthread/libblas.so.3", "large", "", ",decline\n" },
};

START_TEST(real_library_is_known_for_what_it_is)
{
    const char *library = real_libraries[_i].library, *scenario = real_libraries[_i].scenario;
    setenv("GEMMUX_TRACE", "trace.csv", 1);
    ck_assert_str_eq(play_before(library, scenario), real_libraries[_i].expected);
    if (real_libraries[_i].kernel)
        test_assert_contains(library, test_read_file(test_temp_path("trace.csv"), NULL), real_libraries[_i].kernel);
    setenv("GEMMUX_KERNEL", "cpu/*", 1);
    ck_assert_str_eq(play_before(library, scenario), real_libraries[_i].expected);
}
END_TEST

START_TEST(only_the_real_blas_judges_arguments)
{
    ck_assert_str_eq(play("empty_matrices", GLOBAL_BLAS).out, "cblas_dgemm 102 111 111 0 3 1 1 7 0 7 1 0 7 1\n"
                                                              "dgemm_ N N 0 3 1 1 7 0 7 1 0 7 1\n"
                                                              "dgemm_ N N 2 3 0 1 7 2 7 0 0 7 2\n7\n");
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

START_TEST(bad_arguments_of_the_other_routines_have_the_numbers_of_the_reference)
{
    const test_output handled =
        test_run(test_build_path("tests/programs/blas_caller"), "level3_bad_arguments",
                 test_build_path("tests/doubles/blas_handlers.so"), test_build_path("lib/libgemmux_blas.so"));
    ck_assert_str_eq(handled.out, "xerbla_ 'ZSYRK ' 2\nxerbla_ 'ZHERK ' 10\nxerbla_ 'DSYR2K' 9\nxerbla_ 'DSYMM ' 7\n"
                                  "xerbla_ 'DTRMM ' 4\nxerbla_ 'DGEMMTR' 5\ncblas_xerbla cblas_dtrsm 12 0\n");
    ck_assert_msg(handled.status == 0 && !*handled.err, "%s", handled.err);
}
END_TEST

START_TEST(each_routine_is_verified_by_itself)
{
    setenv("GEMMUX_VERIFY", "1", 1);
    const char *reference = DEBIAN "blas/libblas.so.3";
    const test_output output = test_run(test_build_path("tests/programs/blas_caller"), "level3_alike",
                                        test_build_path("lib/libgemmux_blas.so"), reference);
    ck_assert_int_eq(output.status, 0);
    test_assert_contains("summary", output.err, "3 problems compared with the real library, 0 beyond rounding");
}
END_TEST

/* The fake computes nothing, so all of the triangle differs. */
START_TEST(verifying_leaves_out_the_other_triangle)
{
    setenv("GEMMUX_VERIFY", "1", 1);
    test_assert_contains("syrk", play("level3_alike", GLOBAL_BLAS).err,
                         "by 2.5e+01 (rounding explains 4.9e-15) dsyrk_");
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
    ck_assert_str_eq(play("level3_distinct_arguments", _i).out, "dtrsm_ R L T U 2 3 8 10 5 11 6\n"
                                                                "cblas_cher2k 101 122 113 2 3 8 10 5 11 6 9 12 7\n");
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
    test_prefer_libraries_in(test_temp_path(""));
    setenv("GEMMUX_KERNEL", "blas/gemm", 1);
    const test_output output = play("caught_and_native", NO_BLAS);
    const char *once = "zgemm_ N N 1 1 1 1 2 16 3 16 1 4 16\ncblas_zgemm 102 111 111 1 1 1 1 2 16 3 16 1 4 16\n";
    ck_assert_str_eq(output.out, test_format("%s%s", once, once));
    test_assert_contains("the report", output.err, "took 2 of 2 calls");
}
END_TEST

START_TEST(bench_names_a_peer_that_is_not_openblas)
{
    ck_assert_int_eq(symlink(DEBIAN "blas/libblas.so.3", test_temp_path("libblas.so.3")), 0);
    const char *const preferred[] = { "libopenblas.so.0", "libopenblas.so", "libflexiblas.so.3", "libblis.so.4",
                                      "libmkl_rt.so" };
    for (int i = 0; i < TEST_COUNT(preferred); i++)
        test_write_file(preferred[i], "no library, so that dlopen fails");
    test_prefer_libraries_in(test_temp_path(""));
    const test_output output =
        test_gemmux("bench", test_write_file("w.csv", "in,m,n,k\nf32,8,8,8\n"), "--device", "cpu");
    test_assert_contains(output.err, output.out, "The peer is " DEBIAN "blas/libblas.so.3");
    test_assert_contains("warning", output.out, "reference BLAS");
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
    const bool has_processors =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) > 1 && gemmux_cpu_quota("") != 1;
    tcase_add_loop_test(tcase, products_are_right_and_ours, 0, THREADS);
    tcase_add_loop_test(test_case(suite, "threads"), products_are_right_and_ours, THREADS, THREADS + 1);
    tcase_add_loop_test(test_case_unsanitized(suite, "forks"), products_are_right_and_ours, FORKS, FORKS + 1);
    test_add_if(has_processors, "two processors", tcase, threads_follow_the_variables_and_the_affinity,
                TEST_COUNT(thread_limits));
    test_add_if(has_processors, "two processors", tcase, threads_follow_the_real_blas_from_call_to_call, 1);
    test_add_table(tcase, tuned_blas_keeps_what_the_user_has_not_asked_for, reasons_to_take);
    test_add_table(tcase, tuned_blas_keeps_the_other_routines_as_it_does_gemm, reasons_to_take_level3);
    TCase *offload = test_case_unsanitized(suite, "offload");
    tcase_add_test(offload, tuned_blas_loses_only_the_offloaded_calls);
    tcase_add_test(offload, tuned_blas_loses_a_large_gram_matrix_to_offload);
    tcase_add_test(tcase, integers_are_as_wide_as_those_of_the_real_blas);
    bool has_libraries = true;
    for (int i = 0; i < TEST_COUNT(real_libraries); i++)
        has_libraries &= access(real_libraries[i].library, R_OK) == 0;
    test_add_if(has_libraries, "Debian's builds of OpenBLAS, BLIS and the reference BLAS",
                test_case_unsanitized(suite, "real"), real_library_is_known_for_what_it_is, TEST_COUNT(real_libraries));
    tcase_add_test(tcase, only_the_real_blas_judges_arguments);
    tcase_add_test(tcase, bad_arguments_reach_the_handlers_or_else_stderr);
    tcase_add_test(tcase, bad_arguments_of_the_other_routines_have_the_numbers_of_the_reference);
    test_add_if(has_libraries, "Debian's reference BLAS", test_case_unsanitized(suite, "verify"),
                each_routine_is_verified_by_itself, 1);
    tcase_add_test(tcase, verifying_leaves_out_the_other_triangle);
    tcase_add_loop_test(tcase, declined_calls_reach_the_real_blas_as_they_came, GLOBAL_BLAS, LOCAL_BLAS + 1);
    tcase_add_test(tcase, declined_calls_are_taken_where_there_is_no_real_blas);
    tcase_add_test(tcase, batch_invariance_declines_nothing);
    tcase_add_test(tcase, the_blas_plugin_reaches_the_real_blas_and_never_comes_back);
    test_add_if(has_libraries, "Debian's reference BLAS", test_case_unsanitized(suite, "peer"),
                bench_names_a_peer_that_is_not_openblas, 1);
    tcase_add_test(tcase, the_math_mode_applies);
    return suite;
}
