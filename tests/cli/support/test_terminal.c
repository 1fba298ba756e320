/* Figures and wrapped lines, and the commands' tables within 80 columns. */
#include "cli/commands/bench_table.h"
#include "cli/commands/explain_map.h"
#include "cli/support/terminal.h"
#include "tests/support/support.h"

#include <stdlib.h>

static const struct {
    double value;
    const char *time, *rate;
} figures[] = {
    { 0, "-", "-" },
    { 0.0421, "42.1 ns", "0.04 B/s" },
    { 9.996, "10.0 us", "10.0 B/s" },
    { 999.4, "999 us", "999 B/s" },
    { 999.6, "1.00 ms", "1.00 kB/s" },
    { 4.53e10, "45300 s", "45.3 GB/s" },
    { 1.5e15, "1500000000 s", "1.50 PB/s" },
};

START_TEST(figure_has_three_digits_and_a_fitting_unit)
{
    char text[CLI_FIGURE_SIZE];
    ck_assert_str_eq(cli_time_text(figures[_i].value, text), figures[_i].time);
    ck_assert_str_eq(cli_rate_text(figures[_i].value, "B/s", text), figures[_i].rate);
}
END_TEST

static const struct {
    int column;
    const char *text, *printed;
} lines[] = {
    { 71, "one  two", "one  two\n" },
    { 72, "one  two", "one  two\n" },
    { 73, "one  two three", "one\n  two three\n" },
    { 78, "unbreakable word", "unbreakable\n  word\n" },
};

START_TEST(line_breaks_at_the_last_space_that_fits)
{
    char text[64] = "";
    FILE *file = fmemopen(text, sizeof text, "w");
    cli_print_wrapped(file, lines[_i].column, 2, "%s", lines[_i].text);
    fclose(file);
    ck_assert_str_eq(text, lines[_i].printed);
}
END_TEST

/* A path is as long as this machine makes it. */
static void assert_fits(const char *text)
{
    for (char *rest = test_format("%s", text), *line; (line = strsep(&rest, "\n"));)
        ck_assert_msg(strlen(line) <= CLI_COLUMNS || strstr(line, test_build_path("lib")), "too long: %s", line);
}

#define LARGE "--m", "4095", "--n", "4096", "--k", "4096", "--in", "bf16", "--epilogue", "bias_gelu", "--batch", "3"

static const char *const commands[][20] = {
    { "info" },
    { "info", "--verbose" },
    { "explain", LARGE, "--device", "cpu" },
    { "explain", LARGE, "--sm", "90" },
    { "explain", LARGE, "--sm", "80", "--verbose" },
    { "explain", "--map", "--sm", "90", "--in", "bf16", "--batch-invariant", "--epilogue", "bias_gelu_erf" },
    { "bench", "w.csv", "--device", "cpu" },
    { "tune", "w.csv", "--device", "cpu", "-o", "rules.json", "--verbose" },
};

START_TEST(command_fits_80_columns)
{
    const char *argv[TEST_COUNT(*commands) + 2] = { test_build_path("bin/gemmux") };
    memcpy(argv + 1, commands[_i], sizeof *commands);
    test_write_file("w.csv", "group,name,in,out,m,n,k,batch,calls\n"
                             "small-batches,16-mistral-24b-tp1-gate-up-wgrad,f32,f32,10,10,10,100,123456789\n"
                             "small-batches,refused,f32,c32,2,2,2,1,1\n");
    const test_output output = test_run_argv(argv);
    ck_assert_msg(strlen(output.out) > CLI_COLUMNS, "%s%s", output.out, output.err);
    assert_fits(output.out);
}
END_TEST

static const bench_timing alone = { .kernel = "tensorop_sm80/ragged_tf32_128x64", .us = 2 },
                          with_peer = { .kernel = "cpu/avx2", .us = 40000, .peer_us = 50000 };

static const struct {
    const char *name;
    const bench_timing *first, *second;
    bool verbose;
    const char *printed;
} tables[] = {
    { "a-row-whose-name-is-long", &alone, &with_peer, false,
      "\n"
      "name                         time         speed  kernel\n"
      "a-row-whose-name-is-long  2.00 us  1.00 PFLOP/s  tensorop_sm80\n"
      "name                         time         speed  ratio  kernel\n"
      "a-row-whose-name-is-long  40.0 ms  50.0 GFLOP/s  1.250  cpu/avx2\n" },
    { "", &with_peer, &alone, true,
      "\n"
      "name                   time         speed     peer  ratio  kernel\n"
      "f32 1000x1000x1000  40.0 ms  50.0 GFLOP/s  50.0 ms  1.250  cpu/avx2\n"
      "f32 1000x1000x1000  2.00 us  1.00 PFLOP/s        -      -\n"
      "    tensorop_sm80/ragged_tf32_128x64\n" },
};

START_TEST(bench_shows_a_column_once_it_has_a_figure)
{
    char text[1024] = "";
    bench_workload workload;
    test_require(bench_workload_load(
        test_write_file("w.csv", test_format("name,m,n,k\n%s,1000,1000,1000\n", tables[_i].name)), &workload));
    cli_bench_table table = { fmemopen(text, sizeof text, "w"), &workload, .verbose = tables[_i].verbose };

    cli_bench_table_print_row(&table, workload.rows, tables[_i].first);
    cli_bench_table_print_row(&table, workload.rows, tables[_i].second);
    fclose(table.file);
    ck_assert_str_eq(text, tables[_i].printed);
    bench_workload_destroy(&workload);
}
END_TEST

START_TEST(kernels_of_one_plugin_get_colours_that_are_far_apart)
{
    enum { KERNELS = 24, LEAST_DISTANCE = 80 };
    static cli_map map = { .m = { 1, { 1 } }, .n.count = KERNELS };
    long colours[KERNELS];

    for (int i = 0; i < KERNELS; i++) {
        map.n.size[i] = i + 1;
        map.winner[0][i] = test_format("plugin/%d", i);
    }
    FILE *file = fopen(test_temp_path("map.svg"), "w");
    cli_map_write_svg(&map, file);
    fclose(file);
    const char *cell = test_read_file(test_temp_path("map.svg"), NULL);
    for (int i = 0; i < KERNELS; i++) {
        cell = strchr(strstr(cell, "<rect x="), '#');
        colours[i] = strtol(cell + 1, NULL, 16);
        for (int j = 0; j < i; j++) {
            long distance = 0;
            for (int shift = 0; shift < 24; shift += 8)
                distance += labs((colours[i] >> shift & 255) - (colours[j] >> shift & 255));
            ck_assert_msg(distance >= LEAST_DISTANCE, "#%06lx is near #%06lx", colours[i], colours[j]);
        }
    }
}
END_TEST

Suite *terminal_suite(void)
{
    Suite *suite = suite_create("terminal");
    TCase *tcase = test_case(suite, "terminal");
    test_add_table(tcase, figure_has_three_digits_and_a_fitting_unit, figures);
    test_add_table(tcase, line_breaks_at_the_last_space_that_fits, lines);
    test_add_table(tcase, command_fits_80_columns, commands);
    test_add_table(tcase, bench_shows_a_column_once_it_has_a_figure, tables);
    tcase_add_test(tcase, kernels_of_one_plugin_get_colours_that_are_far_apart);
    return suite;
}
