/* New rules go into a config as text, so that all else in it stays as its author wrote it, comments included. */
#ifndef GEMMUX_BENCH_TUNING_RULES_FILE_H
#define GEMMUX_BENCH_TUNING_RULES_FILE_H

#include "bench/tuning/ranges.h"

/* Where the items of a valid config's list of rules start, or NULL if its "rules" is no list. */
const char *bench_rules_find_list(const char *config);

/* Writes `config`, which has such a list or is NULL, with the ranges' rules first, and without the tuned rules that
 * have their very conditions. An error of the stream stays in it. */
bool bench_rules_write(const char *config, const bench_range *ranges, size_t count, const gemmux_device *device,
                       FILE *file);

#endif
