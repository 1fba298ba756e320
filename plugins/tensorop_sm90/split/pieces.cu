/* Cuts A and B into pieces, in one launch. A block takes one step of 64 lines, in either major order:
 *
 *     global --4-byte loads, in the order of memory--> shared --8 reals of a line--> three 16-byte stores */
#include "plugins/tensorop_sm90/split/pieces.cuh"

#include "plugins/common/ptx/cvt.cuh"
#include "plugins/common/simt/epilogue.cuh"
#include "plugins/tensorop_sm90/split/range_check.cuh"

namespace split
{
namespace
{

constexpr int THREADS = 256, WARPS = THREADS / 32, TILE_LINES = 64;
constexpr int PIECE_BYTES = 2, PITCH = STEP_REALS + 1;
constexpr uint32_t SECOND_SIGN = 0x80000000; /* of a pair of pieces, or of an f32 */

/* The bits of the largest magnitude, and one less than those of the smallest, which sends zeros to the far end. */
struct Extremes {
    uint32_t largest, below_smallest;

    DEVICE void include(float value)
    {
        const uint32_t magnitude = __float_as_uint(value) & ~SECOND_SIGN;
        largest = max(largest, magnitude);
        below_smallest = min(below_smallest, magnitude - 1);
    }

    DEVICE Extremes of_warp() const
    {
        return { __reduce_max_sync(~0U, largest), __reduce_min_sync(~0U, below_smallest) };
    }

    DEVICE void note_in(Exponents &exponents) const
    {
        if (largest == 0)
            return;
        atomicMax(&exponents.highest, int(largest >> 23) - 127);
        atomicMin(&exponents.lowest, int((below_smallest + 1) >> 23) - 127);
    }
};

/* Fills `tile` with `lines` lines of `reals` reals from `corner` on, and with zeros beyond them. */
template <int PARTS>
DEVICE Extremes load_tile(const Input &input, const float *corner, int lines, int reals, float *tile)
{
    constexpr int STRIDE = THREADS / STEP_REALS, LOADS = STEP_REALS / STRIDE;
    static_assert(TILE_LINES == STEP_REALS);
    const int thread = threadIdx.x, run = input.k_major ? STEP_REALS : TILE_LINES * PARTS;
    const int line = input.k_major ? thread / run : thread % run / PARTS;
    const int real = input.k_major ? thread % run : thread / run * PARTS + thread % PARTS;
    const int left = input.k_major ? (real < reals ? lines - line : 0) : (line < lines ? reals - real : 0);
    const float *from = corner + thread / run * input.ld * PARTS + thread % run;
    const int64_t advance = THREADS / run * input.ld * PARTS;

    float values[LOADS];
#pragma unroll
    for (int i = 0; i < LOADS; i++, from += advance)
        values[i] = i * STRIDE < left ? *from : 0;
    Extremes extremes{ 0, ~0U };
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        tile[line * PITCH + real + i * STRIDE * (input.k_major ? PITCH : 1)] = values[i];
        extremes.include(values[i]);
    }
    return extremes;
}

/* Rounds two values to a pair of bf16, and leaves in them what that lacks, which is exact. */
DEVICE uint32_t take_pieces(float *values)
{
    const uint32_t pair = cvt_pair<GEMMUX_BF16>(values[0], values[1]);
    values[0] -= __uint_as_float(pair << 16);
    values[1] -= __uint_as_float(pair & 0xffff0000);
    return pair;
}

template <class Change>
DEVICE void store_pairs(char *to, const uint32_t (&pairs)[4], Change change)
{
    *reinterpret_cast<uint4 *>(to) = { change(pairs[0]), change(pairs[1]), change(pairs[2]), change(pairs[3]) };
}

/* `embeds` is for a complex A, each of whose rows makes two lines. */
DEVICE void store_pieces(const float *tile, int lines, bool conjugate, bool embeds, char *corner, int64_t line_bytes)
{
    constexpr int RUN = 8, LANES = STEP_REALS / RUN;
    const int real = threadIdx.x % LANES * RUN;
    const uint32_t conjugation = conjugate ? SECOND_SIGN : 0, first_signs = conjugation ^ (embeds ? SECOND_SIGN : 0);
#pragma unroll 1
    for (int line = threadIdx.x / LANES; line < min(lines, TILE_LINES); line += THREADS / LANES) {
        float values[RUN];
#pragma unroll
        for (int i = 0; i < RUN; i++)
            values[i] = tile[line * PITCH + real + i];
        char *to = corner + (line << embeds) * line_bytes + real * PIECE_BYTES;
#pragma unroll
        for (int piece = 0; piece < PIECES; piece++, to += STEP_REALS * PIECE_BYTES) {
            const uint32_t pairs[] = { take_pieces(values), take_pieces(values + 2), take_pieces(values + 4),
                                       take_pieces(values + 6) };
            store_pairs(to, pairs, [&](uint32_t pair) { return pair ^ first_signs; });
            if (embeds)
                store_pairs(to + line_bytes, pairs,
                            [&](uint32_t pair) { return __byte_perm(pair ^ conjugation, 0, 0x1032); });
        }
    }
}

template <class T>
__global__ void __launch_bounds__(THREADS)
    cut_tiles(const __grid_constant__ Call call, const __grid_constant__ Cutting cutting, RangeCheck *range)
{
    constexpr int PARTS = 1 + IS_COMPLEX<T>;
    __shared__ float tile[TILE_LINES * PITCH];
    __shared__ Extremes of_warps[WARPS];

    const bool is_a = int(blockIdx.x) < cutting.a.blocks, embeds = IS_COMPLEX<T> && is_a;
    const Input &input = is_a ? call.a : call.b;
    const PieceLayout &layout = is_a ? cutting.a : cutting.b;
    int index = blockIdx.x - (is_a ? 0 : cutting.a.blocks);
    const int step = cutting.steps.take(index), first_line = layout.tiles.take(index) * TILE_LINES;
    const int64_t line_bytes = int64_t(cutting.steps.value) * STEP_PIECES * PIECE_BYTES;
    char *pieces = reinterpret_cast<char *>(range) + layout.offset + int64_t(step) * STEP_PIECES * PIECE_BYTES +
                   ((int64_t(index) * input.across + first_line) << embeds) * line_bytes;
    const int first_mode = layout.modes[0].take(index), second_mode = layout.modes[1].take(index);
    const int first_k = step * (STEP_REALS / PARTS), lines = input.across - first_line;
    const int64_t first = input.k_major ? first_line * input.ld + first_k : first_k * input.ld + first_line;

    pdl_wait();
    if (!Epilogue<T>(call).has_product())
        return;
    const float *matrix = reinterpret_cast<const float *>(input.series.at({ first_mode, second_mode, index }));
    of_warps[threadIdx.x / 32] =
        load_tile<PARTS>(input, matrix + first * PARTS, lines, (call.k - first_k) * PARTS, tile).of_warp();
    __syncthreads();
    if (threadIdx.x < 32) {
        const Extremes extremes = of_warps[threadIdx.x % WARPS].of_warp();
        if (threadIdx.x == 0)
            extremes.note_in(is_a ? range->a : range->b);
    }
    store_pieces(tile, lines, IS_COMPLEX<T> && input.conjugate, embeds, pieces, line_bytes);
}

/* An alpha that turns out to be zero leaves nothing to cut, and so fails the range check. */
__global__ void start_range_check(RangeCheck *range, const float *device_alpha, int parts)
{
    pdl_wait();
    RangeCheck fresh;
    if (device_alpha && device_alpha[0] == 0 && device_alpha[parts - 1] == 0)
        fresh.a.highest = Exponents::NOT_FINITE;
    *range = fresh;
}

auto cutter_of(const gemmux_problem &problem)
{
    return parts_of(problem) == 1 ? cut_tiles<float> : cut_tiles<Complex<float>>;
}

int64_t extent_of(const gemmux_problem &problem, const gemmux_operand &operand, int mode)
{
    return operand.batch_stride[mode] ? problem.batch[mode] : 1;
}

int64_t matrices_of(const gemmux_problem &problem, const gemmux_operand &operand)
{
    return extent_of(problem, operand, 0) * extent_of(problem, operand, 1) * extent_of(problem, operand, 2);
}

gemmux_operand pieces_of(const gemmux_problem &problem, bool is_a)
{
    const gemmux_operand &operand = is_a ? problem.a : problem.b;
    const int64_t line = steps_of(problem) * STEP_PIECES;
    gemmux_operand pieces{};
    pieces.type = GEMMUX_BF16;
    pieces.align = GEMMUX_MAX_ALIGN;
    pieces.row_stride = is_a ? line : 1;
    pieces.col_stride = is_a ? 1 : line;
    int64_t span = line * (is_a ? parts_of(problem) * problem.m : problem.n);
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; span *= extent_of(problem, operand, mode++))
        pieces.batch_stride[mode] = operand.batch_stride[mode] ? span : 0;
    return pieces;
}

gemmux_operand as_reals(gemmux_operand operand)
{
    if (operand.type == GEMMUX_C32) {
        operand.type = GEMMUX_F32;
        operand.col_stride *= 2;
        for (int64_t &stride : operand.batch_stride)
            stride *= 2;
    }
    return operand;
}

PieceLayout layout_of(const gemmux_problem &problem, const gemmux_operand &operand, int64_t across, int64_t offset)
{
    const int64_t tiles = ceil_div(across, TILE_LINES);
    return { Divisor::of(tiles),
             { Divisor::of(extent_of(problem, operand, 0)), Divisor::of(extent_of(problem, operand, 1)) },
             int(steps_of(problem) * tiles * matrices_of(problem, operand)),
             offset };
}

} // namespace

double bytes_per_step(const gemmux_problem &problem)
{
    return (double(matrices_of(problem, problem.a)) * double(problem.m) * parts_of(problem) +
            double(matrices_of(problem, problem.b)) * double(problem.n)) *
           STEP_PIECES * PIECE_BYTES;
}

gemmux_problem product_of_pieces(const gemmux_problem &problem)
{
    gemmux_problem product = problem;
    product.m = parts_of(problem) * problem.m;
    product.k = steps_of(problem) * STEP_PIECES;
    product.a = pieces_of(problem, true);
    product.b = pieces_of(problem, false);
    product.c = as_reals(problem.c);
    product.d = as_reals(problem.d);
    return product;
}

gemmux_status prepare_cutting(const gemmux_problem &problem, Cutting *cutting)
{
    const int64_t lines_of_a = matrices_of(problem, problem.a) * problem.m * parts_of(problem);
    cutting->steps = Divisor::of(steps_of(problem));
    cutting->a = layout_of(problem, problem.a, problem.m, sizeof(RangeCheck));
    cutting->b = layout_of(problem, problem.b, problem.n,
                           sizeof(RangeCheck) + lines_of_a * steps_of(problem) * STEP_PIECES * PIECE_BYTES);
    const gemmux_status status = load_kernel(start_range_check);
    return status == GEMMUX_OK ? load_kernel(cutter_of(problem)) : status;
}

gemmux_status reset_range_check(const gemmux_problem &problem, const gemmux_args &args)
{
    const void *alpha = problem.beta == GEMMUX_BETA_ON_DEVICE ? args.device_alpha : nullptr;
    return launch_kernel(start_range_check, { dim3(1), 1, 0, 1, true }, args.stream,
                         static_cast<RangeCheck *>(args.workspace), static_cast<const float *>(alpha),
                         parts_of(problem));
}

gemmux_status cut(const Cutting &cutting, const Call &call, const gemmux_problem &problem, const gemmux_args &args)
{
    return launch_kernel(cutter_of(problem), { dim3(cutting.a.blocks + cutting.b.blocks), THREADS, 0, 1, true },
                         args.stream, call, cutting, static_cast<RangeCheck *>(args.workspace));
}

} // namespace split
