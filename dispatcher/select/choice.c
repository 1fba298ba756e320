#include "dispatcher/select/choice.h"

#include "core/base/error.h"
#include "core/base/lock.h"
#include "core/problem/problem.h"
#include "core/text/text.h"
#include "dispatcher/adapter/search.h"
#include "dispatcher/rules/config.h"
#include "dispatcher/rules/params.h"
#include "dispatcher/select/invariance.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REASON_SIZE = 320 };

/* A short cut for the usual pattern, a plugin's name and a star, that saves matching each kernel's name. */
static bool rule_names_all_of(const gemmux_config *config, const gemmux_rule *rule, const gemmux_plugin_info *plugin)
{
    const size_t length = strlen(plugin->name);
    for (size_t i = 0; i < rule->pattern_count && !config->owner; i++)
        if (strncmp(rule->patterns[i], plugin->name, length) == 0 && strcmp(rule->patterns[i] + length, "/*") == 0)
            return true;
    return false;
}

static void consider(const gemmux_rule *rule, const gemmux_loaded_kernel *kernel, const gemmux_request *request,
                     const gemmux_observer *observer, gemmux_route_hint *hint, gemmux_route *best)
{
    char why[REASON_SIZE];
    gemmux_route route = { .kernel = kernel };
    bool accepted = gemmux_params_assign(rule->params, &kernel->entry, route.params, why, sizeof why);
    if (accepted) {
        /* An observer wants true estimates. The margin keeps rounding from deciding a tie otherwise than for it. */
        const double to_beat = observer ? 0 : 1.001 * best->microseconds;
        const gemmux_refusal refusal = gemmux_route_find(request, &route, to_beat, hint);
        accepted = !refusal.cause;
        if (observer && !accepted)
            snprintf(why, sizeof why, "%s%s", refusal.cause, refusal.detail);
    }
    if (observer)
        observer->on_verdict(observer->user, rule, kernel->info.name, accepted ? NULL : why,
                             accepted ? route.microseconds : 0);
    if (accepted && (!best->kernel || route.microseconds < best->microseconds))
        *best = route;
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
    for (int32_t i = 0; i < request->registry->kernel_count; i++) {
        const gemmux_loaded_kernel *kernel = request->registry->kernels[i];
        if (kernel->entry.device != request->device->kind || kernel->entry.operation != GEMMUX_OPERATION_GEMM ||
            (!observer && gemmux_features_missing(request->problem, kernel)))
            continue;
        if (kernel->info.plugin != plugin) {
            plugin = kernel->info.plugin;
            names_all = rule_names_all_of(config, rule, plugin);
        }
        if (names_all || gemmux_config_names(config, rule, kernel)) {
            consider(rule, kernel, request, observer, &hint, best);
            named = true;
        }
    }
    if (observer && !named) {
        gemmux_config_word_no_match(config, rule, request->device->kind == GEMMUX_DEVICE_CPU ? "CPU " : "CUDA ", why,
                                    sizeof why);
        observer->on_verdict(observer->user, rule, NULL, why, 0);
    }
    return best->kernel;
}

static gemmux_status try_config(const gemmux_chooser *chooser, const gemmux_config *config,
                                const gemmux_request *request, const gemmux_observer *observer, gemmux_choice *choice)
{
    for (size_t i = 0; i < config->rules->count; i++) {
        const gemmux_rule *rule = &config->rules->rule[i];
        if (!holds(rule, request, observer))
            continue;
        if (gemmux_config_declines(config, rule) ? !chooser->never_declines && try_declining(rule, request, observer)
                                                 : try_kernels(config, rule, request, observer, &choice->route)) {
            choice->rule = strdup(rule->name);
            return choice->rule ? GEMMUX_OK : gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for a plan");
        }
    }
    return GEMMUX_OK;
}

static gemmux_status try_configs(const gemmux_chooser *chooser, const gemmux_request *request,
                                 const gemmux_observer *observer, gemmux_choice *choice)
{
    if (chooser->pattern) {
        gemmux_forced forced;
        gemmux_forced_init(&forced, "the plan's options", chooser->pattern, chooser->params);
        return try_config(chooser, &forced.config, request, observer, choice);
    }
    gemmux_config *config = NULL;
    int32_t cursor = 0;
    gemmux_status status = GEMMUX_OK;
    gemmux_lock();
    while (status == GEMMUX_OK && !choice->rule) {
        status = gemmux_config_next(chooser->ctx, request->registry, &cursor, &config);
        if (!config)
            break;
        if (!config->vetted)
            gemmux_config_vet(config, request->device, request->registry);
        status = try_config(chooser, config, request, observer, choice);
    }
    gemmux_unlock();
    return status;
}

gemmux_status gemmux_choose(const gemmux_chooser *chooser, const gemmux_request *request,
                            const gemmux_observer *observer, gemmux_choice *choice)
{
    gemmux_request held = *request;
    *choice = (gemmux_choice){ 0 };
    const gemmux_status status = gemmux_required_order(chooser, request, &held.order);
    return status == GEMMUX_OK ? try_configs(chooser, &held, observer, choice) : status;
}

gemmux_status gemmux_choose_reference(const char *pattern, const gemmux_request *request, gemmux_choice *choice)
{
    const gemmux_chooser chooser = { .pattern = pattern };
    gemmux_config *shipped = NULL;
    *choice = (gemmux_choice){ 0 };
    if (pattern)
        return try_configs(&chooser, request, NULL, choice);
    gemmux_lock();
    const gemmux_status status = gemmux_config_shipped(&shipped);
    gemmux_unlock();
    return status == GEMMUX_OK ? try_config(&chooser, shipped, request, NULL, choice) : status;
}

typedef struct complaints {
    char of_kernels[1536], of_rules[1024];
} complaints;

/* Each distinct reason once, or a family of tile sizes would fill the message. */
static void collect(void *user, const gemmux_rule *rule, const char *kernel, const char *reason, double microseconds)
{
    complaints *heard = user;
    (void)microseconds;
    if (!kernel)
        gemmux_append(heard->of_rules, sizeof heard->of_rules, "; rule \"%s\": %s", rule->name, reason);
    else if (reason && !strstr(heard->of_kernels, reason))
        gemmux_append(heard->of_kernels, sizeof heard->of_kernels, "; %s: %s", kernel, reason);
}

gemmux_status gemmux_choice_refuse(const gemmux_chooser *chooser, const gemmux_request *request)
{
    char summary[REASON_SIZE];
    complaints heard = { "", "" };
    gemmux_choice choice;
    gemmux_choose(chooser, request, &(gemmux_observer){ collect, &heard }, &choice);
    gemmux_problem_format(request->problem, summary, sizeof summary);
    const bool declined = choice.rule && !choice.route.kernel;
    if (declined)
        gemmux_fail(GEMMUX_ERROR_DECLINED, "the rule \"%s\" declines %s", choice.rule, summary);
    free(choice.rule);
    if (declined)
        return GEMMUX_ERROR_DECLINED;
    if (!gemmux_registry_is_complete())
        return gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for the plugins");
    const char *causes = request->registry->kernel_count == 0 ? "; no plugin was found"
                         : heard.of_kernels[0]                ? heard.of_kernels
                                                              : heard.of_rules;
    return gemmux_fail(GEMMUX_ERROR_UNSUPPORTED, "no kernel takes %s%s", summary, causes);
}
