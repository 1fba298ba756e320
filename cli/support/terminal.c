#include "cli/support/terminal.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { GAP = 2, OWN_LINE_INDENT = 4 };

void cli_print_wrapped(FILE *out, int column, int indent, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    const bool formatted = vasprintf(&text, format, arguments) >= 0;
    va_end(arguments);
    for (const char *at = formatted ? text : "out of memory"; *at;) {
        int spaces = (int)strspn(at, " ");
        const int length = (int)strcspn(at + spaces, " ");
        if (spaces > 0 && column > indent && column + spaces + length > CLI_COLUMNS) {
            column = fprintf(out, "\n%*s", indent, "") - 1;
            at += spaces;
            spaces = 0;
        }
        fwrite(at, 1, (size_t)spaces + (size_t)length, out);
        column += spaces + length;
        at += spaces + length;
    }
    fputc('\n', out);
    if (formatted)
        free(text);
}

int cli_print_cells(FILE *out, const cli_column *columns, int count, const char *const *cells)
{
    int written = 0;

    for (int i = 0; i < count; i++)
        if (columns[i].width != 0)
            written +=
                fprintf(out, "%*s%*s", written ? GAP : 0, "", columns[i].width, cells ? cells[i] : columns[i].title);
    return written;
}

bool cli_last_cell_fits(int column, const char *text)
{
    return column + GAP + (int)strlen(text) <= CLI_COLUMNS;
}

void cli_print_last_cell(FILE *out, int column, const char *text)
{
    if (cli_last_cell_fits(column, text))
        fprintf(out, "%*s%s\n", GAP, "", text);
    else
        cli_print_wrapped(out, fprintf(out, "\n%*s", OWN_LINE_INDENT, "") - 1, OWN_LINE_INDENT, "%s", text);
}

int cli_widen(int width, const char *text)
{
    return text && (int)strlen(text) > width ? (int)strlen(text) : width;
}

/* Each prefix is 1000 times the one before, and a NULL ends them. */
static const char *write_figure(double value, const char *const *prefix, const char *unit, char text[CLI_FIGURE_SIZE])
{
    if (!(value > 0))
        return memcpy(text, "-", sizeof "-");
    for (; value >= 999.5 && prefix[1]; prefix++)
        value /= 1000;
    snprintf(text, CLI_FIGURE_SIZE, "%.*f %s%s", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value, *prefix, unit);
    return text;
}

const char *cli_time_text(double microseconds, char text[CLI_FIGURE_SIZE])
{
    return write_figure(microseconds * 1000, (const char *const[]){ "n", "u", "m", "", NULL }, "s", text);
}

const char *cli_rate_text(double per_second, const char *unit, char text[CLI_FIGURE_SIZE])
{
    return write_figure(per_second, (const char *const[]){ "", "k", "M", "G", "T", "P", NULL }, unit, text);
}
