/* How the direct_mma kernel deals a product out to warps. */
#pragma once

#include <gemmux/plugin.h>

namespace skinny::mma_tiles
{

constexpr int SIDE = 32;      /* of a warp's largest tile, and of a chunk of k */
constexpr int RUN = 8;        /* elements in 16 bytes */
constexpr int LINES = 4;      /* in which a lane has a run of a square of that side */
constexpr int MAX_CHUNKS = 4; /* of a warp, which loads them all at once */
constexpr int MAX_WARPS = 16, MAX_K = 1024;
constexpr int MAX_TILES = 4; /* of a block that does not split k: two lie along n, and four in a square */

/* For which there are registers. */
constexpr int most_warps(int chunks, bool splits)
{
    return !splits ? MAX_TILES : chunks > 2 ? MAX_WARPS / 2 : MAX_WARPS;
}

struct Config {
    int tile_m, tile_n, warps_k; /* in the order of the kernel's params */
    int chunks;
    int tiles;          /* in a block */
    float microseconds; /* infinite if no config suits the query's params */

    int tiles_m() const
    {
        return tiles == MAX_TILES ? 2 : 1;
    }
    int tiles_n() const
    {
        return tiles / tiles_m();
    }
};

extern const gemmux_param *const PARAMS[];

Config choose(const gemmux_query &query);

} // namespace skinny::mma_tiles
