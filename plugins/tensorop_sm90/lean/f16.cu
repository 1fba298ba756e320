#include "plugins/tensorop_sm90/lean/kernel.cuh"

hopper::lean::Kernel hopper::lean::f16_kernel(bool x_mn_major, bool y_mn_major)
{
    return kernel_for_majors<F16, GEMMUX_F16>(x_mn_major, y_mn_major);
}
