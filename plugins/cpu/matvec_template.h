/* Matrix times vector, as part of loops_template.h. The matrix is read once, in place, in MATVEC_STREAMS streams.
 * `elements` and `count` are constants, and indices count the parts of a complex number. */

/* Loads `length` parts or a whole vector, with `padded` as load_padded does and else as load. */
TARGET GEMMUX_CPU_INLINE VECTOR TYPED(load_matrix)(gemmux_cpu_elements elements, bool padded, const void *matrix,
                                                   int64_t index, int64_t length)
{
    if (elements != GEMMUX_CPU_BF16)
        return padded ? TYPED(load_padded)((const REAL *)matrix + index, length)
                      : TYPED(load)((const REAL *)matrix + index, length);
    const void *from = (const uint16_t *)matrix + index;
    uint16_t edge[MAX_WORDS];
    if (length < LANES)
        from = memcpy(memset(edge, padded ? GEMMUX_CPU_PADDING : 0, sizeof edge), from, length * sizeof *edge);
    return (VECTOR)((word_bits)WIDEN_HALVES(from) << 16);
}

TARGET GEMMUX_CPU_INLINE void TYPED(add_to_sums)(gemmux_cpu_elements elements, int count, int64_t length,
                                                 const void *matrix, int64_t index, int64_t ld, const REAL *x,
                                                 REAL *sums)
{
    const bool is_complex = elements == GEMMUX_CPU_COMPLEX;
    VECTOR sum = TYPED(load)(sums, length), of_imag = { 0 };

    UNROLLED
    for (int64_t j = 0; j < count; j++) {
        const VECTOR column = TYPED(load_matrix)(elements, true, matrix, index + j * ld, length);
        sum = FMA(column, TYPED(broadcast)(x[is_complex ? 2 * j : j]), sum);
        if (is_complex)
            of_imag = FMA(column, TYPED(broadcast)(x[2 * j + 1]), of_imag);
    }
    TYPED(store)(sums, is_complex ? sum + TYPED(times_i)(of_imag) : sum, length);
}

/* The sums pass through the registers once for all `count` columns. */
TARGET GEMMUX_CPU_INLINE void TYPED(add_columns)(gemmux_cpu_elements elements, int count, int64_t rows,
                                                 const void *matrix, int64_t index, int64_t ld, const REAL *restrict x,
                                                 REAL *restrict sums)
{
    int64_t row = 0;
    for (; row + LANES <= rows; row += LANES)
        TYPED(add_to_sums)(elements, count, LANES, matrix, index + row, ld, x, sums + row);
    if (row < rows)
        TYPED(add_to_sums)(elements, count, rows - row, matrix, index + row, ld, x, sums + row);
}

TARGET GEMMUX_CPU_INLINE void TYPED(by_columns)(gemmux_cpu_elements elements, int64_t rows, int64_t depth,
                                                const void *matrix, int64_t ld, const REAL *x, REAL *sums)
{
    const int64_t parts = 1 + (elements == GEMMUX_CPU_COMPLEX);
    int64_t step = 0;
    for (; step + MATVEC_STREAMS <= depth; step += MATVEC_STREAMS)
        TYPED(add_columns)
    (elements, MATVEC_STREAMS, rows * parts, matrix, step * ld * parts, ld * parts, x + step * parts, sums);
    for (; step < depth; step++)
        TYPED(add_columns)(elements, 1, rows * parts, matrix, step * ld * parts, ld * parts, x + step * parts, sums);
}

/* The sums of neighbouring lanes: first those of `low`, then those of `high`. */
TARGET GEMMUX_CPU_INLINE VECTOR TYPED(fold)(VECTOR low, VECTOR high)
{
#ifdef __clang__
    VECTOR sums = { 0 };
    UNROLLED
    for (int lane = 0; lane < LANES; lane += 2) {
        sums[lane / 2] = low[lane] + low[lane + 1];
        sums[(LANES + lane) / 2] = high[lane] + high[lane + 1];
    }
    return sums;
#else
    LANE_INDEX even __attribute__((vector_size(VECTOR_BYTES))) = { 0 };
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        even[lane] = (LANE_INDEX)2 * lane;
    return __builtin_shuffle(low, high, even) + __builtin_shuffle(low, high, even + 1);
#endif
}

/* Adds the lanes of each vector to its sum, in a tree that is the same for any count. */
TARGET GEMMUX_CPU_INLINE void TYPED(add_lanes)(int count, VECTOR dots[MATVEC_STREAMS], REAL *sums)
{
    UNROLLED
    for (int level = 1; level <= __builtin_ctz(LANES); level++) {
        UNROLLED
        for (int64_t i = 0; i < MATVEC_STREAMS / 2; i++)
            if (i << level < count)
                dots[i] = TYPED(fold)(dots[2 * i], dots[2 * i + (count >> level != 0)]);
    }
    UNROLLED
    for (int64_t i = 0; i < count; i += LANES)
        TYPED(store)(sums + i, TYPED(load)(sums + i, count - i) + dots[i / LANES], count - i);
}

/* A complex row has two dot products: with x's conjugate for the real part, and with i times that for the imaginary. */
TARGET GEMMUX_CPU_INLINE void TYPED(add_to_dots)(gemmux_cpu_elements elements, int count, int64_t length,
                                                 const void *matrix, int64_t index, int64_t ld, const REAL *x,
                                                 VECTOR dots[MATVEC_STREAMS])
{
    const bool is_complex = elements == GEMMUX_CPU_COMPLEX;
    const VECTOR factor = is_complex ? TYPED(load)(x, length) * TYPED(alternate)(1, -1) : TYPED(load)(x, length);

    UNROLLED
    for (int64_t i = 0; i < count; i++) {
        const VECTOR row = TYPED(load_matrix)(elements, false, matrix, index + i * ld, length);
        dots[is_complex ? 2 * i : i] = FMA(row, factor, dots[is_complex ? 2 * i : i]);
        if (is_complex)
            dots[2 * i + 1] = FMA(row, TYPED(times_i)(factor), dots[2 * i + 1]);
    }
}

TARGET GEMMUX_CPU_INLINE void TYPED(add_rows)(gemmux_cpu_elements elements, int count, int64_t depth,
                                              const void *matrix, int64_t index, int64_t ld, const REAL *x, REAL *sums)
{
    VECTOR dots[MATVEC_STREAMS] = { { 0 } };
    int64_t step = 0;

    for (; step + LANES <= depth; step += LANES)
        TYPED(add_to_dots)(elements, count, LANES, matrix, index + step, ld, x + step, dots);
    if (step < depth)
        TYPED(add_to_dots)(elements, count, depth - step, matrix, index + step, ld, x + step, dots);
    TYPED(add_lanes)(elements == GEMMUX_CPU_COMPLEX ? 2 * count : count, dots, sums);
}

TARGET GEMMUX_CPU_INLINE void TYPED(by_rows)(gemmux_cpu_elements elements, int64_t rows, int64_t depth,
                                             const void *matrix, int64_t ld, const REAL *x, REAL *sums)
{
    const int parts = 1 + (elements == GEMMUX_CPU_COMPLEX), streams = MATVEC_STREAMS / parts;
    int64_t row = 0;
    for (; row + streams <= rows; row += streams)
        TYPED(add_rows)(elements, streams, depth * parts, matrix, row * ld * parts, ld * parts, x, sums + row * parts);
    for (; row < rows; row++)
        TYPED(add_rows)(elements, 1, depth * parts, matrix, row * ld * parts, ld * parts, x, sums + row * parts);
}

#define MATVEC(name, loop, elements)                                                                                   \
    TARGET static void TYPED(name)(int64_t rows, int64_t depth, const void *matrix, int64_t ld, const void *x,         \
                                   void *sums)                                                                         \
    {                                                                                                                  \
        TYPED(loop)(elements, rows, depth, matrix, ld, x, sums);                                                       \
    }
MATVEC(real_by_columns, by_columns, GEMMUX_CPU_REAL)
MATVEC(real_by_rows, by_rows, GEMMUX_CPU_REAL)
MATVEC(complex_by_columns, by_columns, GEMMUX_CPU_COMPLEX)
MATVEC(complex_by_rows, by_rows, GEMMUX_CPU_COMPLEX)
MATVEC(bf16_by_columns, by_columns, GEMMUX_CPU_BF16)
MATVEC(bf16_by_rows, by_rows, GEMMUX_CPU_BF16)
#undef MATVEC
