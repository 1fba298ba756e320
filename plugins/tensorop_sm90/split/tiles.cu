/* The table of split kernels. */
#include "plugins/tensorop_sm90/epilogue.cuh"
#include "plugins/tensorop_sm90/split/family.cuh"
#include "plugins/tensorop_sm90/split/kernels.cuh"

namespace split
{
namespace
{

template <class Epilogue, int COLUMNS>
gemmux_kernel kernel(const char *name)
{
    using Chosen = hopper::Tile<2, COLUMNS, 1, PIECES>;
    static const hopper::Variant variant = { reinterpret_cast<const void *>(gemm_if_in_range<Epilogue, Chosen>),
                                             Chosen::shape(), std::is_same_v<Epilogue, ComplexEpilogue>, nullptr,
                                             [](const hopper::Variant &, const gemmux_problem &) { return 0; } };
    return describe(name, variant);
}

} // namespace

void add_kernels(hopper::KernelTable &table)
{
    static const gemmux_kernel kernels[] = {
        kernel<hopper::RealEpilogue, 128>("split_f32_128x128"),
        kernel<hopper::RealEpilogue, 96>("split_f32_128x96"),
        kernel<ComplexEpilogue, 128>("split_c32_64x128"),
        kernel<ComplexEpilogue, 96>("split_c32_48x128"),
    };
    for (const gemmux_kernel &kernel : kernels)
        table.add(kernel);
}

} // namespace split
