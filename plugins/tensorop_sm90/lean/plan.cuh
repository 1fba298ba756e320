/* What the lean kernel keeps from `prepare` for `run`. */
#pragma once

#include "plugins/common/hopper/host/tensor_map.cuh"
#include "plugins/common/streaming.cuh"
#include "plugins/tensorop_sm90/lean/choice.cuh"

namespace hopper::lean
{

/* The boxes of a tile, of which the last may be narrower than the others. */
struct BoxRecipe : TensorMapRecipe {
    int side;
    cuuint32_t last_length; /* 0 if it needs no map of its own */

    /* Makes boxes of `length` along `dimension` end with a tile of `total`. */
    void narrow(int dimension, cuuint32_t total, cuuint32_t length)
    {
        side = dimension;
        box[side] = std::min(box[side], total);
        last_length = total > length ? std::min(box[side], total % length) : 0;
    }

    gemmux_status encode(const void *address, CUtensorMap *whole, CUtensorMap *last = nullptr) const
    {
        const gemmux_status status = TensorMapRecipe::encode(address, whole);
        if (status != GEMMUX_OK || last_length == 0)
            return status;
        TensorMapRecipe of_last = *this;
        of_last.box[side] = last_length;
        return of_last.encode(address, last);
    }
};

struct Plan {
    Params params;
    PacedParams paced_params;
    Kernels kernels;
    Launch launch;
    BoxRecipe x, y, c, d;
    bool stores_by_tma;
    Streaming streaming;
};

inline const Variant &variant_of(const gemmux_kernel *kernel)
{
    return *static_cast<const Variant *>(kernel->data);
}

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state);
gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state, const gemmux_args *args);

} // namespace hopper::lean
