/* Real and complex arithmetic on a row of a panel of a job's columns. Each column has a lane: of a vector on the CPU,
 * and a thread on the GPU.
 *
 * Include it once for each precision, with
 *     REAL, LANES  a real number, and one in each lane
 *     VECTORS      the LANES in a row of the panel
 *     NAME(name)   a name made unique, and FUNCTION, the qualifiers of an inlined function
 *     UNROLLED     the pragma
 * `parts` is 1 or 2, and a constant. */

#define ROW NAME(row)

typedef struct ROW {
    LANES part[2][VECTORS];
} ROW;

FUNCTION REAL *NAME(element)(gemmux_triangle_matrix matrix, int64_t row, int64_t column)
{
    return (REAL *)matrix.first + row * matrix.row_step + column * matrix.column_step;
}

FUNCTION void NAME(add_product)(ROW *sum, int parts, const REAL *factor, ROW x)
{
    UNROLLED
    for (int v = 0; v < VECTORS; v++) {
        sum->part[0][v] += factor[0] * x.part[0][v];
        if (parts == 2) {
            sum->part[0][v] -= factor[1] * x.part[1][v];
            sum->part[1][v] += factor[0] * x.part[1][v];
            sum->part[1][v] += factor[1] * x.part[0][v];
        }
    }
}

/* A real factor leaves the parts apart, so that an infinity in one makes no NaN of the other. */
FUNCTION ROW NAME(scale)(ROW x, int parts, REAL real, REAL imag)
{
    ROW product = x;
    UNROLLED
    for (int v = 0; v < VECTORS; v++) {
        product.part[0][v] *= real;
        if (parts == 2)
            product.part[1][v] *= real;
        if (parts == 2 && imag != 0) {
            product.part[0][v] -= imag * x.part[1][v];
            product.part[1][v] += imag * x.part[0][v];
        }
    }
    return product;
}

FUNCTION void NAME(add_scaled)(ROW *sum, int parts, REAL real, REAL imag, ROW x)
{
    const ROW term = NAME(scale)(x, parts, real, imag);
    UNROLLED
    for (int i = 0; i < parts * VECTORS; i++)
        sum->part[i / VECTORS][i % VECTORS] += term.part[i / VECTORS][i % VECTORS];
}

/* Dividing is multiplying by (real, imag), and then dividing by a real number. */
typedef struct NAME(divisor) {
    REAL real, imag, denominator;
} NAME(divisor);

/* By Smith's method, which squares nothing. */
FUNCTION NAME(divisor) NAME(smith_divisor)(REAL real, REAL imag)
{
    NAME(divisor) divisor = { 1, 0, real };
    if (imag != 0) {
        const bool is_mostly_real = isnan(real) || isnan(imag) || fabs((double)real) >= fabs((double)imag);
        const REAL ratio = is_mostly_real ? imag / real : real / imag;
        divisor.real = is_mostly_real ? 1 : ratio;
        divisor.imag = is_mostly_real ? -ratio : -1;
        divisor.denominator = is_mostly_real ? real + imag * ratio : imag + real * ratio;
    }
    return divisor;
}

#undef ROW
