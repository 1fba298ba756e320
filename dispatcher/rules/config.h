/* The sources of a context's rules, and their order. */
#ifndef GEMMUX_DISPATCHER_RULES_CONFIG_H
#define GEMMUX_DISPATCHER_RULES_CONFIG_H

#include "core/loader/registry.h"
#include "dispatcher/rules/rules.h"

typedef struct gemmux_config {
    gemmux_config_info info;
    gemmux_rules *rules;             /* NULL if this source has none */
    const gemmux_plugin_info *owner; /* if not NULL, the only plugin whose kernels the rules may name */
    const char *text;                /* of rules that are compiled in, until they are first needed */
    bool has_warned;
} gemmux_config;

/* Defines `name` as a string that holds a file of the source tree. */
#define GEMMUX_EMBED(name, path)                                                                                       \
    __asm__(".pushsection .rodata\n"                                                                                   \
            ".globl " #name "\n"                                                                                       \
            ".hidden " #name "\n" #name ":\n"                                                                          \
            ".incbin \"" path "\"\n"                                                                                   \
            ".byte 0\n"                                                                                                \
            ".popsection");                                                                                            \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses) */

/* A config of one rule, which always holds. It points into itself, and at the strings that it was given. */
typedef struct gemmux_forced {
    gemmux_config config;
    gemmux_rules rules;
    gemmux_rule rule;
    char *pattern;
} gemmux_forced;

#define GEMMUX_KERNEL_VARIABLE "GEMMUX_KERNEL"

/* A context's own configs, in the order in which they are tried. */
typedef struct gemmux_sources {
    gemmux_forced forced;
    gemmux_config given, environment; /* under gemmux_lock */
    gemmux_config *tuned, *embedded;  /* optional; they come after the plugins' rules, just before the shipped ones */
} gemmux_sources;

/* Without a `pattern` the config has no rules. `params` may be NULL. */
void gemmux_forced_init(gemmux_forced *forced, const char *source, const char *pattern, const char *params);

/* `rules` may be NULL. */
gemmux_config gemmux_config_of(gemmux_rules *rules);

/* Whether a rule names a kernel, and whether it declines. A plugin's own rules name only its kernels, and never
 * decline. */
bool gemmux_config_names(const gemmux_config *config, const gemmux_rule *rule, const gemmux_loaded_kernel *kernel);
bool gemmux_config_declines(const gemmux_config *config, const gemmux_rule *rule);

/* Adds to `why` the kernel that a pattern which matches none may have meant, if there is one. */
void gemmux_pattern_suggest(const char *pattern, const gemmux_registry *registry, char *why, size_t why_size);

/* Says that the rule names no kernel of a `kind`, such as "CPU " or "". */
void gemmux_config_format_no_match(const gemmux_config *config, const gemmux_rule *rule, const char *kind, char *why,
                                   size_t why_size);

/* Warns of rules that were tuned elsewhere or name no kernel that is installed. Call it under gemmux_lock. */
void gemmux_config_warn(gemmux_config *config, const gemmux_device *device, const gemmux_registry *registry);

/* Call it under gemmux_lock. The rules then stay as they are for good. */
gemmux_status gemmux_config_shipped(gemmux_config **config);

/* Steps through the configs that have rules, in the order in which they are tried: start with *cursor at 0, and go on
 * until *config is NULL. Call it under gemmux_lock. */
gemmux_status gemmux_config_next(gemmux_sources *sources, const gemmux_registry *registry, int32_t *cursor,
                                 gemmux_config **config);

#endif
