/* The lines that `gemmux exec` prints at the end. */
#ifndef GEMMUX_CLI_EXEC_SUMMARY_H
#define GEMMUX_CLI_EXEC_SUMMARY_H

#include <stdbool.h>

/* Makes the file of core/base/counters.h at `path`, and names it in the environment. */
bool cli_summary_start(const char *path);

/* Once the program has ended. The next two then work on what was read. */
bool cli_summary_read(const char *path);

/* On stderr. */
void cli_summary_print(bool is_tuning);

/* The path of the program's cuBLAS, or "". */
const char *cli_summary_cublas(void);

#endif
