/* A progress bar on stderr. It is drawn only on a terminal, and not for work that ends at once. */
#ifndef GEMMUX_CLI_PROGRESS_H
#define GEMMUX_CLI_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct cli_progress {
    int64_t total;
    double started, drawn; /* seconds */
    bool on_terminal, visible;
} cli_progress;

cli_progress cli_progress_start(int64_t total);

/* Shows that `done` of the total are finished, and what is being done now. Cheap enough to call often. */
void cli_progress_update(cli_progress *progress, int64_t done, const char *label);

/* Erases the bar. Call it before printing anything, and at the end. */
void cli_progress_clear(cli_progress *progress);

#endif
