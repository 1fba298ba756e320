/* Shared-memory bank conflicts of a tile whose offset 0 lies in bank 0.
 *
 * A warp's access is served in phases of 128 bytes at most: 32 lanes of up to 4 bytes, 16 of 8 or 8 of 16. Lanes of
 * one phase conflict if they want different words of one bank. */
#include "cli/layout/calculator.h"

#include <inttypes.h>

enum { WARP = 32, PHASE_BYTES = CLI_BANKS * CLI_BANK_BYTES, VECTOR_BYTES = 16 };

/* Each lane takes a piece of `rows` x `columns` elements, one of which is 1. */
typedef struct access {
    const cli_grid *grid;
    int element_bytes, rows, columns;
} access;

static int bytes_per_lane(const access *a)
{
    return a->element_bytes * a->rows * a->columns;
}

/* Whether every piece is one aligned run, which one instruction can move. */
static bool is_possible(const access *a)
{
    if (a->grid->rows % a->rows != 0 || a->grid->columns % a->columns != 0)
        return false;
    const int64_t mask = a->rows * a->columns - 1;
    for (int64_t column = 0; column < a->grid->columns; column++) {
        for (int64_t row = 0; row < a->grid->rows; row++) {
            const int64_t down = row % a->rows, across = column % a->columns;
            const int64_t first = cli_grid_at(a->grid, row - down, column - across);
            if ((first & mask) != 0 || cli_grid_at(a->grid, row, column) != first + down + across)
                return false;
        }
    }
    return true;
}

/* The passes that one phase takes, if its first lane is at (row, column). Wide accesses are aligned, so they can be
 * counted in slots of their own width, as if the banks were that wide. */
static int ways_of_phase(const access *a, int slot_bytes, bool downwards, int64_t row, int64_t column)
{
    const int lanes = PHASE_BYTES / slot_bytes, shift = __builtin_ctz((unsigned)(slot_bytes / a->element_bytes));
    int64_t slots[WARP];
    int load[CLI_BANKS] = { 0 }, ways = 1;
    for (int lane = 0; lane < lanes && row < a->grid->rows && column < a->grid->columns; lane++) {
        slots[lane] = cli_grid_at(a->grid, row, column) >> shift;
        int first_to_ask = 0;
        while (slots[first_to_ask] != slots[lane])
            first_to_ask++;
        if (first_to_ask == lane && ++load[slots[lane] & (lanes - 1)] > ways)
            ways++;
        row += downwards ? a->rows : 0;
        column += downwards ? 0 : a->columns;
    }
    return ways;
}

static void report(const access *a, bool downwards)
{
    const int slot_bytes = bytes_per_lane(a) > CLI_BANK_BYTES ? bytes_per_lane(a) : CLI_BANK_BYTES;
    const int64_t lanes = PHASE_BYTES / slot_bytes;
    int64_t worst_row = 0, worst_column = 0;
    int worst = 1;
    for (int64_t column = 0; column < a->grid->columns; column += a->columns * (downwards ? 1 : lanes)) {
        for (int64_t row = 0; row < a->grid->rows; row += a->rows * (downwards ? lanes : 1)) {
            const int ways = ways_of_phase(a, slot_bytes, downwards, row, column);
            if (ways > worst) {
                worst = ways;
                worst_row = row;
                worst_column = column;
            }
        }
    }
    const char *piece = a->rows > 1 ? "16 bytes of a column" : a->columns > 1 ? "16 bytes of a row" : "one element";
    printf("%-22s%-17s", piece, downwards ? "down a column" : "along a row");
    if (worst == 1)
        puts("none");
    else
        printf("%d-way, from (%" PRId64 ",%" PRId64 ")\n", worst, worst_row, worst_column);
}

void cli_grid_report_banks(const cli_grid *grid, int element_bytes)
{
    const int run = VECTOR_BYTES / element_bytes;
    const access accesses[] = { { grid, element_bytes, 1, 1 },
                                { grid, element_bytes, 1, run },
                                { grid, element_bytes, run, 1 } };
    printf("%-22s%-17s%s\n", "each lane takes", "lanes run", "worst conflict");
    for (int kind = 0; kind < (run > 1 ? 3 : 1); kind++) {
        if (is_possible(&accesses[kind])) {
            report(&accesses[kind], true);
            report(&accesses[kind], false);
        }
    }
}
