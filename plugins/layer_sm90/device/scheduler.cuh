/* Which tiles a block takes. Each of its producer warps works that out for itself. */
#pragma once

#include "plugins/layer_sm90/device/block.cuh"

namespace layer
{

/* The tiles of a mirrored D. Each block of rows of X meets the rows of Y as far as its own end. */
class TriangleFinder
{
    int x_end = 0, tiles_before = 0, tiles = 0;

  public:
    template <bool SWAPPED>
    DEVICE bool find(const Params &params, int index, Tile &tile)
    {
        const int side = params.tiling.m;
        while (index >= tiles_before + tiles) {
            if (x_end >= side)
                return false;
            x_end += X_ROWS;
            tiles_before += tiles;
            tiles = ceil_div(min(x_end, side), params.y_rows);
        }
        const int x = x_end - X_ROWS, y = (index - tiles_before) * params.y_rows, end = min(x_end, side);
        tile = SWAPPED ? Tile{ 0, y, x, end - x, 0, params.tiling.k }
                       : Tile{ 0, x, y, min(end - y, params.y_rows), 0, params.tiling.k };
        return true;
    }
};

template <class Math>
class Scheduler
{
    const Block &block;
    const Params &params = block.params;
    TileFinder finder{ params.tiling };
    TriangleFinder triangle;
    int index = blockIdx.y;

  public:
    int round = 0;

    DEVICE explicit Scheduler(const Block &block) : block(block)
    {
        if (!Math::splits_groups_along_k && Math::form.resident() == 1 && params.tickets &&
            params.tiling.ragged == GEMMUX_RAGGED_N)
            finder.mix_groups();
    }

    /* False past the last tile. */
    DEVICE bool find(Tile &tile)
    {
        if (Math::form.a_bits == 16 && params.finish == MIRRORED)
            return triangle.find<Math::form.swapped>(params, index, tile);
        const bool is_piece = !Math::form.swapped && index >= params.whole_tiles;
        int later = index - params.whole_tiles;
        const int passed = is_piece ? params.pieces.take(later) * params.piece_width : 0;
        if (!finder.find(is_piece ? params.whole_tiles + later : index, tile))
            return false;
        if (is_piece)
            tile.n += passed, tile.n_count = min(tile.n_count - passed, params.piece_width);
        return !is_piece || tile.n_count > 0;
    }

    /* Tiles of groups differ in size, so where there are many, a block draws its next only when it is ready for it.
     */
    DEVICE void advance()
    {
        if (params.tickets) {
            const uint32_t ticket = block.ticket(round % 2);
            if (threadIdx.x == 0)
                shared_at<int>(ticket) = atomicAdd(in_global(params.tickets), 1);
            bar_sync(PRODUCERS_BARRIER, GROUP_THREADS);
            index = __shfl_sync(~0U, shared_at<int>(ticket), 0);
        }
        index += params.clusters;
        round++;
    }
};

} // namespace layer
