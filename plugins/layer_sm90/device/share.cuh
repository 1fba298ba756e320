/* A consumer group's part of a tile of D. It is finished a subtile of 64 x 32 at a time. */
#pragma once

#include "plugins/layer_sm90/device/block.cuh"

namespace layer
{

/* A thread's share of a subtile, in wgmma's order. A gated subtile has results only for the first of its two rows. */
using Values = float[SUBTILE_VALUES];

/* A group's share of a tile. */
template <bool SWAPPED>
struct Share {
    int group; /* of the product */
    int m, m_count, n, n_count;

    static DEVICE Share of(const Params &params, const Header &tile, int consumer)
    {
        const int m = tile.m + (SWAPPED ? 0 : consumer * (params.tiling.tile_m >> 1));
        const int n = tile.n + (SWAPPED ? consumer * GROUP_ROWS : 0);
        const int n_end = tile.n + tile.n_count;
        return SWAPPED ? Share{ tile.group, m, swapped_width(params, m, n_end), n, min(n_end - n, GROUP_ROWS) }
                       : Share{ tile.group, m, min(params.tiling.m - m, params.tiling.tile_m >> 1), n, tile.n_count };
    }

    /* It leaves out the block on the diagonal, which is computed whole. */
    DEVICE Share<!SWAPPED> mirror_image() const
    {
        return SWAPPED ? Share<!SWAPPED>{ group, n, n_count, m, min(m_count, (n & -X_ROWS) - m) }
                       : Share<!SWAPPED>{ group, n, min(n_count, (m & -X_ROWS) - n), m, m_count };
    }

    DEVICE int rows() const
    {
        return SWAPPED ? n_count : m_count;
    }
    DEVICE int columns() const
    {
        return rows() <= 0 ? 0 : SWAPPED ? m_count : n_count;
    }
};

} // namespace layer
