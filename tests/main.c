/* The test runner: build/tests/run [--list] [SUITE...], where a name may be a pattern such as 'layout*'.
 * GEMMUX_REQUIRE_GPU=1 makes a missing GPU an error. Check's own CK_RUN_CASE, CK_VERBOSITY and CK_FORK apply. */
#include "tests/support/runner.h"
#include "tests/support/support.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The Makefile writes suites.def from the names of the test files. */
#define SUITE(name) Suite *name##_suite(void);
#define UNBUILT_SUITE(name)
#include "suites.def"
#undef SUITE
#undef UNBUILT_SUITE

static const struct {
    const char *name;
    Suite *(*create)(void); /* NULL if it is written in CUDA and there was no nvcc */
} suites[] = {
#define SUITE(name) { #name, name##_suite },
#define UNBUILT_SUITE(name) { #name, NULL },
#include "suites.def"
};

/* A test frees nothing, so LeakSanitizer looks only at the programs that it runs. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*) */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void)
{
    return 1;
}

static bool is_chosen(const char *name, int count, char **patterns)
{
    for (int i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return count == 0;
}

static bool names_a_suite(char *pattern)
{
    for (int i = 0; i < TEST_COUNT(suites); i++)
        if (is_chosen(suites[i].name, 1, &pattern))
            return true;
    return false;
}

/* A user's own settings must not steer the tests. */
static void clear_settings(void)
{
    int count = 0;
    while (environ[count])
        count++;
    while (count-- > 0) {
        const char *name = test_format("%.*s", (int)strcspn(environ[count], "="), environ[count]);
        if (fnmatch("GEMMUX_!(TEST_*|REQUIRE_GPU|NUM_THREADS)", name, FNM_EXTMATCH) == 0)
            unsetenv(name);
    }
}

static bool gpu_is_required(void)
{
    const char *setting = getenv("GEMMUX_REQUIRE_GPU");
    return setting && *setting && strcmp(setting, "0") != 0;
}

static int run_suites(int count, char **patterns)
{
    int passed = 0, failed = 0;
    for (int i = 0; i < TEST_COUNT(suites); i++) {
        if (!is_chosen(suites[i].name, count, patterns))
            continue;
        if (!suites[i].create) {
            test_skip(suites[i].name, 1, "nvcc");
            continue;
        }
        SRunner *runner = srunner_create(suites[i].create());
        srunner_run_all(runner, CK_ENV);
        failed += srunner_ntests_failed(runner);
        passed += srunner_ntests_run(runner) - srunner_ntests_failed(runner);
        srunner_free(runner);
    }
    const bool found_none = passed + failed + test_skipped_count() == 0;
    if (found_none)
        fputs("no test was chosen\n", stderr);
    printf("%d passed, %d failed, %d skipped\n", passed, failed, test_skipped_count());
    return failed > 0 || found_none ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0); /* or each forked test would print the buffer again */
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (int i = 0; i < TEST_COUNT(suites); i++)
            puts(suites[i].name);
        return EXIT_SUCCESS;
    }
    for (int i = 1; i < argc; i++) {
        if (!names_a_suite(argv[i])) {
            fprintf(stderr, "there is no suite \"%s\"\nusage: %s [--list] [SUITE...]\n", argv[i], argv[0]);
            return EXIT_FAILURE;
        }
    }
    if (test_gpu_sm() == 0 && gpu_is_required()) {
        fputs("GEMMUX_REQUIRE_GPU is set, but there is no usable GPU\n", stderr);
        return EXIT_FAILURE;
    }
    if (!test_temp_root_create()) {
        perror("cannot make a temporary folder");
        return EXIT_FAILURE;
    }
    clear_settings();
    const int status = run_suites(argc - 1, argv + 1);
    test_temp_root_remove();
    return status;
}
