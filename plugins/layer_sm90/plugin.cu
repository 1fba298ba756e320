/* layer_sm90: grouped, gated and quantised products on Hopper's tensor cores. The kernel is device/kernel.cuh. */
#include "plugins/common/orders.h"
#include "plugins/layer_sm90/host/plan.cuh"
#include "plugins/layer_sm90/host/training.cuh"

namespace layer
{
namespace
{

constexpr uint64_t FP8_FEATURES =
    SHARED_FEATURES | GEMMUX_FEATURE_TYPE(GEMMUX_E4M3) | GEMMUX_FEATURE_BLOCK_SCALES | GEMMUX_FEATURE_BATCH_INVARIANT;

const char *refuses_block_scales(const gemmux_problem &problem, bool swapped)
{
    const gemmux_tensor &a = problem.block_scale_a, &b = problem.block_scale_b;
    for (const gemmux_tensor *scales : { &a, &b }) {
        const int along_k = scales == &a ? a.block_cols : b.block_rows;
        if (uint64_t(scales == &a ? a.col_stride : b.row_stride) > MAX_SIDE)
            return "a stride of its block scales is negative or too long";
        if ((scales->type != GEMMUX_NO_TYPE && scales->type != GEMMUX_F32 && scales->type != GEMMUX_E8M0) ||
            (along_k != 0 && along_k != SCALE_BLOCK) || scales->row_run || scales->col_run)
            return "block scales must be f32 or e8m0, and cover 128 of k or all of it";
    }
    return swapped && a.block_rows % SCALE_BLOCK != 0 ? "each 128 outputs must share their block scales" : nullptr;
}

const char *refuses_types(Variant variant, const gemmux_problem &problem)
{
    if (variant == NARROW)
        return codes_refusal(problem);
    if (variant == PLAIN || variant == GRADIENT)
        return is_16_bit(problem.a.type) ? nullptr : "A and B must be f16 or bf16";
    return problem.a.type == GEMMUX_E4M3 ? refuses_block_scales(problem, variant == SWAPPED_FP8)
                                         : "A and B must be e4m3";
}

const char *refuses_layouts(Variant variant, const gemmux_problem &problem)
{
    const bool a_mn_major = !gemmux_operand_is_transposed(&problem.a),
               b_mn_major = gemmux_operand_is_transposed(&problem.b);
    if (variant == GRADIENT) {
        if (!a_mn_major || !b_mn_major || problem.ragged == GEMMUX_RAGGED_N)
            return "it takes NT products, with any groups along k";
    } else {
        if (b_mn_major || (a_mn_major && (variant != PLAIN || problem.gated)))
            return "A and B must be contiguous along k, but for 16-bit weights without a gate";
        if (problem.ragged == GEMMUX_RAGGED_K && (variant != FP8 || problem.gathered || problem.gated))
            return "it cannot take these groups along k";
    }
    return alignment_refusal(problem);
}

const char *refuses_mirror(const gemmux_problem &problem)
{
    const bool is_bare = !(problem.features & (GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES)) && !problem.activation;
    return is_mirrored(problem) && !(is_bare && has_usual_d(problem))
               ? "a mirrored D must have the inputs' type, aligned columns, and no epilogue but C"
               : nullptr;
}

const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_problem &problem = *query->problem;
    const Variant variant = variant_of(self);
    if (query->device->sm != 90)
        return "it needs SM 90";
    if (const char *reason = refuses_types(variant, problem))
        return reason;
    if (const char *reason = epilogue_refusal(problem))
        return reason;
    if (const char *reason = tiling_refusal(problem))
        return reason;
    if (const char *reason = refuses_layouts(variant, problem))
        return reason;
    if (const char *reason = refuses_mirror(problem))
        return reason;
    if (const char *reason = invariance_refusal(problem))
        return reason;
    if (const char *reason = training_refusal(variant, problem))
        return reason;
    const Choice choice = choose(variant, *query);
    if (choice.width == 0)
        return "its params ask for a width or a cluster that does not suit the problem";
    offer->microseconds = choice.microseconds;
    offer->workspace_size = choice.draws_tickets ? sizeof(int) : strip_sums_bytes(problem, choice);
    offer->summation_order = GEMMUX_ORDER_LAYER;
    return nullptr;
}

constexpr Variant VARIANTS[] = { PLAIN, GRADIENT, FP8, SWAPPED_FP8, NARROW };

constexpr gemmux_kernel entry(Variant variant, const char *name, const char *summary, uint64_t features, TileEdges tile)
{
    return cuda_kernel<Plan, supports, prepare, run>(name, summary, features, tile, PARAMS, &VARIANTS[variant]);
}

const gemmux_kernel KERNELS[] = {
    entry(PLAIN, "f16_128xN", "f16 and bf16: grouped, gated, mirrored, or with the epilogues of training",
          SHARED_FEATURES | GEMMUX_FEATURE_GATE | GEMMUX_FEATURE_BATCH_INVARIANT | GEMMUX_FEATURE_AUX |
              GEMMUX_FEATURE_D_SUM | GEMMUX_FEATURE_MIRROR,
          { 64, 128, 32 }),
    entry(GRADIENT, "f16_256x128", "their NT products: mirrored, with groups along k or a bias gradient",
          SHARED_FEATURES | GEMMUX_FEATURE_D_SUM | GEMMUX_FEATURE_MIRROR, { 128, 64, 64 }),
    entry(FP8, "fp8_128xN", "block-scaled e4m3, for few tokens, gates and weight gradients",
          FP8_FEATURES | GEMMUX_FEATURE_GATE, { 64, 48, 64 }),
    entry(SWAPPED_FP8, "fp8_256x128", "block-scaled e4m3, for many tokens", FP8_FEATURES, { 128, 64, 64 }),
    entry(NARROW, "narrow_128xN", "4-bit and 8-bit weights, decoded in registers",
          SHARED_FEATURES | NARROW_FEATURES | GEMMUX_FEATURE_GATE, { 64, 48, 64 }),
};

} // namespace
} // namespace layer

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    using layer::KERNELS;
    static const gemmux_kernel *const kernels[] = { &KERNELS[0], &KERNELS[1], &KERNELS[2],
                                                    &KERNELS[3], &KERNELS[4], nullptr };
    static const gemmux_plugin plugin = { sizeof plugin,
                                          "experts, gates and quantised weights on Hopper's tensor cores", kernels };
    plugin_host = host;
    return &plugin;
}
