/* The way between a thread's accumulators and memory that suits any C or D. */
#pragma once

#include "plugins/common/ptx/predicated.cuh"
#include "plugins/layer_sm90/device/share.cuh"

namespace layer
{

/* A thread's own elements of C or D, of any type and alignment. In f32 a warp covers whole sectors. */
template <bool SWAPPED>
class Elements
{
    const Matrix &matrix;
    const bool has_pairs;
    char *first;
    int rows_left, columns_left;

    /* Calls `use(i, its address, whether it exists)` for every STEP-th value of a subtile. */
    template <int SIZE, int STEP = 1, class Use>
    DEVICE void for_each(int subtile, Use use) const
    {
        const int64_t row_stride = SWAPPED ? matrix.token_stride : SIZE,
                      column_stride = SWAPPED ? SIZE : materialize_64(matrix.token_stride);
        const int left = materialize(columns_left - subtile * SUBTILE_COLUMNS);
        char *start = first + subtile * SUBTILE_COLUMNS * column_stride;
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES; i += STEP) {
            const int row = i / 2 % 2 * 8, column = i / 4 * 8 + i % 2;
            use(i, in_global(start) + row * row_stride + column * column_stride, row < rows_left && column < left);
        }
    }

  public:
    DEVICE Elements(const Params &params, const Matrix &matrix, const Share<SWAPPED> &share, bool has_pairs)
        : matrix(matrix), has_pairs(SWAPPED && has_pairs)
    {
        const bool is_gated = !SWAPPED && params.epilogue.is_gated;
        const int row = threadIdx.x % GROUP_THREADS / 32 * (is_gated ? 8 : 16) + threadIdx.x % 32 / 4,
                  column = threadIdx.x % 4 * 2;
        first = matrix.at(share.group, share.m + (SWAPPED ? column : row), share.n + (SWAPPED ? row : column));
        rows_left = min(share.rows() - row, is_gated ? 1 : 16), columns_left = share.columns() - column;
    }

    /* Nothing waits for the bits until they are used. */
    DEVICE void fetch(int subtile, uint32_t (&bits)[SUBTILE_VALUES]) const
    {
        if (matrix.type != GEMMUX_F32)
            for_each<2>(subtile,
                        [&](int i, char *from, bool exists) { bits[i] = ld_global_or<uint16_t>(exists, from, 0); });
        else
            fetch_f32(subtile, bits);
    }

    DEVICE void fetch_f32(int subtile, uint32_t (&bits)[SUBTILE_VALUES]) const
    {
        if (has_pairs)
            for_each<4, 2>(subtile, [&](int i, char *from, bool exists) { ld_global_8_if(exists, bits + i, from); });
        else
            for_each<4>(subtile,
                        [&](int i, char *from, bool exists) { bits[i] = ld_global_or<uint32_t>(exists, from, 0); });
    }

    DEVICE void store(int subtile, const Values &values) const
    {
        const auto narrow = [&](int i) {
            return matrix.type == GEMMUX_F16 ? gemmux_f32_to_f16(values[i]) : gemmux_f32_to_bf16(values[i]);
        };
        if (matrix.type != GEMMUX_F32)
            for_each<2>(subtile, [&](int i, char *to, bool exists) {
                st_global_if(exists, reinterpret_cast<uint16_t *>(to), narrow(i));
            });
        else
            store_f32(subtile, values);
    }

    DEVICE void store_f32(int subtile, const Values &values) const
    {
        if (has_pairs)
            for_each<4, 2>(subtile, [&](int i, char *to, bool exists) {
                st_global_if(exists, reinterpret_cast<double *>(to),
                             __hiloint2double(__float_as_int(values[i + 1]), __float_as_int(values[i])));
            });
        else
            for_each<4>(subtile, [&](int i, char *to, bool exists) {
                st_global_if(exists, reinterpret_cast<uint32_t *>(to), __float_as_uint(values[i]));
            });
    }
};

} // namespace layer
