#ifndef GEMMUX_CLI_WORKLOAD_H
#define GEMMUX_CLI_WORKLOAD_H

#include "bench/workload/workload.h"
#include "cli/support/options.h"

/* bench_workload_load, which also tells the user of the columns that it passes over. */
static inline bool cli_workload_load(const char *path, bench_workload *workload)
{
    const bool ok = bench_workload_load(path, workload);

    if (*workload->unknown)
        cli_fail("%s: ignoring unknown columns: %s", path, workload->unknown);
    return ok;
}

#endif
