/* planar_complex: complex products on split real and imaginary planes, in one pass over the operands. */
#include "plugins/common/hopper/host/table.cuh"
#include "plugins/planar_complex/ampere.cuh"
#include "plugins/planar_complex/planar.cuh"

namespace hopper
{
namespace
{

constexpr uint64_t FEATURES = GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_F16) | GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_BF16) |
                              GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_F32) | GEMMUX_FEATURE_CONJUGATE | GEMMUX_FEATURE_BETA |
                              GEMMUX_FEATURE_SEPARATE_C | GEMMUX_FEATURE_DEVICE_SCALARS | GEMMUX_FEATURE_BATCH |
                              GEMMUX_FEATURE_BATCH_MODES;

const char *refuses(const Variant &, const gemmux_problem &problem)
{
    if (problem.a.type == GEMMUX_PLANAR_F32)
        return "A and B must be planar_f16 or planar_bf16";
    return (problem.c.flags | problem.d.flags) & GEMMUX_CONJUGATE ? "only A and B can be conjugated" : nullptr;
}

int main_loop(const Variant &variant, const gemmux_problem &problem)
{
    return variant.x_is_mn_major(problem) * X_MN_MAJOR + variant.y_is_mn_major(problem) * Y_MN_MAJOR +
           ((problem.a.flags ^ problem.b.flags) & GEMMUX_CONJUGATE ? ONE_CONJUGATE : 0) +
           (problem.a.type == GEMMUX_PLANAR_BF16) * IN_BF16;
}

template <int GROUPS, int COLUMNS>
Variant variant()
{
    using Chosen = Tile<GROUPS, COLUMNS, 2>;
    return { reinterpret_cast<const void *>(gemm<Planar, Chosen>), Chosen::shape(), false, refuses, main_loop };
}

} // namespace
} // namespace hopper

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    using namespace hopper;
    static KernelTable &table = *new KernelTable; /* never destroyed: exit handlers may still multiply */
    plugin_host = host;
    if (!*table.kernels()) {
        for (const Variant &tile : { variant<2, 128>(), variant<2, 64>(), variant<1, 32>() })
            table.add(tile, FEATURES, "planar f16 and bf16 on Hopper, four products for each load");
        table.add(*ampere::planar_kernel());
    }
    static const gemmux_plugin plugin = { sizeof plugin, "planar complex on tensor cores", table.kernels() };
    return &plugin;
}
