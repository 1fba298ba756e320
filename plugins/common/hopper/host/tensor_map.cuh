/* TMA's tensor maps. A plan keeps them encoded, since setting an address takes a quarter of the time of encoding. */
#pragma once

#include <cuda.h>
#include <gemmux/plugin.h>
#include <initializer_list>

namespace hopper
{

/* The dimensions are the contiguous side, the other side, and the batch modes. */
struct TensorMapRecipe {
    int dimensions; /* 5, unless a kernel with fewer batch modes lowers it */
    CUtensorMapL2promotion promotion;
    CUtensorMapDataType type;
    CUtensorMapSwizzle swizzle;
    cuuint64_t extents[5], strides[4];
    cuuint32_t box[5];

    /* For the plain `rows` x `columns` matrices of `operand`, in boxes of `box_rows` rows of `span` bytes. An f32
     * operand that `rounds_to_tf32` is rounded to nearest on the way in, where the tensor core would truncate. */
    TensorMapRecipe(const gemmux_operand &operand, int64_t rows, int64_t columns, const int64_t *batch, int span,
                    int box_rows, bool rounds_to_tf32 = false);

    /* The map is of no use until `set_addresses` has pointed it at a matrix. */
    gemmux_status encode(CUtensorMap *map) const;
};

struct MapAddress {
    CUtensorMap &map;
    const void *address;
    bool is_used = true; /* else the map need not be encoded */
};

gemmux_status set_addresses(std::initializer_list<MapAddress> maps);

/* Whether TMA can address a plain operand. */
bool tma_can_reach(const gemmux_operand &operand);

/* A problem's aux as an operand, and whether it has D's type, and columns that TMA can address. */
gemmux_operand aux_operand(const gemmux_problem &problem);
bool tma_can_reach_aux(const gemmux_problem &problem);

} // namespace hopper
