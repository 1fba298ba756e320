#include "plugins/tensorop_sm90/lean/kernel.cuh"

hopper::lean::Kernel hopper::lean::bf16_kernel(bool x_mn_major, bool y_mn_major)
{
    return kernel_for_majors<Bf16, GEMMUX_BF16>(x_mn_major, y_mn_major);
}
