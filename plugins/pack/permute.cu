/* Permutes the axes of a tensor, as a contraction needs. A thread's number is a mixed-radix index into the leaves.
 *
 * A thread takes a square of SIDE x SIDE elements: it loads vectors along the source's contiguous leaf, and stores them
 * along the target's. A warp's squares lie some eight along the latter and four along the former, so that it reads and
 * writes whole sectors with no shared memory. */
#include "plugins/pack/leaves.cuh"

namespace
{

/* So many squares in each thread keep enough bytes in flight. */
__host__ __device__ constexpr int squares_at_once(int size, int side)
{
    return size * side * side >= 32 ? 1 : size * side * side >= 16 ? 2 : 4;
}

template <class Element, int SIDE>
__global__ void __launch_bounds__(PACK_THREADS) permute(const __grid_constant__ Permutation permutation)
{
    constexpr int COUNT = squares_at_once(sizeof(Element), SIDE);
    struct alignas(SIDE * sizeof(Element)) Vector {
        Element elements[SIDE];
    };
    const char *from[COUNT];
    char *to[COUNT];
    int rest[COUNT], along[COUNT] = {};
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        rest[i] = (blockIdx.x * COUNT + i) * PACK_THREADS + threadIdx.x, from[i] = permutation.source,
        to[i] = permutation.target;
#pragma unroll 2
    for (int place = 0; place < permutation.digits; place++) {
        const auto &digit = permutation.digit[place];
        const int weight = place == 0 ? 1 : place == 2 ? permutation.digit[0].extent.value : 0;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const uint32_t index = digit.extent.take(rest[i]);
            from[i] += index * digit.from, to[i] += index * digit.to, along[i] += index * weight;
        }
    }
    const auto exists = [&](int i) { return rest[i] == 0 && along[i] < permutation.target_extent; };
    pdl_wait();

    Vector lines[COUNT][SIDE];
#pragma unroll
    for (int i = 0; i < COUNT * SIDE; i++)
        if (exists(i / SIDE))
            lines[i / SIDE][i % SIDE] =
                *in_global(reinterpret_cast<const Vector *>(from[i / SIDE] + i % SIDE * permutation.from_pitch));
#pragma unroll
    for (int i = 0; i < COUNT * SIDE; i++) {
        Vector across;
#pragma unroll
        for (int line = 0; line < SIDE; line++)
            across.elements[line] = lines[i / SIDE][line].elements[i % SIDE];
        if (exists(i / SIDE))
            *in_global(reinterpret_cast<Vector *>(to[i / SIDE] + i % SIDE * permutation.to_pitch)) = across;
    }
}

using Kernel = void (*)(Permutation);

template <class Element, int SIDE = std::min<int>(MAX_SIDE, UNIT / sizeof(Element))>
Kernel kernel_for(int side)
{
    if constexpr (SIDE > 1)
        return side == SIDE ? permute<Element, SIDE> : kernel_for<Element, SIDE / 2>(side);
    else
        return permute<Element, 1>;
}

struct Plan {
    Kernel kernel;
    Launch launch;
    Permutation permutation;
};

const char *supports(const gemmux_kernel *, const gemmux_query *query, gemmux_offer *offer)
{
    const Leaves leaves(*query->problem);
    if (!leaves.are_valid)
        return "the two sides cut an axis in ways that do not divide each other, or into too many leaves";
    if (leaves.squares() > INT32_MAX / 2)
        return "the tensor is too large for 32-bit indices";
    offer->microseconds = copy_microseconds(*query, leaves.share(), leaves.squares() / PACK_THREADS);
    return nullptr;
}

gemmux_status prepare(const gemmux_kernel *, const gemmux_query *query, void *state)
{
    const Leaves leaves(*query->problem);
    const int size = leaves.size, side = leaves.side;
    Plan &plan = *static_cast<Plan *>(state);
    plan.kernel = size == 1   ? kernel_for<uint8_t>(side)
                  : size == 2 ? kernel_for<uint16_t>(side)
                  : size == 4 ? kernel_for<uint32_t>(side)
                  : size == 8 ? kernel_for<uint2>(side)
                              : kernel_for<uint4>(side);
    plan.permutation = leaves.permutation();
    plan.launch = { dim3(ceil_div(plan.permutation.squares, PACK_THREADS * squares_at_once(size, side))), PACK_THREADS,
                    0, 1, query->device->sm >= 90 };
    return load_kernel(plan.kernel);
}

gemmux_status run(const gemmux_kernel *, const gemmux_problem *, const void *state, const gemmux_args *args)
{
    const Plan &plan = *static_cast<const Plan *>(state);
    Permutation permutation = plan.permutation;
    permutation.source = static_cast<const char *>(args->a);
    permutation.target = static_cast<char *>(args->d);
    return launch_kernel(plan.kernel, plan.launch, args->stream, permutation);
}

constexpr uint64_t PLANAR_TYPES = GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_F64 + 1) - GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_F16);

} // namespace

const gemmux_kernel pack_permute = cuda_kernel<Plan, supports, prepare, run, GEMMUX_OPERATION_COPY>(
    "permute", "permutes the axes of a tensor",
    (PLAIN_FEATURES & ~PLANAR_TYPES) | GEMMUX_FEATURE_ANY_STRIDES | GEMMUX_FEATURE_NESTED, { 64, 32, 0 });
