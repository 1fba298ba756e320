/* Replays the fuzzers' seeds, among which every finding is kept, so that they are tests without clang too. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/support.h"

#include <glob.h>

static const struct {
    const char *name;
    int (*run)(const uint8_t *bytes, size_t size);
} targets[] = {
    { "rules", fuzz_rules },
    { "layout", fuzz_layout },
    { "workload", fuzz_workload },
    { "npy", fuzz_npy },
};

START_TEST(every_seed_passes_its_target)
{
    glob_t seeds;
    ck_assert_int_eq(glob(test_source_path(test_format("tests/fuzz/seeds/%s/*", targets[_i].name)), 0, NULL, &seeds),
                     0);
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        size_t size = 0;
        const char *bytes = test_read_file(seeds.gl_pathv[i], &size);
        targets[_i].run((const uint8_t *)bytes, size);
    }
    globfree(&seeds);
}
END_TEST

Suite *fuzz_suite(void)
{
    Suite *suite = suite_create("fuzz");
    test_add_table(test_case(suite, "seeds"), every_seed_passes_its_target, targets);
    return suite;
}
