/* Doubles. Many widths let a product of few tiles fill its waves. The smallest tile serves tall and thin products,
 * whose memory it reads in longer pieces. */
#include "plugins/common/ampere/compiled.cuh"
#include "plugins/common/ampere/real_epilogue.cuh"
#include "plugins/tensorop_sm80/kernels.cuh"

ampere::Kernels ampere::f64_kernels()
{
    using Doubles = Family<RealEpilogue<double, GEMMUX_F64>, GEMMUX_F64, GEMMUX_F64, F64>;
    using ThroughL1 = Family<RealEpilogue<double, GEMMUX_F64>, GEMMUX_F64, GEMMUX_F64, F64ThroughL1>;
    const char *summary = "f64 on the FP64 tensor cores";
    static const gemmux_kernel *const kernels[] = {
        Doubles::kernel<Tile<128, 64, 2, 2, 128, 3, 2>>("f64_128x64", summary, 0, ampere_costs.f64_128x64),
        ThroughL1::kernel<Tile<128, 64, 2, 2, 128, 3, 2>>(
            "f64_128x64_l1", "f64 whose leading dimension is 2 past a multiple of 4", 0, ampere_costs.f64_128x64_l1),
        Doubles::kernel<Tile<128, 64, 4, 2, 256, 3, 1>>("f64_128x64_alone",
                                                        "f64, with eight warps for a tile that has an SM to itself", 0,
                                                        ampere_costs.f64_128x64_alone),
        Doubles::kernel<Tile<64, 96, 2, 2, 128, 4, 2>>("f64_64x96", summary, 0, ampere_costs.f64_64x96),
        Doubles::kernel<Tile<64, 64, 2, 2, 128, 4, 3>>("f64_64x64", summary, 0, ampere_costs.f64_64x64),
        Doubles::kernel<Tile<64, 48, 4, 1, 128, 4, 3>>("f64_64x48", summary, 0, ampere_costs.f64_64x48),
        Doubles::kernel<Tile<64, 32, 2, 2, 256, 3, 3>>("f64_64x32", summary, 0, ampere_costs.f64_64x32),
        Doubles::kernel<Tile<32, 32, 2, 2, 256, 3, 4>>("f64_32x32", summary, 0, ampere_costs.f64_32x32),
        nullptr,
    };
    return kernels;
}
