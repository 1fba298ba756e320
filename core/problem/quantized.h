/* Quantised factors: their types, their block scales and their zero points. */
#ifndef GEMMUX_CORE_PROBLEM_QUANTIZED_H
#define GEMMUX_CORE_PROBLEM_QUANTIZED_H

#include "core/problem/tensors.h"

/* The features that dequantising removes from a problem, beside the types of 8 bits. */
#define GEMMUX_QUANTIZED_FEATURES                                                                                      \
    (GEMMUX_FEATURE_TYPE(GEMMUX_U4B8) | GEMMUX_FEATURE_TYPE(GEMMUX_E2M1) | GEMMUX_FEATURE_BLOCK_SCALES |               \
     GEMMUX_FEATURE_ZERO_POINTS | GEMMUX_FEATURE_MIXED_I8)

/* Whether a factor of this type holds codes, as opposed to activations. */
static inline bool gemmux_type_is_code(gemmux_type type)
{
    return type == GEMMUX_E4M3 || type == GEMMUX_E5M2 || type == GEMMUX_I8 || gemmux_type_bits(type) == 4;
}

static inline bool gemmux_has_blocks(const gemmux_problem *problem)
{
    return (problem->block_scale_a.type | problem->block_scale_b.type | problem->zero_point_a.type |
            problem->zero_point_b.type) != GEMMUX_NO_TYPE;
}

/* Whether it has one of GEMMUX_QUANTIZED_FEATURES, before its `features` say so. */
static inline bool gemmux_is_quantized(const gemmux_problem *problem)
{
    const gemmux_type a = problem->a.type, b = problem->b.type;
    return gemmux_has_blocks(problem) || a >= GEMMUX_U4B8 || b >= GEMMUX_U4B8 || (a == GEMMUX_I8) != (b == GEMMUX_I8);
}

/* The narrowest type to which the codes of a valid problem may be dequantised, or GEMMUX_NO_TYPE if it has none to
 * dequantise. That is the activations' type, unless a scale could carry a value out of f16's range. */
static inline gemmux_type gemmux_dequantized_type(const gemmux_problem *problem)
{
    const bool in_a = gemmux_type_is_code(problem->a.type), in_b = gemmux_type_is_code(problem->b.type);
    if (in_a == in_b)
        return in_a && gemmux_is_quantized(problem) ? GEMMUX_BF16 : GEMMUX_NO_TYPE;
    if (gemmux_scalar_type(problem) != GEMMUX_F32)
        return GEMMUX_NO_TYPE;

    const gemmux_type codes = in_a ? problem->a.type : problem->b.type,
                      other = in_a ? problem->b.type : problem->a.type;
    const gemmux_type scale = in_a ? problem->block_scale_a.type : problem->block_scale_b.type;
    const bool fits_f16 =
        scale == GEMMUX_NO_TYPE || scale == GEMMUX_F16 || (scale == GEMMUX_E4M3 && gemmux_type_bits(codes) == 4);
    return other == GEMMUX_F16 && !fits_f16 ? GEMMUX_F32 : other;
}

/* Refuses blocks that do not suit their factor, and 4-bit layouts whose lines would not start on a byte. */
gemmux_status gemmux_quantized_check(const gemmux_problem *problem, int factor);

#endif
