/* What was built against the first release's headers, which v1/ keeps, works with today's library. */
#include "bench/conformance/case_list.h"
#include "dispatcher/adapter/steps.h"
#include "tests/dispatcher/support/fixtures.h"

#include <stdlib.h>

static const char *const built_then[] = { "tests/doubles/first_abi.c", "tests/programs/first_abi.c" };

START_TEST(it_was_built_from_the_frozen_headers_alone)
{
    const char *headers = test_read_file(test_build_path(test_format("obj/%s.d", built_then[_i])), NULL);
    test_assert_contains(built_then[_i], headers, "tests/abi/v1/gemmux/problem.h");
    ck_assert_ptr_null(strstr(headers, "include/gemmux/"));
}
END_TEST

START_TEST(old_program_runs)
{
    const test_output output = test_run(test_build_path("tests/programs/first_abi"));
    ck_assert_str_eq(output.err, "");
    ck_assert_str_eq(output.out, "blas: 4 5 10 11\nmatmul: 8 10 20 22\nplan: 12 15 30 33\n"
                                 "explained: multiply 2x2x3 by cpu/portable\n");
}
END_TEST

START_TEST(old_plugin_conforms)
{
    const test_output output = test_gemmux("check", "--plugin", test_build_path("tests/doubles/first_abi.so"));
    test_assert_contains("summary", output.out, "1 passed, 0 failed");
    ck_assert_ptr_null(strstr(output.out, "never accepted"));
}
END_TEST

static const gemmux_loaded_kernel *kernel_named(const char *name)
{
    const gemmux_registry *registry = gemmux_registry_get();
    int32_t i = 0;
    while (i < registry->kernel_count - 1 && strcmp(registry->kernels[i]->info.name, name) != 0)
        i++;
    ck_assert_str_eq(registry->kernels[i]->info.name, name);
    return registry->kernels[i];
}

/* The cases of the kernel that takes everything have every feature that there is today. */
START_TEST(old_plugin_is_shown_only_what_it_understands)
{
    void *plugin = fixture_plugin("first_abi");
    gemmux_device device = { .struct_size = sizeof device };
    const bench_tested_kernel general = { &kernel_named("cpu/portable")->info, NULL, &device };
    const gemmux_plan_options old = { sizeof old, .kernel = "first_abi" };
    bench_case_list list;
    int taken = 0;

    assert_ok(gemmux_device_describe(GEMMUX_DEVICE_CPU, 0, &device));
    ck_assert(bench_case_list_create(&list, &general, 0, false));
    for (int i = 0; i < list.count; i++) {
        gemmux_problem problem = list.cases[i].problem;
        gemmux_plan *plan = NULL;
        /* Once as drawn, and once in f32, lest the types alone keep it away. */
        for (int round = 0; round < 2; round++) {
            taken += gemmux_plan_create_with(NULL, &problem, &old, &plan) == GEMMUX_OK;
            gemmux_plan_destroy(plan);
            problem.a.type = problem.b.type = problem.d.type = GEMMUX_F32;
            problem.a.align = problem.b.align = problem.d.align = 0;
        }
    }
    ck_assert(taken > 0 && taken < list.count && fixture_counter(plugin, "problems_seen") >= taken);
    ck_assert_int_eq(fixture_counter(plugin, "problems_not_understood"), 0);
    ck_assert_int_eq(fixture_counter(plugin, "plans_alive"), 0);
    free(list.cases);
}
END_TEST

START_TEST(feature_of_a_later_release_is_kept_from_it)
{
    void *plugin = fixture_plugin("first_abi");
    gemmux_problem problem = fixture_problem(8, 8, 8);
    const gemmux_query query = { sizeof query, .problem = &problem };
    gemmux_offer offer;

    problem.features = GEMMUX_FEATURE_TYPE(GEMMUX_F32) | UINT64_C(1) << 63;
    ck_assert_ptr_nonnull(
        gemmux_kernel_ask(&(gemmux_request){ 0 }, kernel_named("first_abi/naive"), &query, &offer).cause);
    ck_assert_int_eq(fixture_counter(plugin, "problems_seen"), 0);
}
END_TEST

Suite *first_abi_suite(void)
{
    Suite *suite = suite_create("first_abi");
    TCase *tcase = test_case(suite, "first_abi");
    test_add_table(tcase, it_was_built_from_the_frozen_headers_alone, built_then);
    tcase_add_test(tcase, old_program_runs);
    tcase_add_test(tcase, old_plugin_conforms);
    tcase_add_test(tcase, old_plugin_is_shown_only_what_it_understands);
    tcase_add_test(tcase, feature_of_a_later_release_is_kept_from_it);
    return suite;
}
