#include "plugins/tensorop_sm90/lean/compiled.cuh"

hopper::lean::Kernels hopper::lean::tf32_kernels()
{
    return compiled<Arithmetic<Tf32, 4, GEMMUX_F32>>();
}
