#include "dispatcher/rules/config.h"

#include "core/base/error.h"
#include "core/text/spelling.h"
#include "core/text/text.h"
#include "dispatcher/rules/params.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Compiled in, so that the library needs no file to work. */
GEMMUX_EMBED(gemmux_shipped_json, "configs/default.json");
static gemmux_config shipped = { .info.source = "shipped", .text = gemmux_shipped_json };

enum { REASON_SIZE = 320 };

/* The rules beside a plugin, which like the plugin are read once and kept. */
typedef struct plugin_config {
    struct plugin_config *next;
    gemmux_config config;
} plugin_config;

static plugin_config *plugin_configs;

gemmux_config gemmux_config_of(gemmux_rules *rules)
{
    if (!rules)
        return (gemmux_config){ 0 };
    return (gemmux_config){ { sizeof(gemmux_config_info), rules->source, (int64_t)rules->count }, .rules = rules };
}

void gemmux_forced_init(gemmux_forced *forced, const char *source, const char *pattern, const char *params)
{
    forced->pattern = (char *)pattern;
    forced->rule = (gemmux_rule){
        .name = "forced", .source = source, .patterns = &forced->pattern, .pattern_count = 1, .params = (char *)params
    };
    forced->rules = (gemmux_rules){ .source = (char *)source, .rule = &forced->rule, .count = 1 };
    forced->config = gemmux_config_of(pattern ? &forced->rules : NULL);
}

bool gemmux_config_names(const gemmux_config *config, const gemmux_rule *rule, const gemmux_loaded_kernel *kernel)
{
    if (kernel->entry.operation != GEMMUX_OPERATION_GEMM || (config->owner && kernel->info.plugin != config->owner))
        return false;
    for (size_t i = 0; i < rule->pattern_count; i++)
        if (gemmux_kernel_matches(&kernel->info, rule->patterns[i]))
            return true;
    return false;
}

bool gemmux_config_declines(const gemmux_config *config, const gemmux_rule *rule)
{
    return !config->owner && gemmux_rule_declines(rule);
}

void gemmux_pattern_suggest(const char *pattern, const gemmux_registry *registry, char *why, size_t why_size)
{
    gemmux_spelling spelling = { .typed = pattern };
    const char *meant = NULL;
    for (int32_t i = 0; i < registry->kernel_count; i++) {
        const gemmux_loaded_kernel *kernel = registry->kernels[i];
        if (kernel->entry.operation != GEMMUX_OPERATION_GEMM)
            continue;
        gemmux_spelling_offer(&spelling, kernel->info.name);
        gemmux_spelling_offer(&spelling, kernel->info.plugin->name);
        if (!meant && gemmux_same_name(pattern, kernel->entry.name))
            meant = kernel->info.name;
    }
    if (meant || (meant = gemmux_spelling_guess(&spelling)))
        gemmux_append(why, why_size, "; the nearest is \"%s\"", meant);
}

void gemmux_config_format_no_match(const gemmux_config *config, const gemmux_rule *rule, const char *kind, char *why,
                                   size_t why_size)
{
    snprintf(why, why_size, "no %skernel%s matches", kind, config->owner ? " of its own plugin" : "");
    for (size_t i = 0; i < rule->pattern_count; i++)
        gemmux_append(why, why_size, "%s \"%s\"", i > 0 ? " or" : "", rule->patterns[i]);
}

static gemmux_rules *read_beside(const gemmux_plugin_info *plugin)
{
    char path[2 * PATH_MAX];
    struct stat facts;
    gemmux_rules *rules = NULL;
    const char *slash = strrchr(plugin->path, '/');
    if (!slash) /* the program registered it */
        return NULL;
    const int folder = (int)(slash - plugin->path);
    snprintf(path, sizeof path, "%.*s/%s.json", folder, plugin->path, plugin->name);
    if (plugin->skipped || stat(path, &facts) != 0)
        return NULL;
    if (!S_ISREG(facts.st_mode)) /* opening a pipe would block */
        gemmux_warn("ignoring the rules of the plugin %s: %s is not a regular file", plugin->name, path);
    else if (gemmux_rules_load(path, &rules) != GEMMUX_OK)
        gemmux_warn("ignoring the rules of the plugin %s: %s", plugin->name, gemmux_last_error());
    return rules;
}

static gemmux_status config_of_plugin(const gemmux_plugin_info *plugin, gemmux_config **config)
{
    plugin_config *entry = plugin_configs;
    while (entry && entry->config.owner != plugin)
        entry = entry->next;
    if (!entry) {
        entry = malloc(sizeof *entry);
        if (!entry)
            return gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for the rules of the plugin %s", plugin->name);
        *entry = (plugin_config){ plugin_configs, gemmux_config_of(read_beside(plugin)) };
        entry->config.owner = plugin;
        plugin_configs = entry;
    }
    *config = &entry->config;
    return GEMMUX_OK;
}

static gemmux_status parse_embedded(gemmux_config *embedded, gemmux_config **config)
{
    gemmux_rules *rules = NULL;
    *config = embedded;
    if (!embedded || embedded->rules)
        return GEMMUX_OK;
    const gemmux_status status = gemmux_rules_parse(embedded->info.source, embedded->text, &rules);
    if (status == GEMMUX_OK) {
        rules->shipped = true;
        *embedded = gemmux_config_of(rules);
    }
    return status;
}

gemmux_status gemmux_config_shipped(gemmux_config **config)
{
    return parse_embedded(&shipped, config);
}

gemmux_status gemmux_config_next(gemmux_sources *sources, const gemmux_registry *registry, int32_t *cursor,
                                 gemmux_config **config)
{
    gemmux_config *const own[] = { &sources->forced.config, &sources->given, &sources->environment };
    gemmux_config *const last[] = { sources->tuned, sources->embedded, &shipped };
    const int32_t own_end = sizeof own / sizeof own[0], plugins_end = own_end + registry->plugin_count;
    gemmux_status status = GEMMUX_OK;
    while (status == GEMMUX_OK && *cursor < plugins_end + (int32_t)(sizeof last / sizeof last[0])) {
        const int32_t at = (*cursor)++;
        if (at < own_end)
            *config = own[at];
        else if (at < plugins_end)
            status = config_of_plugin(&registry->plugins[at - own_end]->info, config);
        else
            status = parse_embedded(last[at - plugins_end], config);
        if (status == GEMMUX_OK && *config && (*config)->rules)
            return GEMMUX_OK;
    }
    *config = NULL;
    return status;
}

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
    gemmux_config_format_no_match(config, rule, "", why, REASON_SIZE);
    bool named = false;
    for (int32_t i = 0; i < registry->kernel_count; i++) {
        const gemmux_loaded_kernel *kernel = registry->kernels[i];
        if (!gemmux_config_names(config, rule, kernel))
            continue;
        named = true;
        const size_t length = (size_t)snprintf(why, REASON_SIZE, "%s ", kernel->info.name);
        if (gemmux_params_assign(rule->params, &kernel->entry, values, why + length, REASON_SIZE - length))
            return true;
    }
    if (!named && !config->owner)
        gemmux_pattern_suggest(rule->patterns[0], registry, why, REASON_SIZE);
    return false;
}

/* One line for a whole config, however many of its rules name no kernel that is installed. */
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

void gemmux_config_warn(gemmux_config *config, const gemmux_device *device, const gemmux_registry *registry)
{
    warn_if_stale(config->rules, device);
    warn_of_dead_rules(config, registry);
    config->has_warned = true;
}
