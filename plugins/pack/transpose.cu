/* Transposes a plain matrix, a square tile to a block. Lines of the source arrive in shared memory in 16-byte units;
 * a thread then gathers units of the target from one word of consecutive lines. */
#include "plugins/pack/plain.cuh"

namespace
{

__host__ __device__ constexpr int tile_side(int element_size)
{
    return element_size <= 2 ? 128 : element_size == 4 ? 64 : 32;
}

/* Writes element `place` of each word, or of the first `count`, to consecutive addresses. */
template <class Element, class Word, int COUNT>
DEVICE void store_unit(Element *to, const Word (&words)[COUNT], int place, int count)
{
    union {
        Element elements[COUNT];
        uint32_t quarters[4];
        uint4 whole;
    } unit;
    const int pair = place | (place + 4) << 4; /* picks byte `place` of two words */
#pragma unroll
    for (int i = 0; i < (COUNT < 4 ? COUNT : 4); i++) {
        if constexpr (sizeof(Element) == 1)
            unit.quarters[i] = __byte_perm(__byte_perm(words[4 * i], words[4 * i + 1], pair),
                                           __byte_perm(words[4 * i + 2], words[4 * i + 3], pair), 0x5410);
        else if constexpr (sizeof(Element) == 2)
            unit.quarters[i] = __byte_perm(words[2 * i], words[2 * i + 1], place ? 0x7632 : 0x5410);
        else
            unit.elements[i] = words[i];
    }
    if (count >= COUNT && reinterpret_cast<uintptr_t>(to) % UNIT == 0) {
        *reinterpret_cast<uint4 *>(to) = unit.whole;
        return;
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        if (i < count)
            to[i] = unit.elements[i];
}

/* A Word is a 4-byte bank's worth of elements, or one larger element. */
template <class Element, class Word = Element>
__global__ void __launch_bounds__(PACK_THREADS, 3) transpose(const __grid_constant__ PlainCopy copy)
{
    constexpr int SIZE = sizeof(Element), SIDE = tile_side(SIZE), PER_UNIT = UNIT / SIZE, UNITS = SIDE / PER_UNIT;
    constexpr int PER_WORD = sizeof(Word) / SIZE, WORDS = SIDE / PER_WORD;
    constexpr int TURNS = SIDE * UNITS / PACK_THREADS, AT_ONCE = TURNS < 4 ? TURNS : 4;
    __shared__ uint4 tile[SIDE][UNITS];
    /* Eight lanes gather neighbouring units of the target, from lines that lie PER_UNIT apart: on different banks. */
    const auto slot = [&](int line, int unit) -> uint4 & { return tile[line][unit ^ (line / PER_UNIT % 8)]; };

    const char *source;
    char *target;
    int block = copy.locate(source, target);
    const int64_t first_element = int64_t(copy.across.take(block)) * SIDE;
    const int first_line = block * SIDE;
    const int lines = min(copy.lines - first_line, SIDE),
              elements = int(min(copy.line_bytes / SIZE - first_element, int64_t(SIDE)));
    pdl_wait();

    constexpr int LINES_AT_ONCE = PACK_THREADS / UNITS;
    const int own_unit = threadIdx.x % UNITS, own_line = threadIdx.x / UNITS;
    const int64_t offset = first_element * SIZE + own_unit * UNIT;
    const char *const end = source + copy.matrix_bytes;
    source += (first_line + own_line) * copy.from.pitch;
    if ((reinterpret_cast<uintptr_t>(source) | copy.from.pitch) % UNIT == 0 && lines == SIDE && elements == SIDE) {
        uint4 units[TURNS];
#pragma unroll
        for (int i = 0; i < TURNS; i++)
            units[i] = *reinterpret_cast<const uint4 *>(source + i * LINES_AT_ONCE * copy.from.pitch + offset);
#pragma unroll
        for (int i = 0; i < TURNS; i++)
            slot(own_line + i * LINES_AT_ONCE, own_unit) = units[i];
    } else {
        const int bytes = elements * SIZE - own_unit * UNIT; /* from the thread's unit to the tile's edge */
#pragma unroll 1
        for (int turn = 0; turn < TURNS; turn += AT_ONCE) {
            Unit units[AT_ONCE];
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++, source += LINES_AT_ONCE * copy.from.pitch) {
                const bool exists = own_line + (turn + i) * LINES_AT_ONCE < lines;
                units[i].aim(source + offset, 0, exists ? bytes : 0, end);
                units[i].load();
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++)
                slot(own_line + (turn + i) * LINES_AT_ONCE, own_unit) = units[i].bytes(end);
        }
    }
    __syncthreads();

#pragma unroll
    for (int index = threadIdx.x; index < WORDS * UNITS; index += PACK_THREADS) {
        const int word = index / 8 % WORDS, line = (index / 8 / WORDS * 8 + index % 8) * PER_UNIT;
        Word words[PER_UNIT];
#pragma unroll
        for (int i = 0; i < PER_UNIT; i++)
            words[i] = reinterpret_cast<const Word *>(
                &slot(line + i, word * PER_WORD / PER_UNIT))[word % (PER_UNIT / PER_WORD)];
#pragma unroll
        for (int place = 0; place < PER_WORD; place++) {
            const int element = word * PER_WORD + place;
            if (element < elements)
                store_unit(reinterpret_cast<Element *>(target + (first_element + element) * copy.to.pitch) +
                               first_line + line,
                           words, place, lines - line);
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
    if (problem.a.type != problem.d.type)
        return "it does not convert between planar and interleaved";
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
    const auto kernel = size == 1   ? transpose<uint8_t, uint32_t>
                        : size == 2 ? transpose<uint16_t, uint32_t>
                        : size == 4 ? transpose<uint32_t>
                        : size == 8 ? transpose<uint2>
                                    : transpose<uint4>;
    const Tiles tiles(*query->problem);
    return prepare_plain(*query, kernel, tiles.across, tiles.across * tiles.down, state);
}

} // namespace

const gemmux_kernel pack_transpose = cuda_kernel<PlainPlan, supports, prepare, run_plain, GEMMUX_OPERATION_COPY>(
    "transpose", "copies a plain matrix into the other major order", PLAIN_FEATURES, { 128, 128, 0 });
