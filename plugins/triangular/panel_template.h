/* A job's work on a panel of its columns. Lanes never meet, so a solve is plain forward substitution, which is backward
 * stable.
 *
 *     packed T              panel             A tile of ROWS rows keeps its sums in registers. It first takes in
 *     +--+                  +-------+         the rows above it, as a GEMM's micro-kernel would, and then its own,
 *     |  \                  | done  |         one after the other.
 *     +--+--+               +-------+
 *     |xxxx|\               | tile  |
 *     +-----+--+            +-------+
 *
 * A row of the panel holds its real parts, and then its imaginary ones. It needs the macros of the arithmetic, and
 * ROWS, the rows of a real tile. */
#include "plugins/common/triangle/arithmetic_template.h"

#define ROW NAME(row)

/* Writes an element in or below the diagonal to the row-major packed T, and its mirror image. A solve gets those below
 * the diagonal negated, so that it too only adds. */
FUNCTION void NAME(pack)(const gemmux_triangle_job *job, int parts, int row, int column, REAL *packed)
{
    const REAL *from = NAME(element)(job->t, row, column);
    const bool is_diagonal = row == column, is_one = is_diagonal && job->is_unit;
    UNROLLED
    for (int part = 0; part < parts; part++) {
        const bool is_implied = is_one || (part == 1 && is_diagonal && job->is_hermitian);
        const bool is_negated = (job->solves && !is_diagonal) != (part == 1 && job->is_conjugate);
        const REAL value = is_implied ? (REAL)(part == 0) : is_negated ? -from[part] : from[part];
        if (job->is_mirrored)
            packed[(column * job->order + row) * parts + part] = part == 1 && job->is_hermitian ? -value : value;
        packed[(row * job->order + column) * parts + part] = value;
    }
}

FUNCTION ROW NAME(load)(const LANES *panel, int parts, int row)
{
    ROW value = { 0 };
    UNROLLED
    for (int i = 0; i < parts * VECTORS; i++)
        value.part[i / VECTORS][i % VECTORS] = panel[row * parts * VECTORS + i];
    return value;
}

FUNCTION void NAME(store)(LANES *panel, int parts, int row, ROW value)
{
    UNROLLED
    for (int i = 0; i < parts * VECTORS; i++)
        panel[row * parts * VECTORS + i] = value.part[i / VECTORS][i % VECTORS];
}

/* A reciprocal would overflow for a tiny divisor. */
FUNCTION ROW NAME(divide)(ROW x, int parts, const REAL *by)
{
    const NAME(divisor) divisor = NAME(smith_divisor)(by[0], parts == 2 ? by[1] : 0);
    x = NAME(scale)(x, parts, divisor.real, divisor.imag);
    UNROLLED
    for (int i = 0; i < parts * VECTORS; i++)
        x.part[i / VECTORS][i % VECTORS] /= divisor.denominator;
    return x;
}

/* Completes a row whose sum lacks only the diagonal's term. */
FUNCTION void NAME(finish)(const gemmux_triangle_job *job, int parts, const REAL *diagonal, int row, ROW sum, LANES *b,
                           LANES *d)
{
    if (job->solves) {
        NAME(store)(b, parts, row, job->is_unit ? sum : NAME(divide)(sum, parts, diagonal));
        return;
    }
    if (!job->is_mirrored)
        NAME(add_scaled)(&sum, parts, diagonal[0], diagonal[parts - 1], NAME(load)(b, parts, row));
    sum = NAME(scale)(sum, parts, (REAL)job->alpha.real, (REAL)job->alpha.imag);
    if (job->reads_d)
        NAME(add_scaled)(&sum, parts, (REAL)job->beta.real, (REAL)job->beta.imag, NAME(load)(d, parts, row));
    NAME(store)(d, parts, row, sum);
}

FUNCTION void NAME(start_tile)(const gemmux_triangle_job *job, int parts, int top, int rows, const LANES *b, ROW *sums)
{
    const ROW zero = { 0 };
    UNROLLED
    for (int r = 0; r < rows; r++)
        sums[r] = job->solves
                      ? NAME(scale)(NAME(load)(b, parts, top + r), parts, (REAL)job->alpha.real, (REAL)job->alpha.imag)
                      : zero;
}

/* The panel's rows from `first` to before `end`. */
FUNCTION void NAME(take_in)(const gemmux_triangle_job *job, int parts, const REAL *packed, int top, int rows, int first,
                            int end, const LANES *b, ROW *sums)
{
    const int64_t ld = (int64_t)job->order * parts;
    const REAL *t = packed + top * ld;
    for (int step = first; step < end; step++) {
        const ROW x = NAME(load)(b, parts, step);
        UNROLLED
        for (int r = 0; r < rows; r++)
            NAME(add_product)(&sums[r], parts, t + r * ld + (int64_t)step * parts, x);
    }
}

FUNCTION void NAME(finish_tile)(const gemmux_triangle_job *job, int parts, const REAL *packed, int top, int rows,
                                LANES *b, LANES *d, ROW *sums)
{
    const int64_t ld = (int64_t)job->order * parts;
    UNROLLED
    for (int r = 0; r < rows; r++) {
        const REAL *column = packed + top * ld + (int64_t)(top + r) * parts;
        NAME(finish)(job, parts, column + r * ld, top + r, sums[r], b, d);
        if (job->is_mirrored)
            continue;
        const ROW x = NAME(load)(b, parts, top + r);
        UNROLLED
        for (int below = r + 1; below < rows; below++)
            NAME(add_product)(&sums[below], parts, column + below * ld, x);
    }
}

FUNCTION void NAME(tile)(const gemmux_triangle_job *job, int parts, const REAL *packed, int top, int rows, LANES *b,
                         LANES *d)
{
    ROW sums[ROWS];
    NAME(start_tile)(job, parts, top, rows, b, sums);
    NAME(take_in)(job, parts, packed, top, rows, 0, job->is_mirrored ? job->order : top, b, sums);
    NAME(finish_tile)(job, parts, packed, top, rows, b, d, sums);
}

/* A solve works in the panel `b`. A product goes to the panel `d`. */
FUNCTION void NAME(panel)(const gemmux_triangle_job *job, int parts, const REAL *packed, LANES *b, LANES *d)
{
    const int rows = ROWS / parts;
    int top = 0;
    for (; top + rows <= job->order; top += rows)
        NAME(tile)(job, parts, packed, top, rows, b, d);
    for (; top < job->order; top++)
        NAME(tile)(job, parts, packed, top, 1, b, d);
}

#undef ROW
