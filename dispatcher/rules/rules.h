/* Dispatch rules: read from JSON (docs/dispatch.md), then immutable, so threads may share them.
 * They know patterns and parameters only as text; finding the kernels is the dispatcher's job. */
#ifndef GEMMUX_DISPATCHER_RULES_RULES_H
#define GEMMUX_DISPATCHER_RULES_RULES_H

#include "core/problem/names.h"

#include <stdbool.h>

enum { GEMMUX_RULE_NAME_SIZE = 201 };

typedef struct gemmux_condition gemmux_condition;

typedef struct gemmux_rule {
    char *name;         /* its own, or "rule 3" for a third rule that has none */
    const char *source; /* the file's path, or what stands in for one */
    int line;
    char **patterns; /* those of `use` */
    size_t pattern_count;
    char *params;                /* written as in gemmux_plan_options, "split_k=4,band=8", or NULL */
    gemmux_condition *when;      /* a list, of which all must hold */
    char *tuned_on, *tuned_with; /* a device's name and a release, or both NULL */
} gemmux_rule;

typedef struct gemmux_rules {
    char *source;
    bool shipped; /* these may name plugins that were not built, and get no warning for that */
    gemmux_rule *rule;
    size_t count;
} gemmux_rules;

/* These fail with GEMMUX_ERROR_CONFIG and "source:line: cause", or with GEMMUX_ERROR_MEMORY. *rules is then NULL. */
gemmux_status gemmux_rules_load(const char *path, gemmux_rules **rules);
gemmux_status gemmux_rules_parse(const char *source, const char *text, gemmux_rules **rules);

/* Does nothing for NULL. */
void gemmux_rules_destroy(gemmux_rules *rules);

bool gemmux_rule_declines(const gemmux_rule *rule);

/* Whether all of the rule's `when` holds for a canonical problem. If not, and `why` is not NULL, it gets the first
 * condition that fails, such as "n is 4096, not at most 32". */
bool gemmux_rule_holds(const gemmux_rule *rule, const gemmux_problem *problem, const gemmux_device *device, char *why,
                       size_t why_size);

#endif
