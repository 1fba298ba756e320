/* The planar epilogue's cases, which the host and the GPU run with the same code. */
#ifndef GEMMUX_TESTS_PLANAR_CASES_H
#define GEMMUX_TESTS_PLANAR_CASES_H

#include "plugins/common/epilogue/planar.h"
#include "tests/support/support.h"

enum { PLANAR_MAX_COUNT = 8 };

typedef struct planar_case {
    gemmux_type output, arithmetic;
    int count;
    bool has_beta; /* without it C is NaN, which would show if it were read */
} planar_case;

typedef struct planar_result {
    float real[PLANAR_MAX_COUNT], imag[PLANAR_MAX_COUNT];
} planar_result;

static const planar_case planar_cases[] = {
    { GEMMUX_F32, GEMMUX_F32, 4, true },  { GEMMUX_F32, GEMMUX_F32, 8, true },  { GEMMUX_F32, GEMMUX_F32, 8, false },
    { GEMMUX_F16, GEMMUX_F32, 4, true },  { GEMMUX_F16, GEMMUX_F32, 8, true },  { GEMMUX_F16, GEMMUX_F32, 8, false },
    { GEMMUX_F16, GEMMUX_F16, 4, true },  { GEMMUX_F16, GEMMUX_F16, 8, true },  { GEMMUX_F16, GEMMUX_F16, 8, false },
    { GEMMUX_BF16, GEMMUX_F32, 4, true }, { GEMMUX_BF16, GEMMUX_F32, 8, true }, { GEMMUX_BF16, GEMMUX_F32, 8, false },
};

/* Alpha is 2 + i and beta 1 - i, and D takes the place of C. */
GEMMUX_INLINE planar_result planar_case_run(planar_case row)
{
    const gemmux_c32 alpha = { 2, 1 }, beta = { row.has_beta ? 1.0F : 0, row.has_beta ? -1.0F : 0 };
    planar_result sum = { { 0 }, { 0 } }, result = sum;
    union {
        float single[PLANAR_MAX_COUNT];
        uint16_t half[PLANAR_MAX_COUNT];
    } real = { { 0 } }, imag = { { 0 } };

    for (int j = 0; j < row.count; j++) {
        sum.real[j] = (float)(2 * j);
        sum.imag[j] = (float)(3 * j % 6 - 3);
        gemmux_store_f32(row.output, &real, j, row.has_beta ? (float)(7 * j % 9 - 4) : NAN);
        gemmux_store_f32(row.output, &imag, j, row.has_beta ? (float)((5 * j + 2) % 9 - 4) : NAN);
    }
    gemmux_planar_epilogue(row.output, row.arithmetic, row.count, alpha, sum.real, sum.imag, beta, &real, &imag, &real,
                           &imag);
    for (int j = 0; j < row.count; j++) {
        result.real[j] = gemmux_load_f32(row.output, &real, j);
        result.imag[j] = gemmux_load_f32(row.output, &imag, j);
    }
    return result;
}

static inline void planar_case_check(int index, const planar_result *got)
{
    static const planar_result with_beta = { { -3, 10, 11, 15, 16, 20, 30, 25 }, { -4, 2, -4, 11, 5, 2, 5, 11 } };
    static const planar_result without_beta = { { 3, 4, 11, 12, 19, 20, 27, 28 }, { -6, 2, -2, 6, 2, 10, 6, 14 } };
    const planar_result *want = planar_cases[index].has_beta ? &with_beta : &without_beta;

    for (int j = 0; j < planar_cases[index].count; j++)
        ck_assert_msg(got->real[j] == want->real[j] && got->imag[j] == want->imag[j],
                      "case %d, element %d: (%g, %g), not (%g, %g)", index, j, got->real[j], got->imag[j],
                      want->real[j], want->imag[j]);
}

/* 2049 - 2048 into f16: 1 in f32 arithmetic, and 0 in f16, which has no 2049. */
GEMMUX_INLINE float planar_cancellation(gemmux_type arithmetic)
{
    const gemmux_c32 one = { 1, 0 };
    const float sum_real = 2049, sum_imag = 0;
    uint16_t real = gemmux_f32_to_f16(-2048), imag = 0;

    gemmux_planar_epilogue(GEMMUX_F16, arithmetic, 1, one, &sum_real, &sum_imag, one, &real, &imag, &real, &imag);
    return gemmux_f16_to_f32(real);
}

#endif
