/* Converts a plain complex matrix from interleaved to planar, or back. A thread moves one 16-byte unit of interleaved
 * values, which is half a unit of each plane. */
#include "plugins/pack/plain.cuh"

#include <type_traits>

namespace
{

template <class Part, int COUNT>
struct alignas(COUNT * sizeof(Part)) Parts {
    Part at[COUNT];
};

/* Moves the first `count` of so many consecutive values, as one vector if the address allows. */
template <bool TO_MEMORY, class Part, int COUNT>
DEVICE void move(Parts<Part, COUNT> &parts, const char *address, int count)
{
    Part *memory = reinterpret_cast<Part *>(const_cast<char *>(address));
    const auto assign = [](auto &in_registers, auto &in_memory) {
        (TO_MEMORY ? in_memory : in_registers) = TO_MEMORY ? in_registers : in_memory;
    };
    if (count >= COUNT && reinterpret_cast<uintptr_t>(address) % sizeof parts == 0) {
        std::conditional_t<sizeof parts == UNIT, uint4, uint2> vector;
        memcpy(&vector, &parts, sizeof parts);
        assign(vector, *reinterpret_cast<decltype(vector) *>(memory));
        memcpy(&parts, &vector, sizeof parts);
        return;
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        if (i < count)
            assign(parts.at[i], memory[i]);
}

/* Part is an unsigned integer as large as one part of a value. */
template <class Part, bool TO_PLANAR>
__global__ void __launch_bounds__(PACK_THREADS) convert(const __grid_constant__ PlainCopy copy)
{
    constexpr int VALUES = UNIT / 2 / sizeof(Part);
    const char *source;
    char *target;
    int line = copy.locate(source, target) * PACK_THREADS + threadIdx.x;
    const int64_t unit = copy.across.take(line);
    const int64_t values = copy.line_bytes / (TO_PLANAR ? 2 * sizeof(Part) : sizeof(Part));
    const int count = int(min(values - unit * VALUES, int64_t(VALUES)));
    source += line * copy.from.pitch + unit * (TO_PLANAR ? UNIT : UNIT / 2);
    target += line * copy.to.pitch + unit * (TO_PLANAR ? UNIT / 2 : UNIT);
    pdl_wait();
    if (line >= copy.lines)
        return;

    Parts<Part, 2 *VALUES> pairs = {};
    Parts<Part, VALUES> real = {}, imag = {};
    if constexpr (TO_PLANAR) {
        move<false>(pairs, source, 2 * count);
#pragma unroll
        for (int i = 0; i < VALUES; i++)
            real.at[i] = pairs.at[2 * i], imag.at[i] = pairs.at[2 * i + 1];
        move<true>(real, target, count);
        move<true>(imag, target + (copy.to.planes[1] - copy.to.planes[0]), count);
    } else {
        move<false>(real, source, count);
        move<false>(imag, source + (copy.from.planes[1] - copy.from.planes[0]), count);
#pragma unroll
        for (int i = 0; i < VALUES; i++)
            pairs.at[2 * i] = real.at[i], pairs.at[2 * i + 1] = imag.at[i];
        move<true>(pairs, target, 2 * count);
    }
}

int64_t units_per_line(const gemmux_problem &problem)
{
    return ceil_div(line_bytes(problem) * (1 + gemmux_type_is_planar(problem.a.type)), UNIT);
}

const char *supports(const gemmux_kernel *, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_problem &problem = *query->problem;
    if (problem.a.type == problem.d.type)
        return "it only converts between planar and interleaved";
    if (gemmux_operand_is_transposed(&problem.a) != gemmux_operand_is_transposed(&problem.d))
        return "it does not transpose";
    const int64_t across = units_per_line(problem);
    const bool aligned = std::min(gemmux_operand_align(&problem.a), gemmux_operand_align(&problem.d)) == UNIT;
    return offer_plain(*query, across, ceil(double(across) * double(line_count(problem)) / PACK_THREADS),
                       aligned ? 0.88 : 0.7, offer);
}

template <class Part>
auto kernel_for(const gemmux_problem &problem)
{
    return gemmux_type_is_planar(problem.d.type) ? convert<Part, true> : convert<Part, false>;
}

gemmux_status prepare(const gemmux_kernel *, const gemmux_query *query, void *state)
{
    const gemmux_problem &problem = *query->problem;
    const int size = gemmux_type_size(gemmux_type_real(problem.a.type));
    const auto kernel = size == 2   ? kernel_for<uint16_t>(problem)
                        : size == 4 ? kernel_for<uint32_t>(problem)
                                    : kernel_for<uint64_t>(problem);
    const int64_t across = units_per_line(problem);
    return prepare_plain(*query, kernel, across, ceil_div(across * line_count(problem), PACK_THREADS), state);
}

} // namespace

const gemmux_kernel pack_parts = cuda_kernel<PlainPlan, supports, prepare, run_plain, GEMMUX_OPERATION_COPY>(
    "parts", "converts a plain complex matrix between planar and interleaved",
    PLAIN_FEATURES & ~(GEMMUX_FEATURE_TYPE(GEMMUX_I32 + 1) - 1), { UNIT, 0, 0 });
