#include "plugins/tensorop_sm90/lean/compiled.cuh"

hopper::lean::Kernels hopper::lean::f16_kernels(bool x_mn_major, bool y_mn_major)
{
    return compiled_for_majors<F16, GEMMUX_F16>(x_mn_major, y_mn_major);
}
