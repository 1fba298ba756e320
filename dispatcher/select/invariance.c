#include "dispatcher/select/invariance.h"

#include "core/base/integer.h"
#include "dispatcher/adapter/steps.h"

#include <stdlib.h>

/* Not even m may count: the tokens of a D with a single feature lie along it. */
enum { REFERENCE_SIDE = 4096 };

/* Leaves room for sizes of workspace to be added up. */
#define AMPLE_WORKSPACE (UINT64_C(1) << 56)

/* In the layout that all kernels like best: aligned, and contiguous along k. */
static void describe_reference(const gemmux_problem *problem, gemmux_problem *reference)
{
    const int64_t k = gemmux_min(problem->k, INT64_C(1) << 40), ld = gemmux_round_up(k, GEMMUX_MAX_ALIGN);
    *reference = (gemmux_problem){
        .struct_size = sizeof *reference,
        .device = problem->device,
        .math = problem->math,
        .beta = problem->beta,
        .activation = problem->activation,
        .m = REFERENCE_SIDE,
        .n = REFERENCE_SIDE,
        .k = k,
        .flags = problem->flags,
    };
    for (int tensor = 0; tensor < GEMMUX_OPERANDS; tensor++) {
        const gemmux_operand *operand = gemmux_operand_of(problem, tensor);
        const gemmux_tensor_spec *spec = &gemmux_tensors[tensor];
        const bool by_rows = spec->cols == GEMMUX_DIM_K;
        if (operand->type != GEMMUX_NO_TYPE)
            *gemmux_operand_of(reference, tensor) = (gemmux_operand){
                .type = operand->type,
                .flags = operand->flags & GEMMUX_CONJUGATE,
                .row_stride = by_rows ? ld : 1,
                .col_stride = by_rows ? 1 : gemmux_dim_pick(spec->rows, REFERENCE_SIDE, REFERENCE_SIDE, ld),
            };
    }
    for (int tensor = GEMMUX_OPERANDS; tensor < GEMMUX_TENSORS; tensor++)
        gemmux_vector_of(reference, tensor)->type = gemmux_type_of(problem, tensor);
    gemmux_problem_canonicalize(reference);
}

gemmux_status gemmux_required_order(const gemmux_chooser *chooser, const gemmux_request *request, uint64_t *order)
{
    *order = 0;
    if (!(request->problem->features & GEMMUX_FEATURE_BATCH_INVARIANT))
        return GEMMUX_OK;

    gemmux_problem problem;
    gemmux_choice choice;
    gemmux_step step;
    const char *pattern = chooser->own_order ? chooser->pattern : NULL;
    describe_reference(request->problem, &problem);
    const gemmux_request reference = { .problem = pattern ? request->problem : &problem,
                                       .device = request->device,
                                       .registry = request->registry,
                                       .workspace_limit = AMPLE_WORKSPACE };
    const gemmux_status status = gemmux_choose_reference(pattern, &reference, &choice);
    const bool found = choice.route.kernel && !gemmux_step_multiply(&reference, &choice.route, &step).cause;
    *order = found ? step.offer.summation_order : GEMMUX_UNKNOWN_ORDER;
    free(choice.rule);
    return status;
}
