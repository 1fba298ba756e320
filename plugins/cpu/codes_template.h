/* A quantised matrix times a vector, as part of isa_template.h. The codes are read once, in place, a vector of 32-bit
 * words at a time: a chunk. Code j of every word is decoded at once, and meets a vector of x that was permuted to
 * match. A word lies within one block, so its products are summed before they are scaled. */

enum { WORD_LANES = VECTOR_BYTES / sizeof(float), CHUNK_BLOCKS = GEMMUX_CPU_MATVEC_DEPTH / GEMMUX_CPU_LEAST_BLOCK };

typedef int32_t signed_bits __attribute__((vector_size(VECTOR_BYTES)));

static const float u4b8_values[] = { -8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7 };
static const float e2m1_values[] = { 0, 0.5F, 1, 1.5F, 2, 3, 4, 6, -0.0F, -0.5F, -1, -1.5F, -2, -3, -4, -6 };

/* The top byte of each word, without arithmetic on subnormals, which is slow or flushed on some processors. */
TARGET GEMMUX_CPU_INLINE vector_f32 widen_fp8(word_bits top, int fraction_bits, int bias, int32_t first_special)
{
    const signed_bits magnitude = (signed_bits)(top >> 24 & 0x7F);
    const signed_bits normal = (magnitude << (23 - fraction_bits)) + ((127 - bias) << 23);
    const vector_f32 subnormal =
        __builtin_convertvector(magnitude, vector_f32) * gemmux_minifloat_widen(1, fraction_bits, bias);
    const signed_bits is_subnormal = magnitude < 1 << fraction_bits,
                      special = (magnitude >= first_special) & 0x7F800000;
    const signed_bits bits = (is_subnormal & (signed_bits)subnormal) | (~is_subnormal & normal) | special;
    return (vector_f32)((word_bits)bits | (top & 0x80000000));
}

TARGET GEMMUX_CPU_INLINE vector_f32 decode_words(gemmux_type type, word_bits words, int j)
{
    if (gemmux_type_bits(type) == 4) {
        const word_bits index = words >> 4 * j;
        const float *values = type == GEMMUX_U4B8 ? u4b8_values : e2m1_values;
        return LOOK_UP(values, index);
    }
    const word_bits top = words << (24 - 8 * j);
    if (type == GEMMUX_I8)
        return __builtin_convertvector((signed_bits)top >> 24, vector_f32);
    return type == GEMMUX_E4M3 ? widen_fp8(top, 3, 7, 0x7F) : widen_fp8(top, 2, 15, 0x7C);
}

/* What the rows of one call share. */
typedef struct code_walk {
    vector_f32 x[GEMMUX_CPU_MATVEC_DEPTH / WORD_LANES]; /* permuted, and zero past the depth */
    word_bits block_of_lane;                            /* counted from that of the chunk's first code */
    int block_shift;
    int64_t bytes, blocks;
    float scales[CHUNK_BLOCKS + MAX_WORDS], zero_points[CHUNK_BLOCKS + MAX_WORDS]; /* of the row at hand */
} code_walk;

TARGET GEMMUX_CPU_INLINE vector_f32 add_chunk(gemmux_type type, bool has_zero_points, const code_walk *walk,
                                              int64_t chunk, const void *codes, vector_f32 sum)
{
    const int per_word = 32 / gemmux_type_bits(type);
    const int64_t block = chunk * WORD_LANES * per_word >> walk->block_shift;
    const vector_f32 zero_point = LOOK_UP(walk->zero_points + block, walk->block_of_lane);
    vector_f32 dot = { 0 };
    word_bits words;

    memcpy(&words, codes, sizeof words);
    UNROLLED
    for (int j = 0; j < per_word; j++) {
        const vector_f32 value = decode_words(type, words, j);
        dot = FMA_f32(has_zero_points ? value - zero_point : value, walk->x[chunk * per_word + j], dot);
    }
    return FMA_f32(dot, LOOK_UP(walk->scales + block, walk->block_of_lane), sum);
}

TARGET GEMMUX_CPU_INLINE float dot_codes(gemmux_type type, bool has_zero_points, const code_walk *walk,
                                         const char *codes)
{
    enum { PREFETCH_BYTES = 2048 };
    const int64_t whole = walk->bytes / VECTOR_BYTES, rest = walk->bytes % VECTOR_BYTES;
    vector_f32 sum = { 0 };
    float total = 0;

    for (int64_t chunk = 0; chunk < whole; chunk++) {
        __builtin_prefetch(codes + chunk * VECTOR_BYTES + PREFETCH_BYTES);
        sum = add_chunk(type, has_zero_points, walk, chunk, codes + chunk * VECTOR_BYTES, sum);
    }
    if (rest != 0) {
        char padded[VECTOR_BYTES] = { 0 };
        sum = add_chunk(type, has_zero_points, walk, whole, memcpy(padded, codes + whole * VECTOR_BYTES, rest), sum);
    }
    UNROLLED
    for (int lane = 0; lane < WORD_LANES; lane++)
        total += sum[lane];
    return total;
}

TARGET static void start_walk(code_walk *walk, const gemmux_factor_matrix *a, int64_t depth, const float *x)
{
    const int bits = gemmux_type_bits(a->codes.part), per_word = 32 / bits, block = gemmux_factor_blocks(a)->block_cols;
    const int64_t padded_depth = gemmux_round_up(depth, (int64_t)WORD_LANES * per_word);

    walk->block_shift = __builtin_ctz(block != 0 && block < GEMMUX_CPU_MATVEC_DEPTH ? block : GEMMUX_CPU_MATVEC_DEPTH);
    walk->bytes = gemmux_divide_up(depth * bits, 8);
    walk->blocks = ((depth - 1) >> walk->block_shift) + 1;
    for (int lane = 0; lane < WORD_LANES; lane++)
        walk->block_of_lane[lane] = lane * per_word >> walk->block_shift;
    for (int64_t word = 0; word * per_word < padded_depth; word++)
        for (int64_t j = 0, i = word * per_word; j < per_word; j++, i++)
            walk->x[word / WORD_LANES * per_word + j][word % WORD_LANES] = i < depth ? x[i] : 0;
    for (int64_t i = 0; i < walk->blocks + MAX_WORDS; i++) {
        walk->scales[i] = 1;
        walk->zero_points[i] = 0;
    }
}

TARGET static void matvec_codes(const gemmux_factor_matrix *a, gemmux_range rows, gemmux_range depth, const float *x,
                                float *sums)
{
    const gemmux_type type = a->codes.part;
    const bool has_zero_points = a->zero_points.data;
    code_walk walk;

    start_walk(&walk, a, depth.end - depth.first, x);
    for (int64_t row = rows.first; row < rows.end; row++) {
        const char *codes =
            (const char *)a->codes.real + gemmux_matrix_index(&a->codes, row, depth.first) * gemmux_type_bits(type) / 8;
        gemmux_cpu_load_entries(&a->scales, row, depth.first, walk.blocks, walk.scales);
        gemmux_cpu_load_entries(&a->zero_points, row, depth.first, walk.blocks, walk.zero_points);
        sums[row - rows.first] += type == GEMMUX_U4B8 && has_zero_points ? dot_codes(GEMMUX_U4B8, true, &walk, codes)
                                  : type == GEMMUX_U4B8                  ? dot_codes(GEMMUX_U4B8, false, &walk, codes)
                                  : type == GEMMUX_E2M1                  ? dot_codes(GEMMUX_E2M1, false, &walk, codes)
                                  : type == GEMMUX_I8                    ? dot_codes(GEMMUX_I8, true, &walk, codes)
                                  : type == GEMMUX_E4M3                  ? dot_codes(GEMMUX_E4M3, false, &walk, codes)
                                                                         : dot_codes(GEMMUX_E5M2, false, &walk, codes);
    }
}
