#include "plugins/tensorop_sm90/lean/compiled.cuh"

hopper::lean::Kernels hopper::lean::i8_kernels()
{
    return compiled<Arithmetic<I8, 1, GEMMUX_F32>>();
}
