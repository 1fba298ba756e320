#include "cli/support/progress.h"

#include "bench/support/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, USUAL_COLUMNS = 80, LINE_SIZE = 256 };
static const double quiet_seconds = 0.3, redraw_seconds = 0.1;

static int terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : USUAL_COLUMNS;
}

cli_progress cli_progress_start(int64_t total)
{
    const char *terminal = getenv("TERM");
    const bool can_erase = !terminal || strcmp(terminal, "dumb") != 0;
    return (
        cli_progress){ .total = total, .started = bench_seconds(), .on_terminal = isatty(STDERR_FILENO) && can_erase };
}

void cli_progress_update(cli_progress *progress, int64_t done, const char *label)
{
    if (!progress->on_terminal || progress->total <= 0)
        return;
    const double time = bench_seconds(), elapsed = time - progress->started;
    if (elapsed < quiet_seconds || (progress->visible && time - progress->drawn < redraw_seconds))
        return;

    char bar[BAR_WIDTH + 1] = "", line[LINE_SIZE];
    const double share = (double)done / (double)progress->total;
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i + 1 <= share * BAR_WIDTH ? '#' : '.';
    snprintf(line, sizeof line, "[%s] %3.0f%%  %d:%02d  %s", bar, 100 * share, (int)elapsed / 60, (int)elapsed % 60,
             label ? label : "");

    /* A line that wrapped could not be erased. */
    fflush(stdout);
    fprintf(stderr, "\r%.*s\033[K", terminal_columns() - 1, line);
    progress->drawn = time;
    progress->visible = true;
}

void cli_progress_clear(cli_progress *progress)
{
    if (progress->visible)
        fputs("\r\033[K", stderr);
    progress->visible = false;
}
