/* What the general epilogue needs beside itself in a grouped product. */
#ifndef GEMMUX_COMMON_EPILOGUE_GROUPED_H
#define GEMMUX_COMMON_EPILOGUE_GROUPED_H

#include "plugins/common/epilogue/general.h"
#include "plugins/common/numeric/factor.h"

/* What a kernel implements beside GEMMUX_GENERAL_FEATURES if it also follows this header, factor.h and part.h. */
#define GEMMUX_EXTENDED_FEATURES                                                                                       \
    (GEMMUX_FEATURE_FILL | GEMMUX_FEATURE_GROUPED | GEMMUX_FEATURE_GATHER | GEMMUX_CODE_FEATURES |                     \
     GEMMUX_FEATURE_MIXED_I8)

/* gemmux_epilogue_at for a matrix that covers `depth` of k, which a group without tokens leaves empty. */
GEMMUX_INLINE gemmux_epilogue gemmux_epilogue_over(const gemmux_problem *problem, const gemmux_args *args,
                                                   int64_t batch, gemmux_range depth)
{
    gemmux_epilogue epilogue = gemmux_epilogue_at(problem, args, batch);
    if (depth.first == depth.end) {
        epilogue.has_product = 0;
        epilogue.keeps_d =
            gemmux_is_in_place(problem) && epilogue.reads_c && epilogue.beta.real == 1 && epilogue.beta.imag == 0;
    }
    return epilogue;
}

/* Whether the gathered factor has a scale for each of its tokens. */
GEMMUX_INLINE int gemmux_gathers_scales(const gemmux_problem *problem)
{
    const gemmux_vector *scale = problem->gathered == GEMMUX_FACTOR_A ? &problem->scale_a : &problem->scale_b;
    return problem->gathered != GEMMUX_NO_FACTOR && scale->axis == problem->ragged;
}

/* If so, the epilogue for the one token of an element of D: its scales are moved so that the token finds its own. */
GEMMUX_INLINE gemmux_epilogue gemmux_epilogue_of_token(gemmux_epilogue epilogue, const gemmux_args *args, int64_t row,
                                                       int64_t column)
{
    const int of_a = epilogue.problem->gathered == GEMMUX_FACTOR_A;
    const int64_t token = of_a ? row : column;
    const int64_t shift = gemmux_gathered(args->gather, epilogue.problem->gather_extent, token) - token;
    if (of_a)
        epilogue.scale_a = (const float *)epilogue.scale_a + shift;
    else
        epilogue.scale_b = (const float *)epilogue.scale_b + shift;
    return epilogue;
}

#endif
