/* The compiled forms of the kernel, each with the folds at which it is used. */
#pragma once

#include "plugins/skinny/gemv/params.cuh"

namespace skinny::gemv
{

struct Variant {
    Kernel kernel;
    bool tensor_cores;
    int rows, width, depth; /* of a warp's chunk, along x, y and k */
    int fold;
    bool whole_lines; /* of the cache, in each load */
    int slab_bytes;
    int resident_warps; /* that a multiprocessor has registers for */
};

/* Those for one type and major order of the large operand. Of those with one depth, the narrower comes first. */
struct Variants {
    const Variant *first, *last;

    const Variant *begin() const
    {
        return first;
    }

    const Variant *end() const
    {
        return last;
    }
};

Variants variants_for(gemmux_type type, bool k_major);

} // namespace skinny::gemv
