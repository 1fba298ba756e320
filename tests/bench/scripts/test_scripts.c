/* The Python scripts of bench/. */
#include "bench/workload/workload.h"
#include "tests/support/support.h"

#include <stdlib.h>

#define run_script(name, ...) test_run("python3", "-B", test_source_path("bench/scripts/" name), __VA_ARGS__)

START_TEST(random_workload_is_what_its_generator_prints)
{
    const char *stored = test_read_file(test_source_path("bench/workloads/random.csv"), NULL);
    const test_output fresh = run_script("random_workload.py", "--seed", "2");
    ck_assert_msg(strcmp(run_script("random_workload.py", NULL).out, stored) == 0, "random.csv is out of date");
    ck_assert(fresh.status == 0 && strcmp(fresh.out, stored) != 0);
}
END_TEST

/* At the limits, 989 GFLOP of bf16 take 1000 us, and 3.19 GB as long. */
static const char results[] = "# gpu: NVIDIA H100\n"
                              "group,name,in,out,math,trans,m,n,k,batch,epilogue,kernel,us,peer_us,lt_best_us,ratio\n"
                              "math,slow,bf16,bf16,default,TN,9890,10000,5000,1,none,k,4000,2000,1000,0.5\n"
                              "math,fast,bf16,bf16,default,TN,9890,10000,5000,1,none,k,1000,8000,,8\n"
                              "a&b,tiny,f32,f32,default,NN,1,1,2,159500000,none,k,4000,4000,4000,1\n"
                              "a&b,refused,f32,f32,default,NN,1,1,1,1,none,,,5,5,\n";

START_TEST(report_takes_geometric_means_and_owns_up_to_missing_rows)
{
    const test_output output = run_script("report.py", test_write_file("results.csv", results), "--chart", "chart.svg");
    ck_assert_msg(output.status == 0 && !*output.err, "%s", output.err);
    test_assert_contains("math", output.out, "| `math` | 2 | 2.00 | 4.25 | 0.50, `slow` | 0.25 (1 of 2 rows) | 50% |");
    test_assert_contains("memory", output.out, "| no ratio, `refused` | 1.00 (1 of 2 rows) | 25% (1 of 2 rows) |");
    const char *chart = test_read_file(test_temp_path("chart.svg"), NULL);
    test_assert_contains("label", chart, ">a&amp;b<");
    test_assert_contains("overall mean", chart, ">1.59");
}
END_TEST

START_TEST(report_caps_drawn_rows_and_gives_their_median)
{
    static const char drawn[] =
        "# gpu: NVIDIA H100\n# method: spaced\n"
        "group,name,in,out,math,trans,m,n,k,batch,epilogue,beta,more,kernel,us,peer_us,lt_best_us,ratio\n"
        "lora,slow,f32,f32,default,NN,1,1,1,1,none,0,,k,3,1,,0.333\n"
        "lora,usual,f32,f32,default,NN,1,1,1,1,none,0,,k,8,27,,3.375\n"
        "lora,lucky,f32,f32,default,NN,1,1,1,1,none,0,,k,1,900,,900\n";
    const test_output output = run_script("report.py", test_write_file("results.csv", drawn), "--chart", "chart.svg");
    test_assert_contains(output.err, output.out, "| `lora` | 3 | 1.44 | 3.00 | 0.33, `slow` | 0% |");
    test_assert_contains("chart", test_read_file(test_temp_path("chart.svg"), NULL), "counts as 3 at most");
}
END_TEST

/* A published seed must give its rows again. */
START_TEST(drawn_workload_keeps_its_rows_and_loads)
{
    const test_output output = run_script("draw_shapes.py", "914604d");
    bench_workload workload;
    ck_assert_msg(bench_workload_load(test_write_file("drawn.csv", output.out), &workload), "%s", bench_error());
    ck_assert_uint_eq(workload.count, 216);
    bench_workload_destroy(&workload);
    test_assert_contains("rows", test_run("sh", "-c", "cksum <drawn.csv").out, "1915450156 16650");
    ck_assert_str_ne(run_script("draw_shapes.py", "other").out, output.out);
}
END_TEST

START_TEST(report_keeps_names_as_text)
{
    const char *odd = test_format("%sa|`b\x1B<,,f32,f32,default,NN,1,1,1,1,none,k,1,1,1,1\n", results);
    const test_output output = run_script("report.py", test_write_file("results.csv", odd), "--chart", "chart.svg");
    test_assert_contains("table", output.out, "| `` a\\|`b < `` | 1 |");
    test_assert_contains("chart", test_read_file(test_temp_path("chart.svg"), NULL), ">a|`b &lt;<");
}
END_TEST

START_TEST(report_leaves_the_earlier_chart_on_a_full_disk)
{
    const char *chart = test_write_file("chart.svg", "earlier");
    const test_output output =
        test_run("sh", "-c", "ulimit -f 1; python3 -B \"$@\"", "sh", test_source_path("bench/scripts/report.py"),
                 test_write_file("results.csv", results), "--chart", chart);
    ck_assert_int_eq(output.status, 1);
    test_assert_contains("cause", output.err, "File too large");
    ck_assert_str_eq(test_read_file(chart, NULL), "earlier");
}
END_TEST

START_TEST(report_refuses_a_workload)
{
    const test_output output = run_script("report.py", test_source_path("bench/workloads/suite.csv"));
    ck_assert_int_eq(output.status, 1);
    test_assert_contains("workload", output.err, "is not a results file");
}
END_TEST

START_TEST(published_figures_are_those_of_the_results)
{
    const test_output output = run_script("figures.py", "--check");
    ck_assert_msg(output.status == 0, "%.3000s", output.err);
}
END_TEST

START_TEST(new_results_fail_the_check_until_the_figures_are_rewritten)
{
    const char *copy =
        "mkdir bench && cp -R \"$0/README.md\" \"$0/docs\" . && cp -R \"$0/bench/results\" bench && "
        "echo 'lora,new,f32,f32,default,NN,7,8,9,1,none,0,,k,100,1,,0.010' >>bench/results/real-h100.csv";
    ck_assert_int_eq(test_run("sh", "-c", copy, test_source_path("")).status, 0);
    const test_output stale = run_script("figures.py", "--root", ".", "--check");
    ck_assert_int_eq(stale.status, 1);
    test_assert_contains("README", stale.err, "--- README.md");
    test_assert_contains("chart", stale.err, "--- docs/images/h100.svg");

    ck_assert_int_eq(run_script("figures.py", "--root", ".").status, 0);
    test_assert_contains("table", test_read_file(test_temp_path("docs/performance.md"), NULL), "| 0.01, `new` |");
    ck_assert_int_eq(run_script("figures.py", "--root", ".", "--check").status, 0);
}
END_TEST

/* Stands in for PyTorch: a program is one BLAS call, and takes half as long under `gemmux exec`. */
static const char fake_models[] =
    "import ctypes, os\n"
    "gemm = getattr(ctypes.CDLL(None), 'cblas_sgemm', None) if 'gemmux' in os.getenv('LD_PRELOAD', '') else None\n"
    "class Result(float):\n"
    "    def __sub__(self, other): return Result(float(self) - other)\n"
    "    def norm(self): return abs(self)\n"
    "def llama_prefill(): return 1 / (0 if gemm else 1)\n"
    "def bert(): return 2 if gemm else 1\n"
    "def gpt2_training(): return 1\n"
    "def capture(program):\n"
    "    one, x, y = ctypes.c_float(1), (ctypes.c_float * 1)(), (ctypes.c_float * 1)()\n"
    "    if gemm: gemm(102, 111, 111, 1, 1, 1, one, x, 1, x, 1, one, y, 1)\n"
    "    return Result(program())\n"
    "def replay(times): return 50 if gemm else 100\n"
    "def setting(): return {'gpu': 'none'}\n";

START_TEST(a_program_that_fails_or_disagrees_costs_only_its_own_row)
{
    test_run("cp", test_source_path("bench/scripts/pytorch/programs.py"),
             test_source_path("bench/scripts/pytorch/twin.py"), ".");
    test_write_file("models.py", fake_models);
    const test_output output =
        test_run("python3", "-B", "programs.py", "llama_prefill", "bert", "gpt2_training", "-o", "out.csv", "--gemmux",
                 test_build_path("bin/gemmux"), "--config", test_source_path("configs/default.json"));
    ck_assert_msg(output.status == 1, "%s", output.err);
    test_assert_contains(output.err, output.out, "llama_prefill  FAILED: a process ended with status 1");
    test_assert_contains(output.err, output.out, "bert           FAILED: the results differ by 1");
    const char *table = test_read_file(test_temp_path("out.csv"), NULL);
    test_assert_contains("failed", table, "\nllama_prefill,,,,");
    test_assert_contains("timed", table, "\ngpt2_training,50.0,100.0,2.000,0.00e+00,1,0\n");
}
END_TEST

Suite *scripts_suite(void)
{
    /* NOLINTNEXTLINE(cert-env33-c): a fixed command */
    const bool has_python = system("python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null") == 0;
    Suite *suite = suite_create("scripts");
    TCase *tcase = test_case(suite, "scripts");
    test_add_if(has_python, "Python 3.10", tcase, random_workload_is_what_its_generator_prints, 1);
    test_add_if(has_python, "Python 3.10", tcase, report_takes_geometric_means_and_owns_up_to_missing_rows, 1);
    test_add_if(has_python, "Python 3.10", tcase, report_keeps_names_as_text, 1);
    test_add_if(has_python, "Python 3.10", tcase, report_leaves_the_earlier_chart_on_a_full_disk, 1);
    test_add_if(has_python, "Python 3.10", tcase, report_refuses_a_workload, 1);
    test_add_if(has_python, "Python 3.10", tcase, report_caps_drawn_rows_and_gives_their_median, 1);
    test_add_if(has_python, "Python 3.10", tcase, drawn_workload_keeps_its_rows_and_loads, 1);
    test_add_if(has_python, "Python 3.10", tcase, published_figures_are_those_of_the_results, 1);
    test_add_if(has_python, "Python 3.10", tcase, new_results_fail_the_check_until_the_figures_are_rewritten, 1);
    test_add_if(has_python, "Python 3.10", tcase, a_program_that_fails_or_disagrees_costs_only_its_own_row, 1);
    return suite;
}
