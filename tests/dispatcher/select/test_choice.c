/* The order of rules, the choice among kernels, and the settings of a context. */
#include "dispatcher/api/context.h"
#include "tests/dispatcher/support/fixtures.h"

#include <stdlib.h>
#include <unistd.h>

static const char *write_rule(const char *file, const char *name, const char *rest)
{
    return test_write_file(file, test_format("{\"version\": 1, \"rules\": [{\"name\": \"%s\", %s}]}", name, rest));
}

/* "rule kernel" for an aligned problem. */
static const char *choice_of(gemmux_context *ctx)
{
    const gemmux_problem problem = fixture_problem(8, 8, 8);
    gemmux_plan *plan = NULL;
    assert_ok(gemmux_plan_create(ctx, &problem, &plan));
    const char *choice = test_format("%s %s", gemmux_plan_rule(plan), gemmux_plan_kernel(plan));
    gemmux_plan_destroy(plan);
    return choice;
}

static void install_picky_with(const char *rule)
{
    ck_assert(symlink(test_build_path("tests/doubles/picky.so"), test_temp_path("picky.so")) == 0);
    setenv("GEMMUX_PLUGIN_PATH", test_temp_path(""), 1);
    if (rule)
        write_rule("picky.json", "beside", rule);
}

/* Row _i has the sources from number _i on. */
static const char *const in_order[] = { "forced cpu/portable", "forced picky/vendor", "option picky/aligned",
                                        "variable picky/tn",   "beside picky/single", "cpu cpu/" };

START_TEST(sources_are_tried_in_order)
{
    gemmux_context_options options = { .kernel = _i == 0 ? "cpu/portable" : NULL };
    if (_i <= 1)
        setenv("GEMMUX_KERNEL", "picky/vendor", 1);
    if (_i <= 2)
        options.config = write_rule("option.json", "option", "\"use\": \"picky/aligned\"");
    if (_i <= 3)
        setenv("GEMMUX_CONFIG", write_rule("variable.json", "variable", "\"use\": \"picky/tn\""), 1);
    install_picky_with(_i <= 4 ? "\"use\": \"picky/single\"" : NULL);
    test_assert_contains(in_order[_i], choice_of(fixture_context(options)), in_order[_i]);
}
END_TEST

static const struct {
    const char *rule, *choice, *warning;
    uint64_t limit;
} rules[] = {
    { "\"use\": \"picky/*\"", "mine picky/tn", "", 0 }, /* 10 + 1 for packing, against 11.5 */
    { "\"use\": \"picky/*\"", "mine picky/aligned", "", GEMMUX_NO_WORKSPACE },
    { "\"use\": [\"picky/single\", \"picky/aligned\"]", "mine picky/aligned", "", 0 },
    { "\"use\": \"picky/*\", \"when\": {\"m\": 9}", "cpu cpu/", "", 0 },
    { "\"use\": \"picky/planar\"", "cpu cpu/", "", 0 },
    { "\"use\": \"picky/*\", \"params\": {\"scratch\": 4096}", "cpu cpu/", "", 2048 },
    { "\"use\": \"picky/gone\"", "cpu cpu/", "skipping the rule \"mine\": no kernel matches \"picky/gone\"", 0 },
    { "\"use\": \"picky/tn\", \"params\": {\"gone\": 1}", "cpu cpu/", "picky/tn has no param \"gone\"", 0 },
};

START_TEST(rule_applies_if_it_holds_and_has_a_candidate)
{
    install_picky_with(NULL);
    fixture_watch_stderr();
    gemmux_context *ctx = fixture_context((gemmux_context_options){
        .config = write_rule("mine.json", "mine", rules[_i].rule), .workspace_limit = rules[_i].limit });
    choice_of(ctx);
    test_assert_contains(rules[_i].rule, choice_of(ctx), rules[_i].choice);
    const char *printed = fixture_stderr();
    test_assert_contains(rules[_i].rule, printed, rules[_i].warning);
    ck_assert_msg(*rules[_i].warning ? strchr(printed, '\n')[1] == '\0' : !*printed, "not one warning or none: %s",
                  printed);
}
END_TEST

/* The plugin that a rule names first is asked first, except by an explanation, which must end the same way. */
START_TEST(tie_goes_to_the_kernel_that_was_found_first)
{
    install_picky_with(NULL);
    test_run("cp", test_build_path("tests/doubles/picky.so"), test_temp_path("twin.so"));
    const char *rule = write_rule("mine.json", "mine", "\"use\": [\"twin/tn\", \"picky/tn\"]");
    ck_assert_str_eq(choice_of(fixture_context((gemmux_context_options){ .config = rule })), "mine picky/tn");
    ck_assert_str_eq(choice_of(fixture_context((gemmux_context_options){ .kernel = "twin/tn" })), "forced twin/tn");
}
END_TEST

START_TEST(plugin_may_name_only_its_own_kernels)
{
    install_picky_with("\"use\": \"cpu/portable\"");
    fixture_watch_stderr();
    test_assert_contains("choice", choice_of(NULL), "cpu cpu/");
    test_assert_contains("warning", fixture_stderr(), "no kernel of its own plugin matches");
}
END_TEST

static void multiply(gemmux_context *ctx, int64_t n)
{
    static _Alignas(16) float a[16], b[4 * 4096], c[4 * 4096];
    assert_ok(gemmux_sgemm(ctx, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, 4, n, 4, 1, a, 4, b, 4, 0, c, 4, NULL));
}

START_TEST(new_rules_reach_cached_calls_and_bad_ones_change_nothing)
{
    fixture_plugin("picky");
    setenv("GEMMUX_LOG", "1", 1);
    fixture_watch_stderr();
    multiply(NULL, 4);
    assert_ok(gemmux_context_load_config(NULL, write_rule("good.json", "good", "\"use\": \"picky/single\"")));
    multiply(NULL, 4);
    assert_refused("bad", gemmux_context_load_config(NULL, test_write_file("bad.json", "{")), GEMMUX_ERROR_CONFIG,
                   "bad.json");
    multiply(NULL, 4);
    ck_assert_str_eq(strchr(fixture_stderr(), '\n'),
                     "\ngemmux: cpu f32 NN 4x4x4: rule \"good\", kernel picky/single\n");
    test_assert_contains("in force", gemmux_config_at(NULL, 0)->source, "good.json");
    assert_ok(gemmux_context_load_config(NULL, NULL));
    ck_assert(strcmp(gemmux_config_at(NULL, 0)->source, "shipped") == 0 && !gemmux_config_at(NULL, 1));
}
END_TEST

static const struct {
    const char *setting;
    bool logs;
} log_settings[] = {
    { "", false }, { "0", false }, { "Off", false }, { "false", false }, { "yes", true }, { "2", true }
};

START_TEST(log_is_a_switch)
{
    setenv("GEMMUX_LOG", log_settings[_i].setting, 1);
    fixture_watch_stderr();
    multiply(NULL, 4);
    ck_assert_int_eq(*fixture_stderr() != '\0', log_settings[_i].logs);
}
END_TEST

START_TEST(cache_is_bounded_and_keeps_what_is_in_use)
{
    enum { SHAPES = 4096, MOST_CACHED = 1024 + 128 };
    void *picky = fixture_plugin("picky");
    gemmux_context *ctx = fixture_context((gemmux_context_options){ .kernel = "picky/aligned" });
    for (int64_t n = 1; n <= SHAPES; n++) {
        multiply(ctx, n);
        multiply(ctx, 1);
    }
    ck_assert_int_eq(fixture_counter(picky, "picky_prepared"), SHAPES);
    ck_assert_int_ge(fixture_counter(picky, "picky_released"), SHAPES - MOST_CACHED);
    ck_assert_int_le(fixture_counter(picky, "picky_released"), SHAPES - 900);
    gemmux_context_destroy(ctx);
    ck_assert_int_eq(fixture_counter(picky, "picky_released"), SHAPES);
}
END_TEST

enum { DEFAULT_LIMIT = 256 << 20 };

static const struct {
    const char *variable, *setting;
    bool warns;
    uint64_t limit;
    int32_t threads; /* 0 for any */
} settings[] = {
    { "GEMMUX_WORKSPACE_LIMIT", "0", false, 0, 0 },
    { "GEMMUX_WORKSPACE_LIMIT", "4096", false, 4096, 0 },
    { "GEMMUX_WORKSPACE_LIMIT", "64m", false, 64 << 20, 0 },
    { "GEMMUX_WORKSPACE_LIMIT", "1 GiB", false, 1 << 30, 0 },
    { "GEMMUX_WORKSPACE_LIMIT", "", false, DEFAULT_LIMIT, 0 },
    { "GEMMUX_WORKSPACE_LIMIT", "-1", true, DEFAULT_LIMIT, 0 },
    { "GEMMUX_WORKSPACE_LIMIT", "1.5G", true, DEFAULT_LIMIT, 0 },
    { "GEMMUX_CONFIG", "/no/such/file.json", true, DEFAULT_LIMIT, 0 },
    { "GEMMUX_KERNEL", "nothing/*", true, DEFAULT_LIMIT, 0 },
    { "GEMMUX_NUM_THREADS", "1", false, DEFAULT_LIMIT, 1 },
    { "GEMMUX_NUM_THREADS", "many", true, DEFAULT_LIMIT, 0 },
    { "OPENBLAS_NUM_THREADS", "1", false, DEFAULT_LIMIT, 1 },
    { "GOTO_NUM_THREADS", "1", false, DEFAULT_LIMIT, 1 },
    { "MKL_NUM_THREADS", "1", false, DEFAULT_LIMIT, 1 },
    { "BLIS_NUM_THREADS", "1", false, DEFAULT_LIMIT, 1 },
    { "OMP_NUM_THREADS", "1,4", false, DEFAULT_LIMIT, 1 },
};

START_TEST(setting_is_taken_or_warned_of)
{
    gemmux_device cpu = { .struct_size = sizeof cpu };
    unsetenv("GEMMUX_NUM_THREADS"); /* the runner passes it on, and it outranks the others */
    setenv(settings[_i].variable, settings[_i].setting, 1);
    fixture_watch_stderr();
    multiply(NULL, 4);
    multiply(NULL, 5);
    assert_ok(gemmux_device_describe(GEMMUX_DEVICE_CPU, 0, &cpu));
    ck_assert_uint_eq(gemmux_context_or_default(NULL)->workspace_limit, settings[_i].limit);
    ck_assert(settings[_i].threads == 0 || cpu.processors == settings[_i].threads);
    const char *printed = fixture_stderr();
    ck_assert_msg(settings[_i].warns ? strstr(printed, settings[_i].variable) && strchr(printed, '\n')[1] == '\0'
                                     : !*printed,
                  "%s: %s", settings[_i].setting, printed);
}
END_TEST

static const struct {
    gemmux_context_options options;
    gemmux_status status;
    const char *cause;
} bad_contexts[] = {
    { { .struct_size = 0 }, GEMMUX_ERROR_ARGUMENT, "struct_size is 0" },
    { { sizeof(gemmux_context_options), .device = 7 }, GEMMUX_ERROR_ARGUMENT, "device is 7" },
    { { sizeof(gemmux_context_options), .threads = -1 }, GEMMUX_ERROR_ARGUMENT, "threads is -1" },
    { { sizeof(gemmux_context_options), .config = "/no/such/file.json" }, GEMMUX_ERROR_CONFIG, "/no/such/file.json" },
};

START_TEST(bad_options_make_no_context)
{
    gemmux_context *ctx = gemmux_context_or_default(NULL);
    assert_refused(bad_contexts[_i].cause, gemmux_context_create(&bad_contexts[_i].options, &ctx),
                   bad_contexts[_i].status, bad_contexts[_i].cause);
    ck_assert_ptr_null(ctx);
}
END_TEST

Suite *choice_suite(void)
{
    Suite *suite = suite_create("choice");
    TCase *tcase = test_case(suite, "choice");
    test_add_table(tcase, sources_are_tried_in_order, in_order);
    test_add_table(tcase, rule_applies_if_it_holds_and_has_a_candidate, rules);
    tcase_add_test(tcase, tie_goes_to_the_kernel_that_was_found_first);
    tcase_add_test(tcase, plugin_may_name_only_its_own_kernels);
    tcase_add_test(tcase, new_rules_reach_cached_calls_and_bad_ones_change_nothing);
    test_add_table(tcase, log_is_a_switch, log_settings);
    tcase_add_test(tcase, cache_is_bounded_and_keeps_what_is_in_use);
    test_add_table(tcase, setting_is_taken_or_warned_of, settings);
    test_add_table(tcase, bad_options_make_no_context, bad_contexts);
    return suite;
}
