/* Transposes a plain matrix, a square tile to a block. Lines of the source arrive in shared memory in 16-byte units;
 * a thread then gathers a unit of the target from one place in consecutive lines. */
#include "plugins/pack/plain.cuh"

namespace
{

__host__ __device__ constexpr int tile_side(int element_size)
{
    return element_size <= 2 ? 128 : element_size == 4 ? 64 : 32;
}

template <class Element>
__global__ void __launch_bounds__(PACK_THREADS, 4) transpose(const __grid_constant__ PlainCopy copy)
{
    constexpr int SIZE = sizeof(Element), SIDE = tile_side(SIZE), PER_UNIT = UNIT / SIZE, UNITS = SIDE / PER_UNIT;
    constexpr int TURNS = SIDE * UNITS / PACK_THREADS, AT_ONCE = TURNS < 4 ? TURNS : 4;
    __shared__ uint4 tile[SIDE][UNITS];
    /* Eight lanes gather neighbouring units of the target, from lines that lie PER_UNIT apart: on different banks. */
    const auto slot = [&](int line, int unit) -> uint4 & { return tile[line][unit ^ (line / PER_UNIT % 8)]; };

    const char *source;
    char *target;
    int block = copy.locate(source, target);
    const int64_t first_element = int64_t(copy.across.take(block)) * SIDE;
    const int first_line = block * SIDE;
    wait_for_earlier_kernels();

#pragma unroll 1
    for (int turn = 0; turn < TURNS; turn += AT_ONCE) {
        const int unit = threadIdx.x % UNITS;
        const auto line = [&](int i) { return ((turn + i) * PACK_THREADS + int(threadIdx.x)) / UNITS; };
        Unit units[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            if (first_line + line(i) < copy.lines)
                units[i].load(source + (first_line + line(i)) * copy.from.pitch, first_element * SIZE + unit * UNIT,
                              copy.line_bytes);
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            slot(line(i), unit) = units[i].bytes();
    }
    __syncthreads();

#pragma unroll 2
    for (int index = threadIdx.x; index < SIDE * UNITS; index += PACK_THREADS) {
        const int element = index / 8 % SIDE, line = (index / 8 / SIDE * 8 + index % 8) * PER_UNIT;
        union {
            Element elements[PER_UNIT];
            uint4 whole;
        } unit;
#pragma unroll
        for (int i = 0; i < PER_UNIT; i++)
            unit.elements[i] =
                reinterpret_cast<const Element *>(&slot(line + i, element / PER_UNIT))[element % PER_UNIT];

        Element *to =
            reinterpret_cast<Element *>(target + (first_element + element) * copy.to.pitch) + first_line + line;
        const int left = (first_element + element) * SIZE < copy.line_bytes ? copy.lines - first_line - line : 0;
        if (left >= PER_UNIT && reinterpret_cast<uintptr_t>(to) % UNIT == 0) {
            *reinterpret_cast<uint4 *>(to) = unit.whole;
        } else {
#pragma unroll
            for (int i = 0; i < PER_UNIT; i++)
                if (i < left)
                    to[i] = unit.elements[i];
        }
    }
}

struct Tiles {
    int64_t across, down;

    explicit Tiles(const gemmux_problem &problem)
    {
        const int size = gemmux_type_size(problem.a.type);
        across = ceil_div(line_bytes(problem), tile_side(size) * size);
        down = ceil_div(line_count(problem), tile_side(size));
    }
};

const char *supports(const gemmux_kernel *, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_problem &problem = *query->problem;
    if (gemmux_operand_is_transposed(&problem.a) == gemmux_operand_is_transposed(&problem.d))
        return "it only transposes";
    if (problem.d.align < gemmux_type_size(problem.d.type))
        return "the target must be aligned to whole elements";
    const Tiles tiles(problem);
    return offer_plain(*query, tiles.across, double(tiles.across) * double(tiles.down),
                       gemmux_operand_align(&problem.d) == UNIT ? 0.82 : 0.5, offer);
}

gemmux_status prepare(const gemmux_kernel *, const gemmux_query *query, void *state)
{
    const int size = gemmux_type_size(query->problem->a.type);
    const auto kernel = size == 1   ? transpose<uint8_t>
                        : size == 2 ? transpose<uint16_t>
                        : size == 4 ? transpose<uint32_t>
                        : size == 8 ? transpose<uint2>
                                    : transpose<uint4>;
    const Tiles tiles(*query->problem);
    return prepare_plain(*query, kernel, tiles.across, tiles.across * tiles.down, state);
}

} // namespace

const gemmux_kernel pack_transpose = { sizeof(gemmux_kernel),
                                       "transpose",
                                       "copies a plain matrix into the other major order",
                                       GEMMUX_DEVICE_CUDA,
                                       GEMMUX_OPERATION_COPY,
                                       PLAIN_FEATURES,
                                       0,
                                       128,
                                       128,
                                       0,
                                       nullptr,
                                       nullptr,
                                       sizeof(PlainPlan),
                                       supports,
                                       prepare,
                                       run_plain,
                                       nullptr };
