#include "plugins/skinny/gemv/variants.cuh"

#include "plugins/skinny/gemv/k_major.cuh"
#include "plugins/skinny/gemv/kernel.cuh"
#include "plugins/skinny/gemv/x_major.cuh"

#include <iterator>

namespace skinny::gemv
{
namespace
{

/* `registers` are about what ptxas takes. Only the estimates use them. */
template <class Product>
constexpr Variant variant(int registers, int fold = 1)
{
    return {
        .kernel = multiply_vectors<Product>,
        .tensor_cores = Product::TENSOR_CORES,
        .rows = Product::ROWS / fold,
        .width = Product::TENSOR_CORES ? Product::WIDTH / fold : Product::WIDTH,
        .depth = Product::DEPTH * fold,
        .fold = fold,
        .whole_lines = !Product::K_MAJOR || fold > 1,
        .slab_bytes = sizeof(Slab<Product>),
        .resident_warps = 4 * (512 / registers),
    };
}

/* The comments give a chunk's rows, width and bytes of k. */
template <gemmux_type TYPE>
constexpr Variant K_MAJOR_MMA[] = {
    variant<KMajorMma<TYPE, 1, 1, 4>>(96, 8),  /* 2, 1, 2048 */
    variant<KMajorMma<TYPE, 1, 1, 4>>(96, 4),  /* 4, 2, 1024 */
    variant<KMajorMma<TYPE, 1, 1, 4>>(96, 2),  /* 8, 4, 512 */
    variant<KMajorMma<TYPE, 1, 1, 2>>(64, 2),  /* 8, 4, 256 */
    variant<KMajorMma<TYPE, 1, 1, 2>>(64),     /* 16, 8, 128 */
    variant<KMajorMma<TYPE, 1, 2, 4>>(112, 2), /* 8, 8, 512 */
    variant<KMajorMma<TYPE, 2, 2, 2>>(104, 2), /* 16, 8, 256 */
    variant<KMajorMma<TYPE, 1, 2, 4>>(112),    /* 16, 16, 256 */
    variant<KMajorMma<TYPE, 2, 2, 2>>(104),    /* 32, 16, 128 */
};

template <gemmux_type TYPE>
constexpr Variant X_MAJOR_MMA[] = { variant<XMajorMma<TYPE, 1, 2>>(104), variant<XMajorMma<TYPE, 2, 2>>(128) };

constexpr Variant K_MAJOR_F32[] = {
    variant<KMajorFma<1, 2, 4>>(88, 8),          /* 2, 1, 2048 */
    variant<KMajorFma<1, 2, 4>>(88, 2),          /* 8, 1, 512 */
    variant<KMajorFma<1, 2, 4>>(88),             /* 16, 1, 256 */
    variant<KMajorFma<4, 4, 2>>(120, 8),         /* 4, 4, 1024 */
    variant<KMajorFma<4, 4, 2>>(120, 2),         /* 16, 4, 256 */
    variant<KMajorMma<GEMMUX_F32, 1, 1, 4>>(96), /* 16, 8, 256 */
};

constexpr Variant X_MAJOR_F32[] = {
    variant<XMajorFma<1, 2, 16>>(80),
    variant<XMajorFma<1, 4, 8>>(80),
    variant<XMajorFma<2, 4, 8>>(96),
    variant<XMajorFma<8, 4, 8>>(128),
};

template <int COUNT>
Variants all_of(const Variant (&variants)[COUNT])
{
    return { std::begin(variants), std::end(variants) };
}

} // namespace

Variants variants_for(gemmux_type type, bool k_major)
{
    switch (type) {
    case GEMMUX_F16:
        return k_major ? all_of(K_MAJOR_MMA<GEMMUX_F16>) : all_of(X_MAJOR_MMA<GEMMUX_F16>);
    case GEMMUX_BF16:
        return k_major ? all_of(K_MAJOR_MMA<GEMMUX_BF16>) : all_of(X_MAJOR_MMA<GEMMUX_BF16>);
    case GEMMUX_F32:
        return k_major ? all_of(K_MAJOR_F32) : all_of(X_MAJOR_F32);
    case GEMMUX_E4M3:
        return k_major ? all_of(K_MAJOR_MMA<GEMMUX_E4M3>) : Variants{};
    default:
        return {};
    }
}

} // namespace skinny::gemv
