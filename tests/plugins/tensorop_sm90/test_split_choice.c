/* When the shipped rules choose split FP32, on made-up GPUs. */
#include "tests/support/support.h"

#include <unistd.h>

#define CUBE(side) " --m " #side " --n " #side " --k " #side
#define FORCED "--sm 90 --kernel 'tensorop_sm90/split_*' "
#define SPLIT "--sm 90 --math split "

static const struct {
    const char *name, *options, *expected;
} choices[] = {
    { "large", SPLIT CUBE(4096), "kernel     tensorop_sm90/split_f32_" },
    { "large and complex", SPLIT "--in c32 --trans CN" CUBE(4096), "kernel     tensorop_sm90/split_c32_" },
    { "unasked", "--sm 90" CUBE(4096), "kernel     simt/" },
    { "forced but unasked", FORCED CUBE(4096), "it needs the math mode split" },
    { "small", SPLIT CUBE(256), "kernel     simt/" },
    { "few columns", SPLIT "--m 8192 --n 8 --k 8192", "kernel     skinny/" },
    { "short k", FORCED "--math split --m 4096 --n 4096 --k 255", "below a k of 256 it is not" },
    { "another GPU", "--sm 80 --math split" CUBE(4096), "kernel     simt/f32_" },
    { "no workspace", SPLIT "--workspace 1" CUBE(4096), "kernel     simt/f32_" },
    /* The range check's 256 bytes, and six for each element of 8192 lines. */
    { "one pass", SPLIT CUBE(4096), "workspace  201326848 bytes" },
    { "unaligned, with no packing", SPLIT "--trans NT" CUBE(4095), "workspace  201277696 bytes" }, /* 8190 lines */
    { "four equal passes", SPLIT "--workspace 60000000" CUBE(4096), "workspace  50331904 bytes" },
};

START_TEST(split_is_chosen_where_it_is_permitted_and_pays)
{
    const test_output output =
        test_run("sh", "-c", test_format("\"$0\" explain %s", choices[_i].options), test_build_path("bin/gemmux"));
    test_assert_contains(choices[_i].name, output.out, choices[_i].expected);
}
END_TEST

Suite *split_choice_suite(void)
{
    Suite *suite = suite_create("split_choice");
    test_add_if(access(test_build_path("lib/gemmux/plugins/tensorop_sm90.so"), F_OK) == 0, "the CUDA plugins",
                test_case(suite, "choice"), split_is_chosen_where_it_is_permitted_and_pays, TEST_COUNT(choices));
    return suite;
}
