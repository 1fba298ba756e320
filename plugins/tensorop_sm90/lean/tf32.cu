#include "plugins/tensorop_sm90/lean/kernel.cuh"

hopper::lean::Kernel hopper::lean::tf32_kernel()
{
    return gemm<Arithmetic<Tf32, 4, GEMMUX_F32>>;
}
