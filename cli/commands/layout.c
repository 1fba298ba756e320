/* gemmux layout: a calculator for the layout algebra. */
#include "cli/layout/calculator.h"

#include "cli/commands/commands.h"
#include "cli/support/options.h"
#include "cli/support/output.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_OFFSETS = 1 << 22, MAX_PICTURE_CELLS = 1 << 16 };

typedef struct request {
    bool map, draw;
    const char *svg;
    int64_t element_bytes;
} request;

static const char about[] =
    "Evaluates an expression of the layout algebra, in CuTe's notation, and prints its value.\n"
    "\n"
    "  values       8   (2,(3,4))   (2,(3,4)):(1,(2,6))   Sw<3,3,3>   Sw<3,3,3> o 0 o (8,64):(64,1)\n"
    "  making       col_major(SHAPE)  row_major(SHAPE)  make_layout(A,B,...)  swizzle(BITS,BASE,SHIFT)\n"
    "  reading      size(X)  rank(X)  depth(X)  cosize(L)  shape(L)  stride(L)  at(L,COORD)  hier_coord(L,OFFSET)\n"
    "  simplifying  flatten(X)  coalesce(L)  filter(L)\n"
    "  algebra      composition(A,T)  complement(L)  complement(L,SIZE)  left_inverse(L)  right_inverse(L)\n"
    "  tiling       logical_divide(A,T)  zipped_divide(A,T)  logical_product(A,T)  blocked_product(A,B)\n"
    "  coordinates  lex_less(C,D)  colex_less(C,D)  elem_less(C,D)  span_coord(SPANS,I)  span_index(SPANS,COORD)\n"
    "\n"
    "T is a layout, an integer n for n:1, or a tuple of those, which is applied mode by mode.";

static const char examples[] = "  gemmux layout 'zipped_divide(row_major((8,8)),(2,4))'\n"
                               "  gemmux layout --draw '((2,2),4):((1,8),2)'\n"
                               "  gemmux layout --banks 2 --svg tile.svg 'Sw<3,3,3> o 0 o (8,64):(64,1)'\n";

static bool needs_grid(const request *asked)
{
    return asked->draw || asked->svg || asked->element_bytes;
}

static bool write_svg(const request *asked, const cli_grid *grid)
{
    cli_output output;
    if (!cli_output_open(&output, asked->svg))
        return false;
    cli_grid_write_svg(grid, (int)asked->element_bytes, output.file);
    return cli_output_commit(&output);
}

static bool fill_grid(const gemmux_chain *chain, int64_t size, int64_t *offsets, cli_grid *grid)
{
    gemmux_layout rows;
    for (int64_t index = 0; index < size; index++)
        if (!bench_ok(gemmux_chain_at(chain, index, &offsets[index])))
            return false;
    if (!bench_ok(gemmux_layout_mode(&chain->stage[0], 0, &rows)) || !bench_ok(gemmux_layout_size(&rows, &grid->rows)))
        return false;
    grid->columns = size / grid->rows;
    grid->offsets = offsets;
    return true;
}

/* Whatever can fail comes first, so that a failure leaves stdout empty. */
static int show_offsets(const request *asked, const gemmux_chain *chain, int64_t size, int64_t *offsets)
{
    cli_grid grid;
    if (!fill_grid(chain, size, offsets, &grid))
        return cli_fail("%s", bench_error());
    if (asked->svg && !write_svg(asked, &grid))
        return CLI_FAILED;
    for (int64_t index = 0; index < size && asked->map; index++)
        printf("%" PRId64 "%c", offsets[index], index + 1 < size ? ' ' : '\n');
    if (asked->draw)
        cli_grid_draw(&grid);
    /* Beside an SVG on stdout, --banks only chooses the colours. */
    if (asked->element_bytes && !(asked->svg && cli_output_is_stdout(asked->svg)))
        cli_grid_report_banks(&grid, (int)asked->element_bytes);
    return CLI_OK;
}

static int show_map(const request *asked, const cli_value *value)
{
    if (!(value->kind & CLI_MAPS))
        return cli_fail("only a layout has offsets to show, and this is %s", cli_value_kind_name(value));
    gemmux_chain chain;
    int64_t size = 0;
    if (!cli_value_to_chain(value, &chain) || !bench_ok(gemmux_chain_size(&chain, &size)))
        return cli_fail("%s", bench_error());
    const int rank = gemmux_layout_rank(&chain.stage[0]);
    if (needs_grid(asked) && rank != 2)
        return cli_fail("--draw, --svg and --banks need a layout of rank 2, and this has rank %d", rank);
    const int limit = asked->draw || asked->svg ? MAX_PICTURE_CELLS : MAX_OFFSETS;
    if (size > limit)
        return cli_fail("the layout has %" PRId64 " elements, and at most %d can be shown", size, limit);
    int64_t *offsets = bench_allocate((size_t)size, sizeof *offsets);
    if (!offsets)
        return cli_fail("%s", bench_error());
    const int status = show_offsets(asked, &chain, size, offsets);
    free(offsets);
    return status;
}

int cli_layout(int argc, char **argv)
{
    request asked = { 0 };
    const cli_option options[] = {
        { "map", 0, NULL, "print the offset of every index, on one line", .flag = &asked.map },
        { "draw", 0, NULL, "print the grid of offsets of a layout of rank 2", .flag = &asked.draw },
        { "svg", 0, "FILE", "draw that grid in colour: by offset, or with --banks by bank", .text = &asked.svg },
        { "banks", 0, "BYTES", "report shared-memory bank conflicts, for elements of 1, 2, 4, 8 or 16 bytes",
          .integer = &asked.element_bytes, .min = 1, .max = 16 },
        { 0 },
    };
    const cli_syntax syntax = {
        .operands = "EXPRESSION", .least = 1, .most = 1, .about = about, .options = options, .examples = examples
    };
    int status;
    if (!cli_parse(&syntax, &argc, argv, &status))
        return status;
    if (asked.element_bytes & (asked.element_bytes - 1))
        return cli_bad_usage("--banks is %" PRId64 ", but must be 1, 2, 4, 8 or 16", asked.element_bytes);
    if (asked.svg && (asked.map || asked.draw) && cli_output_is_stdout(asked.svg))
        return cli_bad_usage("--svg writes to stdout, so --map and --draw cannot");

    cli_value value;
    if (!cli_layout_evaluate(argv[0], &value))
        return cli_fail("%s", bench_error());
    if (asked.map || needs_grid(&asked))
        return show_map(&asked, &value);
    cli_value_print(&value, stdout);
    return CLI_OK;
}
