/* New rules go into a config as text, so that all else in it stays as its author wrote it, comments included. */
#ifndef GEMMUX_BENCH_TUNING_RULES_FILE_H
#define GEMMUX_BENCH_TUNING_RULES_FILE_H

#include "bench/tuning/ranges.h"

/* Writes `config`, which may be NULL, with the ranges' rules first, and without the tuned rules that have exactly their
 * conditions. Fails unless its "rules" is a list; a NULL `file` asks only that. An error of the stream stays in it. */
bool bench_rules_write(const char *config, const bench_range *ranges, size_t count, const gemmux_device *device,
                       FILE *file);

#endif
