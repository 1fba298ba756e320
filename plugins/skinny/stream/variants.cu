#include "plugins/skinny/stream/variants.cuh"

#include "plugins/skinny/stream/kernel.cuh"

namespace skinny
{
namespace
{

template <class... Products>
const Variant *narrowest(int64_t width)
{
    static const Variant variants[] = { { stream_and_multiply<Products>, Products::WIDTH, Products::LOG_SWIZZLE_LINES,
                                          4 * (512 / REGISTERS<Products>)}... };
    for (const Variant &variant : variants)
        if (width <= variant.width)
            return &variant;
    return nullptr;
}

template <gemmux_type TYPE>
const Variant *of_halves(int64_t width)
{
    return narrowest<HalfProduct<TYPE, 8>, HalfProduct<TYPE, 16>, HalfProduct<TYPE, 32>, HalfProduct<TYPE, 48>,
                     HalfProduct<TYPE, 64>, HalfProduct<TYPE, 96>>(width);
}

template <class Accumulator>
const Variant *of_bytes(int64_t width)
{
    return narrowest<ByteProduct<Accumulator, 8>, ByteProduct<Accumulator, 16>, ByteProduct<Accumulator, 32>>(width);
}

} // namespace

const Variant *find_variant(gemmux_type type, gemmux_math math, int64_t width)
{
    switch (type) {
    case GEMMUX_F16:
        return of_halves<GEMMUX_F16>(width);
    case GEMMUX_BF16:
        return of_halves<GEMMUX_BF16>(width);
    case GEMMUX_E4M3:
    case GEMMUX_E5M2:
        return of_bytes<float>(width);
    case GEMMUX_I8:
        return of_bytes<int32_t>(width);
    case GEMMUX_F32:
        if (math == GEMMUX_MATH_TF32)
            return narrowest<Tf32Product<8>, Tf32Product<16>, Tf32Product<32>>(width);
        return narrowest<FloatProduct<4>, FloatProduct<8>, FloatProduct<16>, FloatProduct<32>>(width);
    case GEMMUX_F64:
        return narrowest<DoubleProduct<8>, DoubleProduct<16>, DoubleProduct<32>>(width);
    default:
        return nullptr;
    }
}

} // namespace skinny
