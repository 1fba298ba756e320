/* The table that ends a run of the tuner. */
#ifndef GEMMUX_CLI_TUNE_TABLE_H
#define GEMMUX_CLI_TUNE_TABLE_H

#include "bench/tuning/tune.h"

#include <stdio.h>

enum { CLI_JOB_LABEL_SIZE = 400 };

/* Its problem in a few words. Returns `label`. */
const char *cli_job_label(const bench_job *job, char label[CLI_JOB_LABEL_SIZE]);

/* Returns the number of problems that were measured. */
size_t cli_tune_table_print(const bench_tuning *tuning, bool interrupted, bool verbose, FILE *table);

#endif
