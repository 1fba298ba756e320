#include "plugins/tensorop_sm90/lean/kernel.cuh"

hopper::lean::Kernel hopper::lean::i8_kernel()
{
    return gemm<Arithmetic<I8, 1, GEMMUX_F32>>;
}
