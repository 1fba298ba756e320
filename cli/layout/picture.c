/* Pictures of a grid of offsets: in text, and in SVG. */
#include "cli/layout/calculator.h"

#include <inttypes.h>
#include <math.h>

enum { FONT_SIZE = 12, DIGIT_WIDTH = 8, CELL_HEIGHT = 26, PADDING = 12 };

typedef struct range {
    int64_t lowest, highest;
} range;

static range range_of(const cli_grid *grid)
{
    range offsets = { grid->offsets[0], grid->offsets[0] };
    for (int64_t cell = 1; cell < grid->rows * grid->columns; cell++) {
        offsets.lowest = grid->offsets[cell] < offsets.lowest ? grid->offsets[cell] : offsets.lowest;
        offsets.highest = grid->offsets[cell] > offsets.highest ? grid->offsets[cell] : offsets.highest;
    }
    return offsets;
}

static int digits_of(int64_t value)
{
    return snprintf(NULL, 0, "%" PRId64, value);
}

static int larger(int a, int b)
{
    return a > b ? a : b;
}

static int digits_in_a_cell(const cli_grid *grid)
{
    const range offsets = range_of(grid);
    return larger(digits_of(grid->columns - 1), larger(digits_of(offsets.lowest), digits_of(offsets.highest)));
}

void cli_grid_draw(const cli_grid *grid)
{
    const int margin = digits_of(grid->rows - 1), width = digits_in_a_cell(grid) + 1;
    printf("%*s |", margin, "");
    for (int64_t column = 0; column < grid->columns; column++)
        printf("%*" PRId64, width, column);
    putchar('\n');
    for (int64_t place = -margin - 1; place <= grid->columns * width; place++)
        putchar(place == 0 ? '+' : '-');
    putchar('\n');
    for (int64_t row = 0; row < grid->rows; row++) {
        printf("%*" PRId64 " |", margin, row);
        for (int64_t column = 0; column < grid->columns; column++)
            printf("%*" PRId64, width, cli_grid_at(grid, row, column));
        putchar('\n');
    }
}

/* A pastel 0xRRGGBB, on which black text is legible, from blue at 0 through green and yellow to pink at 1. */
static unsigned colour_at(double place)
{
    const double third = 2 * M_PI / 3, hue = 2 * third - place * 2.5 * third;
    unsigned rgb = 0;
    for (int channel = 0; channel < 3; channel++)
        rgb = rgb << 8 | (unsigned)lround(200 + 55 * cos(hue - channel * third));
    return rgb;
}

static double place_of(int64_t offset, range offsets, int element_bytes)
{
    if (element_bytes != 0)
        return (double)((uint64_t)offset * (uint64_t)element_bytes / CLI_BANK_BYTES % CLI_BANKS) / (CLI_BANKS - 1);
    const double span = (double)offsets.highest - (double)offsets.lowest;
    return span > 0 ? ((double)offset - (double)offsets.lowest) / span : 0;
}

static void write_number(FILE *file, int64_t centre, int64_t top, int64_t number)
{
    fprintf(file, "<text x=\"%" PRId64 "\" y=\"%" PRId64 "\">%" PRId64 "</text>\n", centre,
            top + CELL_HEIGHT / 2 + FONT_SIZE / 3, number);
}

void cli_grid_write_svg(const cli_grid *grid, int element_bytes, FILE *file)
{
    const range offsets = range_of(grid);
    const int cell_width = larger(CELL_HEIGHT, digits_in_a_cell(grid) * DIGIT_WIDTH + PADDING);
    const int margin = digits_of(grid->rows - 1) * DIGIT_WIDTH + PADDING;
    const int64_t width = margin + grid->columns * cell_width + PADDING;
    const int64_t height = (grid->rows + 1) * CELL_HEIGHT + PADDING;
    fprintf(file,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%" PRId64 "\" height=\"%" PRId64
            "\" viewBox=\"0 0 %" PRId64 " %" PRId64 "\" font-family=\"monospace\" font-size=\"%d\" "
            "text-anchor=\"middle\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n<g fill=\"gray\">\n",
            width, height, width, height, FONT_SIZE);
    for (int64_t column = 0; column < grid->columns; column++)
        write_number(file, margin + column * cell_width + cell_width / 2, 0, column);
    for (int64_t row = 0; row < grid->rows; row++)
        write_number(file, margin / 2, (row + 1) * CELL_HEIGHT, row);
    fputs("</g>\n", file);
    for (int64_t row = 0; row < grid->rows; row++) {
        for (int64_t column = 0; column < grid->columns; column++) {
            const int64_t left = margin + column * cell_width, top = (row + 1) * CELL_HEIGHT;
            const int64_t offset = cli_grid_at(grid, row, column);
            fprintf(file,
                    "<rect x=\"%" PRId64 "\" y=\"%" PRId64 "\" width=\"%d\" height=\"%d\" fill=\"#%06x\" "
                    "stroke=\"white\"/>",
                    left, top, cell_width, CELL_HEIGHT, colour_at(place_of(offset, offsets, element_bytes)));
            write_number(file, left + cell_width / 2, top, offset);
        }
    }
    fputs("</svg>\n", file);
}
