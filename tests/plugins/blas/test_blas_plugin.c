#include "tests/support/support.h"

#include <gemmux/gemmux.h>

#include <complex.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPENBLAS "libopenblas.so.0"

/* In a child, since OpenBLAS starts threads as it loads. */
static bool has_openblas(void)
{
    int status = -1;
    const pid_t child = fork();
    if (child == 0)
        _exit(!dlopen(OPENBLAS, RTLD_LAZY));
    return waitpid(child, &status, 0) == child && status == 0;
}

/* (2 + i) conj(A)' B + i C, with 2 x 2 matrices, on one thread. */
static void multiply(const char *kernel)
{
    const gemmux_context_options options = { .struct_size = sizeof options, .threads = 1, .kernel = kernel };
    const float complex alpha = 2 + I, beta = I, a[] = { 1 + I, 2, 3, -I }, b[] = { 1, I, 2, 0 };
    const float complex want[] = { 1 + 4 * I, 4 + 4 * I, 6 + I, 12 + 10 * I };
    float complex c[] = { 1, 2, 3, 4 };
    gemmux_context *ctx;

    ck_assert_int_eq(gemmux_context_create(&options, &ctx), GEMMUX_OK);
    ck_assert_int_eq(
        gemmux_cgemm(ctx, GEMMUX_COL_MAJOR, GEMMUX_OP_C, GEMMUX_OP_N, 2, 2, 2, &alpha, a, 2, b, 2, &beta, c, 2, NULL),
        GEMMUX_OK);
    for (int i = 0; i < TEST_COUNT(c); i++)
        ck_assert_msg(c[i] == want[i], "element %d is %g%+gi", i, crealf(c[i]), cimagf(c[i]));
    gemmux_context_destroy(ctx);
}

START_TEST(the_blas_is_opened_only_for_a_plan_that_uses_it)
{
    multiply(NULL);
    ck_assert_ptr_null(dlopen(OPENBLAS, RTLD_LAZY | RTLD_NOLOAD));
    multiply("blas/gemm");
    ck_assert_ptr_nonnull(dlopen(OPENBLAS, RTLD_LAZY | RTLD_NOLOAD));
}
END_TEST

START_TEST(the_program_keeps_its_own_count_of_blas_threads)
{
    void *openblas = dlopen(OPENBLAS, RTLD_LAZY);
    int (*get_threads)(void) = (int (*)(void))dlsym(openblas, "openblas_get_num_threads");

    ((void (*)(int))dlsym(openblas, "openblas_set_num_threads"))(3);
    const int before = get_threads();
    multiply("blas/gemm");
    ck_assert_int_eq(get_threads(), before);
}
END_TEST

START_TEST(only_a_plan_that_needs_the_blas_fails_without_one)
{
    static const char *const hidden[] = {
        OPENBLAS, "libopenblas.so", "libflexiblas.so.3", "libblis.so.4", "libmkl_rt.so", "libblas.so.3",
    };
    for (int i = 0; i < TEST_COUNT(hidden); i++)
        test_write_file(hidden[i], "");
    test_prefer_libraries_in(test_temp_path(""));
    ck_assert_int_eq(test_run(test_build_path("tests/programs/one_product")).status, 0);

    setenv("GEMMUX_KERNEL", "blas/gemm", 1);
    const test_output forced = test_run(test_build_path("tests/programs/one_product"));
    ck_assert_int_eq(forced.status, 1);
    test_assert_contains("forced", forced.err, "install OpenBLAS");
}
END_TEST

Suite *blas_plugin_suite(void)
{
    Suite *suite = suite_create("blas_plugin");
    TCase *tcase = test_case(suite, "blas_plugin");
    const bool possible = has_openblas();
    test_add_if(possible, "OpenBLAS", tcase, the_blas_is_opened_only_for_a_plan_that_uses_it, 1);
    test_add_if(possible, "OpenBLAS", tcase, the_program_keeps_its_own_count_of_blas_threads, 1);
    tcase_add_test(tcase, only_a_plan_that_needs_the_blas_fails_without_one);
    return suite;
}
