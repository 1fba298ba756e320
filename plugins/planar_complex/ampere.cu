/* Planar products for SM 80 and later. A stage holds both planes of A and of B, and serves four products. */
#include "plugins/planar_complex/ampere.cuh"

#include "plugins/common/ampere/compiled.cuh"

namespace ampere
{
namespace
{

template <gemmux_type TYPE, gemmux_type PART>
struct Planar : Traits<TYPE, TYPE, 2, uint32_t, float2> {
    static constexpr int planes = 2;
    enum { REAL, IMAG };
    using Operand = Fragment<uint32_t, planes>;
    using Accumulators = float[planes][4];

    static DEVICE Fragment<uint32_t, 1> plane_of(const Operand &x, int plane, bool negated = false)
    {
        const uint32_t signs = negated ? 0x80008000 : 0;
        return { x.words[plane][0] ^ signs, x.words[plane][1] ^ signs };
    }

    static DEVICE void multiply(Accumulators &acc, const Operand *a, const Operand &b, Conjugates conjugates)
    {
        Half<PART>::multiply(acc[REAL], a, plane_of(b, REAL), conjugates, REAL);
        Half<PART>::multiply(acc[IMAG], a, plane_of(b, REAL), conjugates, IMAG);
        Half<PART>::multiply(acc[REAL], a, plane_of(b, IMAG, !conjugates.one), conjugates, IMAG);
        Half<PART>::multiply(acc[IMAG], a, plane_of(b, IMAG, conjugates.one), conjugates, REAL);
    }

    static DEVICE float2 sum(const Accumulators &acc, int i, Conjugates conjugates)
    {
        return { acc[REAL][i], conjugates.a ? -acc[IMAG][i] : acc[IMAG][i] };
    }
};

} // namespace

const gemmux_kernel *planar_kernel()
{
    using Halves = Family<ComplexEpilogue<float, GEMMUX_F16, GEMMUX_BF16, GEMMUX_F32>, GEMMUX_C32, GEMMUX_C32,
                          Planar<GEMMUX_PLANAR_F16, GEMMUX_F16>, Planar<GEMMUX_PLANAR_BF16, GEMMUX_BF16>>;
    constexpr uint64_t OUTPUTS = GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_F32);
    return Halves::kernel<Tile<64, 64, 2, 2, 128, 3, 2>>(
        "sm80_64x64", "planar f16 and bf16 from Ampere on, with mma.sync", OUTPUTS, ampere_costs.planar_64x64);
}

} // namespace ampere
