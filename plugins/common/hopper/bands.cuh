/* The order in which persistent blocks take the tiles of a matrix. Those that run at once should cover a square of D,
 * which needs the least of X and Y, so tiles go in bands along x, of which the last may be narrower. */
#pragma once

#include "plugins/common/numeric/divisor.cuh"

namespace hopper
{

/* The width, in clusters of so many rows, that comes nearest to a square. */
inline int default_band(int cluster_rows, int64_t extent_y)
{
    constexpr int SIDE = 2048;
    return extent_y < SIDE ? 1 : (SIDE + cluster_rows - 1) / cluster_rows;
}

struct Bands {
    Divisor band_tiles, width, last_width;
    int last, tiles_y;

    static Bands of(int64_t tiles_x, int64_t tiles_y, int width)
    {
        const int last = int((tiles_x - 1) / width);
        return { Divisor::of(width * tiles_y), Divisor::of(width), Divisor::of(tiles_x - last * width), last,
                 int(tiles_y) };
    }

    /* Every other band runs backwards, so that it starts on the part of Y that is still in L2. */
    __host__ DEVICE int2 tile_at(int index) const
    {
        int band = index, y = band_tiles.take(band);
        const int x = band * width.value + (band == last ? last_width : width).take(y);
        return { x, band % 2 ? tiles_y - 1 - y : y };
    }
};

} // namespace hopper
