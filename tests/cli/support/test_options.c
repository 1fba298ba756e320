/* The option parser and the progress bar, which all subcommands share. */
#include "cli/support/options.h"
#include "cli/support/progress.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

static void send_to(int descriptor, const char *path)
{
    const int file = open(path, O_WRONLY | O_APPEND | O_NOCTTY);
    ck_assert(file >= 0 && dup2(file, descriptor) == descriptor);
}

/* Parses the words of a line, and returns what was printed, then the outcome. */
static const char *parse(const char *line)
{
    static const char *const shades[] = { "light", "dark", NULL };
    const char *output = "-";
    bool json = false;
    int64_t m = 0;
    double scale = 1;
    gemmux_type type = GEMMUX_F32;
    gemmux_device_kind device = GEMMUX_DEVICE_AUTO;
    int32_t shade = 0;
    const cli_option options[] = {
        { "m", 0, "M", "rows", .integer = &m, .min = -5, .max = 100, .required = true },
        { "output", 'o', "FILE", "where to", .text = &output },
        { "json", 0, NULL, "print JSON", .flag = &json },
        { "scale", 0, "X", "by how much", .real = &scale },
        { "in", 0, "TYPE", "of what", .type = &type },
        { "device", 0, "DEVICE", "on what", .device = &device },
        { "shade", 0, "SHADE", "how", .choice = &shade, .choices = shades },
        { 0 },
    };
    const cli_syntax syntax = { .operands = "A [B]", .least = 1, .most = 2, .about = "Tries.", .options = options };

    char *argv[20] = { "try" }, *words = test_format("%s", line);
    int argc = 1, status;
    while (words)
        argv[argc++] = strsep(&words, " ");
    const char *printed = test_write_file("printed", "");
    send_to(STDOUT_FILENO, printed);
    send_to(STDERR_FILENO, printed);
    if (cli_parse(&syntax, &argc, argv, &status))
        printf("%s,%s m=%" PRId64 " o=%s json=%d scale=%g %s device=%d shade=%d", argv[0], argc > 1 ? argv[1] : "", m,
               output, json, scale, gemmux_type_name(type), device, shade);
    else
        printf("status %d", status);
    fflush(stdout);
    return test_read_file(printed, NULL);
}

static const struct {
    const char *line, *outcome;
} lines[] = {
    { "a --m 7", "a, m=7 o=- json=0 scale=1 f32 device=0 shade=0" },
    { "--json a -ox --m=-5 b --scale .5 --in HALF --device gpu --shade Dark",
      "a,b m=-5 o=x json=1 scale=0.5 f16 device=2 shade=1" },
    { "-m 010 -output y -3 -- --help", "-3,--help m=10 o=y" },
    { "--bogus --help", "usage: gemmux try A [B] --m M [options]\n\nTries.\n" },
    { "-h", "  -o, --output FILE    where to\n      --json           print JSON\n" },
    { "-h", "\nDEVICE is one of: auto, cpu, cuda\nSHADE is one of: light, dark\nstatus 0" },
    { "a", "--m is required\nusage: gemmux try" },
    { "a", "status 2" },
    { "--m 1", "too few arguments: expected A [B]" },
    { "a b c --m 1", "\"c\" is one argument too many" },
    { "a --m 1 --ouptut x", "there is no option --ouptut; the nearest is --output" },
    { "a --m 1 --m 2", "--m is given twice" },
    { "a --m", "--m needs a value: M" },
    { "a -o --m 1", "--output needs a value: FILE" },
    { "a --m 1 --json=no", "--json takes no value" },
    { "a --m 4k", "--m is \"4k\", which is not a whole number" },
    { "a --m -6", "--m is -6, but must be at least -5" },
    { "a --m 99999999999999999999", "but must be at most 100" },
    { "a --m 1 --scale nan", "not a finite number" },
    { "a --m 1 --in f17", "must be one of: f16, bf16, f32" },
    { "a --m 1 --shade grey", "--shade is \"grey\", but must be one of: light, dark" },
};

START_TEST(line_is_read_or_refused)
{
    const char *outcome = parse(lines[_i].line);
    test_assert_contains(lines[_i].line, outcome, lines[_i].outcome);
}
END_TEST

static void show_long_work(void)
{
    cli_progress progress = cli_progress_start(4);
    progress.started -= 65;
    cli_progress_update(&progress, 1, "a label that is too long for the line");
    cli_progress_clear(&progress);
}

START_TEST(progress_fits_the_terminal_and_is_erased)
{
    char shown[256] = "";
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    ck_assert(terminal >= 0 && unlockpt(terminal) == 0);
    ioctl(terminal, TIOCSWINSZ, &(struct winsize){ .ws_col = 47 });
    send_to(STDERR_FILENO, ptsname(terminal));
    setenv("TERM", "xterm", 1);
    show_long_work();
    fputs("$", stderr);
    while (!strchr(shown, '$'))
        ck_assert(read(terminal, shown + strlen(shown), sizeof shown - 1 - strlen(shown)) > 0);
    ck_assert_str_eq(shown, "\r[######..................]  25%  1:05  a label\033[K\r\033[K$");
}
END_TEST

START_TEST(progress_stays_out_of_files)
{
    const char *log = test_write_file("log", "");
    send_to(STDERR_FILENO, log);
    show_long_work();
    ck_assert_str_eq(test_read_file(log, NULL), "");
}
END_TEST

Suite *options_suite(void)
{
    Suite *suite = suite_create("options");
    TCase *tcase = test_case(suite, "options");
    test_add_table(tcase, line_is_read_or_refused, lines);
    tcase_add_test(tcase, progress_fits_the_terminal_and_is_erased);
    tcase_add_test(tcase, progress_stays_out_of_files);
    return suite;
}
