/* The parts of `gemmux layout`. A failure sets bench_error. */
#ifndef GEMMUX_CLI_LAYOUT_CALCULATOR_H
#define GEMMUX_CLI_LAYOUT_CALCULATOR_H

#include "bench/support/error.h"

#include <gemmux/layout.h>
#include <stdio.h>

/* Bits, so that a function can list the kinds that it takes. */
typedef enum cli_kind {
    CLI_INTEGER = 1 << 0,
    CLI_TUPLE = 1 << 1,
    CLI_TILER = 1 << 2, /* a tuple with layouts in it, such as (4,8:2) */
    CLI_LAYOUT = 1 << 3,
    CLI_SWIZZLED = 1 << 4,
    CLI_SWIZZLE = 1 << 5,
    CLI_CHAIN = 1 << 6,
} cli_kind;

enum {
    CLI_INTEGERS = CLI_INTEGER | CLI_TUPLE,
    CLI_LAYOUTS = CLI_LAYOUT | CLI_SWIZZLED,
    CLI_MAPS = CLI_LAYOUTS | CLI_CHAIN,
};

typedef struct cli_value {
    cli_kind kind;
    uint64_t integer_modes; /* the modes of a tiler that were written as n, not n:1 */
    union {
        gemmux_tuple tuple;   /* of a layout, this is its shape */
        gemmux_layout layout; /* of a tiler, this has one mode for each entry */
        gemmux_swizzle swizzle;
        gemmux_chain chain;
    };
} cli_value;

bool cli_layout_evaluate(const char *expression, cli_value *value);

const char *cli_value_kind_name(const cli_value *value);
void cli_value_print(const cli_value *value, FILE *file);

/* The tuple or the tiler with these entries. */
bool cli_value_join(const cli_value *entries, int count, cli_value *result);

/* A layout as it is, or n:1 for an integer n; one of those for each entry of a tuple. */
bool cli_value_to_layout(const cli_value *value, gemmux_layout *layout);

/* Any of CLI_MAPS, or an integer. */
bool cli_value_to_chain(const cli_value *value, gemmux_chain *chain);

/* Turns `value` into i -> swizzle(origin + value(i)). */
bool cli_value_swizzle(gemmux_swizzle swizzle, int64_t origin, cli_value *value);

bool cli_layout_call(const char *name, const cli_value *arguments, int count, cli_value *result);

/* The offsets of a map of rank 2, column by column. */
typedef struct cli_grid {
    int64_t rows, columns;
    const int64_t *offsets;
} cli_grid;

static inline int64_t cli_grid_at(const cli_grid *grid, int64_t row, int64_t column)
{
    return grid->offsets[row + column * grid->rows];
}

enum { CLI_BANKS = 32, CLI_BANK_BYTES = 4 };

void cli_grid_draw(const cli_grid *grid);

/* Colours by offset, or by bank if `element_bytes` is not 0. */
void cli_grid_write_svg(const cli_grid *grid, int element_bytes, FILE *file);

void cli_grid_report_banks(const cli_grid *grid, int element_bytes);

#endif
