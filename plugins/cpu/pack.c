#include "plugins/cpu/pack.h"

enum {
    STREAMS = 8,       /* columns that a copy reads side by side */
    GATHER_SIDE = 256, /* of the squares in which other layouts and types are read */
};

typedef uint32_t four_words __attribute__((vector_size(16), aligned(4), may_alias));
typedef uint64_t two_longs __attribute__((vector_size(16), aligned(4), may_alias));

/* Too short to be worth a call of memcpy, or for the hardware to prefetch the run that lies `ahead` bytes on.
 * `bytes` is a multiple of 4. */
GEMMUX_CPU_INLINE void copy_run(char *to, const char *from, int64_t bytes, int64_t ahead)
{
    int64_t done = 0;
    for (; done + 32 <= bytes; done += 32) {
        __builtin_prefetch(from + done + ahead, 0, 2);
        memcpy(to + done, from + done, 32);
    }
    for (; done < bytes; done += 4)
        memcpy(to + done, from + done, 4);
}

static void copy_columns(const char *from, int64_t column_bytes, const gemmux_cpu_region *region,
                         const gemmux_cpu_panels *panels)
{
    const int64_t size = gemmux_type_size(panels->type), to_column_bytes = panels->ld * size;

    for (int64_t first = 0; first < region->columns; first += STREAMS) {
        const int64_t last = gemmux_min(first + STREAMS, region->columns);
        char *panel = panels->data;
        for (int64_t row = 0; row < region->rows; row += panels->panel_rows, panel += panels->panel_stride * size) {
            const int64_t bytes = gemmux_min(panels->panel_rows, region->rows - row) * size;
            for (int64_t column = first; column < last; column++)
                copy_run(panel + column * to_column_bytes, from + column * column_bytes + row * size, bytes,
                         STREAMS * column_bytes);
        }
    }
}

GEMMUX_CPU_INLINE four_words zip_low(four_words x, four_words y)
{
    return (four_words){ x[0], y[0], x[1], y[1] };
}

GEMMUX_CPU_INLINE four_words zip_high(four_words x, four_words y)
{
    return (four_words){ x[2], y[2], x[3], y[3] };
}

/* Transposes a square whose side is 16 bytes of elements of `size`. */
GEMMUX_CPU_INLINE void transpose_square(int64_t size, char *to, int64_t to_bytes, const char *from, int64_t from_bytes)
{
    if (size == 4) {
        const four_words w = *(const four_words *)from, x = *(const four_words *)(from + from_bytes);
        const four_words y = *(const four_words *)(from + 2 * from_bytes);
        const four_words z = *(const four_words *)(from + 3 * from_bytes);
        *(four_words *)to = zip_low(zip_low(w, y), zip_low(x, z));
        *(four_words *)(to + to_bytes) = zip_high(zip_low(w, y), zip_low(x, z));
        *(four_words *)(to + 2 * to_bytes) = zip_low(zip_high(w, y), zip_high(x, z));
        *(four_words *)(to + 3 * to_bytes) = zip_high(zip_high(w, y), zip_high(x, z));
    } else if (size == 8) {
        const two_longs x = *(const two_longs *)from, y = *(const two_longs *)(from + from_bytes);
        *(two_longs *)to = (two_longs){ x[0], y[0] };
        *(two_longs *)(to + to_bytes) = (two_longs){ x[1], y[1] };
    } else {
        memcpy(to, from, 16);
    }
}

/* Goes a cache line of each row at a time, so that rows which share a cache set do not evict unread data. */
GEMMUX_CPU_INLINE void transpose_rows(int64_t size, char *to, int64_t to_bytes, const char *from, int64_t from_bytes,
                                      int64_t rows, int64_t columns)
{
    const int64_t side = 16 / size, line = GEMMUX_CPU_LINE / size;
    const int64_t whole_rows = rows - rows % side, whole_columns = columns - columns % side;

    for (int64_t first = 0; first < whole_columns; first += line) {
        const int64_t last = gemmux_min(first + line, whole_columns);
        for (int64_t i = 0; i < rows; i++)
            __builtin_prefetch(from + (rows + i) * from_bytes + first * size, 0, 2); /* the next call's rows */
        for (int64_t i = 0; i < whole_rows; i += side)
            for (int64_t j = first; j < last; j += side)
                transpose_square(size, to + j * to_bytes + i * size, to_bytes, from + i * from_bytes + j * size,
                                 from_bytes);
    }
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = i < whole_rows ? whole_columns : 0; j < columns; j++)
            memcpy(to + j * to_bytes + i * size, from + i * from_bytes + j * size, size);
}

static void transpose_panel(int64_t size, char *to, int64_t to_bytes, const char *from, int64_t from_bytes,
                            int64_t rows, int64_t columns)
{
    const int64_t band = 2 * (int64_t)STREAMS;

    for (; rows > 0; rows -= band, to += band * size, from += band * from_bytes) {
        if (size == 4)
            transpose_rows(4, to, to_bytes, from, from_bytes, gemmux_min(rows, band), columns);
        else if (size == 8)
            transpose_rows(8, to, to_bytes, from, from_bytes, gemmux_min(rows, band), columns);
        else
            transpose_rows(16, to, to_bytes, from, from_bytes, gemmux_min(rows, band), columns);
    }
}

/* One axis of a square to gather: where each of its elements lies in the operand, and in the panels. */
typedef struct axis {
    int64_t count, from[GATHER_SIDE], to[GATHER_SIDE];
} axis;

GEMMUX_CPU_INLINE void convert_square(gemmux_type from_type, gemmux_type to_type, bool swizzled,
                                      const gemmux_matrix *matrix, const void *plane, void *to, const axis *outer,
                                      const axis *inner)
{
    const int64_t parts = matrix->parts_per_step, count = inner->count;

    for (int64_t j = 0; j < outer->count; j++) {
        const int64_t line = outer->from[j], start = matrix->origin + line, target = outer->to[j];
        for (int64_t i = 0; i < count; i++) {
            const int64_t index =
                swizzled ? gemmux_matrix_locate(matrix, line + inner->from[i]) : (start + inner->from[i]) * parts;
            if (to_type == GEMMUX_F32)
                ((float *)to)[target + inner->to[i]] = gemmux_load_f32(from_type, plane, index);
            else
                ((double *)to)[target + inner->to[i]] = gemmux_load_f64(from_type, plane, index);
        }
    }
}

/* The usual conversions get loops of their own, free of any test of type. */
static void gather_plane(const gemmux_matrix *matrix, const void *plane, gemmux_type to_type, void *to,
                         const axis *outer, const axis *inner)
{
    const bool swizzled = matrix->operand->swizzle.bits != 0;

    if (!swizzled && to_type == GEMMUX_F32 && matrix->part == GEMMUX_F32)
        convert_square(GEMMUX_F32, GEMMUX_F32, false, matrix, plane, to, outer, inner);
    else if (!swizzled && to_type == GEMMUX_F32 && matrix->part == GEMMUX_BF16)
        convert_square(GEMMUX_BF16, GEMMUX_F32, false, matrix, plane, to, outer, inner);
    else if (!swizzled && to_type == GEMMUX_F32 && matrix->part == GEMMUX_F16)
        convert_square(GEMMUX_F16, GEMMUX_F32, false, matrix, plane, to, outer, inner);
    else if (!swizzled && to_type == GEMMUX_F64 && matrix->part == GEMMUX_F64)
        convert_square(GEMMUX_F64, GEMMUX_F64, false, matrix, plane, to, outer, inner);
    else
        convert_square(matrix->part, to_type, swizzled, matrix, plane, to, outer, inner);
}

static void gather(const gemmux_factor_matrix *factor, const gemmux_cpu_region *region, const gemmux_cpu_panels *panels)
{
    const gemmux_matrix *matrix = &factor->codes;
    const gemmux_type part = gemmux_type_real(panels->type);
    const int64_t parts = 1 + gemmux_type_is_complex(panels->type);
    const bool by_columns = gemmux_operand_runs_down(matrix->operand);
    axis rows, columns;
    const axis *outer = by_columns ? &columns : &rows, *inner = by_columns ? &rows : &columns;

    for (int64_t row = 0; row < region->rows; row += GATHER_SIDE) {
        rows.count = gemmux_min(GATHER_SIDE, region->rows - row);
        for (int64_t i = 0; i < rows.count; i++) {
            const int64_t panel = (row + i) / panels->panel_rows;
            rows.from[i] = gemmux_matrix_row(matrix, gemmux_factor_row(factor, region->row + row + i));
            rows.to[i] = (panel * (panels->panel_stride - panels->panel_rows) + row + i) * parts;
        }
        for (int64_t column = 0; column < region->columns; column += GATHER_SIDE) {
            columns.count = gemmux_min(GATHER_SIDE, region->columns - column);
            for (int64_t j = 0; j < columns.count; j++) {
                columns.from[j] =
                    gemmux_matrix_column(matrix, gemmux_factor_column(factor, region->column + column + j));
                columns.to[j] = (column + j) * panels->ld * parts;
            }
            gather_plane(matrix, matrix->real, part, panels->data, outer, inner);
            if (parts == 2)
                gather_plane(matrix, matrix->imag, part, (char *)panels->data + gemmux_type_size(part), outer, inner);
        }
    }
}

/* Goes along the lines in which the codes lie, unless the gather index breaks those up. */
GEMMUX_CPU_INLINE void decode_as(gemmux_type type, const gemmux_factor_matrix *factor, const gemmux_cpu_region *region,
                                 const gemmux_cpu_panels *panels)
{
    const bool down = factor->column_gather ||
                      (!factor->row_gather && region->rows > 1 && gemmux_operand_runs_down(factor->codes.operand));
    float *panel = panels->data;

    for (int64_t top = 0; top < region->rows; top += panels->panel_rows, panel += panels->panel_stride) {
        const int64_t row = region->row + top, rows = gemmux_min(panels->panel_rows, region->rows - top);
        for (int64_t j = 0; down && j < region->columns; j++)
            gemmux_factor_decode(type, factor, row, gemmux_factor_column(factor, region->column + j), true, rows,
                                 panel + j * panels->ld, 1);
        for (int64_t i = 0; !down && i < rows; i++)
            gemmux_factor_decode(type, factor, gemmux_factor_row(factor, row + i), region->column, false,
                                 region->columns, panel + i, panels->ld);
    }
}

__attribute__((flatten)) static void decode(const gemmux_factor_matrix *factor, const gemmux_cpu_region *region,
                                            const gemmux_cpu_panels *panels)
{
    if (factor->codes.part == GEMMUX_U4B8)
        decode_as(GEMMUX_U4B8, factor, region, panels);
    else if (factor->codes.part == GEMMUX_E2M1)
        decode_as(GEMMUX_E2M1, factor, region, panels);
    else if (factor->codes.part == GEMMUX_I8)
        decode_as(GEMMUX_I8, factor, region, panels);
    else if (factor->codes.part == GEMMUX_E4M3)
        decode_as(GEMMUX_E4M3, factor, region, panels);
    else
        decode_as(GEMMUX_E5M2, factor, region, panels);
}

void gemmux_cpu_pack_codes(const gemmux_cpu_code_loops *loops, const gemmux_factor_matrix *a,
                           const gemmux_cpu_region *region, const gemmux_cpu_panels *panels)
{
    enum { BAND = 2 * STREAMS };
    _Alignas(GEMMUX_CPU_LINE) float band[BAND][GEMMUX_CPU_PACKED_LDB];
    const gemmux_range depth = { region->column, region->column + region->columns };

    for (int64_t top = 0, rows; top < region->rows; top += rows) {
        const int64_t within = top % panels->panel_rows;
        float *to = (float *)panels->data + top / panels->panel_rows * panels->panel_stride + within;
        rows = gemmux_min(gemmux_min(BAND, panels->panel_rows - within), region->rows - top);
        loops->decode(a, (gemmux_range){ region->row + top, region->row + top + rows }, depth, band[0]);
        transpose_panel(sizeof *to, (char *)to, panels->ld * (int64_t)sizeof *to, (const char *)band, sizeof *band,
                        rows, region->columns);
    }
}

static bool is_gathered(const gemmux_factor_matrix *factor)
{
    return factor->row_gather || factor->column_gather;
}

void gemmux_cpu_pack(const gemmux_factor_matrix *factor, const gemmux_cpu_region *region,
                     const gemmux_cpu_panels *panels)
{
    const gemmux_matrix *matrix = &factor->codes;
    const gemmux_operand *operand = matrix->operand;
    if (factor->scales.data || factor->zero_points.data || gemmux_type_bits(operand->type) == 4) {
        decode(factor, region, panels);
        return;
    }
    if (!gemmux_cpu_is_native(operand, panels->type) || (operand->row_stride != 1 && operand->col_stride != 1) ||
        is_gathered(factor)) {
        gather(factor, region, panels);
        return;
    }

    const int64_t size = gemmux_type_size(panels->type), row_bytes = operand->row_stride * size;
    const char *from = gemmux_cpu_address(matrix, size, region->row, region->column);
    if (operand->row_stride == 1) {
        copy_columns(from, operand->col_stride * size, region, panels);
        return;
    }
    char *panel = panels->data;
    for (int64_t row = 0; row < region->rows; row += panels->panel_rows, panel += panels->panel_stride * size)
        transpose_panel(size, panel, panels->ld * size, from + row * row_bytes, row_bytes,
                        gemmux_min(panels->panel_rows, region->rows - row), region->columns);
}

GEMMUX_CPU_INLINE uint32_t pair_of(int8_t first, int8_t second)
{
    return (uint16_t)first | (uint32_t)(uint16_t)second << 16;
}

/* Fills `count` words in a row. Without `has_second` they are the last along k. */
GEMMUX_CPU_INLINE void pair_run(uint32_t *restrict to, const int8_t *restrict from, int64_t step, int64_t to_second,
                                bool has_second, int64_t count)
{
    enum { RUN = 8 }; /* a known length, which compilers vectorise */
    int64_t done = 0;
    for (; has_second && done + RUN <= count; done += RUN)
        for (int64_t i = done; i < done + RUN; i++)
            to[i] = pair_of(from[i * step], from[i * step + to_second]);
    for (; done < count; done++)
        to[done] = pair_of(from[done * step], (int8_t)(has_second ? from[done * step + to_second] : 0));
}

static void pack_strided_pairs(const gemmux_matrix *matrix, const gemmux_cpu_region *region, bool of_b,
                               const gemmux_cpu_panels *panels)
{
    const int64_t down = matrix->operand->row_stride, across = matrix->operand->col_stride;
    const int8_t *from = gemmux_cpu_address(matrix, 1, region->row, region->column);
    uint32_t *to = panels->data;

    for (int64_t j = 0; of_b && j < region->columns; j++) {
        const int64_t whole = region->rows / 2;
        if (down == 1)
            pair_run(to + j * panels->ld, from + j * across, 2, 1, true, whole);
        else
            pair_run(to + j * panels->ld, from + j * across, 2 * down, down, true, whole);
        if (region->rows % 2)
            pair_run(to + j * panels->ld + whole, from + j * across + 2 * whole * down, 0, 0, false, 1);
    }
    for (int64_t row = 0; !of_b && row < region->rows; row += panels->panel_rows, to += panels->panel_stride) {
        const int64_t rows = gemmux_min(panels->panel_rows, region->rows - row);
        for (int64_t j = 0; j < region->columns; j += 2) {
            if (down == 1)
                pair_run(to + j / 2 * panels->ld, from + row + j * across, 1, across, j + 1 < region->columns, rows);
            else
                pair_run(to + j / 2 * panels->ld, from + row * down + j * across, down, across, j + 1 < region->columns,
                         rows);
        }
    }
}

void gemmux_cpu_pack_pairs(const gemmux_factor_matrix *factor, const gemmux_cpu_region *region, bool of_b,
                           const gemmux_cpu_panels *panels)
{
    const gemmux_matrix *matrix = &factor->codes;
    if (gemmux_operand_is_strided(matrix->operand) && !is_gathered(factor)) {
        pack_strided_pairs(matrix, region, of_b, panels);
        return;
    }
    for (int64_t j = 0; j < region->columns; j++) {
        for (int64_t i = 0; i < region->rows; i++) {
            const int64_t row = gemmux_factor_row(factor, region->row + i),
                          column = gemmux_factor_column(factor, region->column + j);
            const int8_t value = ((const int8_t *)matrix->real)[gemmux_matrix_index(matrix, row, column)];
            const int64_t place =
                of_b ? i / 2 + j * panels->ld
                     : i / panels->panel_rows * panels->panel_stride + i % panels->panel_rows + j / 2 * panels->ld;
            uint32_t *word = (uint32_t *)panels->data + place;
            *word = (of_b ? i : j) % 2 ? *word | pair_of(0, value) : pair_of(value, 0);
        }
    }
}
