/* The kernel for batches of tiny matrices, where memory is the limit. A block takes several whole products:
 *
 *     A, B of each --cp.async, all at once--> shared, in their own layout --> accumulators --> shared --> D
 *
 * All threads copy, in the order of global memory, and 16 bytes at a time where an operand allows it. In between, each
 * multiplies 16 bytes of rows by TINY_COLUMNS columns of one product. Nothing is pipelined: an SM holds many blocks,
 * and the loads of some hide the work of the others. Sizes are not compiled in; k is padded with zeros to 16 bytes. */
#pragma once

#include "plugins/common/launch.cuh"
#include "plugins/common/numeric/convert.h"
#include "plugins/common/ptx/cp_async.cuh"
#include "plugins/common/simt/epilogue.cuh"

constexpr int TINY_COLUMNS = 4;
constexpr int TINY_MAX_THREADS = 256;

/* How one matrix of A, B or D lies in shared memory, and how it is cut up to go to or from global memory. A line is
 * what is consecutive there. Lines come in groups of WIDE<T>. Sizes count elements. */
struct SmemLayout {
    int first, pitch, group_pitch;
    int lines;
    Divisor pieces, group_lines; /* the accesses that a line takes; the lines of the first group */
};

/* The members of the batch that one block takes, and how each lies in shared memory. */
struct BatchTile {
    int members, member_size;
    Divisor tiles_m, tiles_n;
    SmemLayout a, b, d;
};

/* Those of one member, worked out once. */
template <class T>
struct Addresses {
    const T *input[2];
    Target<T> target;
};

/* A place in the first group of one member's matrix. The thread that takes it takes that place in every group. */
struct Slot {
    int member, line, position;
    int offset; /* in shared memory */
};

template <int COUNT, class Visit>
DEVICE void for_each_slot(const BatchTile &batch_tile, const SmemLayout &smem, int members, Visit visit)
{
    const int slots = members * smem.group_lines.value * smem.pieces.value;
#pragma unroll 1
    for (int slot = threadIdx.x; slot < slots; slot += blockDim.x) {
        int member = slot;
        const int position = smem.pieces.take(member) * COUNT, line = smem.group_lines.take(member);
        visit(Slot{ member, line, position,
                    member * batch_tile.member_size + smem.first + line * smem.pitch + position });
    }
}

template <class T, int COUNT>
DEVICE void fetch_input(const BatchTile &batch_tile, const SmemLayout &smem, int members, int64_t ld,
                        const Addresses<T> *addresses, int which, T *store)
{
    for_each_slot<COUNT>(batch_tile, smem, members, [&](const Slot &slot) {
        const T *from = addresses[slot.member].input[which] + slot.line * ld + slot.position;
        uint32_t to = shared_address(store + slot.offset);
        int line = slot.line;
#pragma unroll 1
        do {
            cp_async<COUNT * sizeof(T)>(to, from);
            cp_async<COUNT * sizeof(T)>(to + smem.group_pitch * sizeof(T), from + WIDE<T> * ld,
                                        line + WIDE<T> < smem.lines);
            from += 2 * WIDE<T> * ld;
            to += 2 * smem.group_pitch * sizeof(T);
            line += 2 * WIDE<T>;
        } while (line < smem.lines);
    });
}

template <class T, class WriterFor>
DEVICE void write_output(const BatchTile &batch_tile, int members, const Addresses<T> *addresses, const T *store,
                         WriterFor writer_for)
{
    constexpr int COUNT = decltype(writer_for(addresses->target))::COUNT;
    for_each_slot<COUNT>(batch_tile, batch_tile.d, members, [&](const Slot &slot) {
        const auto writer = writer_for(addresses[slot.member].target);
        const T *from = store + slot.offset;
#pragma unroll 1
        for (int column = slot.line; column < batch_tile.d.lines; column += WIDE<T>, from += batch_tile.d.group_pitch)
            writer.write(slot.position, column, load_run<COUNT>(from));
    });
}

/* Walks along k through a strip of A or B that is WIDE<T> across, a square at a time. */
template <class T, bool K_MAJOR>
struct Strip {
    const T *corner;
    Run<T> lines[WIDE<T>];

    DEVICE void start(const SmemLayout &smem, const T *own, int number)
    {
        corner = own + smem.first + number * (K_MAJOR ? smem.group_pitch : WIDE<T>);
    }

    DEVICE void load_square(const SmemLayout &smem, bool conjugate)
    {
#pragma unroll
        for (int i = 0; i < WIDE<T>; i++)
            lines[i] = conjugate_if(conjugate, load_run<WIDE<T>>(corner + i * smem.pitch));
        corner += K_MAJOR ? WIDE<T> : smem.group_pitch;
    }

    DEVICE T at(int step, int across) const
    {
        return K_MAJOR ? lines[across].at[step] : lines[step].at[across];
    }
};

template <class T, bool A_K_MAJOR, bool B_K_MAJOR>
DEVICE void accumulate(const Call &call, const BatchTile &batch_tile, const T *own, int tile_m, int tile_n,
                       Run<T> (&acc)[TINY_COLUMNS])
{
    constexpr int SIDE = WIDE<T>, STRIPS = TINY_COLUMNS / SIDE;
    Strip<T, A_K_MAJOR> a;
    Strip<T, B_K_MAJOR> b[STRIPS];
    a.start(batch_tile.a, own, tile_m);
#pragma unroll
    for (int strip = 0; strip < STRIPS; strip++)
        b[strip].start(batch_tile.b, own, tile_n * STRIPS + strip);

#pragma unroll 1
    for (int left = call.k; left > 0; left -= SIDE) {
        a.load_square(batch_tile.a, call.a.conjugate);
#pragma unroll
        for (auto &strip : b)
            strip.load_square(batch_tile.b, call.b.conjugate);
#pragma unroll
        for (int i = 0; i < SIDE * TINY_COLUMNS * SIDE; i++) {
            const int row = i % SIDE, column = i / SIDE % TINY_COLUMNS, step = i / SIDE / TINY_COLUMNS;
            add_product(acc[column].at[row], a.at(step, row), b[column / SIDE].at(step, column % SIDE));
        }
    }
}

template <class T>
DEVICE void accumulate(const Call &call, const BatchTile &batch_tile, const T *own, int tile_m, int tile_n,
                       Run<T> (&acc)[TINY_COLUMNS])
{
    if (call.a.k_major && call.b.k_major)
        accumulate<T, true, true>(call, batch_tile, own, tile_m, tile_n, acc);
    else if (call.a.k_major)
        accumulate<T, true, false>(call, batch_tile, own, tile_m, tile_n, acc);
    else if (call.b.k_major)
        accumulate<T, false, true>(call, batch_tile, own, tile_m, tile_n, acc);
    else
        accumulate<T, false, false>(call, batch_tile, own, tile_m, tile_n, acc);
}

template <class T>
DEVICE void multiply_batch_tile(const Call &call, const BatchTile &batch_tile)
{
    extern __shared__ uint4 shared[];
    T *store = reinterpret_cast<T *>(shared);
    Addresses<T> *addresses = reinterpret_cast<Addresses<T> *>(store + batch_tile.members * batch_tile.member_size);
    const int first = blockIdx.x * batch_tile.members, members = min(batch_tile.members, call.batches - first);

    if (call.k % WIDE<T> != 0) {
        for (int i = threadIdx.x; i < members * batch_tile.member_size / WIDE<T>; i += blockDim.x)
            shared[i] = {};
    }
    pdl_wait();
    const Epilogue<T> epilogue(call);
    if (epilogue.keeps_d())
        return;
    if (threadIdx.x < members) {
        const Member member = call.member(first + threadIdx.x);
        Addresses<T> &own = addresses[threadIdx.x];
        own.target = epilogue.target(first + threadIdx.x);
        if (epilogue.has_product()) {
            own.input[0] = reinterpret_cast<const T *>(call.a.series.at(member));
            own.input[1] = reinterpret_cast<const T *>(call.b.series.at(member));
        }
    }
    __syncthreads();

    int member = threadIdx.x;
    const int tile_m = batch_tile.tiles_m.take(member), tile_n = batch_tile.tiles_n.take(member);
    T *own = store + member * batch_tile.member_size;
    Run<T> acc[TINY_COLUMNS] = {};
    if (epilogue.has_product()) {
        const auto fetch = [&](const Input &input, const SmemLayout &smem, int which) {
            if (input.wide)
                fetch_input<T, WIDE<T>>(batch_tile, smem, members, input.ld, addresses, which, store);
            else
                fetch_input<T, 1>(batch_tile, smem, members, input.ld, addresses, which, store);
        };
        fetch(call.a, batch_tile.a, 0);
        fetch(call.b, batch_tile.b, 1);
        cp_async_commit();
        cp_async_wait<0>();
        __syncthreads();
        if (member < members)
            accumulate(call, batch_tile, own, tile_m, tile_n, acc);
        __syncthreads();
    }

    if (member < members) {
        constexpr int GROUPS = TINY_COLUMNS / WIDE<T>;
        T *corner = own + tile_n * GROUPS * batch_tile.d.group_pitch + tile_m * WIDE<T>;
#pragma unroll
        for (int i = 0; i < TINY_COLUMNS; i++)
            store_run(corner + i / WIDE<T> * batch_tile.d.group_pitch + i % WIDE<T> * batch_tile.d.pitch, acc[i]);
    }
    __syncthreads();
    epilogue.with_writer([&](auto writer_for) { write_output(batch_tile, members, addresses, store, writer_for); });
}

template <class T>
static __global__ void __launch_bounds__(TINY_MAX_THREADS, 4)
    gemm_tiny(const __grid_constant__ Call call, const __grid_constant__ BatchTile batch_tile)
{
    if constexpr (GEMMUX_COMPILED_SM >= 80)
        multiply_batch_tile<T>(call, batch_tile);
}
