/* The tables of types and features, and the words in which rules, workloads and the command speak of a problem. */
#ifndef GEMMUX_CORE_PROBLEM_NAMES_H
#define GEMMUX_CORE_PROBLEM_NAMES_H

#include "core/base/sized.h"

#include <gemmux/plugin.h>

enum { GEMMUX_TYPE_NAMES = 5 };

/* Indexed by gemmux_type. NumPy and PyTorch name complex types by the size of both parts. */
static const struct {
    gemmux_type twin; /* planar for interleaved and the reverse, which the adapter converts; a real type is its own */
    const char *names[GEMMUX_TYPE_NAMES]; /* gemmux's own comes first */
} gemmux_types[] = {
    [GEMMUX_F16] = { GEMMUX_F16, { "f16", "fp16", "float16", "half" } },
    [GEMMUX_BF16] = { GEMMUX_BF16, { "bf16", "bfloat16" } },
    [GEMMUX_F32] = { GEMMUX_F32, { "f32", "fp32", "float32", "float", "single" } },
    [GEMMUX_F64] = { GEMMUX_F64, { "f64", "fp64", "float64", "double" } },
    [GEMMUX_E4M3] = { GEMMUX_E4M3, { "e4m3", "fp8_e4m3", "float8_e4m3fn" } },
    [GEMMUX_E5M2] = { GEMMUX_E5M2, { "e5m2", "fp8_e5m2", "float8_e5m2" } },
    [GEMMUX_I8] = { GEMMUX_I8, { "i8", "int8", "s8" } },
    [GEMMUX_I32] = { GEMMUX_I32, { "i32", "int32", "s32" } },
    [GEMMUX_C16] = { GEMMUX_PLANAR_F16, { "c16", "complex32" } },
    [GEMMUX_CBF16] = { GEMMUX_PLANAR_BF16, { "cbf16" } },
    [GEMMUX_C32] = { GEMMUX_PLANAR_F32, { "c32", "complex64" } },
    [GEMMUX_C64] = { GEMMUX_PLANAR_F64, { "c64", "complex128" } },
    [GEMMUX_PLANAR_F16] = { GEMMUX_C16, { "planar_f16" } },
    [GEMMUX_PLANAR_BF16] = { GEMMUX_CBF16, { "planar_bf16" } },
    [GEMMUX_PLANAR_F32] = { GEMMUX_C32, { "planar_f32" } },
    [GEMMUX_PLANAR_F64] = { GEMMUX_C64, { "planar_f64" } },
    [GEMMUX_U4B8] = { GEMMUX_U4B8, { "u4b8", "uint4b8", "int4" } },
    [GEMMUX_E2M1] = { GEMMUX_E2M1, { "e2m1", "fp4", "float4_e2m1fn" } },
    [GEMMUX_E8M0] = { GEMMUX_E8M0, { "e8m0", "float8_e8m0fnu" } },
};
enum { GEMMUX_FIRST_TYPE = GEMMUX_NO_TYPE + 1, GEMMUX_TYPES = sizeof gemmux_types / sizeof *gemmux_types };

/* The features other than types. */
static const struct {
    uint64_t bit;
    const char *name;
} gemmux_features[] = {
    { GEMMUX_FEATURE_MIXED_INPUTS, "mixed input types" },
    { GEMMUX_FEATURE_BETA, "beta" },
    { GEMMUX_FEATURE_SEPARATE_C, "C apart from D" },
    { GEMMUX_FEATURE_DEVICE_SCALARS, "scalars on the device" },
    { GEMMUX_FEATURE_EMPTY_K, "k = 0" },
    { GEMMUX_FEATURE_BATCH, "batches" },
    { GEMMUX_FEATURE_BATCH_MODES, "several batch modes" },
    { GEMMUX_FEATURE_POINTER_ARRAYS, "pointer arrays" },
    { GEMMUX_FEATURE_ANY_STRIDES, "general strides" },
    { GEMMUX_FEATURE_NESTED, "nested axes" },
    { GEMMUX_FEATURE_SWIZZLED, "swizzles" },
    { GEMMUX_FEATURE_CONJUGATE, "conjugation" },
    { GEMMUX_FEATURE_BIAS, "bias" },
    { GEMMUX_FEATURE_SCALES, "scales" },
    { GEMMUX_FEATURE_RELU, "ReLU" },
    { GEMMUX_FEATURE_GELU_TANH, "GELU (tanh)" },
    { GEMMUX_FEATURE_GELU_ERF, "GELU (erf)" },
    { GEMMUX_FEATURE_SILU, "SiLU" },
    { GEMMUX_FEATURE_BATCH_INVARIANT, "batch invariance" },
    { GEMMUX_FEATURE_FILL, "a triangular D" },
    { GEMMUX_FEATURE_GROUPED, "groups" },
    { GEMMUX_FEATURE_GATHER, "gathering" },
    { GEMMUX_FEATURE_BLOCK_SCALES, "block scales" },
    { GEMMUX_FEATURE_ZERO_POINTS, "zero points" },
    { GEMMUX_FEATURE_MIXED_I8, "i8 by another type" },
    { GEMMUX_FEATURE_GATE, "a gate" },
    { GEMMUX_FEATURE_AUX, "an auxiliary tensor" },
    { GEMMUX_FEATURE_D_SUM, "sums beside D" },
    { GEMMUX_FEATURE_USER_EPILOGUE, "a user's epilogue" },
    { GEMMUX_FEATURE_MIRROR, "a mirrored D" },
};
enum { GEMMUX_FEATURES = sizeof gemmux_features / sizeof *gemmux_features };

/* The bits of every type and every feature. */
static inline uint64_t gemmux_features_all(void)
{
    uint64_t all = 0;
    for (gemmux_type type = GEMMUX_FIRST_TYPE; type < GEMMUX_TYPES; type++)
        all |= GEMMUX_FEATURE_TYPE(type);
    for (int i = 0; i < GEMMUX_FEATURES; i++)
        all |= gemmux_features[i].bit;
    return all;
}

/* The bits that had a meaning when a kernel of this `struct_size` was compiled. Any others in its `features` are
 * masked. A release that adds a bit also grows gemmux_kernel, and adds a row here. */
static inline uint64_t gemmux_features_known(uint64_t kernel_size)
{
    static const struct {
        uint64_t kernel_size, features;
    } releases[] = {
        { GEMMUX_FIRST_KERNEL_SIZE, GEMMUX_FIRST_FEATURES },
        { GEMMUX_SIZE_THROUGH(gemmux_kernel, epilogue), UINT64_C(0x3FF80000000E0000) }, /* 17 to 19, and 51 to 61 */
    };
    uint64_t known = 0;
    for (size_t i = 0; i < sizeof releases / sizeof *releases; i++)
        known |= kernel_size >= releases[i].kernel_size ? releases[i].features : 0;
    return known;
}

/* The feature of each activation. */
static const uint64_t gemmux_activation_features[] = {
    [GEMMUX_RELU] = GEMMUX_FEATURE_RELU,
    [GEMMUX_GELU_TANH] = GEMMUX_FEATURE_GELU_TANH,
    [GEMMUX_GELU_ERF] = GEMMUX_FEATURE_GELU_ERF,
    [GEMMUX_SILU] = GEMMUX_FEATURE_SILU,
};
enum { GEMMUX_ACTIVATIONS = sizeof gemmux_activation_features / sizeof *gemmux_activation_features };

/* For each math mode, the real types of input that it concerns. */
static const uint64_t gemmux_math_inputs[] = {
    [GEMMUX_MATH_DEFAULT] = UINT64_MAX,
    [GEMMUX_MATH_TF32] = GEMMUX_FEATURE_TYPE(GEMMUX_F32),
    [GEMMUX_MATH_FAST_ACCUM] = GEMMUX_FEATURE_TYPE(GEMMUX_E4M3) | GEMMUX_FEATURE_TYPE(GEMMUX_E5M2),
    [GEMMUX_MATH_SPLIT] = GEMMUX_FEATURE_TYPE(GEMMUX_F32),
    [GEMMUX_MATH_EMULATE] = GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_TYPE(GEMMUX_F64),
};
enum { GEMMUX_MATHS = sizeof gemmux_math_inputs / sizeof *gemmux_math_inputs };

/* The pattern that names no kernel, but leaves a rule's problems to another library. */
#define GEMMUX_DECLINE "decline"

/* What stands for no user's epilogue in rules and workloads. */
#define GEMMUX_NO_USER_EPILOGUE "none"

/* A NULL ends each list of names. */
static const char *const gemmux_device_names[] = { "auto", "cpu", "cuda", NULL };
static const char *const gemmux_math_names[] = { "default", "tf32", "fast_accum", "split", "emulate", NULL };
static const char *const gemmux_truth_names[] = { "false", "true", NULL };
static const char *const gemmux_operation_names[] = { "gemm",     "copy",  "dequantise",
                                                      "quantise", "solve", "multiply by a triangle of",
                                                      NULL };
static const char *const gemmux_fill_names[] = { "full", "lower", "upper", "mirrored", NULL };
static const char *const gemmux_ragged_names[] = { "none", "m", "n", "k", NULL };
static const char *const gemmux_factor_names[] = { "none", "a", "b", NULL };
static const char *const gemmux_factors_names[] = { "none", "a", "b", "both", NULL };
static const char *const gemmux_aux_names[] = { "none", "save", "residual", "derivative", "gated_derivative", NULL };
static const char *const gemmux_d_sum_names[] = { "none", "d", "a", "b", NULL };

static const char *const gemmux_epilogue_names[] = { "none", "bias",      "relu",     "bias_relu",
                                                     "gelu", "bias_gelu", "gelu_erf", "bias_gelu_erf",
                                                     "silu", "bias_silu", NULL };

/* R is conjugated but not transposed. */
static const char *const gemmux_trans_names[] = { "NN", "NT", "NR", "NC", "TN", "TT", "TR", "TC", "RN",
                                                  "RT", "RR", "RC", "CN", "CT", "CR", "CC", NULL };

/* An index into gemmux_truth_names. */
static inline int32_t gemmux_invariant_of(const gemmux_problem *problem)
{
    return (problem->flags & GEMMUX_BATCH_INVARIANT) != 0;
}

/* Indices into gemmux_factors_names. */
static inline int32_t gemmux_block_scales_of(const gemmux_problem *problem)
{
    return (problem->block_scale_a.type != GEMMUX_NO_TYPE) + 2 * (problem->block_scale_b.type != GEMMUX_NO_TYPE);
}

static inline int32_t gemmux_zero_points_of(const gemmux_problem *problem)
{
    return (problem->zero_point_a.type != GEMMUX_NO_TYPE) + 2 * (problem->zero_point_b.type != GEMMUX_NO_TYPE);
}

/* An index into gemmux_d_sum_names. */
static inline int32_t gemmux_d_sum_of(const gemmux_problem *problem)
{
    return problem->d_sum.type == GEMMUX_NO_TYPE ? 0 : 1 + problem->summed;
}

/* An index into gemmux_epilogue_names. */
static inline int32_t gemmux_epilogue_of(const gemmux_problem *problem)
{
    return 2 * problem->activation + (problem->bias.type != GEMMUX_NO_TYPE);
}

/* The reverse, once D has its type. The bias has m values. */
static inline void gemmux_epilogue_set(gemmux_problem *problem, int32_t epilogue)
{
    problem->activation = epilogue / 2;
    if (epilogue % 2)
        problem->bias = (gemmux_vector){ .type = gemmux_type_real(problem->d.type), .axis = GEMMUX_PER_ROW };
}

static inline int32_t gemmux_op_of(const gemmux_operand *operand)
{
    return gemmux_operand_is_transposed(operand) + (operand->flags & GEMMUX_CONJUGATE ? 2 : 0);
}

/* An index into gemmux_trans_names. */
static inline int32_t gemmux_trans_of(const gemmux_problem *problem)
{
    return 4 * gemmux_op_of(&problem->a) + gemmux_op_of(&problem->b);
}

/* What a rule means by `align`. */
static inline int32_t gemmux_align_of(const gemmux_problem *problem)
{
    const int32_t bits = GEMMUX_MAX_ALIGN | gemmux_operand_align(&problem->a) | gemmux_operand_align(&problem->b) |
                         gemmux_operand_align(gemmux_problem_c(problem)) | gemmux_operand_align(&problem->d);
    return bits & -bits;
}

#endif
