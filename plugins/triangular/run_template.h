/* A whole job in one precision: packs the triangle, and takes the columns through panels. */
typedef REAL NAME(lanes) __attribute__((vector_size(VECTOR_BYTES), may_alias));
#define LANES NAME(lanes)

#include "plugins/triangular/panel_template.h"

#define WIDTH ((int)(VECTORS * sizeof(LANES) / sizeof(REAL)))

FUNCTION void NAME(move)(REAL *outside, REAL *inside, int parts, bool is_inward)
{
    UNROLLED
    for (int64_t part = 0; part < parts; part++) {
        if (is_inward)
            inside[part * WIDTH] = outside[part];
        else
            outside[part] = inside[part * WIDTH];
    }
}

/* Between a panel and `width` columns of a matrix, in the matrix's own order. */
FUNCTION void NAME(copy)(gemmux_triangle_matrix matrix, int parts, int order, int64_t first, int width, LANES *panel,
                         bool is_inward)
{
    const int pitch = parts * WIDTH;
    REAL *inside = (REAL *)panel;
    if (llabs(matrix.row_step) == parts) {
        for (int lane = 0; lane < width; lane++) {
#pragma GCC unroll 4
            for (int64_t row = 0; row < order; row++)
                NAME(move)(NAME(element)(matrix, row, first + lane), inside + row * pitch + lane, parts, is_inward);
        }
        return;
    }
    for (int64_t row = 0; row < order; row++) {
#pragma GCC unroll 4
        for (int lane = 0; lane < width; lane++)
            NAME(move)(NAME(element)(matrix, row, first + lane), inside + row * pitch + lane, parts, is_inward);
    }
}

FUNCTION void NAME(run_parts)(const gemmux_triangle_job *job, int parts, LANES *scratch)
{
    const ptrdiff_t panel_size = (ptrdiff_t)job->order * parts * VECTORS;
    LANES *b = scratch, *d = b + panel_size;
    REAL *packed = (REAL *)(d + panel_size);

    for (int column = 0; column < job->order; column++)
        for (int row = column; row < job->order; row++)
            NAME(pack)(job, parts, row, column, packed);
    for (int64_t first = 0; first < job->columns; first += WIDTH) {
        const int width = (int)gemmux_min(WIDTH, job->columns - first);
        if (width < WIDTH) /* with quiet NaNs, which raise no exception whatever they meet */
            memset(scratch, 0xFF, 2 * panel_size * sizeof(LANES));
        NAME(copy)(job->b, parts, job->order, first, width, b, true);
        if (job->reads_d)
            NAME(copy)(job->d, parts, job->order, first, width, d, true);
        NAME(panel)(job, parts, packed, b, d);
        NAME(copy)(job->d, parts, job->order, first, width, job->solves ? b : d, false);
    }
}

TARGET static void NAME(run)(const gemmux_triangle_job *given, bool is_complex, void *scratch)
{
    const gemmux_triangle_job job = *given; /* which no store can then change */
    if (is_complex)
        NAME(run_parts)(&job, 2, scratch);
    else
        NAME(run_parts)(&job, 1, scratch);
}

#undef WIDTH
#undef LANES
#undef NAME
#undef REAL
