#ifndef GEMMUX_BENCH_STRIDES_H
#define GEMMUX_BENCH_STRIDES_H

#include "bench/support/random.h"

#include <gemmux/problem.h>

typedef enum bench_padding {
    BENCH_PAD_TO_ALIGN,
    BENCH_PAD_NOTHING,
    BENCH_PAD_ODDLY,      /* and the first element may be unaligned as well */
    BENCH_PAD_AND_OFFSET, /* the strides are aligned, but the first element is not */
} bench_padding;

typedef struct bench_operand_recipe {
    gemmux_type type;
    int64_t rows, columns;
    uint64_t features; /* of those that concern one operand */
    bench_padding padding;
    bool transposed, is_output;
    bool is_ragged; /* the groups share one matrix */
    int free_axis;  /* an input may be broadcast along its rows, 0, or its columns, 1 */
} bench_operand_recipe;

/* Draws where an operand's elements lie. Two of them share a place only along a stride of 0. */
gemmux_operand bench_draw_operand(const gemmux_problem *problem, const bench_operand_recipe *recipe,
                                  bench_random *random);

/* The same for block scales or zero points. The recipe has their type, and the size of their factor. */
gemmux_tensor bench_draw_blocked(const gemmux_problem *problem, const bench_operand_recipe *recipe, int32_t block_rows,
                                 int32_t block_cols, bench_random *random);

#endif
