/* What the Hopper kernels accept, and their table. */
#include "plugins/common/hopper/host/choice.cuh"
#include "plugins/common/hopper/host/plan.cuh"
#include "plugins/common/orders.h"

#include <stdio.h>

namespace hopper
{
namespace
{

/* The epilogue reads these types, and writes them too. */
bool is_native(gemmux_type type)
{
    const gemmux_type plane = gemmux_type_is_planar(type) ? gemmux_type_real(type) : type;
    return plane == GEMMUX_NO_TYPE || plane == GEMMUX_F16 || plane == GEMMUX_BF16 || plane == GEMMUX_F32;
}

const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const Variant &variant = variant_of(self);
    const gemmux_problem &problem = *query->problem;
    if (query->device->sm != 90)
        return "it needs SM 90";
    if (const char *reason = variant.refuses(variant, problem))
        return reason;
    if (problem.d.type == GEMMUX_I32) {
        if (gemmux_problem_c(&problem)->type != GEMMUX_I32 || problem.activation != GEMMUX_NO_ACTIVATION ||
            problem.features & (GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES))
            return "an i32 result can have no epilogue but alpha, beta and an i32 C";
    } else if (!is_native(problem.d.type) || !is_native(problem.c.type) || !is_native(problem.bias.type)) {
        return "C, D and the bias must be f16, bf16 or f32";
    }
    if (!tma_can_reach(problem.a) || !tma_can_reach(problem.b))
        return "A and B must be aligned to 16 bytes, strides too";
    if (std::max({ problem.m, problem.n, problem.k }) > INT32_MAX - 2048)
        return "a side is too long for TMA's coordinates";

    Choice choice;
    if (const char *reason = choose(variant, *query, &choice))
        return reason;
    offer->microseconds = choice.microseconds;
    if (choice.splits * choice.cluster_k == 1)
        offer->summation_order = GEMMUX_ORDER_WGMMA;
    offer->workspace_size = gemmux_partials_bytes(&problem, choice.splits);
    return nullptr;
}

} // namespace

void KernelTable::add(Variant variant, uint64_t features, const char *summary)
{
    const int rows = variant.shape.rows(), columns = variant.shape.columns;
    for (int turn = 0; turn < (rows == columns ? 1 : 2); turn++) {
        Entry &entry = *new Entry{}; /* lasts as long as the process, as a plugin does */
        entry.variant = variant;
        entry.variant.swapped = turn == 1;
        const int m = turn ? columns : rows, n = turn ? rows : columns;
        snprintf(entry.name, sizeof entry.name, "%dx%d", m, n);
        entry.kernel = cuda_kernel<Plan, supports, prepare, run>(entry.name, summary, features,
                                                                 { m, n, MN_MAJOR_DEPTH }, PARAMS, &entry.variant);
        add(entry.kernel);
    }
}

} // namespace hopper
