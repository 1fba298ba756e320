/* Products of quantised factors through the matmul on views. Weights are [outputs, inputs], as in checkpoints. */
#include "tests/dispatcher/support/resident.h"

#include <math.h>

enum { OUT = 19 };

static const int64_t token_counts[] = { 1, 2, 16, 17, 32 };

/* y = x weights^T, with every activation `x`. */
static resident *linear(gemmux_type in, gemmux_type out, int64_t tokens, double x, resident *weights,
                        const gemmux_matmul_options *options)
{
    resident *y = resident_create(out, tokens, weights->rows, 1, NAN);
    assert_ok(gemmux_matmul(NULL, resident_view(resident_create(in, tokens, weights->columns, 1, x)),
                            resident_transpose(weights), resident_view(y), options, NULL));
    return y;
}

static void expect_for_any_tokens(const char *row, gemmux_type in, gemmux_type out, resident *weights,
                                  const gemmux_matmul_options *options, double expected)
{
    for (int i = 0; i < TEST_COUNT(token_counts); i++) {
        resident *y = linear(in, out, token_counts[i], 1, weights, options);
        resident_expect(test_format("%s, %d tokens", row, (int)token_counts[i]), y, 0, y->count, expected);
    }
}

static gemmux_matmul_options scaled_by(resident *scales, int32_t group)
{
    gemmux_matmul_options options = gemmux_matmul_defaults();
    options.b_blocks = (gemmux_blocks){ resident_transpose(scales), NULL, group, 1 };
    return options;
}

START_TEST(scales_of_fp8_blocks_are_multiplied_in_f32)
{
    static const double rows[][4] = { { 1, 1.5, 1.25, 240 },
                                      { 16, 0x1p-14, 0x1p-14, 0x1p-13 } }; /* code, scales, result */
    resident_start(_i);
    for (int r = 0; r < TEST_COUNT(rows); r++) {
        for (int i = 0; i < TEST_COUNT(token_counts); i++) {
            gemmux_matmul_options options = gemmux_matmul_defaults();
            options.a_blocks =
                (gemmux_blocks){ resident_view(resident_create(GEMMUX_F32, token_counts[i], 1, 1, rows[r][1])), NULL, 1,
                                 128 };
            options.b_blocks = (gemmux_blocks){ resident_view(RESIDENT(GEMMUX_F32, rows[r][2])), NULL, 128, 128 };
            resident *y = linear(GEMMUX_E4M3, GEMMUX_F32, token_counts[i], rows[r][0],
                                 resident_create(GEMMUX_E4M3, OUT, 128, 1, rows[r][0]), &options);
            resident_expect("y", y, 0, y->count, rows[r][3]);
        }
    }
}
END_TEST

START_TEST(scales_of_tokens_lie_either_way_round_among_padding)
{
    enum { TOKENS = 5, PADDED = 8 };
    resident_start(_i);
    for (int by_tokens = 0; by_tokens < 2; by_tokens++) {
        const int64_t strides[] = { by_tokens ? PADDED : 1, by_tokens ? 1 : PADDED };
        resident *padded = resident_create(GEMMUX_F32, PADDED, PADDED, 1, NAN);
        gemmux_matmul_options options = gemmux_matmul_defaults();
        gemmux_view scales;
        for (int t = 0; t < TOKENS; t++)
            for (int j = 0; j < 2; j++)
                padded->values[t * strides[0] + j * strides[1]] = (t + 1) * (j + 1);
        assert_ok(gemmux_view_strided(resident_view(padded)->data, GEMMUX_F32, 2, (int64_t[]){ TOKENS, 2 }, strides,
                                      &scales));
        options.a_blocks = (gemmux_blocks){ &scales, NULL, 1, 128 };
        resident *y =
            linear(GEMMUX_E4M3, GEMMUX_F32, TOKENS, 1, resident_create(GEMMUX_E4M3, OUT, 256, 1, 1), &options);
        for (int64_t t = 0; t < TOKENS; t++)
            resident_expect("y", y, t * OUT, OUT, 384 * ((double)t + 1));
    }
}
END_TEST

START_TEST(each_group_has_its_own_scale)
{
    static const int32_t rows[][3] = {
        { 512, 32, 4352 }, { 512, 64, 2304 }, { 512, 128, 1280 },    { 512, 256, 768 },   { 512, 0, 512 },
        { 321, 128, 579 }, { 512, 96, 1632 }, { 8256, 4096, 12480 }, { 8256, 8192, 8320 }
    }; /* k, group, result */
    resident_start(_i);
    for (int r = 0; r < TEST_COUNT(rows); r++) {
        const int32_t k = rows[r][0], group = rows[r][1], groups = group ? (k + group - 1) / group : 1;
        resident *scales = resident_create(GEMMUX_F16, OUT, groups, 1, 0);
        for (int i = 0; i < scales->count; i++)
            scales->values[i] = i % groups + 1;
        const gemmux_matmul_options options = scaled_by(scales, group);
        expect_for_any_tokens(test_format("groups of %d", group), GEMMUX_F16, GEMMUX_F32,
                              resident_create(GEMMUX_U4B8, OUT, k, 1, 1), &options, rows[r][2]);
    }
}
END_TEST

/* As compressed-tensors has them: output 8 w + j of group g is nibble j of word (w, g), and the last word is padded. */
START_TEST(zero_points_are_read_from_words_along_the_outputs)
{
    enum { WORDS = (OUT + 7) / 8 };
    resident_start(_i);
    for (int64_t groups = 1; groups <= 3; groups++) {
        resident *words = resident_create(GEMMUX_U4B8, WORDS, 8 * groups, 1, 7);
        gemmux_matmul_options options = scaled_by(resident_create(GEMMUX_BF16, OUT, groups, 1, 0.5), 128);
        gemmux_view zero_points;
        for (int64_t i = 0; i < OUT * groups; i++)
            words->values[i % OUT / 8 * 8 * groups + i / OUT * 8 + i % OUT % 8] =
                (double)((i % OUT + i / OUT) % 16 - 8);
        assert_ok(gemmux_view_strided(resident_view(words)->data, GEMMUX_U4B8, 3, (int64_t[]){ groups, 8, WORDS },
                                      (int64_t[]){ 8, 1, 8 * groups }, &zero_points));
        assert_ok(gemmux_view_group(&zero_points, 1, 2, &zero_points));
        options.b_blocks.zero_points = &zero_points;
        for (int64_t tokens = 1; tokens <= 17; tokens += 16) {
            resident *y = linear(GEMMUX_BF16, GEMMUX_F32, tokens, 1,
                                 resident_create(GEMMUX_U4B8, OUT, 128 * groups, 1, 1), &options);
            for (int64_t output = 0; output < OUT; output++) {
                int64_t expected = 0;
                for (int64_t g = 0; g < groups; g++)
                    expected += 64 * (9 - (output + g) % 16);
                resident_expect("y", y, (tokens - 1) * OUT + output, 1, (double)expected);
            }
        }
    }
}
END_TEST

static const struct {
    const char *name;
    gemmux_type in, out, codes, scales;
    int32_t group;
    double code, scale, global, expected;
} extremes[] = {
    { "NVFP4's least scale", GEMMUX_BF16, GEMMUX_F32, GEMMUX_E2M1, GEMMUX_E4M3, 16, 6, 0x1p-9, 1, 3 },
    { "NVFP4 before its global scale", GEMMUX_F16, GEMMUX_F16, GEMMUX_E2M1, GEMMUX_E4M3, 16, 6, 448, 0x1p-10, 672 },
    { "MXFP4 above f16", GEMMUX_F16, GEMMUX_F32, GEMMUX_E2M1, GEMMUX_E8M0, 32, -6, 0x1p40, 1, -1536 * 0x1p40 },
    { "MXFP4 below f16", GEMMUX_F16, GEMMUX_F32, GEMMUX_E2M1, GEMMUX_E8M0, 32, 0.5, 0x1p-40, 1, 0x1p-33 },
    { "the least int8", GEMMUX_BF16, GEMMUX_F32, GEMMUX_I8, GEMMUX_BF16, 0, -128, 0.25, 1, -8192 },
    { "a subnormal e4m3", GEMMUX_F32, GEMMUX_F32, GEMMUX_E4M3, GEMMUX_F32, 0, -0x3p-9, 2, 1, -3 },
    { "an e4m3 NaN", GEMMUX_BF16, GEMMUX_F32, GEMMUX_E4M3, GEMMUX_F32, 0, NAN, 1, 1, NAN },
    { "the largest e5m2", GEMMUX_BF16, GEMMUX_F32, GEMMUX_E5M2, GEMMUX_F32, 128, 57344, 0x1p-8, 1, 57344 },
};

START_TEST(weight_neither_overflows_nor_vanishes)
{
    enum { K = 256 };
    resident_start(_i);
    for (int r = 0; r < TEST_COUNT(extremes); r++) {
        const int32_t group = extremes[r].group;
        gemmux_matmul_options options =
            scaled_by(resident_create(extremes[r].scales, OUT, group ? K / group : 1, 1, extremes[r].scale), group);
        options.scale_b = resident_view(RESIDENT(GEMMUX_F32, extremes[r].global));
        expect_for_any_tokens(extremes[r].name, extremes[r].in, extremes[r].out,
                              resident_create(extremes[r].codes, OUT, K, 1, extremes[r].code), &options,
                              extremes[r].expected);
    }
}
END_TEST

START_TEST(int8_weights_take_a_scale_for_each_output)
{
    resident_start(_i);
    gemmux_matmul_options options = gemmux_matmul_defaults();
    options.scale_b = resident_view(resident_create(GEMMUX_F32, 1, OUT, 1, 0.125));
    expect_for_any_tokens("int8", GEMMUX_BF16, GEMMUX_BF16, resident_create(GEMMUX_I8, OUT, 128, 1, 100), &options,
                          1600);
}
END_TEST

static const struct {
    const char *blames;
    gemmux_type codes, scales, zero_points, out;
    int64_t ld, scale_rows, scale_columns;
    int32_t group;
} bad_weights[] = {
    { "block_scale_b has 3 rows, but b's 64 rows in blocks of 32 need 2", GEMMUX_U4B8, GEMMUX_F16, 0, GEMMUX_F32, 64, 4,
      3, 32 },
    { "block_scale_b has 2 rows, but b's 64 rows in blocks of 128 need 1", GEMMUX_U4B8, GEMMUX_F16, 0, GEMMUX_F32, 64,
      4, 2, 128 },
    { "block_scale_b has 1 columns, but b's 4 columns", GEMMUX_U4B8, GEMMUX_F16, 0, GEMMUX_F32, 64, 1, 2, 32 },
    { "the blocks of block_scale_b have -32 rows", GEMMUX_U4B8, GEMMUX_F16, 0, GEMMUX_F32, 64, 4, 2, -32 },
    { "the column stride of b is 65, but that of a 4-bit type must be 1 or even", GEMMUX_E2M1, GEMMUX_F16, 0,
      GEMMUX_F32, 65, 4, 2, 32 },
    { "block_scale_b is i8, but block scales are", GEMMUX_U4B8, GEMMUX_I8, 0, GEMMUX_F32, 64, 4, 2, 32 },
    { "only a factor of 8 or 4 bits has blocks", GEMMUX_BF16, GEMMUX_F16, 0, GEMMUX_F32, 64, 4, 2, 32 },
    { "zero_point_b is i8 and b is u4b8", GEMMUX_U4B8, GEMMUX_F16, GEMMUX_I8, GEMMUX_F32, 64, 4, 2, 32 },
    { "zero_point_b is e2m1 and b is e2m1", GEMMUX_E2M1, GEMMUX_F16, GEMMUX_E2M1, GEMMUX_F32, 64, 4, 2, 32 },
    { "b is e8m0, which is only for block scales", GEMMUX_E8M0, GEMMUX_F16, 0, GEMMUX_F32, 64, 4, 2, 32 },
    { "d is u4b8, which is only for factors", GEMMUX_U4B8, GEMMUX_F16, 0, GEMMUX_U4B8, 64, 4, 2, 32 },
    { "go with neither f64 nor i32", GEMMUX_U4B8, GEMMUX_F16, 0, GEMMUX_F64, 64, 4, 2, 32 },
};

START_TEST(bad_weight_is_refused_by_name)
{
    const int64_t rows = bad_weights[_i].scale_rows, columns = bad_weights[_i].scale_columns;
    gemmux_matmul_options options =
        scaled_by(resident_create(bad_weights[_i].scales, rows, columns, 1, 1), bad_weights[_i].group);
    resident *y = resident_create(bad_weights[_i].out, 2, 4, 1, 7);
    gemmux_view weights;
    if (bad_weights[_i].zero_points)
        options.b_blocks.zero_points =
            resident_transpose(resident_create(bad_weights[_i].zero_points, rows, columns, 1, 1));
    assert_ok(gemmux_view_strided(resident_view(resident_create(GEMMUX_F32, 4, 65, 1, 1))->data, bad_weights[_i].codes,
                                  2, (int64_t[]){ 64, 4 }, (int64_t[]){ 1, bad_weights[_i].ld }, &weights));
    assert_refused("weight",
                   gemmux_matmul(NULL, resident_view(resident_create(GEMMUX_F32, 2, 64, 1, 1)), &weights,
                                 resident_view(y), &options, NULL),
                   bad_weights[_i].out == GEMMUX_F64 ? GEMMUX_ERROR_UNSUPPORTED : GEMMUX_ERROR_ARGUMENT,
                   bad_weights[_i].blames);
    resident_expect("y", y, 0, y->count, 7);
}
END_TEST

START_TEST(view_of_codes_starts_on_a_byte)
{
    const resident *codes = resident_create(GEMMUX_U4B8, 4, 8, 1, 0);
    gemmux_view slice;
    assert_ok(gemmux_view_slice(&codes->view, 1, 6, 2, 1, &slice));
    ck_assert_ptr_eq(slice.data, codes->memory.data + 3);
    assert_refused("odd", gemmux_view_slice(&codes->view, 1, 5, 2, 1, &slice), GEMMUX_ERROR_LAYOUT,
                   "the middle of a byte");
}
END_TEST

Suite *quantized_suite(void)
{
    Suite *suite = suite_create("quantized");
    TCase *tcase = test_case(suite, "quantized");
    resident_add(tcase, scales_of_fp8_blocks_are_multiplied_in_f32);
    resident_add(tcase, scales_of_tokens_lie_either_way_round_among_padding);
    resident_add(tcase, each_group_has_its_own_scale);
    resident_add(tcase, zero_points_are_read_from_words_along_the_outputs);
    resident_add(tcase, weight_neither_overflows_nor_vanishes);
    resident_add(tcase, int8_weights_take_a_scale_for_each_output);
    test_add_table(tcase, bad_weight_is_refused_by_name, bad_weights);
    tcase_add_test(tcase, view_of_codes_starts_on_a_byte);
    return suite;
}
