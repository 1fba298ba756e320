/* Doubles. The tile whose warps all lie along m suits tall blocks, and the smallest suits Gram matrices. */
#include "plugins/tensorop_sm80/kernels.cuh"
#include "plugins/tensorop_sm80/ragged/compiled.cuh"

ampere::Kernels ragged::f64_kernels()
{
    static const gemmux_kernel *const kernels[] = {
        compiled<Tile<64, 64, 2, 2, 1, 128, 3>, ampere::F64>("ragged_f64_64x64", ragged_costs.f64_64x64),
        compiled<Tile<64, 32, 4, 1, 1, 128, 5>, ampere::F64>("ragged_f64_64x32", ragged_costs.f64_64x32),
        compiled<Tile<48, 32, 1, 2, 4, 256, 2>, ampere::F64>("ragged_f64_48x32", ragged_costs.f64_48x32),
        compiled<Tile<32, 32, 2, 2, 2, 256, 3>, ampere::F64>("ragged_f64_32x32", ragged_costs.f64_32x32),
        compiled<Tile<16, 16, 1, 1, 4, 512, 5>, ampere::F64>("ragged_f64_16x16", ragged_costs.f64_16x16),
        nullptr,
    };
    return kernels;
}
