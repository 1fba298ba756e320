/* Doubles. The smallest tile serves tall and thin products, whose memory it reads in longer pieces. */
#include "plugins/common/ampere/compiled.cuh"
#include "plugins/tensorop_sm80/epilogue.cuh"
#include "plugins/tensorop_sm80/kernels.cuh"

ampere::Kernels ampere::f64_kernels()
{
    using Doubles = Family<RealEpilogue<double, GEMMUX_F64>, GEMMUX_F64, GEMMUX_F64, F64>;
    const char *summary = "f64 on the FP64 tensor cores";
    static const gemmux_kernel *const kernels[] = {
        Doubles::kernel<Tile<128, 64, 2, 2, 128, 3, 2>>("f64_128x64", summary, 0, { 1.00, 1900, 2000, 5100, 140 }),
        Doubles::kernel<Tile<64, 64, 2, 2, 128, 4, 3>>("f64_64x64", summary, 0, { 1.11, 600, 600, 4600, 0 }),
        Doubles::kernel<Tile<32, 32, 2, 2, 256, 3, 4>>("f64_32x32", summary, 0, { 1.12, 0, 300, 3300, 390 }),
        nullptr,
    };
    return kernels;
}
