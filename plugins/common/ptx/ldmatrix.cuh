/* ldmatrix, stmatrix and movmatrix: 8 x 8 matrices of 16-bit values, as the fragments of a warp. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"

/* Loads four 8 x 8 matrices of 16-bit values. Lane l gives the address of row l % 8 of matrix l / 8. */
template <bool TRANSPOSED>
DEVICE void ldmatrix_x4(uint32_t row, uint32_t &first, uint32_t &second, uint32_t &third, uint32_t &fourth)
{
#define LDMATRIX(form)                                                                                                 \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"                            \
                 : "=r"(first), "=r"(second), "=r"(third), "=r"(fourth)                                                \
                 : "r"(row)                                                                                            \
                 : "memory")
    if constexpr (TRANSPOSED)
        LDMATRIX(".trans");
    else
        LDMATRIX("");
#undef LDMATRIX
}

DEVICE void ldmatrix_x4(uint32_t row, uint32_t *pairs, bool transposed)
{
    if (transposed)
        ldmatrix_x4<true>(row, pairs[0], pairs[1], pairs[2], pairs[3]);
    else
        ldmatrix_x4<false>(row, pairs[0], pairs[1], pairs[2], pairs[3]);
}

template <int COUNT>
DEVICE void ldmatrix_x4(uint32_t (&pairs)[COUNT][4], uint32_t start, const uint32_t (&rows)[COUNT], bool transposed)
{
    if (transposed) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            ldmatrix_x4<true>(start + rows[i], pairs[i][0], pairs[i][1], pairs[i][2], pairs[i][3]);
    } else {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            ldmatrix_x4<false>(start + rows[i], pairs[i][0], pairs[i][1], pairs[i][2], pairs[i][3]);
    }
}

/* As ldmatrix_x4, for the rows that the first 16 lanes give. */
template <bool TRANSPOSED>
DEVICE void ldmatrix_x2(uint32_t row, uint32_t &first, uint32_t &second)
{
#define LDMATRIX(form)                                                                                                 \
    asm volatile("ldmatrix.sync.aligned.m8n8.x2" form ".shared.b16 {%0, %1}, [%2];"                                    \
                 : "=r"(first), "=r"(second)                                                                           \
                 : "r"(row)                                                                                            \
                 : "memory")
    if constexpr (TRANSPOSED)
        LDMATRIX(".trans");
    else
        LDMATRIX("");
#undef LDMATRIX
}

/* Stores four 8 x 8 matrices of 16-bit values. Lane l gives the address of row l % 8 of matrix l / 8. */
DEVICE void stmatrix_x4(uint32_t row, const uint32_t *pairs, bool transposed)
{
#define STMATRIX(form)                                                                                                 \
    asm volatile("stmatrix.sync.aligned.m8n8.x4" form ".shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(pairs[0]), \
                 "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])                                                           \
                 : "memory")
    if (transposed)
        STMATRIX(".trans");
    else
        STMATRIX("");
#undef STMATRIX
}

/* Transposes an 8 x 8 matrix of 16-bit values, of which lane l has pair l % 4 of row l / 4. */
DEVICE uint32_t movmatrix(uint32_t pair)
{
    asm("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pair));
    return pair;
}
