/* The compiled forms of the kernel. */
#pragma once

#include "plugins/skinny/params.cuh"

namespace skinny
{

struct Variant {
    Kernel kernel;
    int width;             /* the most that the short side may be */
    int log_swizzle_lines; /* so many neighbouring lines are swizzled alike */
    int resident_warps;    /* that a multiprocessor has registers for */
};

/* The narrowest that takes inputs of this type and a short side of this size, or null. */
const Variant *find_variant(gemmux_type type, int64_t width);

} // namespace skinny
