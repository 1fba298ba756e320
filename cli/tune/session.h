/* One run of the tuner as a user sees it: progress, failures, saving and the outcome. */
#ifndef GEMMUX_CLI_TUNE_SESSION_H
#define GEMMUX_CLI_TUNE_SESSION_H

#include "bench/tuning/tune.h"

#include <stdio.h>

enum { CLI_TUNE_BUDGET = 60 }; /* seconds, unless the user says otherwise */

/* Adds the rules to `path`, and returns an exit status. The outcome goes to `table`, which may be NULL; an automatic
 * run's is one line. */
int cli_tune_session(const bench_workload *workload, bench_tune_options options, const char *path, FILE *table,
                     bool verbose);

#endif
