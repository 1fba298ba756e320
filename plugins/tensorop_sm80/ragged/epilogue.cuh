/* From a warp's accumulators to D, or to one split's partial sums. */
#pragma once

#include "plugins/common/ampere/types.cuh"
#include "plugins/common/epilogue/general.h"
#include "plugins/tensorop_sm80/ragged/panel.cuh"

namespace ragged
{

/* A block's tile of D. */
struct Place {
    uint32_t row, column, split, batch;
    int rows, columns;

    DEVICE char *corner(const Params &params, uint32_t size) const
    {
        const Matrix &d = params.d;
        return materialize(d.first + batch * d.batch_stride + split * params.split_stride + uint64_t(column) * d.ld +
                           uint64_t(row) * size);
    }
};

/* A lane's accumulators. Fragment (i, j) starts i turns of the warps down, and j across, from the lane's first. */
template <class Type, class Tile>
struct Sums {
    static constexpr int TURN_M = Type::rows * Tile::warps_m, TURN_N = 8 * Tile::warps_n;
    static constexpr int DOWN = Tile::m / TURN_M, ACROSS = Tile::n / TURN_N, COUNT = Type::rows / 4;

    int row, column;
    int across; /* the columns of fragments that the tile reaches */
    typename Type::Accumulators acc[DOWN][ACROSS] = {};

    /* Calls visit(i, j) for the fragments that the tile needs. */
    template <class Visit>
    DEVICE void for_fragments(Visit visit)
    {
#pragma unroll
        for (int i = 0; i < DOWN; i++)
#pragma unroll
            for (int j = 0; j < ACROSS; j++)
                if (j == 0 || j < across)
                    visit(i, j);
    }

    /* Calls visit(i, e, rows, columns) for the elements of the fragments (i, j), with their distances from the lane's
     * first. */
    template <class Visit>
    static DEVICE void for_elements(int j, Visit visit)
    {
#pragma unroll
        for (int odd = 0; odd < 2; odd++)
#pragma unroll
            for (int i = 0; i < DOWN; i++)
#pragma unroll
                for (int e = odd; e < COUNT; e += 2)
                    visit(i, e, i * TURN_M + e / 2 * 8, j * TURN_N + odd);
    }
};

/* For f32 accumulators. A fragment has at most one sector of a column, so C and D pass through a panel. */
template <class Type, class Tile>
class NarrowEpilogue
{
    template <int SIZE>
    using Output = Panel<SIZE, Tile::n, Tile::m * SIZE, output_pitch(Tile::m, SIZE), Tile::threads>;

    const Params &params;
    const Place &place;
    const uint32_t size, panel;
    char *const corner;

    template <int SIZE>
    DEVICE Lines lines() const
    {
        return { corner, params.d.ld, Output<SIZE>::pitch, CHUNK_BYTES - 1, 0 };
    }

    DEVICE const char *biases() const
    {
        return in_global(params.bias + place.batch * params.bias_stride + uint64_t(place.row) * size);
    }

    template <int SIZE>
    DEVICE void fetch_c() const
    {
        constexpr int LOG2_SHARERS = Output<SIZE>::log2_sharers(CHUNK_BYTES);
        const int bytes = place.rows * SIZE;
        const Cursor cursor(lines<SIZE>(), place.columns, bytes, bytes, LOG2_SHARERS, CHUNK_BYTES);
        if (!overhangs(lines<SIZE>(), place.columns, bytes, params.d.safe_end))
            Output<SIZE>::template copy_if<false>(true, panel, cursor, params.d.ld);
        else
            Output<SIZE>::copy_carefully(panel, cursor, params.d.ld, params.d.safe_end);
    }

    template <gemmux_type OUT>
    DEVICE void stage(Sums<Type, Tile> &sums) const
    {
        constexpr int SIZE = OUT == GEMMUX_F32 ? 4 : 2;
        const uint32_t own[] = { panel + lines<SIZE>().offset(sums.column, sums.row * SIZE),
                                 panel + lines<SIZE>().offset(sums.column + 1, sums.row * SIZE) };
        const auto for_elements = [&](auto visit) {
#pragma unroll
            for (int j = 0; j < sums.ACROSS; j++)
                if (j == 0 || j < sums.across)
                    sums.for_elements(j, [&](int i, int e, int rows, int columns) {
                        const uint32_t at = own[e % 2] + (columns - e % 2) * Output<SIZE>::pitch + rows * SIZE;
                        visit(sums.acc[i][j][e], &shared_at<Bits<SIZE>>(at));
                    });
        };
        if (params.reads_c)
            for_elements([&](float &sum, void *c) { sum = fmaf(params.narrow.beta, gemmux_load_f32(OUT, c, 0), sum); });
        for_elements([&](float &sum, void *d) { gemmux_store_f32(OUT, d, 0, sum); });
    }

    DEVICE void scale_and_add_bias(Sums<Type, Tile> &sums) const
    {
        float terms[sums.DOWN][2];
        const auto load = [&](gemmux_type type) {
#pragma unroll
            for (int i = 0; i < 2 * sums.DOWN; i++) {
                const int row = min(sums.row + i / 2 * sums.TURN_M + i % 2 * 8, place.rows - 1);
                terms[i / 2][i % 2] = type ? gemmux_load_f32(type, biases(), row) : -0.0F;
            }
        };
        if (!params.bias)
            load(GEMMUX_NO_TYPE);
        else if (size == 4)
            load(GEMMUX_F32);
        else if (params.d.type == GEMMUX_F16)
            load(GEMMUX_F16);
        else
            load(GEMMUX_BF16);
#pragma unroll
        for (int j = 0; j < sums.ACROSS; j++)
            sums.for_elements(j, [&](int i, int e, int, int) {
                sums.acc[i][j][e] = fmaf(sums.acc[i][j][e], params.narrow.alpha, terms[i][e / 2]);
            });
    }

  public:
    /* Starts to fetch C, in no group of copies yet. */
    DEVICE NarrowEpilogue(const Params &params, const Place &place, uint32_t shared)
        : params(params), place(place), size(Type::size == 2 && params.d.type != GEMMUX_F32 ? 2 : 4),
          panel(shared + params.output_offset), corner(place.corner(params, size))
    {
        if (params.reads_c)
            size == 2 ? fetch_c<2>() : fetch_c<4>();
        if (params.bias)
            prefetch_l1(biases() + min(int(threadIdx.x), place.rows - 1) * size);
    }

    DEVICE void finish(Sums<Type, Tile> &sums, bool has_sums) const
    {
        cp_async_commit();
        cp_async_wait<0>();
        __syncthreads(); /* C has landed, and the ring, over which the panel may lie, is free */
        if (has_sums) {
            if (params.narrow.alpha != 1 || params.bias)
                scale_and_add_bias(sums);
            if (size == 4)
                stage<GEMMUX_F32>(sums);
            else if (params.d.type == GEMMUX_F16)
                stage<GEMMUX_F16>(sums);
            else
                stage<GEMMUX_BF16>(sums);
        }
        __syncthreads();
        if (size == 2)
            Output<2>::store(panel, lines<2>(), place.columns, place.rows * 2);
        else
            Output<4>::store(panel, lines<4>(), place.columns, place.rows * 4);
    }
};

/* For f64 and c64, whose fragments have runs long enough to go straight to D. */
template <class Type, class Tile>
class WideEpilogue
{
    using Value = typename Type::Accumulator;

    const Params &params;
    const Place &place;
    char *const corner;

    static DEVICE double multiply_add(gemmux_scalar factor, double x, double sum)
    {
        return fma(factor.real, x, sum);
    }

    static DEVICE double2 multiply_add(gemmux_scalar factor, double2 x, double2 sum)
    {
        gemmux_add_multiple_f64(factor, x.x, x.y, &sum.x, &sum.y);
        return sum;
    }

  public:
    /* Asks L2 for the tile of C. */
    DEVICE WideEpilogue(const Params &params, const Place &place, uint32_t)
        : params(params), place(place), corner(place.corner(params, Type::size))
    {
        constexpr int LINE_BYTES = 128, SHARERS = Tile::threads / Tile::n;
        const int column = threadIdx.x / SHARERS, bytes = place.rows * Type::size;
        if (params.reads_c && column < place.columns)
#pragma unroll 1
            for (int byte = threadIdx.x % SHARERS * LINE_BYTES; byte < bytes + LINE_BYTES; byte += SHARERS * LINE_BYTES)
                prefetch_l2(corner + uint64_t(column) * params.d.ld + min(byte, bytes - 1));
    }

    /* Takes the columns of fragments two at a time, as many as there are registers for their C. */
    DEVICE void finish(Sums<Type, Tile> &sums, bool has_sums) const
    {
        constexpr int AT_ONCE = 2;
        const ampere::Conjugates conjugates = { params.a.conjugate, params.a.conjugate != params.b.conjugate };
        const int rows_left = place.rows - sums.row, columns_left = place.columns - sums.column;
        char *own = corner + uint64_t(uint32_t(sums.column)) * params.d.ld + sums.row * Type::size;
#pragma unroll
        for (int first = 0; first < sums.ACROSS; first += AT_ONCE) {
            if (!has_sums || (first > 0 && first >= sums.across))
                return;
            Value values[AT_ONCE][sums.DOWN][sums.COUNT] = {};
            const auto for_elements = [&](auto visit) {
#pragma unroll
                for (int j = first; j < first + AT_ONCE; j++)
                    sums.for_elements(j, [&](int i, int e, int rows, int columns) {
                        visit(values[j - first][i][e], Type::sum(sums.acc[i][j], e, conjugates),
                              rows < rows_left && columns < columns_left,
                              reinterpret_cast<Value *>(own + uint64_t(columns) * params.d.ld) + rows);
                    });
            };
            if (params.reads_c) {
                for_elements([](Value &value, Value, bool is_inside, Value *c) { value = ld_global_if(is_inside, c); });
                for_elements([&](Value &value, Value, bool, Value *) {
                    value = multiply_add(params.wide.beta, value, Value{});
                });
            }
            for_elements([&](Value value, Value sum, bool is_inside, Value *d) {
                st_global_if(is_inside, d, multiply_add(params.wide.alpha, sum, value));
            });
        }
    }
};

template <class Type, class Tile>
using Epilogue = std::conditional_t<Type::size <= 4, NarrowEpilogue<Type, Tile>, WideEpilogue<Type, Tile>>;

} // namespace ragged
