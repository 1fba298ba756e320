/* Adds tuned rules to a file that others may be reading, or adding to. Failures are printed, and return false. */
#ifndef GEMMUX_CLI_TUNE_RULES_OUTPUT_H
#define GEMMUX_CLI_TUNE_RULES_OUTPUT_H

#include "bench/tuning/tune.h"

/* This one words its failure in bench_error. */
bool cli_is_valid_config(const char *path);

/* *text is for the caller to free, and NULL if there are no rules to add to. */
bool cli_rules_read(const char *path, char **text);

/* While tuning goes on: a rule for each job that has one by now. Nothing is written to a stream. */
bool cli_rules_save_so_far(const bench_tuning *tuning, const char *path);

/* At the end: ranges in place of those rules. *count is how many. */
bool cli_rules_save(const bench_tuning *tuning, const char *path, size_t *count);

#endif
