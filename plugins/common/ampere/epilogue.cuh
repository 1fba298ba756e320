/* From a tile of accumulators in shared memory to D. A thread keeps to one row, and takes its columns in runs. So a
 * warp's accesses coalesce at any alignment, and a type or activation is chosen once for a whole run. */
#pragma once

#include "plugins/common/ampere/params.cuh"
#include "plugins/common/epilogue/general.h"
#include "plugins/common/numeric/part.h"
#include "plugins/common/ptx/cp_async.cuh"

#include <type_traits>

namespace ampere
{

/* The block's place waits here while the main loop needs all registers. */
struct alignas(128) SharedHeader {
    WorkTile place;
};

extern __shared__ SharedHeader shared_header[];

/* Where the ring of stages lies, and then the accumulators. */
DEVICE void *shared_memory()
{
    return shared_header + 1;
}

/* The tile's accumulators, from some element on. A chunk of padding spreads a fragment's columns over the banks. */
template <class Accumulator, class Tile>
class SharedAccumulators
{
    static constexpr int PITCH = Tile::m + CHUNK_BYTES / sizeof(Accumulator);
    Accumulator *first;

  public:
    static constexpr int column_bytes = PITCH * sizeof(Accumulator), bytes = column_bytes * Tile::n;

    DEVICE SharedAccumulators(int row, int column)
        : first(static_cast<Accumulator *>(shared_memory()) + column * PITCH + row)
    {
    }

    DEVICE Accumulator &operator()(int row, int column) const
    {
        return first[column * PITCH + row];
    }
};

/* Device scalars have the type of the accumulators, but for those of an i32 result. */
template <class Accumulator>
DEVICE Scalars scalars_of(const Params &params)
{
    constexpr gemmux_type TYPE = std::is_same_v<Accumulator, float2> ? GEMMUX_C32
                                 : sizeof(Accumulator) == 16         ? GEMMUX_C64
                                 : sizeof(Accumulator) == 8          ? GEMMUX_F64
                                                                     : GEMMUX_F32;
    const auto load = [&](const void *scalar) {
        return TYPE == GEMMUX_F32 && params.scalar_type == GEMMUX_I32 ? gemmux_load_scalar(GEMMUX_I32, scalar, 0)
                                                                      : gemmux_load_scalar(TYPE, scalar, 0);
    };
    if (!params.device_alpha)
        return params.scalars;
    return Scalars::of(load(params.device_alpha), load(params.device_beta), params.only_updates);
}

/* Calls visit(i, element) for the first `count` of RUN elements that lie `stride` bytes apart. */
template <int RUN, class Byte, class Visit>
DEVICE void for_elements(Byte *element, int64_t stride, int count, Visit visit)
{
#pragma unroll
    for (int i = 0; i < RUN; i++, element = opaque(element + stride))
        if (i < count)
            visit(i, in_global(element));
}

/* A thread's row of the tile. */
template <class Tile>
struct Row {
    static constexpr int SHARERS = Tile::threads / Tile::m;
    static constexpr int RUN = Tile::n / SHARERS < 16 ? Tile::n / SHARERS : 16;
    static constexpr int STRIDE = SHARERS * RUN; /* between a thread's runs */
    static_assert(SHARERS * Tile::m == Tile::threads && Tile::n % RUN == 0);

    const WorkTile &place;
    const int index = threadIdx.x % Tile::m;
    int first = 0, columns; /* the range that D and its fill have */

    DEVICE Row(const Params &params, const WorkTile &place)
        : place(place), columns(min(params.n - place.column, Tile::n))
    {
        const int diagonal = place.row + index - place.column;
        if (params.fill == GEMMUX_FILL_LOWER && !place.to_workspace)
            columns = min(columns, diagonal + 1);
        if (params.fill == GEMMUX_FILL_UPPER && !place.to_workspace)
            first = max(diagonal, 0);
    }

    DEVICE char *in(const Tensor &tensor, int plane = 0) const
    {
        return tensor.at(place, place.row + index, place.column, plane);
    }

    DEVICE int first_column() const
    {
        return first + threadIdx.x / Tile::m * RUN;
    }

    /* Calls work(acc, column, count) for each run. Past `count`, `acc` can be read, but means nothing. */
    template <class Accumulator, class Work>
    DEVICE void for_runs(Work work) const
    {
#pragma unroll 1
        for (int column = first_column(); column < columns; column += STRIDE)
            work(SharedAccumulators<Accumulator, Tile>(index, column), column, columns - column);
    }

    template <class Accumulator>
    DEVICE void copy_to(char *to, int64_t stride) const
    {
        for_runs<Accumulator>([&](auto acc, int column, int count) {
            Accumulator values[RUN];
#pragma unroll
            for (int i = 0; i < RUN; i++)
                values[i] = acc(0, i);
            for_elements<RUN>(to + column * stride, stride, count,
                              [&](int i, char *element) { *reinterpret_cast<Accumulator *>(element) = values[i]; });
        });
    }
};

template <gemmux_type TYPE>
using Stored = std::conditional_t<
    TYPE == GEMMUX_F64, double,
    std::conditional_t<TYPE == GEMMUX_F32, float, std::conditional_t<TYPE == GEMMUX_I32, int32_t, uint16_t>>>;

/* Memory that holds one of the real TYPES, and is worked on as `Value`s. */
template <class Value, gemmux_type... TYPES>
struct Storage {
    static constexpr bool holds(gemmux_type type)
    {
        return ((type == TYPES) || ...);
    }

    template <class Work>
    static DEVICE void with_type(gemmux_type type, Work work)
    {
        (((sizeof...(TYPES) == 1 || type == TYPES) && (work(std::integral_constant<gemmux_type, TYPES>()), true)) ||
         ...);
    }

    /* Converts only once all loads are under way. */
    template <int RUN>
    static DEVICE void load(gemmux_type type, const char *from, int64_t stride, int count, Value (&values)[RUN])
    {
        with_type(type, [&](auto constant) {
            Stored<decltype(constant)::value> stored[RUN] = {};
            for_elements<RUN>(from, stride, count, [&](int i, const char *element) {
                stored[i] = *reinterpret_cast<const Stored<decltype(constant)::value> *>(element);
            });
#pragma unroll
            for (int i = 0; i < RUN; i++)
                values[i] = sizeof(Value) == 8 ? gemmux_load_f64(decltype(constant)::value, stored, i)
                                               : gemmux_load_f32(decltype(constant)::value, stored, i);
        });
    }

    template <int RUN>
    static DEVICE void store(gemmux_type type, char *to, int64_t stride, int count, const Value (&values)[RUN])
    {
        with_type(type, [&](auto constant) {
            for_elements<RUN>(to, stride, count, [&](int i, char *element) {
                if constexpr (sizeof(Value) == 8)
                    gemmux_store_f64(decltype(constant)::value, element, 0, values[i]);
                else
                    gemmux_store_f32(decltype(constant)::value, element, 0, values[i]);
            });
        });
    }
};

/* Asks L2 for the tile of C, so that the epilogue need not wait for memory run after run. */
template <class Tile>
DEVICE void prefetch_c(const Params &params, const WorkTile &place)
{
    constexpr int LINE_BYTES = 128, SHARERS = Tile::threads / Tile::n;
    const int column = place.column + threadIdx.x / SHARERS;
    const int bytes = column < params.n ? min(params.m - place.row, Tile::m) * int(params.c.row_stride) : 0;
#pragma unroll 1
    for (int plane = 0; plane <= gemmux_type_is_planar(params.c.type); plane++) {
        const char *first = params.c.at(place, place.row, column, plane);
#pragma unroll 1
        for (int byte = threadIdx.x % SHARERS * LINE_BYTES; byte < bytes; byte += SHARERS * LINE_BYTES)
            prefetch_l2(first + byte);
    }
}

/* An epilogue `takes` the problems that it can finish. The others leave their accumulators in the workspace, for the
 * general epilogue of reduce.cuh. */
template <class Tile, class Epilogue>
DEVICE void finish_tile(const Params &params, const WorkTile &place)
{
    const Row<Tile> row(params, place);
    const Scalars scalars = scalars_of<typename Epilogue::Accumulator>(params);
    if (row.index >= params.m - place.row || scalars.keeps_d)
        return;
    if (place.to_workspace)
        row.template copy_to<typename Epilogue::Accumulator>(
            row.in(params.partials) + place.split * params.split_stride, params.partials.col_stride);
    else
        Epilogue::finish(params, scalars, row);
}

/* Alpha and beta for complex accumulators. C and D are planar or interleaved, with parts of one of TYPES. */
template <class Part, gemmux_type... TYPES>
struct ComplexEpilogue {
    using Accumulator = std::conditional_t<sizeof(Part) == 8, double2, float2>;
    using Memory = Storage<Part, TYPES...>;

    static bool takes(const gemmux_problem &problem)
    {
        const gemmux_operand &c = *gemmux_problem_c(&problem), &d = problem.d;
        return Memory::holds(gemmux_type_real(c.type)) && Memory::holds(gemmux_type_real(d.type)) &&
               !((c.flags | d.flags) & GEMMUX_CONJUGATE) &&
               !(problem.features & (GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES));
    }

    static DEVICE void add_multiple(gemmux_scalar factor, Part x, Part y, Part &real, Part &imag)
    {
        if constexpr (sizeof(Part) == 8)
            gemmux_add_multiple_f64(factor, x, y, &real, &imag);
        else
            gemmux_add_multiple_f32(factor, x, y, &real, &imag);
    }

    struct Planes {
        char *real = nullptr, *imag = nullptr;

        template <class Row>
        DEVICE void find(const Tensor &tensor, const Row &row)
        {
            real = row.in(tensor);
            imag = gemmux_type_is_planar(tensor.type) ? row.in(tensor, 1) : real + tensor.row_stride / 2;
        }
    };

    template <class Row>
    static DEVICE void finish(const Params &params, const Scalars &scalars, const Row &row)
    {
        constexpr int RUN = Row::RUN;
        const gemmux_type c_type = gemmux_type_real(params.c.type), d_type = gemmux_type_real(params.d.type);
        const int64_t ldc = params.c.col_stride, ldd = params.d.col_stride;
        Planes c, d;
        d.find(params.d, row);
        if (scalars.reads_c)
            c.find(params.c, row);

        row.template for_runs<Accumulator>([&](auto acc, int column, int count) {
            Part real[RUN] = {}, imag[RUN] = {};
            if (scalars.reads_c) {
                Part x[RUN], y[RUN];
                Memory::load(c_type, c.real + column * ldc, ldc, count, x);
                Memory::load(c_type, c.imag + column * ldc, ldc, count, y);
#pragma unroll
                for (int i = 0; i < RUN; i++)
                    add_multiple(scalars.beta, x[i], y[i], real[i], imag[i]);
            }
            if (scalars.has_product) {
#pragma unroll
                for (int i = 0; i < RUN; i++)
                    add_multiple(scalars.alpha, acc(0, i).x, acc(0, i).y, real[i], imag[i]);
            }
            Memory::store(d_type, d.real + column * ldd, ldd, count, real);
            Memory::store(d_type, d.imag + column * ldd, ldd, count, imag);
        });
    }
};

} // namespace ampere
