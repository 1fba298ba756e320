#include "plugins/tensorop_sm90/lean/compiled.cuh"

hopper::lean::Kernels hopper::lean::bf16_kernels(bool x_mn_major, bool y_mn_major)
{
    return compiled_for_majors<Bf16, GEMMUX_BF16>(x_mn_major, y_mn_major);
}
