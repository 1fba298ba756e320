/* tensorop_sm90: real products on Hopper's tensor cores. The kernel is plugins/common/hopper/device/kernel.cuh. */
#include "plugins/common/hopper/host/table.cuh"
#include "plugins/tensorop_sm90/family.cuh"
#include "plugins/tensorop_sm90/lean/table.cuh"
#include "plugins/tensorop_sm90/split/kernels.cuh"

namespace hopper
{
namespace
{

constexpr uint64_t FEATURES =
    GEMMUX_FEATURE_TYPE(GEMMUX_F16) | GEMMUX_FEATURE_TYPE(GEMMUX_BF16) | GEMMUX_FEATURE_TYPE(GEMMUX_F32) |
    GEMMUX_FEATURE_TYPE(GEMMUX_E4M3) | GEMMUX_FEATURE_TYPE(GEMMUX_E5M2) | GEMMUX_FEATURE_TYPE(GEMMUX_I8) |
    GEMMUX_FEATURE_TYPE(GEMMUX_I32) | GEMMUX_FEATURE_MIXED_INPUTS | GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_SEPARATE_C |
    GEMMUX_FEATURE_DEVICE_SCALARS | GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BATCH_MODES | GEMMUX_FEATURE_BIAS |
    GEMMUX_FEATURE_SCALES | GEMMUX_FEATURE_RELU | GEMMUX_FEATURE_GELU_TANH | GEMMUX_FEATURE_GELU_ERF |
    GEMMUX_FEATURE_SILU | GEMMUX_FEATURE_BATCH_INVARIANT;

bool is_fp8(gemmux_type type)
{
    return type == GEMMUX_E4M3 || type == GEMMUX_E5M2;
}

const char *refuses(const Variant &variant, const gemmux_problem &problem)
{
    const gemmux_type in = problem.a.type;
    if (in != problem.b.type && !(is_fp8(in) && is_fp8(problem.b.type)))
        return "only the two FP8 types can be mixed";
    if (in == GEMMUX_I32 || (problem.d.type == GEMMUX_I32 && in != GEMMUX_I8))
        return "i32 is only the result of i8";
    if (in == GEMMUX_F32 && problem.math != GEMMUX_MATH_TF32)
        return "f32 needs the math mode tf32";
    if (gemmux_type_size(in) == 1 && (variant.x_is_mn_major(problem) || variant.y_is_mn_major(problem)))
        return "8-bit inputs must be contiguous along k";
    if (in == GEMMUX_F32 && variant.y_is_mn_major(problem))
        return variant.swapped ? "an f32 A must be contiguous along k" : "an f32 B must be contiguous along k";
    if (is_fp8(in) && problem.math != GEMMUX_MATH_FAST_ACCUM && !can_promote(variant.shape))
        return "this tile has no registers left for accurate FP8 sums";
    return nullptr;
}

int main_loop(const Variant &variant, const gemmux_problem &problem)
{
    const gemmux_type x = variant.for_x(problem.a.type, problem.b.type),
                      y = variant.for_y(problem.a.type, problem.b.type);
    if (is_fp8(x))
        return (problem.math == GEMMUX_MATH_FAST_ACCUM ? LOOP_FP8_FAST : LOOP_FP8) + (x == GEMMUX_E5M2) * X_BIT +
               (y == GEMMUX_E5M2) * Y_BIT;
    if (gemmux_type_size(x) == 2)
        return (x == GEMMUX_F16 ? LOOP_F16 : LOOP_BF16) + variant.x_is_mn_major(problem) * X_BIT +
               variant.y_is_mn_major(problem) * Y_BIT;
    return x == GEMMUX_F32 ? LOOP_TF32 + variant.x_is_mn_major(problem) * X_BIT : LOOP_I8;
}

} // namespace
} // namespace hopper

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    using namespace hopper;
    static KernelTable &table = *new KernelTable; /* never destroyed: exit handlers may still multiply */
    plugin_host = host;
    if (!*table.kernels()) {
        lean::add_kernels(table);
        /* Tiles of middle size come first: a good estimate lets the cost model reject the others sooner. */
        const Compiled tiles[] = {
            compiled<1, 64>(),  compiled<2, 128>(), compiled<2, 64>(),  compiled<2, 96>(),  compiled<1, 96>(),
            compiled<2, 160>(), compiled<2, 256>(), compiled<2, 192>(), compiled<2, 224>(), compiled<3, 192>(),
            compiled<3, 160>(), compiled<2, 32>(),  compiled<1, 32>(),
        };
        for (const Compiled &tile : tiles)
            table.add({ reinterpret_cast<const void *>(tile.function), tile.shape, false, refuses, main_loop },
                      FEATURES, "f16, bf16, FP8, i8 and TF32 with any epilogue");
        split::add_kernels(table);
    }
    static const gemmux_plugin plugin = { sizeof plugin, "Hopper tensor cores: TMA, wgmma and clusters",
                                          table.kernels() };
    return &plugin;
}
