/* The sources of a context's rules, and their order. */
#ifndef GEMMUX_DISPATCHER_RULES_CONFIG_H
#define GEMMUX_DISPATCHER_RULES_CONFIG_H

#include "core/loader/registry.h"
#include "dispatcher/rules/rules.h"

typedef struct gemmux_config {
    gemmux_config_info info;
    gemmux_rules *rules;             /* NULL if this source has none */
    const gemmux_plugin_info *owner; /* if not NULL, the only plugin whose kernels the rules may name */
    bool vetted;                     /* its mistakes have been warned of */
} gemmux_config;

/* A config of one rule, which always holds. It points into itself, and at the strings that it was given. */
typedef struct gemmux_forced {
    gemmux_config config;
    gemmux_rules rules;
    gemmux_rule rule;
    char *pattern;
} gemmux_forced;

/* Without a `pattern` the config has no rules. `params` may be NULL. */
void gemmux_forced_init(gemmux_forced *forced, const char *source, const char *pattern, const char *params);

/* `rules` may be NULL. */
gemmux_config gemmux_config_of(gemmux_rules *rules);

/* What one of a config's rules comes to. A plugin's own rules name only its kernels, and never decline. */
bool gemmux_config_names(const gemmux_config *config, const gemmux_rule *rule, const gemmux_loaded_kernel *kernel);
bool gemmux_config_declines(const gemmux_config *config, const gemmux_rule *rule);

/* Says that the rule names no kernel of a `kind`, such as "CPU " or "". */
void gemmux_config_word_no_match(const gemmux_config *config, const gemmux_rule *rule, const char *kind, char *why,
                                 size_t why_size);

/* Warns of rules that were tuned elsewhere or have outlived their kernels. Call it under gemmux_lock. */
void gemmux_config_vet(gemmux_config *config, const gemmux_device *device, const gemmux_registry *registry);

/* Call it under gemmux_lock. The rules then stay as they are for good. */
gemmux_status gemmux_config_shipped(gemmux_config **config);

/* Steps through the configs that have rules, in the order in which they are tried: start with *cursor at 0, and go on
 * until *config is NULL. Call it under gemmux_lock. */
gemmux_status gemmux_config_next(gemmux_context *ctx, const gemmux_registry *registry, int32_t *cursor,
                                 gemmux_config **config);

#endif
