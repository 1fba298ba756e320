/* gemmux bench: which rows get a time, and what its files hold. No test here depends on a speed. */
#include "tests/support/simulation.h"

#include <regex.h>

#define TIME "[0-9]+\\.[0-9]{3}"

static const char workload[] = "group,name,in,trans,m,n,k,batch,epilogue,beta\n"
                               "real,deep,f32,TN,9,7,100,1,none,0\n"
                               "real,batched,f32,NT,5,6,7,3,none,0.5\n"
                               "other,fused,bf16,TN,20,9,33,1,bias_gelu,0\n"
                               "other,planar,planar_f16,CN,7,5,9,2,none,2\n";

static const char *results(void)
{
    return test_read_file(test_temp_path("out.csv"), NULL);
}

static void assert_has_line(const char *text, const char *pattern)
{
    regex_t regex;

    ck_assert_int_eq(regcomp(&regex, test_format("^%s$", pattern), REG_EXTENDED | REG_NEWLINE | REG_NOSUB), 0);
    const int found = regexec(&regex, text, 0, NULL, 0);
    regfree(&regex);
    ck_assert_msg(found == 0, "no line is %s in: %.2000s", pattern, text);
}

#define bench(rows, ...) test_gemmux("bench", test_write_file("in.csv", rows), "-o", "out.csv", __VA_ARGS__)

START_TEST(every_kind_of_row_is_checked_and_timed)
{
    const test_output output = bench(workload, "--device", "cpu");

    ck_assert_msg(output.status == 0, "%s%s", output.out, output.err);
    assert_has_line(results(), "# commit: .+");
    assert_has_line(results(),
                    "group,name,in,out,math,trans,m,n,k,batch,epilogue,beta,kernel,us,peer_us,lt_best_us,ratio");
    assert_has_line(results(), "real,deep,f32,f32,default,TN,9,7,100,1,none,0,cpu/[a-z0-9]+," TIME ",.*");
    assert_has_line(results(), "real,batched,.*,0.5,cpu/[a-z0-9]+," TIME ",.*");
    assert_has_line(results(), "other,fused,.*,cpu/[a-z0-9]+," TIME ",,,");
    assert_has_line(results(), "other,planar,.*,cpu/[a-z0-9]+," TIME ",,,");
}
END_TEST

START_TEST(a_batch_invariant_row_says_so_in_its_results)
{
    const test_output output = bench("m,n,k,invariant\n9,1,100,true\n", "--device", "cpu");

    ck_assert_msg(output.status == 0, "%s%s", output.out, output.err);
    assert_has_line(results(), ".*,epilogue,invariant,kernel,.*");
    assert_has_line(results(), ".*,9,1,100,1,none,true,cpu/[a-z0-9]+," TIME ",.*");
}
END_TEST

START_TEST(a_wrong_row_stays_without_a_time_and_fails_the_run)
{
    install_as("flawed", "flawed.so");
    const test_output output = bench(workload, "--device", "cpu", "--kernel", "flawed/drops_k_tile", "--name", "deep");

    ck_assert_int_eq(output.status, 1);
    test_assert_contains("table", output.out, "wrong result: D(0, 0)");
    assert_has_line(results(), "real,deep,.*,none,0,,,,,");
    ck_assert_ptr_null(strstr(results(), "batched"));
}
END_TEST

START_TEST(a_row_that_nothing_takes_stays_and_fails_the_run)
{
    const test_output output = bench("in,out,m,n,k\nf32,c32,2,2,2\n", "--device", "cpu");

    ck_assert_int_eq(output.status, 1);
    test_assert_contains("table", output.out, "refused");
    assert_has_line(results(), ",,f32,c32,default,NN,2,2,2,1,none,,,,,");
}
END_TEST

START_TEST(a_race_has_a_line_for_each_param_and_checks_each)
{
    install_as("flawed", "flawed.so");
    const test_output output = bench(workload, "--device", "cpu", "--race", "--kernel",
                                     "flawed/fails_with_param,flawed/refuses", "--name", "deep");

    ck_assert_int_eq(output.status, 1);
    assert_has_line(results(), ".*,beta,kernel,params,us,peer_us,estimate_us,ratio");
    assert_has_line(results(), ".*,flawed/fails_with_param,," TIME ",[0-9.]*,1.000,[0-9.]*");
    assert_has_line(results(), ".*,flawed/fails_with_param,part=2," TIME ",.*");
    assert_has_line(results(), ".*,flawed/fails_with_param,part=3,,,,");
    ck_assert_ptr_null(strstr(results(), "refuses"));
}
END_TEST

static const struct {
    const char *option, *value, *kept;
} narrowings[] = { { "--vary", "none", "flawed/none,," },
                   { "--params", "part=2", "flawed/none,part=2," },
                   { "--best", "1", "flawed/none,part=2," } };

START_TEST(a_race_can_hold_a_param_still)
{
    install_as("flawed", "flawed.so");
    const test_output output = bench(workload, "--device", "cpu", "--race", "--kernel", "flawed/none", "--name", "deep",
                                     narrowings[_i].option, narrowings[_i].value);

    ck_assert_int_eq(output.status, 0);
    test_assert_contains(narrowings[_i].option, results(), narrowings[_i].kept);
    ck_assert_ptr_null(strstr(results(), "part=3"));
}
END_TEST

START_TEST(a_race_refuses_to_vary_an_unknown_param)
{
    const test_output output = bench(workload, "--device", "cpu", "--race", "--vary", "bnad");

    ck_assert_int_eq(output.status, 2);
    test_assert_contains("typo", output.err, "bnad");
}
END_TEST

START_TEST(a_copy_is_timed_beside_memcpy)
{
    static const char copy[] = "group,op,trans,m,n\ng,copy,TN,30,20\n";

    install_as("flawed", "flawed.so");
    const test_output output = bench(copy, "--device", "cpu", "--kernel", "flawed/copy");
    assert_has_line(results(), ".*,copy,flawed/copy," TIME "," TIME ",," TIME);
    assert_has_line(output.out, "g +geometric mean " TIME " over 1 of 1 rows.*");
    test_assert_contains("flawed", bench(copy, "--device", "cpu", "--kernel", "flawed/short_copy").out, "D(0, 19)");
}
END_TEST

START_TEST(graphs_are_timed_and_a_fault_keeps_the_rows_in_simulation)
{
    simulate_gpu();
    test_output output = bench(workload, "--kernel", "simulated_gpu/none");
    ck_assert_msg(output.status == 0, "%s%s", output.out, output.err);
    assert_has_line(results(), "# gpu: Simulated");
    assert_has_line(results(), "real,batched,.*,simulated_gpu/none," TIME ",,,");
    assert_has_line(results(), "other,fused,.*,0,,,,,");

    output = bench(workload, "--kernel", "simulated_gpu/faults");
    ck_assert_int_eq(output.status, 1);
    test_assert_contains("fault", output.err, "the GPU is lost");
    assert_has_line(results(), "other,planar,.*,2,,,,,");
}
END_TEST

/* A product takes 0.25 s of the simulation's clock, and a spacer 1 s. */
static const char *const spaced_modes[] = { "--no-lt-best", "--race" };

START_TEST(calls_are_spaced_and_the_spacer_is_subtracted_in_simulation)
{
    simulate_gpu();
    setenv("SIMULATED_SPACING", "1", 1);
    test_output output = bench(workload, "--kernel", "simulated_gpu/none", "--name", "deep", spaced_modes[_i]);
    ck_assert_msg(output.status == 0, "%s%s", output.out, output.err);
    assert_has_line(results(), "# method: spaced");
    assert_has_line(results(), "real,deep,.*,simulated_gpu/none,,?2[45][0-9]{4}\\..*");

    output = bench(workload, "--kernel", "simulated_gpu/none", "--name", "deep", spaced_modes[_i], "--chained");
    test_assert_contains("chained", output.err, "the GPU is lost");
    assert_has_line(results(), "# method: chained");
}
END_TEST

static const struct {
    const char *option, *value, *blames;
    int status;
} bad_requests[] = {
    { "--group", "none,such", "no row of", 1 },
    { "--config", "absent.json", "absent.json", 1 },
    { "--params", "band=1", "needs --kernel", 2 },
    { "--within", "2", "need --race", 2 },
};

START_TEST(a_bad_request_leaves_the_results_alone)
{
    test_write_file("out.csv", "old");
    const test_output output = bench(workload, "--device", "cpu", bad_requests[_i].option, bad_requests[_i].value);

    ck_assert_int_eq(output.status, bad_requests[_i].status);
    test_assert_contains(bad_requests[_i].option, output.err, bad_requests[_i].blames);
    ck_assert_str_eq(results(), "old");
}
END_TEST

#define ROW_SCALES "scale_a.type=3 scale_a.axis=1 scale_b.type=3 scale_b.axis=2"

/* A peer gets a time only once its result has been checked. */
START_TEST(every_way_of_calling_cublas_gives_a_peer)
{
    static const char rows[] = "name,in,out,math,trans,m,n,k,batch,epilogue,more\n"
                               "plain,bf16,f32,,NT,256,128,512,1\n"
                               "batched,f32,,tf32,TN,64,32,48,5\n"
                               "complex,c64,,,CN,64,32,48,1\n"
                               "integer,i8,i32,,TN,256,128,512,1\n"
                               "fp8,e4m3,bf16,,TN,256,128,512,1\n"
                               "tensor,e4m3,bf16,,TN,256,77,512,1,bias,scale_a.type=3 scale_b.type=3\n"
                               "rows,e4m3,bf16,fast_accum,TN,256,77,512,1,bias," ROW_SCALES "\n"
                               "token,e4m3,bf16,,TN,256,1,512,1,none," ROW_SCALES "\n"
                               "fused,f16,,,TN,256,128,512,1,bias_gelu\n"
                               "planar,planar_f16,planar_f32,,NC,128,64,256,3\n";
    const test_output output = bench(rows, "--device", "cuda", "--no-lt-best");

    ck_assert_msg(output.status == 0 && !strstr(output.out, "no peer"), "%.2000s%.500s", output.out, output.err);
    assert_has_line(results(), "# cublas: [0-9.]+");
    assert_has_line(output.out, " *geometric mean " TIME " over 10 of 10 rows.*");
}
END_TEST

Suite *bench_command_suite(void)
{
    Suite *suite = suite_create("bench_command");
    TCase *rows = test_case(suite, "rows");
    const bool has_cublas = test_gpu_sm() >= 90 && access(test_build_path("lib/gemmux/plugins/cublas.so"), F_OK) == 0;

    tcase_add_test(rows, every_kind_of_row_is_checked_and_timed);
    tcase_add_test(rows, a_batch_invariant_row_says_so_in_its_results);
    tcase_add_test(rows, a_wrong_row_stays_without_a_time_and_fails_the_run);
    tcase_add_test(rows, a_row_that_nothing_takes_stays_and_fails_the_run);
    tcase_add_test(rows, a_race_has_a_line_for_each_param_and_checks_each);
    test_add_table(rows, a_race_can_hold_a_param_still, narrowings);
    tcase_add_test(rows, a_race_refuses_to_vary_an_unknown_param);
    tcase_add_test(rows, a_copy_is_timed_beside_memcpy);
    tcase_add_test(rows, graphs_are_timed_and_a_fault_keeps_the_rows_in_simulation);
    test_add_table(rows, calls_are_spaced_and_the_spacer_is_subtracted_in_simulation, spaced_modes);
    test_add_table(rows, a_bad_request_leaves_the_results_alone, bad_requests);
    test_add_if(has_cublas, "a GPU of SM 90 and cuBLAS", rows, every_way_of_calling_cublas_gives_a_peer, 1);
    return suite;
}
