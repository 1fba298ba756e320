#include "dispatcher/select/choice.h"

#include "core/base/error.h"
#include "core/base/lock.h"
#include "core/problem/problem.h"
#include "core/text/text.h"
#include "dispatcher/adapter/search.h"
#include "dispatcher/rules/params.h"
#include "dispatcher/select/forced_report.h"

#include <stdio.h>
#include <string.h>

enum { REASON_SIZE = 320 };

/* No limit in effect, yet small enough for sizes of workspace to be added up. */
#define AMPLE_WORKSPACE (UINT64_C(1) << 56)

/* A short cut for the usual pattern, a plugin's name and a star, that saves matching each kernel's name. */
static bool rule_names_all_of(const gemmux_config *config, const gemmux_rule *rule, const gemmux_plugin_info *plugin)
{
    const size_t length = strlen(plugin->name);
    for (size_t i = 0; i < rule->pattern_count && !config->owner; i++)
        if (strncmp(rule->patterns[i], plugin->name, length) == 0 && strcmp(rule->patterns[i] + length, "/*") == 0)
            return true;
    return false;
}

/* Where the plugin that the rule names first starts in the registry. It most often wins, and a time to beat spares the
 * others their searches. A tie still goes to the kernel that is earlier in the registry. */
static int32_t first_to_ask(const gemmux_rule *rule, const gemmux_registry *registry)
{
    const size_t through_slash = strcspn(rule->patterns[0], "/") + 1;
    for (int32_t i = 0; i < registry->kernel_count; i++)
        if (strncmp(registry->kernels[i]->info.name, rule->patterns[0], through_slash) == 0)
            return i;
    return 0;
}

/* Returns whether the kernel is now the best. */
static bool consider(const gemmux_rule *rule, const gemmux_loaded_kernel *kernel, const gemmux_request *request,
                     const gemmux_observer *observer, gemmux_route_hint *hint, bool wins_ties, gemmux_route *best)
{
    char why[REASON_SIZE];
    gemmux_route route = { .kernel = kernel };
    bool accepted = gemmux_params_assign(rule->params, &kernel->entry, route.params, why, sizeof why);
    if (accepted) {
        /* An observer gets full estimates. The margin makes a near tie end the same way with one and without. */
        const double to_beat = observer ? 0 : 1.001 * best->microseconds;
        const gemmux_refusal refusal = gemmux_route_find(request, &route, to_beat, hint);
        accepted = !refusal.cause;
        if (observer && !accepted)
            snprintf(why, sizeof why, "%s%s", refusal.cause, refusal.detail);
    }
    if (observer)
        observer->on_verdict(observer->user, rule, kernel->info.name, accepted ? NULL : why,
                             accepted ? route.microseconds : 0);
    const bool wins = accepted && (!best->kernel || route.microseconds < best->microseconds ||
                                   (wins_ties && route.microseconds == best->microseconds));
    if (wins)
        *best = route;
    return wins;
}

static bool holds(const gemmux_rule *rule, const gemmux_request *request, const gemmux_observer *observer)
{
    char why[REASON_SIZE];
    if (gemmux_rule_holds(rule, request->problem, request->device, observer ? why : NULL, sizeof why))
        return true;
    if (observer)
        observer->on_verdict(observer->user, rule, NULL, why, 0);
    return false;
}

/* Another library would not keep the order of summation. */
static bool try_declining(const gemmux_rule *rule, const gemmux_request *request, const gemmux_observer *observer)
{
    const bool declines = !(request->problem->flags & GEMMUX_BATCH_INVARIANT);
    if (observer && declines)
        observer->on_verdict(observer->user, rule, GEMMUX_DECLINE, NULL, 0);
    else if (observer)
        observer->on_verdict(observer->user, rule, NULL, "a batch-invariant problem is never declined", 0);
    return declines;
}

static bool try_kernels(const gemmux_config *config, const gemmux_rule *rule, const gemmux_request *request,
                        const gemmux_observer *observer, gemmux_route *best)
{
    char why[REASON_SIZE];
    const gemmux_plugin_info *plugin = NULL;
    bool named = false, names_all = false;
    gemmux_route_hint hint;
    gemmux_route_hint_clear(&hint);
    const int32_t count = request->registry->kernel_count, first = observer ? 0 : first_to_ask(rule, request->registry);
    for (int32_t asked = 0, best_at = 0; asked < count; asked++) {
        const int32_t i = (first + asked) % count;
        const gemmux_loaded_kernel *kernel = request->registry->kernels[i];
        if (kernel->entry.device != request->device->kind || kernel->entry.operation != GEMMUX_OPERATION_GEMM ||
            (!observer && gemmux_features_missing(request->problem, kernel)))
            continue;
        if (kernel->info.plugin != plugin) {
            plugin = kernel->info.plugin;
            names_all = rule_names_all_of(config, rule, plugin);
        }
        if (names_all || gemmux_config_names(config, rule, kernel)) {
            if (consider(rule, kernel, request, observer, &hint, i < best_at, best))
                best_at = i;
            named = true;
        }
    }
    if (observer && !named) {
        gemmux_config_format_no_match(config, rule, request->device->kind == GEMMUX_DEVICE_CPU ? "CPU " : "CUDA ", why,
                                      sizeof why);
        observer->on_verdict(observer->user, rule, NULL, why, 0);
    }
    return best->kernel;
}

/* Whether one of the config's rules applies. */
static bool try_config(const gemmux_config *config, const gemmux_request *request, const gemmux_observer *observer,
                       gemmux_route *route, char name[GEMMUX_RULE_NAME_SIZE])
{
    for (size_t i = 0; i < config->rules->count; i++) {
        const gemmux_rule *rule = &config->rules->rule[i];
        if (!holds(rule, request, observer))
            continue;
        if (gemmux_config_declines(config, rule) ? !request->never_declines && try_declining(rule, request, observer)
                                                 : try_kernels(config, rule, request, observer, route)) {
            stpcpy(name, rule->name);
            return true;
        }
    }
    return false;
}

static gemmux_status try_configs(const gemmux_request *request, const gemmux_observer *observer, gemmux_route *route,
                                 char rule[GEMMUX_RULE_NAME_SIZE])
{
    if (request->pattern) {
        gemmux_forced forced;
        gemmux_forced_init(&forced, "the plan's options", request->pattern, request->params);
        try_config(&forced.config, request, observer, route, rule);
        return GEMMUX_OK;
    }
    gemmux_config *config = NULL;
    int32_t cursor = 0;
    gemmux_status status;
    gemmux_lock();
    do {
        status = gemmux_config_next(request->sources, request->registry, &cursor, &config);
        if (config && !config->has_warned)
            gemmux_config_warn(config, request->device, request->registry);
    } while (config && !try_config(config, request, observer, route, rule));
    gemmux_unlock();
    return status;
}

gemmux_status gemmux_required_order(const gemmux_request *request, uint64_t *order)
{
    *order = 0;
    if (!(request->problem->features & GEMMUX_FEATURE_BATCH_INVARIANT))
        return GEMMUX_OK;

    gemmux_request reference = { request->problem, request->device, request->registry, AMPLE_WORKSPACE,
                                 .pattern = request->own_order ? request->pattern : NULL };
    gemmux_problem problem;
    gemmux_route route = { 0 };
    char rule[GEMMUX_RULE_NAME_SIZE];
    gemmux_status status;
    if (reference.pattern) {
        status = try_configs(&reference, NULL, &route, rule);
    } else {
        gemmux_config *shipped = NULL;
        gemmux_invariance_reference(request->problem, &problem);
        reference.problem = &problem;
        gemmux_lock();
        status = gemmux_config_shipped(&shipped);
        gemmux_unlock();
        if (status == GEMMUX_OK)
            try_config(shipped, &reference, NULL, &route, rule);
    }
    gemmux_step step;
    const bool found = route.kernel && !gemmux_step_multiply(&reference, &route, &step).cause;
    *order = found ? step.offer.summation_order : GEMMUX_UNKNOWN_ORDER;
    return status;
}

gemmux_status gemmux_choose(const gemmux_request *request, const gemmux_observer *observer, gemmux_route *route,
                            char rule[GEMMUX_RULE_NAME_SIZE])
{
    gemmux_request ordered = *request;
    *route = (gemmux_route){ 0 };
    *rule = '\0';
    TRY(gemmux_refuse_reentry());
    TRY(gemmux_required_order(request, &ordered.order));
    return try_configs(&ordered, observer, route, rule);
}

/* Each reason follows a "; ". */
typedef struct reasons {
    char of_kernels[1536], of_rules[1024];
    bool names_rules;
} reasons;

/* Each distinct reason once, or a family of tile sizes would fill the message. */
static void collect(void *user, const gemmux_rule *rule, const char *kernel, const char *reason, double microseconds)
{
    reasons *why = user;
    (void)microseconds;
    if (!kernel && why->names_rules)
        gemmux_append(why->of_rules, sizeof why->of_rules, "; rule \"%s\": %s", rule->name, reason);
    else if (reason && !strstr(why->of_kernels, reason))
        gemmux_append(why->of_kernels, sizeof why->of_kernels, "; %s%s%s", kernel ? kernel : "", kernel ? ": " : "",
                      reason);
}

gemmux_status gemmux_choice_refuse(const gemmux_request *request)
{
    char summary[REASON_SIZE], rule[GEMMUX_RULE_NAME_SIZE];
    reasons why = { .names_rules = true };
    gemmux_route route;
    gemmux_choose(request, &(gemmux_observer){ collect, &why }, &route, rule);
    gemmux_problem_format(request->problem, summary, sizeof summary);
    if (*rule && !route.kernel)
        return REFUSE_WITH(GEMMUX_ERROR_DECLINED, "the rule \"%s\" declines %s", rule, summary);
    if (!gemmux_registry_is_complete())
        return REFUSE_WITH(GEMMUX_ERROR_MEMORY, "out of memory for the plugins");
    const char *causes = request->registry->kernel_count == 0 ? "; no plugin was found"
                         : *why.of_kernels                    ? why.of_kernels
                                                              : why.of_rules;
    return REFUSE_WITH(GEMMUX_ERROR_UNSUPPORTED, "no kernel takes %s%s", summary, causes);
}

_Atomic uint64_t *gemmux_choice_counter(const gemmux_request *request)
{
    const gemmux_forced *forced = &request->sources->forced;
    if (request->pattern || !forced->pattern || strcmp(forced->rule.source, GEMMUX_KERNEL_VARIABLE) != 0)
        return NULL;
    char rule[GEMMUX_RULE_NAME_SIZE];
    reasons why = { 0 };
    gemmux_route route;
    gemmux_request alone = *request;
    alone.pattern = forced->pattern;
    alone.own_order = false;
    gemmux_choose(&alone, &(gemmux_observer){ collect, &why }, &route, rule);
    return gemmux_forced_counter(forced->pattern, request->problem, route.kernel != NULL,
                                 route.kernel ? route.kernel->info.name : why.of_kernels + strlen("; "));
}
