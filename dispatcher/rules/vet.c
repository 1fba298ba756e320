#include "dispatcher/rules/vet.h"

#include "core/base/error.h"
#include "dispatcher/rules/params.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum { REASON_SIZE = 320 };

/* One line if some of the rules were tuned, but none on this device with this release. */
static void warn_if_stale(const gemmux_rules *rules, const gemmux_device *device)
{
    const gemmux_rule *stale = NULL;
    for (size_t i = 0; i < rules->count; i++) {
        const gemmux_rule *rule = &rules->rule[i];
        if (!rule->tuned_on)
            continue;
        if (fnmatch(rule->tuned_on, device->name, FNM_NOESCAPE) == 0 && strcmp(rule->tuned_with, gemmux_version()) == 0)
            return;
        stale = stale ? stale : rule;
    }
    if (stale)
        gemmux_warn("%s was tuned on %s with gemmux %s, but this is %s with %s; `gemmux tune` renews it", rules->source,
                    stale->tuned_on, stale->tuned_with, device->name, gemmux_version());
}

/* Whether a rule names a kernel that has its params, so that it can apply to some problem. */
static bool is_live(const gemmux_config *config, const gemmux_rule *rule, const gemmux_registry *registry, char *why)
{
    int64_t values[GEMMUX_MAX_PARAMS];
    if (gemmux_config_declines(config, rule))
        return true;
    gemmux_config_word_no_match(config, rule, "", why, REASON_SIZE);
    for (int32_t i = 0; i < registry->kernel_count; i++) {
        const gemmux_loaded_kernel *kernel = registry->kernels[i];
        if (!gemmux_config_names(config, rule, kernel))
            continue;
        const size_t length = (size_t)snprintf(why, REASON_SIZE, "%s ", kernel->info.name);
        if (gemmux_params_assign(rule->params, &kernel->entry, values, why + length, REASON_SIZE - length))
            return true;
    }
    return false;
}

/* One line for a whole config, however many of its rules have outlived their kernels. */
static void warn_of_dead_rules(const gemmux_config *config, const gemmux_registry *registry)
{
    char why[REASON_SIZE], first[2 * REASON_SIZE];
    size_t dead = 0;
    for (size_t i = 0; i < config->rules->count && !config->rules->shipped; i++) {
        const gemmux_rule *rule = &config->rules->rule[i];
        if (!is_live(config, rule, registry, why) && dead++ == 0)
            snprintf(first, sizeof first, "\"%.200s\": %s", rule->name, why);
    }
    if (dead == 1)
        gemmux_warn("%s: skipping the rule %s", config->rules->source, first);
    else if (dead > 1)
        gemmux_warn("%s: skipping %zu rules, such as %s", config->rules->source, dead, first);
}

void gemmux_config_vet(gemmux_config *config, const gemmux_request *request)
{
    warn_if_stale(config->rules, request->device);
    warn_of_dead_rules(config, request->registry);
    config->vetted = true;
}
