/* gemmux_config_check: the mistakes in rules that load without an error. */
#include "core/problem/names.h"
#include "core/text/text.h"
#include "dispatcher/rules/config.h"
#include "dispatcher/rules/params.h"
#include "dispatcher/rules/when.h"

#include <stdio.h>
#include <stdlib.h>

enum { FINDING_SIZE = 8192, REASON_SIZE = 512, SHADOW_REACH = 500 };

typedef struct checker {
    const gemmux_rules *rules;
    const gemmux_registry *registry;
    void (*report)(void *user, const char *finding);
    void *user;
    bool *takes_all;  /* for each kernel */
    bool *candidates; /* for each rule, and in it for each kernel */
} checker;

/* Without a `lead` it is only a note. */
static void find(const checker *c, const gemmux_rule *rule, const char *lead, const char *reason)
{
    char finding[FINDING_SIZE];
    snprintf(finding, sizeof finding, "%s:%d: %srule \"%s\"%s: %s", rule->source, rule->line,
             lead ? "" : "note: ", rule->name, lead ? lead : "", reason);
    c->report(c->user, finding);
}

static bool *candidates_of(const checker *c, const gemmux_rule *rule)
{
    return c->candidates + (rule - c->rules->rule) * c->registry->kernel_count;
}

/* Marks the kernels that the pattern names, and returns whether there is one. */
static bool match_pattern(const checker *c, const gemmux_rule *rule, const char *pattern)
{
    bool matched = false;
    for (int32_t i = 0; i < c->registry->kernel_count; i++) {
        const gemmux_loaded_kernel *kernel = c->registry->kernels[i];
        if (kernel->entry.operation == GEMMUX_OPERATION_GEMM && gemmux_kernel_matches(&kernel->info, pattern))
            matched = candidates_of(c, rule)[i] = true;
    }
    if (matched)
        return true;

    char reason[REASON_SIZE];
    snprintf(reason, sizeof reason, "\"%s\" matches no kernel", pattern);
    gemmux_pattern_suggest(pattern, c->registry, reason, sizeof reason);
    find(c, rule, "", reason);
    return false;
}

static bool allows_device(const gemmux_rule *rule, gemmux_device_kind device)
{
    return gemmux_when_allows(rule->when, GEMMUX_KEY_DEVICE, device, device) &&
           (device == GEMMUX_DEVICE_CUDA ||
            !(gemmux_when_tests(rule->when, GEMMUX_KEY_SM) || gemmux_when_tests(rule->when, GEMMUX_KEY_GPU)));
}

/* Whether the rule lets the operand of `key` have this type. `in` binds both inputs. */
static bool allows_type(const gemmux_rule *rule, gemmux_key key, gemmux_type type)
{
    return gemmux_when_allows(rule->when, key, type, type) &&
           (key == GEMMUX_KEY_OUT || gemmux_when_allows(rule->when, GEMMUX_KEY_IN, type, type));
}

/* Whether the rule allows, as `key`, a type that a kernel with these features takes, if need be as its twin. */
static bool allows_a_type(const gemmux_rule *rule, gemmux_key key, uint64_t features)
{
    for (gemmux_type type = GEMMUX_FIRST_TYPE; type < GEMMUX_TYPES; type++)
        if ((features & (GEMMUX_FEATURE_TYPE(type) | GEMMUX_FEATURE_TYPE(gemmux_types[type].twin))) &&
            allows_type(rule, key, type))
            return true;
    return false;
}

static bool math_concerns_inputs(const gemmux_rule *rule)
{
    for (gemmux_math math = 0; math < GEMMUX_MATHS; math++)
        for (gemmux_type type = GEMMUX_FIRST_TYPE; type < GEMMUX_TYPES; type++)
            /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it takes f16 for a complex type */
            if ((gemmux_math_inputs[math] & GEMMUX_FEATURE_TYPE(gemmux_type_real(type))) &&
                gemmux_when_allows(rule->when, GEMMUX_KEY_MATH, math, math) &&
                (allows_type(rule, GEMMUX_KEY_IN_A, type) || allows_type(rule, GEMMUX_KEY_IN_B, type)))
                return true;
    return false;
}

static const char *contradiction(const gemmux_rule *rule)
{
    if (!allows_device(rule, GEMMUX_DEVICE_CPU) && !allows_device(rule, GEMMUX_DEVICE_CUDA))
        return "the CPU has no sm or gpu";
    if (!gemmux_when_allows(rule->when, GEMMUX_KEY_M, 1, INT64_MAX) ||
        !gemmux_when_allows(rule->when, GEMMUX_KEY_N, 1, INT64_MAX) ||
        !gemmux_when_allows(rule->when, GEMMUX_KEY_BATCH, 1, INT64_MAX))
        return "m, n and batch are never 0";
    if (gemmux_rule_declines(rule) && !gemmux_when_allows(rule->when, GEMMUX_KEY_INVARIANT, false, false))
        return "a batch-invariant problem is never declined";
    if (!allows_a_type(rule, GEMMUX_KEY_IN_A, UINT64_MAX) || !allows_a_type(rule, GEMMUX_KEY_IN_B, UINT64_MAX))
        return "in_a or in_b has no type in common with in";
    return math_concerns_inputs(rule) ? NULL : "its math mode does not concern its input types";
}

static bool suits(const gemmux_rule *rule, const gemmux_loaded_kernel *kernel, char *why)
{
    int64_t values[GEMMUX_MAX_PARAMS];
    const uint64_t features = kernel->entry.features;
    const size_t length = (size_t)snprintf(why, REASON_SIZE, "%s ", kernel->info.name);

    if (!allows_device(rule, kernel->entry.device))
        gemmux_append(why, REASON_SIZE, "runs on another device");
    else if (!allows_a_type(rule, GEMMUX_KEY_IN_A, features) || !allows_a_type(rule, GEMMUX_KEY_IN_B, features) ||
             !allows_a_type(rule, GEMMUX_KEY_OUT, features))
        gemmux_append(why, REASON_SIZE, "lacks its types");
    else
        return gemmux_params_assign(rule->params, &kernel->entry, values, why + length, REASON_SIZE - length);
    return false;
}

/* Such problems are never declined, and pass over any kernel that sums in another order. */
static bool takes_invariant(const checker *c, const gemmux_rule *rule)
{
    bool can = false;
    for (int32_t i = 0; i < c->registry->kernel_count; i++)
        can |= candidates_of(c, rule)[i] && (c->registry->kernels[i]->entry.features & GEMMUX_FEATURE_BATCH_INVARIANT);
    return can && gemmux_when_allows(rule->when, GEMMUX_KEY_INVARIANT, true, true);
}

/* Whether `earlier` has a candidate wherever `rule` has one: the same kernel, or one that takes all on that device.
 * Candidates are only those of the devices that their rule allows. */
static bool shadows(const checker *c, const gemmux_rule *earlier, const gemmux_rule *rule)
{
    if (!gemmux_when_covers(earlier->when, rule->when) ||
        (earlier->params && !(rule->params && strcmp(earlier->params, rule->params) == 0)))
        return false;
    bool takes_all[GEMMUX_DEVICE_CUDA + 1] = { false };
    const bool invariant = takes_invariant(c, rule);
    for (int32_t i = 0;
         i < c->registry->kernel_count && !(invariant && gemmux_when_tests(rule->when, GEMMUX_KEY_INVARIANT)); i++)
        takes_all[c->registry->kernels[i]->entry.device] |= candidates_of(c, earlier)[i] && c->takes_all[i];
    for (gemmux_device_kind device = GEMMUX_DEVICE_CPU; device <= GEMMUX_DEVICE_CUDA; device++) {
        takes_all[device] |= !invariant && gemmux_rule_declines(earlier) && allows_device(earlier, device);
        if (gemmux_rule_declines(rule) && allows_device(rule, device) && !takes_all[device])
            return false;
    }
    for (int32_t i = 0; i < c->registry->kernel_count; i++)
        if (candidates_of(c, rule)[i] && !candidates_of(c, earlier)[i] &&
            !takes_all[c->registry->kernels[i]->entry.device])
            return false;
    return true;
}

/* Comparing all pairs would take quadratic time, so this looks at the first rules of the file and at the nearest. */
static const gemmux_rule *find_shadow(const checker *c, const gemmux_rule *rule)
{
    const gemmux_rule *first = c->rules->rule;
    for (const gemmux_rule *earlier = first; earlier < rule; earlier++) {
        if (earlier - first == SHADOW_REACH && rule - earlier > SHADOW_REACH)
            earlier = rule - SHADOW_REACH;
        if (shadows(c, earlier, rule))
            return earlier;
    }
    return NULL;
}

static void check_rule(const checker *c, const gemmux_rule *rule)
{
    static const char never[] = " can never apply";
    char why[REASON_SIZE];
    bool *candidates = candidates_of(c, rule), named = false, suited = false;
    const bool declines = gemmux_rule_declines(rule);

    for (size_t i = 0; i < rule->pattern_count && !declines; i++)
        named |= match_pattern(c, rule, rule->patterns[i]);
    for (int32_t i = 0; i < c->registry->kernel_count; i++)
        suited |= candidates[i] = candidates[i] && suits(rule, c->registry->kernels[i], why);
    const char *flaw = contradiction(rule);
    if (flaw || (named && !suited))
        find(c, rule, never, flaw ? flaw : why);
    const gemmux_rule *earlier = !flaw && (suited || declines) ? find_shadow(c, rule) : NULL;
    if (earlier) {
        snprintf(why, sizeof why, "\"%s\" on line %d takes all its problems first", earlier->name, earlier->line);
        find(c, rule, never, why);
    }
    for (gemmux_key key = 0; key < GEMMUX_KEY_COUNT && !rule->tuned_on; key++)
        if (gemmux_when_is_suspect(rule->when, key, why, sizeof why))
            find(c, rule, NULL, why);
}

/* A kernel that has every feature is assumed to take every problem, if it takes this awkward one. */
static bool takes_all(const gemmux_loaded_kernel *kernel)
{
    const uint64_t all = GEMMUX_FIRST_FEATURES & ~GEMMUX_FEATURE_BATCH_INVARIANT;
    const gemmux_operand odd = { GEMMUX_F64, .align = sizeof(double), .row_stride = 3, .col_stride = 21 };
    const gemmux_problem probe = { sizeof probe, .m = 7, .n = 7, .k = 7, .a = odd, .b = odd, .d = odd };
    const gemmux_plan_options options = { sizeof options, kernel->info.name, .flags = GEMMUX_PLAN_DIRECT };
    gemmux_device device = { .struct_size = sizeof device };
    gemmux_explanation *explanation = NULL;

    if ((kernel->entry.features & all) != all)
        return false;
    if (kernel->entry.device == GEMMUX_DEVICE_CPU)
        gemmux_device_describe(GEMMUX_DEVICE_CPU, 0, &device);
    else
        gemmux_device_typical(75, &device);
    const bool takes =
        gemmux_explain(NULL, &probe, &options, &device, &explanation) == GEMMUX_OK && explanation->kernel;
    gemmux_explanation_destroy(explanation);
    return takes;
}

gemmux_status gemmux_config_check(const char *path, void (*report)(void *user, const char *finding), void *user)
{
    gemmux_rules *rules = NULL;
    if (!path || !report)
        return REFUSE("%s is NULL", path ? "report" : "path");
    gemmux_status status = gemmux_rules_load(path, &rules);
    if (status != GEMMUX_OK)
        return status;

    const gemmux_registry *registry = gemmux_registry_get();
    bool *marks = calloc(rules->count + 1, (size_t)registry->kernel_count + 1);
    if (marks) {
        const checker c = { rules, registry, report, user, marks, marks + registry->kernel_count };
        for (int32_t i = 0; i < registry->kernel_count; i++)
            marks[i] = takes_all(registry->kernels[i]);
        for (size_t i = 0; i < rules->count; i++)
            check_rule(&c, &rules->rule[i]);
    } else {
        status = gemmux_json_no_memory(path);
    }
    free(marks);
    gemmux_rules_destroy(rules);
    return status;
}
