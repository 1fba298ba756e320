/* Compiles a ragged kernel from a tile and types of input, and describes it to the host. */
#pragma once

#include "plugins/tensorop_sm80/ragged/kernel.cuh"
#include "plugins/tensorop_sm80/ragged/variant.cuh"

namespace ragged
{

template <class Tile, class Type, class Twin = Type>
const gemmux_kernel *compiled(const char *name, const TileCosts &costs)
{
    static Variant variant = {
        gemm<Tile, Type, Twin>, Type::size,     Tile::m, Tile::n, Tile::warps_m, Tile::warps_n, Tile::warps_k,
        Tile::step_bytes,       Tile::resident, costs,   {}
    };
    return variant.listed(name);
}

} // namespace ragged
