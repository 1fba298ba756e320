/* Problems and their features in words, for logs, errors and explanations. */
#include "core/problem/names.h"
#include "core/base/integer.h"
#include "core/problem/problem.h"
#include "core/text/text.h"

#include <inttypes.h>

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
