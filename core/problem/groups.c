#include "core/problem/groups.h"

#include "core/base/error.h"

#include <inttypes.h>

static int letter_of(gemmux_ragged ragged)
{
    return (int)gemmux_dim_pick(ragged, 'm', 'n', 'k');
}

static gemmux_status check_gather(const gemmux_problem *problem)
{
    if (problem->gathered < GEMMUX_NO_FACTOR || problem->gathered > GEMMUX_FACTOR_B)
        return REFUSE("gathered is %d, which is not a gemmux_factor", problem->gathered);
    if (problem->gathered == GEMMUX_NO_FACTOR)
        return problem->gather_extent == 0 ? GEMMUX_OK : REFUSE("gather_extent is set, but no factor is gathered");
    if (problem->ragged == GEMMUX_NOT_GROUPED)
        return REFUSE("a factor is gathered, but no axis is ragged: only a grouped product gathers");

    const int factor = problem->gathered == GEMMUX_FACTOR_A ? GEMMUX_A : GEMMUX_B;
    const int64_t least = gemmux_dim_size(problem, problem->ragged) > 0;
    if (!gemmux_has_dim(factor, problem->ragged))
        return REFUSE("%s is gathered, but lacks the ragged axis %c", gemmux_tensors[factor].name,
                      letter_of(problem->ragged));
    if (problem->gather_extent < least || problem->gather_extent > INT32_MAX)
        return REFUSE("the gathered %s has %" PRId64 " tokens, but must have from %" PRId64 " to 2^31 - 1",
                      gemmux_tensors[factor].name, problem->gather_extent, least);
    return GEMMUX_OK;
}

gemmux_status gemmux_groups_check(const gemmux_problem *problem)
{
    const gemmux_ragged ragged = problem->ragged;
    if (ragged < GEMMUX_NOT_GROUPED || ragged > GEMMUX_RAGGED_K)
        return REFUSE("ragged is %d, which is not a gemmux_ragged", ragged);
    TRY(check_gather(problem));
    if (problem->batch[1] > 1 || problem->batch[2] > 1)
        return REFUSE("a grouped product has one batch mode, which counts its groups");
    if (gemmux_dim_size(problem, ragged) > INT32_MAX)
        return REFUSE("the ragged axis %c is longer than i32 offsets reach", letter_of(ragged));
    for (int operand = 0; operand < GEMMUX_OPERANDS && problem->batch[0] > 1; operand++)
        if (gemmux_has_dim(operand, ragged) && gemmux_operand_of(problem, operand)->batch_stride[0] != 0)
            return REFUSE("%s has the ragged axis %c, and so cannot also have a matrix for each group",
                          gemmux_tensors[operand].name, letter_of(ragged));
    return GEMMUX_OK;
}

gemmux_status gemmux_groups_check_routing(const gemmux_problem *problem, const gemmux_args *args)
{
    const int64_t total = gemmux_dim_size(problem, problem->ragged);
    int32_t end = 0;
    for (int64_t group = 0; group < problem->batch[0]; end = args->offsets[group++]) {
        const int32_t next = args->offsets[group];
        if (next < end)
            return REFUSE("offsets[%" PRId64 "] is %d, but its group starts at %d", group, next, end);
        if (next > total)
            return REFUSE("offsets[%" PRId64 "] is %d, but there are only %" PRId64 " tokens", group, next, total);
    }
    for (int32_t i = 0; problem->gathered != GEMMUX_NO_FACTOR && i < end; i++)
        if (args->gather[i] < 0 || args->gather[i] >= problem->gather_extent)
            return REFUSE("gather[%d] is %d, but the gathered factor has %" PRId64 " tokens", i, args->gather[i],
                          problem->gather_extent);
    return GEMMUX_OK;
}
