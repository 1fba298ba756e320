/* make/check-rooms, on a tree of one file. */
#include "tests/support/support.h"

/* A NULL fault is a sound tree. */
static const struct {
    const char *file, *includes, *fault;
} trees[] = {
    { "dispatcher/api/x.c", "dispatcher/rules/rules.h", NULL },
    { "cli/commands/x.c", "core/text/text.h", NULL },
    { "plugins/one/host/x.cu", "plugins/common/ptx/tma.cuh", NULL },
    { "dispatcher/rules/x.c", "dispatcher/api/context.h",
      "x.c:1: dispatcher/rules/ may not use dispatcher/api/context.h" },
    { "dispatcher/trace/x.h", "dispatcher/rules/rules.h", "may not use" },
    { "core/base/x.c", "core/text/text.h", "may not use" },
    { "bench/support/x.c", "bench/timing/measure.h", "may not use" },
    { "cli/numpy/x.c", "plugins/common/element.h", "may not use" },
    { "cli/commands/x.c", "dispatcher/api/plan.h", "may not use" },
    { "plugins/one/x.c", "core/base/error.h", "may not use" },
    { "plugins/one/x.cuh", "plugins/other/kernel.cuh", "may not use" },
    { "plugins/one/x.c", "../other/kernel.h", "relative path" },
    { "bench/x.c", "x.h", "lies in no folder" },
};

START_TEST(folders_use_each_other_in_one_direction)
{
    const char *file = trees[_i].file, *folder = test_format("%.*s", (int)(strrchr(file, '/') - file), file);
    ck_assert_int_eq(test_run("mkdir", "-p", "core", "dispatcher", "bench", "cli", "plugins", folder).status, 0);
    test_write_file(file, test_format("#include \"%s\"\n", trees[_i].includes));
    const test_output output = test_run(test_source_path("make/check-rooms"));
    ck_assert_msg(output.status == (trees[_i].fault != NULL), "%s: status %d: %s", file, output.status, output.err);
    if (trees[_i].fault)
        test_assert_contains(file, output.err, trees[_i].fault);
}
END_TEST

Suite *rooms_suite(void)
{
    Suite *suite = suite_create("rooms");
    test_add_table(test_case(suite, "rooms"), folders_use_each_other_in_one_direction, trees);
    return suite;
}
