/* What every suite can use. tests/AREA/test_THING.c defines `Suite *THING_suite(void)`, and the runner finds it.
 * Each test is a process of its own, so nothing returned here needs freeing, and a failure here fails the test. */
#ifndef GEMMUX_TESTS_SUPPORT_H
#define GEMMUX_TESTS_SUPPORT_H

#include <check.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TEST_COUNT(table) ((int)(sizeof(table) / sizeof *(table)))

/* Adds a case to the suite, with a timeout that a busy machine does not reach. */
TCase *test_case(Suite *suite, const char *name);

/* The same for tests that `make sanitize` leaves out: very slow ones, and those that fork among threads, after which a
 * sanitizer's own heap may stay locked in the child. */
TCase *test_case_unsanitized(Suite *suite, const char *name);

/* Adds a test that runs once for each row of a table, as `_i`. */
#define test_add_table(tcase, test, table) tcase_add_loop_test(tcase, test, 0, TEST_COUNT(table))

/* Adds rows 0 to `rows` - 1 of a test if `possible`, and else counts them as skipped for want of `needs`. */
void test_add_if(bool possible, const char *needs, TCase *tcase, const TTest *test, int rows);

/* Adds a test that needs a GPU, or counts it as skipped. Each row would pay for a CUDA context, so loop inside. */
void test_add_gpu(TCase *tcase, const TTest *test);

/* Adds a test that runs with `_i` as `anywhere`, and again as `on_gpu` or else counts that as skipped. */
void test_add_also_on_gpu(TCase *tcase, const TTest *test, int anywhere, int on_gpu);

/* 90 for a GPU of compute capability 9.0, and 0 for none. It does not start CUDA in this process. */
int test_gpu_sm(void);

/* Whether PATH has such a program. Unlike test_run, it also serves outside a test. */
bool test_has_command(const char *name);

/* Fails the test unless `text` contains `part`, and names the row. */
#define test_assert_contains(row, text, part)                                                                          \
    ck_assert_msg(strstr(text, part) != NULL, "%s: expected \"%s\" in: %.2000s", row, part, text)

/* Fails the test unless a call of bench/ succeeds. Unlike Check's assertions, it costs no write when it passes. */
#define test_require(call) ((call) ? (void)0 : (void)ck_abort_msg("%s: %s", #call, bench_error()))

char *test_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Absolute paths: of "bin/gemmux" or "tests/doubles/NAME.so" in the build tree, and of "README.md" in the source tree.
 * Both are found from the runner's own place, so a built checkout can be moved. */
const char *test_build_path(const char *relative);
const char *test_source_path(const char *relative);

/* A path in a folder that is this test's own, and that the runner removes. "" gives the folder. */
const char *test_temp_path(const char *name);

/* Makes the programs that this test runs look for libraries in `folder` first. */
void test_prefer_libraries_in(const char *folder);

/* Both write a file in that folder, and return its path. */
const char *test_write_file(const char *name, const char *text);
const char *test_write_bytes(const char *name, const void *bytes, size_t size);

/* The same for text in one of iconv's encodings, and for `start`, `count` times `piece`, and `end`. */
const char *test_write_encoded(const char *name, const char *encoding, const char *text);
const char *test_write_repeated(const char *name, const char *start, const char *piece, int count, const char *end);

/* The file's bytes, followed by a NUL. `size` may be NULL. */
char *test_read_file(const char *path, size_t *size);

typedef struct test_output {
    int status; /* the exit status, or 128 plus the signal */
    const char *out, *err;
} test_output;

/* Runs a program to its end, in this test's environment and with its temporary folder as the working one.
 * A NULL ends `argv`. */
test_output test_run_argv(const char *const *argv);

/* test_run("nm", "-D", path) and test_gemmux("explain", "--m", "8"). A NULL ends the arguments early. */
#define test_run(...) test_run_argv((const char *const[]){ __VA_ARGS__, NULL })
#define test_gemmux(...) test_run(test_build_path("bin/gemmux"), __VA_ARGS__)

/* The name of a locale whose LC_NUMERIC has a decimal comma, for this process and its children. */
const char *test_comma_locale(void);

#ifdef __cplusplus
}
#endif

#endif
