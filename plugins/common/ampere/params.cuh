/* What the host tells the kernel. */
#pragma once

#include "plugins/common/numeric/divisor.cuh"

#include <gemmux/problem.h>

namespace ampere
{

/* A block's share of the work. */
struct WorkTile {
    int row, column; /* of its tile's corner in D */
    int batch[GEMMUX_BATCH_MODES];
    int split, first_step, steps;
    bool to_workspace;
};

/* The tiles of some columns of D. Blocks take them in bands a few tiles high, so that those that run together share
 * their inputs in L2. */
struct Schedule {
    Divisor tiles, splits, batch[GEMMUX_BATCH_MODES - 1];
    Divisor band_tiles, band_height, last_band_height;
    int last_band, first_column;
    int steps, longer_splits; /* so many splits have one step more */

    DEVICE WorkTile place(int block, int tile_m, int tile_n) const
    {
        WorkTile at;
        int band = tiles.take(block);
        at.split = splits.take(block);
        at.batch[0] = batch[0].take(block);
        at.batch[1] = batch[1].take(block);
        at.batch[2] = block;

        int across = band_tiles.take(band);
        const int down = (band == last_band ? last_band_height : band_height).take(across);
        at.row = (band * band_height.value + down) * tile_m;
        at.column = first_column + across * tile_n;
        at.first_step = at.split * steps + min(at.split, longer_splits);
        at.steps = steps + (at.split < longer_splits);
        return at;
    }
};

/* An operand, a bias or a scale. Absent if its type is GEMMUX_NO_TYPE. */
struct Tensor {
    const void *planes[2];
    int64_t row_stride, col_stride, batch_stride[GEMMUX_BATCH_MODES]; /* in bytes */
    gemmux_type type;
    bool batched, pointer_array, conjugate;

    DEVICE char *at(const WorkTile &place, uint32_t row, uint32_t column, int plane = 0) const
    {
        char *matrix = static_cast<char *>(const_cast<void *>(planes[plane]));
        if (batched) {
#pragma unroll
            for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++)
                matrix += uint32_t(place.batch[mode]) * batch_stride[mode];
            if (pointer_array)
                matrix = *reinterpret_cast<char **>(matrix);
        }
        return matrix + row * row_stride + column * col_stride;
    }
};

/* A or B, with its rows or columns as the rows of a matrix that has k columns. */
struct Input : Tensor {
    bool k_major;
};

struct Scalars {
    gemmux_scalar alpha, beta;
    bool has_product, reads_c;
    bool keeps_d; /* the result is D as it stands, down to the bits of its NaNs */

    static __host__ __device__ Scalars of(gemmux_scalar alpha, gemmux_scalar beta, bool only_updates)
    {
        const bool has_product = alpha.real != 0 || alpha.imag != 0;
        return { alpha, beta, has_product, beta.real != 0 || beta.imag != 0,
                 only_updates && !has_product && beta.real == 1 && beta.imag == 0 };
    }
};

struct Params {
    Schedule schedules[2]; /* of the first blocks, which finish their tiles, and of those that write `partials` */
    uint32_t finishing_blocks;
    int m, n, k, step_depth;
    gemmux_fill fill;
    bool aligned;         /* A and B, to whole chunks */
    bool only_updates;    /* C is D, and there is neither bias nor activation */
    bool last_step_first; /* even in a tile that has no edge */
    Input a, b;
    Scalars scalars;
    const void *device_alpha, *device_beta;
    gemmux_type scalar_type;
    gemmux_activation activation;
    Tensor d, c, bias, scale_a, scale_b, partials;
    int64_t split_stride;

    DEVICE WorkTile place(int tile_m, int tile_n) const
    {
        const bool late = blockIdx.x >= finishing_blocks;
        WorkTile at = schedules[late].place(blockIdx.x - (late ? finishing_blocks : 0), tile_m, tile_n);
        at.to_workspace = late;
        return at;
    }
};

/* A kernel's tile, as the host sees it. */
struct TileShape {
    int m, n, step_bytes, threads, shared_bytes;
    int resident; /* blocks for which a multiprocessor has registers */
    bool through_l1;
    int upper_shared_bytes = 0; /* under an upper fill, whose runs start on the diagonal and read on past the tile */
};

} // namespace ampere
