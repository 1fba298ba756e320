/* The gemmux_cpu_loops of one instruction set for one type, REAL. isa_template.h includes this for each type.
 *
 *                     B: depth x TILE_COLUMNS, in L1
 *                       +-------+          Each step of depth loads a column of A's panel as vectors, and
 *                       +-------+          multiplies it by each value in a row of B. Every sum takes its
 *      A: panels  +--+  +-------+          products in order of depth, so its bits are the same in a whole
 *      of a tile's|  |  | tile  |          tile or at an edge, from packed operands or from ones in place.
 *      rows, in L2+--+  +-------+ */

#define VECTOR TYPED(vector)
#define LANES ((int)(VECTOR_BYTES / sizeof(REAL)))
#define TILE_ROWS ((int64_t)TILE_VECTORS * LANES)
#define FMA TYPED(FMA)

typedef REAL VECTOR __attribute__((vector_size(VECTOR_BYTES)));
typedef REAL TYPED(unaligned) __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(REAL)), may_alias));

/* Loads `count` values, or a whole vector if that is fewer. */
TARGET GEMMUX_CPU_INLINE VECTOR TYPED(load)(const REAL *from, int64_t count)
{
    if (count >= LANES)
        return *(const TYPED(unaligned) *)from;
    return (VECTOR)load_words(from, (int)(count * sizeof(REAL) / sizeof(float)));
}

/* The same, with padding in place of zeros in the other lanes. */
TARGET GEMMUX_CPU_INLINE VECTOR TYPED(load_padded)(const REAL *from, int64_t count)
{
    if (count >= LANES)
        return TYPED(load)(from, count);
    const int words = (int)(count * sizeof(REAL) / sizeof(float));
    return (VECTOR)((word_bits)load_words(from, words) | *(const word_bits *)(padding_from + MAX_WORDS - words));
}

TARGET GEMMUX_CPU_INLINE void TYPED(store)(REAL *to, VECTOR value, int64_t count)
{
    if (count >= LANES)
        *(TYPED(unaligned) *)to = value;
    else
        store_words(to, (vector_f32)value, (int)(count * sizeof(REAL) / sizeof(float)));
}

TARGET GEMMUX_CPU_INLINE void TYPED(prefetch)(const REAL *values, int64_t count)
{
    UNROLLED
    for (int64_t i = 0; i < count; i += GEMMUX_CPU_LINE / sizeof(REAL))
        __builtin_prefetch(values + i);
}

TARGET GEMMUX_CPU_INLINE VECTOR TYPED(broadcast)(REAL value)
{
    return value - (VECTOR){ 0 }; /* the compiler drops a subtraction of zero, but not an addition */
}

TARGET GEMMUX_CPU_INLINE VECTOR TYPED(alternate)(REAL even, REAL odd)
{
    VECTOR result = { 0 };
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        result[lane] = lane % 2 ? odd : even;
    return result;
}

/* Multiplies interleaved complex numbers by i. */
TARGET GEMMUX_CPU_INLINE VECTOR TYPED(times_i)(VECTOR value)
{
    REAL lanes[LANES];
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = value[lane ^ 1];
    return TYPED(load)(lanes, LANES) * TYPED(alternate)(-1, 1);
}

TARGET GEMMUX_CPU_INLINE void TYPED(add_step)(int vectors, int width, const REAL *a, const REAL *b,
                                              const int64_t *b_column, VECTOR sums[TILE_COLUMNS][TILE_VECTORS])
{
    VECTOR a_column[TILE_VECTORS];

    UNROLLED
    for (int64_t i = 0; i < vectors; i++)
        a_column[i] = TYPED(load)(a + i * LANES, LANES);
    UNROLLED
    for (int j = 0; j < width; j++) {
        const VECTOR factor = TYPED(broadcast)(b[b_column[j]]);
        UNROLLED
        for (int i = 0; i < vectors; i++)
            sums[j][i] = FMA(a_column[i], factor, sums[j][i]);
    }
}

/* The micro-kernel. Its first three arguments are constants. B's last column stands in for any past `columns`. */
TARGET GEMMUX_CPU_INLINE void TYPED(sum_tile)(bool packed, int vectors, int width, int64_t columns,
                                              const gemmux_cpu_block *block, const REAL *a, const REAL *b,
                                              VECTOR tile[TILE_COLUMNS][TILE_VECTORS])
{
    VECTOR sums[TILE_COLUMNS][TILE_VECTORS];
    int64_t b_column[TILE_COLUMNS];

    UNROLLED
    for (int j = 0; j < width; j++) {
        b_column[j] = (j < columns ? j : columns - 1) * (packed ? GEMMUX_CPU_PACKED_LDB : block->ldb);
        UNROLLED
        for (int i = 0; i < vectors; i++)
            sums[j][i] = (VECTOR){ 0 };
    }
    if (packed) {
#pragma GCC unroll 4
        for (int64_t step = 0; step < block->depth; step++, a += TILE_ROWS, b++) {
            TYPED(prefetch)(a + PREFETCH_STEPS * TILE_ROWS, TILE_ROWS);
            TYPED(add_step)(vectors, width, a, b, b_column, sums);
        }
    } else {
        for (int64_t step = 0; step < block->depth; step++, a += block->a_step, b += block->b_step)
            TYPED(add_step)(vectors, width, a, b, b_column, sums);
    }
    UNROLLED
    for (int j = 0; j < width; j++) {
        UNROLLED
        for (int i = 0; i < vectors; i++)
            tile[j][i] = sums[j][i];
    }
}

/* Writes up to a vector of D, from `row` on, given its sums. */
TARGET GEMMUX_CPU_INLINE void TYPED(update)(const gemmux_cpu_block *block, bool complex_scalars, int64_t row,
                                            int64_t column, int64_t count, VECTOR sums)
{
    VECTOR value = (REAL)block->alpha.real * sums;
    if (complex_scalars && block->alpha.imag != 0)
        value = FMA(TYPED(broadcast)((REAL)block->alpha.imag), TYPED(times_i)(sums), value);
    if (block->c) {
        const VECTOR c = TYPED(load_padded)((const REAL *)block->c + row + column * block->ldc, count);
        value = FMA(TYPED(broadcast)((REAL)block->beta.real), c, value);
        if (complex_scalars && block->beta.imag != 0)
            value = FMA(TYPED(broadcast)((REAL)block->beta.imag), TYPED(times_i)(c), value);
    }
    TYPED(store)((REAL *)block->d + row + column * block->ldd, value, count);
}

/* A whole tile with real scalars, whose sums never leave the registers. */
TARGET GEMMUX_CPU_INLINE void TYPED(whole_tile)(bool packed, const gemmux_cpu_block *block, int64_t row, int64_t column,
                                                const REAL *a, const REAL *b)
{
    VECTOR tile[TILE_COLUMNS][TILE_VECTORS];

    TYPED(sum_tile)(packed, TILE_VECTORS, TILE_COLUMNS, TILE_COLUMNS, block, a, b, tile);
    const gemmux_cpu_block copy = *block; /* which the stores to D cannot change */
    UNROLLED
    for (int j = 0; j < TILE_COLUMNS; j++) {
        UNROLLED
        for (int64_t i = 0; i < TILE_VECTORS; i++)
            TYPED(update)(&copy, false, row + i * LANES, column + j, LANES, tile[j][i]);
    }
}

TARGET OUT_OF_LINE void TYPED(packed_tile)(const gemmux_cpu_block *block, int64_t row, int64_t column, const REAL *a,
                                           const REAL *b)
{
    TYPED(whole_tile)(true, block, row, column, a, b);
}

TARGET OUT_OF_LINE void TYPED(strided_tile)(const gemmux_cpu_block *block, int64_t row, int64_t column, const REAL *a,
                                            const REAL *b)
{
    TYPED(whole_tile)(false, block, row, column, a, b);
}

TARGET GEMMUX_CPU_INLINE void TYPED(sum_columns)(int vectors, int64_t columns, const gemmux_cpu_block *block,
                                                 const REAL *a, const REAL *b, VECTOR tile[TILE_COLUMNS][TILE_VECTORS])
{
    if (columns <= 2)
        TYPED(sum_tile)(false, vectors, 2, columns, block, a, b, tile);
    else if (columns <= 4)
        TYPED(sum_tile)(false, vectors, 4, columns, block, a, b, tile);
    else
        TYPED(sum_tile)(false, vectors, TILE_COLUMNS, columns, block, a, b, tile);
}

/* A tile that may be cut short, and whose scalars may be complex. */
TARGET OUT_OF_LINE void TYPED(any_tile)(const gemmux_cpu_block *block, int64_t row, int64_t column, const REAL *a,
                                        const REAL *b)
{
    const int64_t rows = gemmux_min(block->rows - row, TILE_ROWS);
    const int64_t columns = gemmux_min(block->columns - column, TILE_COLUMNS);
    VECTOR tile[TILE_COLUMNS][TILE_VECTORS];

    if (rows <= LANES)
        TYPED(sum_columns)(1, columns, block, a, b, tile);
#if TILE_VECTORS > 2
    else if (rows <= (int64_t)2 * LANES)
        TYPED(sum_columns)(2, columns, block, a, b, tile);
#endif
    else
        TYPED(sum_columns)(TILE_VECTORS, columns, block, a, b, tile);
    const gemmux_cpu_block copy = *block;
    for (int64_t i = 0; i * LANES < rows; i++)
        for (int j = 0; j < columns; j++)
            TYPED(update)(&copy, true, row + i * LANES, column + j, rows - i * LANES, tile[j][i]);
}

/* Asks for a tile's part of D, which is due when its sums are, and for a share of the next columns of B. */
TARGET GEMMUX_CPU_INLINE void TYPED(look_ahead)(const gemmux_cpu_block *block, int64_t row, int64_t column,
                                                const REAL *b)
{
    const int64_t columns = gemmux_min(block->columns - column, TILE_COLUMNS), share = row / TILE_ROWS;

    for (int64_t j = 0; j < columns; j++)
        TYPED(prefetch)((const REAL *)block->d + row + (column + j) * block->ldd, TILE_ROWS + 1);
    if (share < TILE_COLUMNS)
        TYPED(prefetch)(b + (TILE_COLUMNS + share) * block->ldb, GEMMUX_CPU_DEPTH);
}

TARGET static void TYPED(multiply)(const gemmux_cpu_block *block)
{
    const bool real_scalars = block->alpha.imag == 0 && block->beta.imag == 0;
    const bool packed = block->a_step == TILE_ROWS && block->b_step == 1 && block->ldb == GEMMUX_CPU_PACKED_LDB;

    for (int64_t column = 0; column < block->columns; column += TILE_COLUMNS) {
        const REAL *a = block->a, *b = (const REAL *)block->b + column * block->ldb;
        for (int64_t row = 0; row < block->rows; row += TILE_ROWS, a += block->a_panel_stride) {
            if (packed)
                TYPED(look_ahead)(block, row, column, b);
            if (!real_scalars || row + TILE_ROWS > block->rows || column + TILE_COLUMNS > block->columns)
                TYPED(any_tile)(block, row, column, a, b);
            else if (packed)
                TYPED(packed_tile)(block, row, column, a, b);
            else
                TYPED(strided_tile)(block, row, column, a, b);
        }
    }
}

TARGET static void TYPED(expand)(void *panels, int64_t steps, bool conjugate_a, bool conjugate_b)
{
    const VECTOR a_signs = TYPED(alternate)(1, conjugate_a ? -1 : 1), b_sign = TYPED(broadcast)(conjugate_b ? -1 : 1);

    for (VECTOR *step = panels; steps > 0; steps--, step += (ptrdiff_t)2 * TILE_VECTORS) {
        UNROLLED
        for (int i = 0; i < TILE_VECTORS; i++) {
            step[i] *= a_signs;
            step[TILE_VECTORS + i] = TYPED(times_i)(step[i]) * b_sign;
        }
    }
}

/* Adds `count` columns, a constant, so that the sums pass through the registers once for all of them. */
TARGET GEMMUX_CPU_INLINE void TYPED(add_columns)(int count, int64_t rows, const REAL *matrix, int64_t ld, const REAL *x,
                                                 REAL *sums)
{
    for (int64_t row = 0; row < rows; row += LANES) {
        VECTOR sum = TYPED(load)(sums + row, rows - row);
        UNROLLED
        for (int j = 0; j < count; j++)
            sum = FMA(TYPED(load_padded)(matrix + row + j * ld, rows - row), TYPED(broadcast)(x[j]), sum);
        TYPED(store)(sums + row, sum, rows - row);
    }
}

TARGET static void TYPED(matvec_by_columns)(int64_t rows, int64_t depth, const void *matrix, int64_t ld, const void *x,
                                            void *sums)
{
    int64_t step = 0;
    for (; step + MATVEC_STREAMS <= depth; step += MATVEC_STREAMS)
        TYPED(add_columns)(MATVEC_STREAMS, rows, (const REAL *)matrix + step * ld, ld, (const REAL *)x + step, sums);
    for (; step < depth; step++)
        TYPED(add_columns)(1, rows, (const REAL *)matrix + step * ld, ld, (const REAL *)x + step, sums);
}

/* Adds the dot products of `count` rows, a constant. */
TARGET GEMMUX_CPU_INLINE void TYPED(add_rows)(int count, int64_t depth, const REAL *matrix, int64_t ld, const REAL *x,
                                              REAL *sums)
{
    VECTOR dots[MATVEC_STREAMS] = { { 0 } };

    for (int64_t step = 0; step < depth; step += LANES) {
        const VECTOR factor = TYPED(load)(x + step, depth - step);
        UNROLLED
        for (int i = 0; i < count; i++)
            dots[i] = FMA(TYPED(load)(matrix + i * ld + step, depth - step), factor, dots[i]);
    }
    UNROLLED
    for (int i = 0; i < count; i++) {
        UNROLLED
        for (int lane = 0; lane < LANES; lane++)
            sums[i] += dots[i][lane];
    }
}

TARGET static void TYPED(matvec_by_rows)(int64_t rows, int64_t depth, const void *matrix, int64_t ld, const void *x,
                                         void *sums)
{
    int64_t row = 0;
    for (; row + MATVEC_STREAMS <= rows; row += MATVEC_STREAMS)
        TYPED(add_rows)(MATVEC_STREAMS, depth, (const REAL *)matrix + row * ld, ld, x, (REAL *)sums + row);
    for (; row < rows; row++)
        TYPED(add_rows)(1, depth, (const REAL *)matrix + row * ld, ld, x, (REAL *)sums + row);
}

static const gemmux_cpu_loops TYPED(loops) = {
    TYPED(multiply),
    TYPED(expand),
    TYPED(matvec_by_columns),
    TYPED(matvec_by_rows),
};

#undef VECTOR
#undef LANES
#undef TILE_ROWS
#undef FMA
#undef REAL
#undef TYPED
