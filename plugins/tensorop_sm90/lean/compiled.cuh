/* Instantiates both kernels of an arithmetic. */
#pragma once

#include "plugins/tensorop_sm90/lean/kernel.cuh"
#include "plugins/tensorop_sm90/lean/paced/kernel.cuh"

namespace hopper::lean
{

template <class Math>
Kernels compiled()
{
    if constexpr (Math::promotes)
        return { gemm<Math>, nullptr };
    else
        return { gemm<Math>, paced::gemm<Math> };
}

/* The four arithmetics of a 16-bit type. */
template <class Type, gemmux_type TYPE>
Kernels compiled_for_majors(bool x_mn_major, bool y_mn_major)
{
    if (y_mn_major)
        return x_mn_major ? compiled<Arithmetic<Type, 2, TYPE, true, true>>()
                          : compiled<Arithmetic<Type, 2, TYPE, false, true>>();
    return x_mn_major ? compiled<Arithmetic<Type, 2, TYPE, true, false>>() : compiled<Arithmetic<Type, 2, TYPE>>();
}

} // namespace hopper::lean
