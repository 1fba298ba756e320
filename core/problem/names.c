/* Types, features and problems in words, for logs, errors and explanations. */
#include "core/problem/names.h"
#include "core/base/integer.h"
#include "core/problem/problem.h"
#include "core/text/text.h"

#include <inttypes.h>

enum { SPELLINGS = 5 };

/* The first name of each is gemmux's own. NumPy and PyTorch name complex types by the size of both parts. */
static const char *const names[][SPELLINGS] = {
    [GEMMUX_F16] = { "f16", "fp16", "float16", "half" },
    [GEMMUX_BF16] = { "bf16", "bfloat16" },
    [GEMMUX_F32] = { "f32", "fp32", "float32", "float", "single" },
    [GEMMUX_F64] = { "f64", "fp64", "float64", "double" },
    [GEMMUX_E4M3] = { "e4m3", "fp8_e4m3", "float8_e4m3fn" },
    [GEMMUX_E5M2] = { "e5m2", "fp8_e5m2", "float8_e5m2" },
    [GEMMUX_I8] = { "i8", "int8", "s8" },
    [GEMMUX_I32] = { "i32", "int32", "s32" },
    [GEMMUX_C16] = { "c16", "complex32" },
    [GEMMUX_CBF16] = { "cbf16" },
    [GEMMUX_C32] = { "c32", "complex64" },
    [GEMMUX_C64] = { "c64", "complex128" },
    [GEMMUX_PLANAR_F16] = { "planar_f16" },
    [GEMMUX_PLANAR_BF16] = { "planar_bf16" },
    [GEMMUX_PLANAR_F32] = { "planar_f32" },
    [GEMMUX_PLANAR_F64] = { "planar_f64" },
};
enum { TYPE_END = sizeof names / sizeof *names };

const char *gemmux_type_name(gemmux_type type)
{
    return type >= 0 && type < TYPE_END ? names[type][0] : NULL;
}

gemmux_type gemmux_type_parse(const char *name)
{
    static const char *const modules[] = { "torch.", "numpy.", "np." };
    for (size_t i = 0; name && i < sizeof modules / sizeof *modules; i++)
        name += gemmux_starts_with(name, modules[i]) ? strlen(modules[i]) : 0;
    for (gemmux_type type = 0; name && type < TYPE_END; type++)
        for (int i = 0; i < SPELLINGS && names[type][i]; i++)
            if (gemmux_same_name(name, names[type][i]))
                return type;
    return GEMMUX_NO_TYPE;
}

static const struct {
    uint64_t bit;
    const char *name;
} feature_names[] = {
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
};
enum { NAMED_FEATURES = sizeof feature_names / sizeof *feature_names };

const char *gemmux_feature_name(uint64_t features)
{
    const int lowest = __builtin_ctzll(features);
    for (int i = 0; i < NAMED_FEATURES; i++)
        if (feature_names[i].bit == UINT64_C(1) << lowest)
            return feature_names[i].name;
    return gemmux_type_name(lowest);
}

void gemmux_problem_format(const gemmux_problem *problem, char *text, size_t size)
{
    const uint64_t said_otherwise =
        GEMMUX_FEATURE_MIXED_INPUTS | GEMMUX_FEATURE_EMPTY_K | GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BATCH_MODES;
    text[0] = '\0';
    gemmux_append(text, size, "%s %s", problem->device == GEMMUX_DEVICE_CUDA ? "cuda" : "cpu",
                  gemmux_type_name(problem->a.type));
    if (problem->b.type != problem->a.type)
        gemmux_append(text, size, " x %s", gemmux_type_name(problem->b.type));
    if (problem->d.type != problem->a.type)
        gemmux_append(text, size, " -> %s", gemmux_type_name(problem->d.type));
    gemmux_append(text, size, " %s %" PRId64 "x%" PRId64 "x%" PRId64, gemmux_trans_names[gemmux_trans_of(problem)],
                  problem->m, problem->n, problem->k);
    for (int mode = 0; mode < GEMMUX_BATCH_MODES && problem->batch[mode] > 1; mode++)
        gemmux_append(text, size, "%s%" PRId64, mode == 0 ? ", batch " : "x", problem->batch[mode]);
    if (problem->math != GEMMUX_MATH_DEFAULT)
        gemmux_append(text, size, ", %s", gemmux_math_names[problem->math]);
    for (int tensor = 0; tensor < GEMMUX_OPERANDS; tensor++) {
        const gemmux_operand *operand = gemmux_operand_of(problem, tensor);
        if (operand->type != GEMMUX_NO_TYPE && gemmux_operand_align(operand) < GEMMUX_MAX_ALIGN)
            gemmux_append(text, size, ", %c aligned to %d", "ABCD"[tensor], gemmux_operand_align(operand));
    }
    for (int i = 0; i < NAMED_FEATURES; i++)
        if (problem->features & ~said_otherwise & feature_names[i].bit)
            gemmux_append(text, size, ", %s", feature_names[i].name);
}
