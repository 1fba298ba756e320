#include "plugins/tensorop_sm90/lean/compiled.cuh"

namespace hopper::lean
{

template <gemmux_type NARROW, bool PROMOTES>
using E4m3 = Arithmetic<Fp8<false, false>, 1, NARROW, false, false, PROMOTES>;

Kernels e4m3_kernels(gemmux_type d_type, bool promotes)
{
    if (d_type == GEMMUX_F16)
        return promotes ? compiled<E4m3<GEMMUX_F16, true>>() : compiled<E4m3<GEMMUX_F16, false>>();
    return promotes ? compiled<E4m3<GEMMUX_BF16, true>>() : compiled<E4m3<GEMMUX_BF16, false>>();
}

} // namespace hopper::lean
