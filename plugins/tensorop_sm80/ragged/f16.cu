/* f16 and bf16. The tile of 80 rows suits heads of 72. */
#include "plugins/tensorop_sm80/kernels.cuh"
#include "plugins/tensorop_sm80/ragged/compiled.cuh"

ampere::Kernels ragged::f16_kernels()
{
    using F16 = ampere::Half<GEMMUX_F16>;
    using Bf16 = ampere::Half<GEMMUX_BF16>;
    static const gemmux_kernel *const kernels[] = {
        compiled<Tile<128, 64, 2, 2, 1, 128, 3>, F16, Bf16>("ragged_f16_128x64", ragged_costs.f16_128x64),
        compiled<Tile<80, 64, 1, 4, 1, 128, 3>, F16, Bf16>("ragged_f16_80x64", ragged_costs.f16_80x64),
        compiled<Tile<64, 64, 2, 2, 1, 128, 4>, F16, Bf16>("ragged_f16_64x64", ragged_costs.f16_64x64),
        compiled<Tile<64, 32, 2, 2, 2, 256, 2>, F16, Bf16>("ragged_f16_64x32", ragged_costs.f16_64x32),
        nullptr,
    };
    return kernels;
}
