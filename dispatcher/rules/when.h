/* Reads a rule's `when`. gemmux_rule_holds tests it. */
#ifndef GEMMUX_DISPATCHER_RULES_WHEN_H
#define GEMMUX_DISPATCHER_RULES_WHEN_H

#include "dispatcher/rules/keys.h"
#include "dispatcher/rules/rules.h"

/* *when must start as NULL, and is to be destroyed after a failure too. */
gemmux_status gemmux_when_read(const gemmux_json *json, gemmux_condition **when);
void gemmux_when_destroy(gemmux_condition *when);

/* For a tuned rule: holds each rare key that it does not test to 0. False if memory runs out. */
bool gemmux_when_add_defaults(gemmux_condition **when);

bool gemmux_when_tests(const gemmux_condition *when, gemmux_key key);

/* Whether it lets the key, which is not the GPU's name, have some value from `min` to `max`. */
bool gemmux_when_allows(const gemmux_condition *when, gemmux_key key, int64_t min, int64_t max);

/* A lower bound on m n k for the problems on the CPU for which it holds. Infinite if there are none. */
double gemmux_when_least_cpu_work(const gemmux_condition *when);

/* Whether the condition on a key is valid, but likely meant otherwise. If so, `why` says how. */
bool gemmux_when_is_suspect(const gemmux_condition *when, gemmux_key key, char *why, size_t why_size);

/* True only if `wide` holds wherever `narrow` does, `device` aside. It does not add up several of wide's ranges to
 * cover one, or compare two very long lists. */
bool gemmux_when_covers(const gemmux_condition *wide, const gemmux_condition *narrow);

#endif
