/* Text for people, within 80 columns: wrapped lines, tables, and figures in units that suit them. */
#ifndef GEMMUX_CLI_TERMINAL_H
#define GEMMUX_CLI_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

enum { CLI_COLUMNS = 80, CLI_FIGURE_SIZE = 32, CLI_TIME_WIDTH = 7 };

/* Finishes a line of which `column` characters are written. It is broken at spaces, and continues after `indent`
 * blanks. A word that no line can hold stays whole. A path may have spaces, and so is printed without this. */
void cli_print_wrapped(FILE *out, int column, int indent, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

typedef struct cli_column {
    const char *title;
    int width; /* negative to align left, as in printf; 0 leaves the column out */
} cli_column;

/* Starts a row with a cell for each of `count` columns, or with their titles if `cells` is NULL. Returns the
 * characters written. */
int cli_print_cells(FILE *out, const cli_column *columns, int count, const char *const *cells);

/* Finishes that row with free text, which moves to a line of its own if it does not fit. */
void cli_print_last_cell(FILE *out, int column, const char *text);

/* Whether that would keep `text` on the row's line. */
bool cli_last_cell_fits(int column, const char *text);

/* The larger of `width` and the length of `text`, which may be NULL. */
int cli_widen(int width, const char *text);

/* Three digits and a unit, as in "11.5 us" and "640 TFLOP/s", or "-" for 0. Both return `text`. */
const char *cli_time_text(double microseconds, char text[CLI_FIGURE_SIZE]);
const char *cli_rate_text(double per_second, const char *unit, char text[CLI_FIGURE_SIZE]);

#endif
