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

static void format_batch(const gemmux_problem *problem, char *text, size_t size)
{
    if (problem->ragged != GEMMUX_NOT_GROUPED)
        gemmux_append(text, size, ", %" PRId64 " group%s along %s", problem->batch[0], problem->batch[0] > 1 ? "s" : "",
                      gemmux_ragged_names[problem->ragged]);
    if (problem->gathered != GEMMUX_NO_FACTOR)
        gemmux_append(text, size, ", %c gathered from %" PRId64, problem->gathered == GEMMUX_FACTOR_A ? 'A' : 'B',
                      problem->gather_extent);
    for (int mode = 0; !problem->ragged && mode < GEMMUX_BATCH_MODES && problem->batch[mode] > 1; mode++)
        gemmux_append(text, size, "%s%" PRId64, mode == 0 ? ", batch " : "x", problem->batch[mode]);
}

static void format_block_scales(const gemmux_problem *problem, int factor, char *text, size_t size)
{
    const gemmux_tensor *scale = gemmux_blocked_of(problem, gemmux_block_scale_of(factor));
    if (scale->type != GEMMUX_NO_TYPE)
        gemmux_append(text, size, ", %s scales for each %" PRId64 "x%" PRId64 " of %c", gemmux_type_name(scale->type),
                      scale->block_rows ? scale->block_rows : gemmux_rows_of(problem, factor),
                      scale->block_cols ? scale->block_cols : gemmux_cols_of(problem, factor), 'A' + factor);
}

void gemmux_problem_format(const gemmux_problem *problem, char *text, size_t size)
{
    const uint64_t said_otherwise = GEMMUX_FEATURE_MIXED_INPUTS | GEMMUX_FEATURE_EMPTY_K | GEMMUX_FEATURE_BATCH |
                                    GEMMUX_FEATURE_BATCH_MODES | GEMMUX_FEATURE_FILL | GEMMUX_FEATURE_GROUPED |
                                    GEMMUX_FEATURE_GATHER | GEMMUX_FEATURE_BLOCK_SCALES | GEMMUX_FEATURE_MIXED_I8 |
                                    GEMMUX_FEATURE_AUX | GEMMUX_FEATURE_D_SUM;
    text[0] = '\0';
    gemmux_append(text, size, "%s %s", problem->device == GEMMUX_DEVICE_CUDA ? "cuda" : "cpu",
                  gemmux_type_name(problem->a.type));
    if (problem->b.type != problem->a.type)
        gemmux_append(text, size, " x %s", gemmux_type_name(problem->b.type));
    if (problem->d.type != problem->a.type)
        gemmux_append(text, size, " -> %s", gemmux_type_name(problem->d.type));
    gemmux_append(text, size, " %s %" PRId64 "x%" PRId64 "x%" PRId64, gemmux_trans_names[gemmux_trans_of(problem)],
                  problem->m, problem->n, problem->k);
    format_batch(problem, text, size);
    if (gemmux_is_triangle(problem->fill))
        gemmux_append(text, size, ", %s triangle", gemmux_fill_names[problem->fill]);
    for (int factor = GEMMUX_A; factor <= GEMMUX_B; factor++)
        format_block_scales(problem, factor, text, size);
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
    if (problem->aux_use != GEMMUX_NO_AUX)
        gemmux_append(text, size, ", %s aux: %s", gemmux_type_name(problem->aux.type),
                      gemmux_aux_names[problem->aux_use]);
    if (problem->d_sum.type != GEMMUX_NO_TYPE)
        gemmux_append(text, size, ", the sum of each %s of %c",
                      problem->d_sum.axis == GEMMUX_PER_ROW ? "row" : "column", "DAB"[problem->summed]);
}
