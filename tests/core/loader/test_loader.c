/* Finding plugins, and skipping bad ones with a reason. Each test is a new process, which has not searched yet. */
#include "core/loader/registry.h"
#include "core/problem/names.h"
#include "tests/dispatcher/support/fixtures.h"

#include <elf.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const gemmux_plugin_info *plugin_at_path(const char *path)
{
    for (int32_t i = 0; gemmux_plugin_at(i); i++)
        if (strcmp(gemmux_plugin_at(i)->path, path) == 0)
            return gemmux_plugin_at(i);
    return NULL;
}

static const gemmux_kernel_info *kernel_named(const char *name)
{
    for (int32_t i = 0; gemmux_kernel_at(i); i++)
        if (strcmp(gemmux_kernel_at(i)->name, name) == 0)
            return gemmux_kernel_at(i);
    return NULL;
}

/* Copies a test plugin into the test's folder. */
static const char *install(const char *plugin, const char *as)
{
    size_t size = 0;
    const char *bytes = test_read_file(test_build_path(test_format("tests/doubles/%s.so", plugin)), &size);
    return test_write_bytes(as, bytes, size);
}

static void expect_skipped(const char *path, const char *reason)
{
    setenv("GEMMUX_PLUGIN_PATH", test_temp_path(""), 1);
    const gemmux_plugin_info *plugin = plugin_at_path(path);
    ck_assert_msg(plugin && plugin->skipped, "%s: not skipped", reason);
    test_assert_contains(reason, plugin->skipped, reason);
    ck_assert_str_eq(gemmux_last_error(), "");
    ck_assert_msg(kernel_named("cpu/portable"), "%s: the good plugins are lost", reason);
    assert_refused(reason, gemmux_plugin_load(path, &plugin), GEMMUX_ERROR_PLUGIN, reason);
    ck_assert_ptr_null(plugin);
}

static const struct {
    const char *fault, *reason;
} tables[] = {
    { "short table", "struct_size is 8" }, { "short kernel", "struct_size is 16" },   { "empty", "no kernels" },
    { "name", "name of kernel 0" },        { "twins", "two kernels are named only" }, { "run", "lacks its run" },
    { "device", "names no device" },       { "declines", "not on a Friday" },         { "silent", "gave no reason" },
};

START_TEST(bad_table_is_skipped)
{
    setenv("MALFORMED", tables[_i].fault, 1);
    expect_skipped(install("malformed", "bad.so"), tables[_i].reason);
}
END_TEST

START_TEST(unknown_feature_bits_are_masked_and_reported)
{
    const char *path = install("malformed", "greedy.so");
    setenv("MALFORMED", "every bit", 1);
    assert_ok(gemmux_plugin_load(path, NULL));
    const gemmux_registry *registry = gemmux_registry_get();
    ck_assert_uint_eq(registry->kernels[registry->kernel_count - 1]->entry.features, gemmux_features_all());
    test_assert_contains("check", test_gemmux("check", "--quick", "--plugin", path).out,
                         test_format("feature bits %#llx are unknown", (unsigned long long)~gemmux_features_all()));
    ck_assert_uint_eq(gemmux_features_known(GEMMUX_FIRST_KERNEL_SIZE) >> 51, 0);
}
END_TEST

static const struct {
    off_t length;
    const char *reason;
} cuts[] = { { 0, "not a shared object" }, { 20, "cut short" }, { 100, "cut short" }, { 5000, "cut short" } };

START_TEST(cut_file_is_skipped)
{
    const char *path = install("picky", "bad.so");
    ck_assert(truncate(path, cuts[_i].length) == 0);
    expect_skipped(path, cuts[_i].reason);
}
END_TEST

enum { TEXT, PIPE, FOLDER, DANGLING, FOREIGN, NO_ENTRY, FUTURE, ODD_NAME };

static const char *const other_files[] = {
    [TEXT] = "not a shared object",
    [PIPE] = "not a regular file",
    [FOLDER] = "not a regular file",
    [DANGLING] = "cannot be opened",
    [FOREIGN] = "another kind of processor",
    [NO_ENTRY] = "does not export gemmux_plugin_v1",
    [FUTURE] = "plugin ABI 2",
    [ODD_NAME] = "its name",
};

START_TEST(other_file_is_skipped)
{
    const char *name = _i == ODD_NAME ? "a*b.so" : "bad.so", *path = test_temp_path(name);
    if (_i == TEXT)
        test_write_file(name, "INPUT(-lgemmux)\n");
    else if (_i == PIPE || _i == FOLDER)
        ck_assert((_i == PIPE ? mkfifo : mkdir)(path, 0700) == 0);
    else if (_i == DANGLING || _i == NO_ENTRY)
        ck_assert(symlink(_i == DANGLING ? "gone" : test_build_path("lib/libgemmux_internal.so"), path) == 0);
    else
        install(_i == FUTURE ? "future" : "picky", name);
    if (_i == FOREIGN) {
        size_t size = 0;
        char *bytes = test_read_file(path, &size);
        bytes[offsetof(Elf64_Ehdr, e_machine)] = EM_SPARCV9;
        test_write_bytes(name, bytes, size);
    }
    expect_skipped(path, other_files[_i]);
}
END_TEST

START_TEST(first_of_a_name_wins_and_the_working_folder_is_not_searched)
{
    ck_assert(mkdir(test_temp_path("first"), 0700) == 0 && mkdir(test_temp_path("second"), 0700) == 0);
    const char *first = install("picky", "first/mine.so"), *second = install("malformed", "second/mine.so");
    const char *stray = install("picky", "stray.so");
    ck_assert(chdir(test_temp_path("")) == 0);
    setenv("GEMMUX_PLUGIN_PATH", ":first::missing:second:first:", 1);
    fixture_watch_stderr();
    ck_assert(!plugin_at_path(first)->skipped && !plugin_at_path(stray));
    test_assert_contains("second", plugin_at_path(second)->skipped, first);
    test_assert_contains("missing", fixture_stderr(), "ignoring missing in GEMMUX_PLUGIN_PATH");
    ck_assert(kernel_named("mine/tn") && !kernel_named("mine/only"));

    assert_ok(gemmux_plugin_load("second/mine.so", NULL));
    ck_assert(!kernel_named("mine/tn") && kernel_named("mine/only"));
}
END_TEST

static const struct {
    const char *kernel, *pattern;
    bool matches;
} patterns[] = {
    { "picky/tn", "picky/tn", true },
    { "picky/tn", "*", true },
    { "picky/tn", "PICKY/T?", true },
    { "picky/tn", "picky", true },
    { "picky/tn", "*/*n*", true },
    { "picky/tn", "tn", false },
    { "picky/tn", "picky/t", false },
    { "picky/tn", "picky/tn?", false },
    { "picky/tn", "", false },
    { "picky/vendor", "picky/*", true },
    { "picky/vendor", "picky", true },
    { "picky/vendor", "*", false },
    { "picky/vendor", "pick?/vendor", false },
};

START_TEST(patterns_select_kernels)
{
    fixture_plugin("picky");
    for (int i = 0; i < TEST_COUNT(patterns); i++)
        ck_assert_msg(gemmux_kernel_matches(kernel_named(patterns[i].kernel), patterns[i].pattern) ==
                          patterns[i].matches,
                      "%s by \"%s\"", patterns[i].kernel, patterns[i].pattern);
}
END_TEST

static const char *supports_all(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    (void)self, (void)query, (void)offer;
    return NULL;
}

static const gemmux_host *own_host;

/* It refuses to work, which shows both that it was reached and that it has the host. */
static gemmux_status run_own(const gemmux_kernel *self, const gemmux_problem *problem, const void *state,
                             const gemmux_args *args)
{
    (void)problem, (void)state, (void)args;
    return (own_host->fail)(GEMMUX_ERROR_PLUGIN, "%s was reached", self->name); /* Check has a macro `fail` */
}

static const gemmux_plugin *own_entry(const gemmux_host *host)
{
    static const gemmux_kernel kernel = { sizeof kernel,
                                          "only",
                                          .device = GEMMUX_DEVICE_CPU,
                                          .features = GEMMUX_FEATURE_TYPE(GEMMUX_F32),
                                          .supports = supports_all,
                                          .run = run_own };
    static const gemmux_kernel *const kernels[] = { &kernel, NULL };
    static const gemmux_plugin plugin = { sizeof plugin, "in the test", kernels };
    own_host = host;
    return &plugin;
}

static const gemmux_plugin *empty_entry(const gemmux_host *host)
{
    static const gemmux_plugin plugin = { .struct_size = sizeof plugin };
    (void)host;
    return &plugin;
}

static gemmux_status multiply_ones(gemmux_context *ctx)
{
    const float one = 1;
    float product = 0;
    return gemmux_sgemm(ctx, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, 1, 1, 1, 1, &one, 1, &one, 1, 0, &product, 1,
                        NULL);
}

START_TEST(registered_kernels_reach_a_call_that_was_cached)
{
    const gemmux_plugin_info *plugin = NULL;
    gemmux_context *ctx = fixture_context((gemmux_context_options){ .kernel = "own" });
    fixture_watch_stderr();
    assert_ok(multiply_ones(ctx));
    assert_ok(gemmux_plugin_register("own", own_entry, &plugin));
    ck_assert(plugin == plugin_at_path("") && kernel_named("own/only")->plugin == plugin);
    assert_refused("own", multiply_ones(ctx), GEMMUX_ERROR_PLUGIN, "only was reached");
    assert_ok(multiply_ones(NULL));
}
END_TEST

static int reentries;

static void call_back_in(void)
{
    static const char cause[] = "may not call gemmux";
    const float one = 1;
    float two[2] = { 0 };
    assert_refused(
        "call",
        gemmux_sgemm(NULL, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, 1, 1, 1, 1, &one, 1, &one, 1, 0, two, 2, NULL),
        GEMMUX_ERROR_PLUGIN, cause);
    assert_refused("the outer call", multiply_ones(NULL), GEMMUX_ERROR_PLUGIN, cause);
    assert_refused("config", gemmux_context_load_config(NULL, NULL), GEMMUX_ERROR_PLUGIN, cause);
    assert_refused("plugin", gemmux_plugin_register("own", own_entry, NULL), GEMMUX_ERROR_PLUGIN, cause);
    ck_assert_ptr_nonnull(gemmux_config_at(NULL, 0));
    reentries++;
}

static const char *supports_and_calls(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    (void)self, (void)query, (void)offer;
    call_back_in();
    return "takes nothing";
}

static gemmux_status prepare_in_silence(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    (void)self, (void)query, (void)state;
    return GEMMUX_ERROR_DEVICE;
}

static gemmux_status run_in_silence(const gemmux_kernel *self, const gemmux_problem *problem, const void *state,
                                    const gemmux_args *args)
{
    (void)self, (void)problem, (void)state, (void)args;
    return GEMMUX_ERROR_DEVICE;
}

static const gemmux_plugin *rude_entry(const gemmux_host *host)
{
#define RUDE(name)                                                                                                     \
    sizeof(gemmux_kernel), name, .device = GEMMUX_DEVICE_CPU, .features = GEMMUX_FEATURE_TYPE(GEMMUX_F32),             \
                                 .run = run_in_silence
    static const gemmux_kernel calls = { RUDE("calls"), .supports = supports_and_calls };
    static const gemmux_kernel prepares = { RUDE("prepares"), .supports = supports_all, .prepare = prepare_in_silence };
    static const gemmux_kernel runs = { RUDE("runs"), .supports = supports_all };
    static const gemmux_kernel *const kernels[] = { &calls, &prepares, &runs, NULL };
    static const gemmux_plugin plugin = { sizeof plugin, NULL, kernels };
    (void)host;
    call_back_in();
    return &plugin;
}

START_TEST(plugin_that_calls_gemmux_gets_an_error)
{
    assert_ok(gemmux_plugin_register("rude", rude_entry, NULL));
    ck_assert_int_eq(reentries, 1);
    assert_ok(multiply_ones(fixture_context((gemmux_context_options){ .kernel = "rude/calls" })));
    ck_assert_int_gt(reentries, 1);
}
END_TEST

static const char *const silent_kernels[] = { "rude/prepares", "rude/runs" };

START_TEST(failure_without_a_message_gets_one)
{
    gemmux_context *ctx = fixture_context((gemmux_context_options){ .kernel = silent_kernels[_i] });
    assert_ok(gemmux_plugin_register("rude", rude_entry, NULL)); /* which leaves a message behind */
    assert_refused("silent", multiply_ones(ctx), GEMMUX_ERROR_DEVICE,
                   test_format("%s: it failed with status 5, and gave no reason", silent_kernels[_i]));
}
END_TEST

START_TEST(pipe_beside_a_plugin_is_no_config)
{
    assert_ok(gemmux_plugin_load(install("picky", "mine.so"), NULL));
    ck_assert(mkfifo(test_temp_path("mine.json"), 0600) == 0);
    fixture_watch_stderr();
    assert_ok(multiply_ones(NULL));
    test_assert_contains("pipe", fixture_stderr(), "mine.json is not a regular file");
}
END_TEST

static const struct {
    const char *name;
    gemmux_plugin_entry *entry;
    gemmux_status status;
    const char *blames;
} bad_registrations[] = {
    { NULL, own_entry, GEMMUX_ERROR_ARGUMENT, "name is NULL" },
    { "own", NULL, GEMMUX_ERROR_ARGUMENT, "entry is NULL" },
    { "a/b", own_entry, GEMMUX_ERROR_PLUGIN, "a/b: its name is not" },
    { "-1-2", own_entry, GEMMUX_ERROR_PLUGIN, "-1-2: its name is not" },
    { "cpu", empty_entry, GEMMUX_ERROR_PLUGIN, "cpu: it has no kernels" },
};

START_TEST(bad_registration_changes_nothing)
{
    const gemmux_plugin_info *plugin = gemmux_plugin_at(0);
    const char *blames = bad_registrations[_i].blames;
    assert_refused(blames, gemmux_plugin_register(bad_registrations[_i].name, bad_registrations[_i].entry, &plugin),
                   bad_registrations[_i].status, blames);
    ck_assert(!plugin && !plugin_at_path("") && kernel_named("cpu/portable"));
}
END_TEST

Suite *loader_suite(void)
{
    Suite *suite = suite_create("loader");
    TCase *tcase = test_case(suite, "loader");
    test_add_table(tcase, bad_table_is_skipped, tables);
    tcase_add_test(tcase, unknown_feature_bits_are_masked_and_reported);
    test_add_table(tcase, cut_file_is_skipped, cuts);
    test_add_table(tcase, other_file_is_skipped, other_files);
    tcase_add_test(tcase, first_of_a_name_wins_and_the_working_folder_is_not_searched);
    tcase_add_test(tcase, patterns_select_kernels);
    tcase_add_test(tcase, registered_kernels_reach_a_call_that_was_cached);
    tcase_add_test(tcase, plugin_that_calls_gemmux_gets_an_error);
    test_add_table(tcase, failure_without_a_message_gets_one, silent_kernels);
    tcase_add_test(tcase, pipe_beside_a_plugin_is_no_config);
    test_add_table(tcase, bad_registration_changes_nothing, bad_registrations);
    return suite;
}
