/* The compiled forms of the kernel. */
#pragma once

#include "plugins/skinny/stream/params.cuh"

namespace skinny
{

struct Variant {
    Kernel kernel;
    int width;             /* the most that a strip of the short side may be */
    int log_swizzle_lines; /* so many neighbouring lines are swizzled alike */
    int resident_warps;    /* that a multiprocessor has registers for */
};

inline int widest_variant(int element_size)
{
    return element_size == 2 ? 96 : 32;
}

/* The narrowest that takes inputs of this type and a strip of this width, or null. */
const Variant *find_variant(gemmux_type type, gemmux_math math, int64_t width);

} // namespace skinny
