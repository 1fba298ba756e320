/* `gemmux exec --tune`: the outcomes of all races against cuBLAS, as rules in the user's cache folder. There is one
 * file for each release, and each rule names its GPU. */
#ifndef GEMMUX_CLI_TUNE_CACHE_H
#define GEMMUX_CLI_TUNE_CACHE_H

#include <limits.h>
#include <stdbool.h>

/* Makes the folder, and checks the file. A failure is printed. */
bool cli_tune_cache_open(char path[PATH_MAX]);

/* Races the trace's new problems. `cublas` is the path of the program's, or "". */
void cli_tune_cache_renew(const char *path, const char *trace, const char *cublas, double budget, bool quiet);

#endif
