/* Types, features and problems in words, for logs, errors and explanations. */
#include "core/problem/names.h"
#include "core/problem/problem.h"
#include "core/text/text.h"

#include <inttypes.h>

const char *gemmux_type_name(gemmux_type type)
{
    return type >= 0 && type < GEMMUX_TYPES ? gemmux_types[type].names[0] : NULL;
}

gemmux_type gemmux_type_parse(const char *name)
{
    static const char *const modules[] = { "torch.", "numpy.", "np." };
    for (size_t i = 0; name && i < sizeof modules / sizeof *modules; i++)
        name += gemmux_starts_with(name, modules[i]) ? strlen(modules[i]) : 0;
    for (gemmux_type type = 0; name && type < GEMMUX_TYPES; type++)
        for (int i = 0; i < GEMMUX_TYPE_NAMES && gemmux_types[type].names[i]; i++)
            if (gemmux_same_name(name, gemmux_types[type].names[i]))
                return type;
    return GEMMUX_NO_TYPE;
}

const char *gemmux_feature_name(uint64_t features)
{
    const int lowest = __builtin_ctzll(features);
    for (int i = 0; i < GEMMUX_FEATURES; i++)
        if (gemmux_features[i].bit == UINT64_C(1) << lowest)
            return gemmux_features[i].name;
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
    for (int i = 0; i < GEMMUX_FEATURES; i++)
        if (problem->features & ~said_otherwise & gemmux_features[i].bit)
            gemmux_append(text, size, ", %s", gemmux_features[i].name);
}
