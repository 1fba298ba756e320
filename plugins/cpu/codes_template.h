/* The loops over the rows of a quantised A, as part of isa_template.h. */

enum { WORD_LANES = VECTOR_BYTES / sizeof(float), MOST_BLOCKS = GEMMUX_CPU_MATVEC_DEPTH / GEMMUX_CPU_LEAST_BLOCK };

typedef int32_t signed_bits __attribute__((vector_size(VECTOR_BYTES)));

static const float u4b8_values[] = { -8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7 };
static const float e2m1_values[] = { 0, 0.5F, 1, 1.5F, 2, 3, 4, 6, -0.0F, -0.5F, -1, -1.5F, -2, -3, -4, -6 };
static const uint32_t lane_numbers[MAX_WORDS] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };

/* The float in the top `bits` of each word, without arithmetic on subnormals, which is slow or flushed on some
 * processors. */
TARGET GEMMUX_CPU_INLINE vector_f32 widen_floats(word_bits top, int bits, int fraction_bits, int bias,
                                                 int32_t first_special)
{
    const signed_bits magnitude = (signed_bits)((top & 0x7FFFFFFF) >> (32 - bits));
    const signed_bits normal = (magnitude << (23 - fraction_bits)) + ((127 - bias) << 23);
    const vector_f32 subnormal =
        __builtin_convertvector(magnitude, vector_f32) * gemmux_minifloat_widen(1, fraction_bits, bias);
    const signed_bits is_subnormal = magnitude < 1 << fraction_bits,
                      special = (magnitude >= first_special) & 0x7F800000;
    const signed_bits widened = (is_subnormal & (signed_bits)subnormal) | (~is_subnormal & normal) | special;
    return (vector_f32)((word_bits)widened | (top & 0x80000000));
}

/* Element `j` of each word. */
TARGET GEMMUX_CPU_INLINE vector_f32 decode_words(gemmux_type type, word_bits words, int j)
{
    const int bits = gemmux_type_bits(type);
    if (bits == 4) {
        const word_bits index = words >> 4 * j;
        const float *values = type == GEMMUX_U4B8 ? u4b8_values : e2m1_values;
        return LOOK_UP(values, index);
    }
    const word_bits top = words << (32 - bits * (j + 1)), exponent = top >> 24;
    switch (type) {
    case GEMMUX_I8:
        return __builtin_convertvector((signed_bits)top >> 24, vector_f32);
    case GEMMUX_E4M3:
        return widen_floats(top, bits, 3, 7, 0x7F);
    case GEMMUX_E5M2:
        return widen_floats(top, bits, 2, 15, 0x7C);
    case GEMMUX_F16:
        return widen_floats(top, bits, 10, 15, 0x7C00);
    case GEMMUX_E8M0: /* the same bit makes 2^-127 and a NaN */
        return (vector_f32)(exponent << 23 | ((word_bits)((exponent == 0) | (exponent == 0xFF)) & 1U << 22));
    default:
        return (vector_f32)top;
    }
}

/* A vector of consecutive elements, which start on a byte. */
TARGET GEMMUX_CPU_INLINE vector_f32 decode_vector(gemmux_type type, const void *from)
{
    const int bits = gemmux_type_bits(type);
    if (bits > 4)
        return bits == 32
                   ? load_f32(from, WORD_LANES)
                   : decode_words(type, bits == 8 ? (word_bits)WIDEN_BYTES(from) : (word_bits)WIDEN_HALVES(from), 0);
    const word_bits lanes = *(const word_bits *)lane_numbers, in_first = (word_bits)(lanes < 8);
    uint32_t words[2] = { 0, 0 };
    memcpy(words, from, WORD_LANES / 2);
    return decode_words(type, ((in_first & words[0]) | (~in_first & words[1])) >> (lanes % 8 * 4), 0);
}

TARGET GEMMUX_CPU_INLINE void load_entries_as(gemmux_type type, const void *array, int64_t first, int64_t stride,
                                              int64_t count, float *to)
{
    const int bits = gemmux_type_bits(type);
    int64_t i = 0;
    for (; stride == 1 && first * bits % 8 == 0 && i + WORD_LANES <= count; i += WORD_LANES)
        store_f32(to + i, decode_vector(type, (const char *)array + (first + i) * bits / 8), WORD_LANES);
    for (; i < count; i++)
        to[i] = gemmux_load_code(type, array, first + i * stride);
}

/* Loads the entries of `count` blocks along a row, from that of an element on. */
TARGET OUT_OF_LINE __attribute__((flatten)) void load_entries(const gemmux_entries *entries, int64_t row,
                                                              int64_t column, int64_t count, float *to)
{
    const gemmux_tensor *tensor = entries->tensor;
    const int64_t first = gemmux_entries_index(entries, row, column), stride = tensor->col_stride;
    if (tensor->col_run != 0)
        for (int64_t i = 0; i < count; i++)
            to[i] = gemmux_entries_load(entries, row, column + i * tensor->block_cols, 0);
    else if (tensor->type == GEMMUX_BF16)
        load_entries_as(GEMMUX_BF16, entries->data, first, stride, count, to);
    else if (tensor->type == GEMMUX_F16)
        load_entries_as(GEMMUX_F16, entries->data, first, stride, count, to);
    else if (tensor->type == GEMMUX_E4M3)
        load_entries_as(GEMMUX_E4M3, entries->data, first, stride, count, to);
    else if (tensor->type == GEMMUX_E8M0)
        load_entries_as(GEMMUX_E8M0, entries->data, first, stride, count, to);
    else if (tensor->type == GEMMUX_U4B8)
        load_entries_as(GEMMUX_U4B8, entries->data, first, stride, count, to);
    else if (tensor->type == GEMMUX_I8)
        load_entries_as(GEMMUX_I8, entries->data, first, stride, count, to);
    else
        load_entries_as(GEMMUX_F32, entries->data, first, stride, count, to);
}

/* A stretch of one row, and the entries of its blocks. Those past the last are harmless. */
typedef struct code_row {
    const char *codes;
    int64_t blocks;
    int block_shift;
    _Alignas(GEMMUX_CPU_LINE) float scales[MOST_BLOCKS + MAX_WORDS], zero_points[MOST_BLOCKS + MAX_WORDS];
} code_row;

TARGET static void start_rows(code_row *line, const gemmux_factor_matrix *a, int64_t depth)
{
    const int32_t block = gemmux_factor_blocks(a)->block_cols;
    line->block_shift = __builtin_ctz(block != 0 && block < GEMMUX_CPU_MATVEC_DEPTH ? block : GEMMUX_CPU_MATVEC_DEPTH);
    line->blocks = ((depth - 1) >> line->block_shift) + 1;
    for (int64_t i = 0; i < line->blocks + MAX_WORDS; i++) {
        line->scales[i] = 1;
        line->zero_points[i] = 0;
    }
}

TARGET GEMMUX_CPU_INLINE void move_to_row(code_row *line, const gemmux_factor_matrix *a, int64_t row, int64_t column)
{
    line->codes =
        (const char *)a->codes.real + gemmux_matrix_index(&a->codes, row, column) * gemmux_type_bits(a->codes.part) / 8;
    if (a->scales.data)
        load_entries(&a->scales, row, column, line->blocks, line->scales);
    if (a->zero_points.data)
        load_entries(&a->zero_points, row, column, line->blocks, line->zero_points);
}

/* Writes whole vectors. */
TARGET GEMMUX_CPU_INLINE void decode_row(gemmux_type type, const code_row *line, int64_t depth, float *to)
{
    const int bits = gemmux_type_bits(type);
    const word_bits block_of_lane = *(const word_bits *)lane_numbers >> line->block_shift;

    for (int64_t i = 0; i < depth; i += WORD_LANES) {
        const char *codes = line->codes + i * bits / 8;
        char edge[WORD_LANES];
        if (i + WORD_LANES > depth)
            codes = memcpy(memset(edge, 0, sizeof edge), codes, ((depth - i) * bits + 7) / 8);
        const vector_f32 zero_point = LOOK_UP(line->zero_points + (i >> line->block_shift), block_of_lane);
        const vector_f32 scale = LOOK_UP(line->scales + (i >> line->block_shift), block_of_lane);
        store_f32(to + i, (decode_vector(type, codes) - zero_point) * scale, WORD_LANES);
    }
}

TARGET static void decode_rows(const gemmux_factor_matrix *a, gemmux_range rows, gemmux_range depth, float *to)
{
    const gemmux_type type = a->codes.part;
    const int64_t count = depth.end - depth.first;
    code_row line;

    start_rows(&line, a, count);
    for (int64_t row = rows.first; row < rows.end; row++, to += GEMMUX_CPU_PACKED_LDB) {
        move_to_row(&line, a, gemmux_factor_row(a, row), depth.first);
        __builtin_prefetch(line.codes + count * gemmux_type_bits(type) / 8, 0, 2);
        if (type == GEMMUX_U4B8)
            decode_row(GEMMUX_U4B8, &line, count, to);
        else if (type == GEMMUX_E2M1)
            decode_row(GEMMUX_E2M1, &line, count, to);
        else if (type == GEMMUX_I8)
            decode_row(GEMMUX_I8, &line, count, to);
        else if (type == GEMMUX_E4M3)
            decode_row(GEMMUX_E4M3, &line, count, to);
        else
            decode_row(GEMMUX_E5M2, &line, count, to);
    }
}

/* A matvec reads a vector of 32-bit words at a time: a chunk. Code j of every word is decoded at once, and meets a
 * vector of x that was permuted to match. A word lies within one block, so its products are summed before they are
 * scaled. */
TARGET GEMMUX_CPU_INLINE vector_f32 add_chunk(gemmux_type type, bool has_zero_points, const code_row *line,
                                              int64_t chunk, const void *codes, const vector_f32 *x, vector_f32 sum)
{
    const int per_word = 32 / gemmux_type_bits(type);
    const int64_t block = chunk * WORD_LANES * per_word >> line->block_shift;
    const word_bits block_of_lane = *(const word_bits *)lane_numbers * per_word >> line->block_shift;
    const vector_f32 zero_point = LOOK_UP(line->zero_points + block, block_of_lane);
    vector_f32 dot = { 0 };
    word_bits words;

    memcpy(&words, codes, sizeof words);
    UNROLLED
    for (int j = 0; j < per_word; j++) {
        const vector_f32 value = decode_words(type, words, j);
        dot = FMA_f32(has_zero_points ? value - zero_point : value, x[chunk * per_word + j], dot);
    }
    return FMA_f32(dot, LOOK_UP(line->scales + block, block_of_lane), sum);
}

TARGET GEMMUX_CPU_INLINE float dot_codes(gemmux_type type, bool has_zero_points, const code_row *line, int64_t depth,
                                         const vector_f32 *x)
{
    enum { PREFETCH_BYTES = 4096 };
    const int64_t bytes = gemmux_divide_up(depth * gemmux_type_bits(type), 8), whole = bytes / VECTOR_BYTES;
    vector_f32 sum = { 0 };

    for (int64_t chunk = 0; chunk < whole; chunk++) {
        __builtin_prefetch(line->codes + chunk * VECTOR_BYTES + PREFETCH_BYTES);
        sum = add_chunk(type, has_zero_points, line, chunk, line->codes + chunk * VECTOR_BYTES, x, sum);
    }
    if (bytes % VECTOR_BYTES != 0) {
        char edge[VECTOR_BYTES] = { 0 };
        memcpy(edge, line->codes + whole * VECTOR_BYTES, bytes % VECTOR_BYTES);
        sum = add_chunk(type, has_zero_points, line, whole, edge, x, sum);
    }
    UNROLLED
    for (int lanes = WORD_LANES; lanes > 1; lanes /= 2)
        sum = fold_f32(sum, sum);
    return sum[0];
}

TARGET static void matvec_codes(const gemmux_factor_matrix *a, gemmux_range rows, gemmux_range depth, const float *x,
                                float *sums)
{
    const gemmux_type type = a->codes.part;
    const int64_t count = depth.end - depth.first, per_word = 32 / gemmux_type_bits(type);
    const int64_t words = gemmux_round_up(gemmux_divide_up(count, per_word), WORD_LANES);
    vector_f32 permuted[GEMMUX_CPU_MATVEC_DEPTH / WORD_LANES];
    code_row line;

    for (int64_t word = 0; word < words; word++)
        for (int64_t j = 0, i = word * per_word; j < per_word; j++, i++)
            permuted[word / WORD_LANES * per_word + j][word % WORD_LANES] = i < count ? x[i] : 0;
    start_rows(&line, a, count);
    for (int64_t row = rows.first; row < rows.end; row++) {
        move_to_row(&line, a, row, depth.first);
        sums[row - rows.first] +=
            type == GEMMUX_U4B8 && a->zero_points.data ? dot_codes(GEMMUX_U4B8, true, &line, count, permuted)
            : type == GEMMUX_U4B8                      ? dot_codes(GEMMUX_U4B8, false, &line, count, permuted)
            : type == GEMMUX_E2M1                      ? dot_codes(GEMMUX_E2M1, false, &line, count, permuted)
            : type == GEMMUX_I8 && a->zero_points.data ? dot_codes(GEMMUX_I8, true, &line, count, permuted)
            : type == GEMMUX_I8                        ? dot_codes(GEMMUX_I8, false, &line, count, permuted)
            : type == GEMMUX_E4M3                      ? dot_codes(GEMMUX_E4M3, false, &line, count, permuted)
                                                       : dot_codes(GEMMUX_E5M2, false, &line, count, permuted);
    }
}

static const gemmux_cpu_code_loops code_loops = { decode_rows, matvec_codes };
