/* The gate of a gated product, as part of isa_template.h. The compiler turns its loop of a fixed length into vector
 * instructions, which give the same bits in every instruction set. */

#include <float.h>
#include <math.h>

/* Selects with bits, since a branch on floats would keep a loop scalar. NaN stays. */
TARGET GEMMUX_CPU_INLINE float at_most(float value, float most)
{
    const uint32_t over = -(uint32_t)(value > most);
    return gemmux_f32_of_bits((gemmux_f32_bits(most) & over) | (gemmux_f32_bits(value) & ~over));
}

TARGET GEMMUX_CPU_INLINE float at_least(float value, float least)
{
    return -at_most(-value, -least);
}

/* e^x = 2^n e^r, with |r| at most ln(2) / 2. From 88.4 on it is infinite. */
TARGET GEMMUX_CPU_INLINE float exponential(float x)
{
    const float rounder = 0x1.8p23F, ln2_high = 0x1.62ep-1F, ln2_low = (float)(M_LN2 - 0x1.62ep-1);
    const float bounded = at_least(at_most(x, 89), -87), shifted = bounded * (float)M_LOG2E + rounder;
    const float n = shifted - rounder, r = bounded - n * ln2_high - n * ln2_low;
    const float tail = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)));
    return (1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * tail)))) *
           gemmux_f32_of_bits((gemmux_f32_bits(shifted) + 127) << 23);
}

TARGET static void apply_gate(gemmux_cpu_curve c, int64_t count, const float *restrict gate, float *restrict up)
{
    for (; count > 0; count -= GEMMUX_CPU_GATE_RUN, gate += GEMMUX_CPU_GATE_RUN, up += GEMMUX_CPU_GATE_RUN) {
        for (int i = 0; i < GEMMUX_CPU_GATE_RUN; i++) {
            const float g = at_least(at_most(gate[i], c.limit), -FLT_MAX);
            const float sigmoid = 1 / (1 + exponential(-g * (c.linear + c.cubic * at_most(g * g, FLT_MAX))));
            up[i] = g * sigmoid * (at_least(at_most(up[i], c.limit), -c.limit) + c.offset);
        }
    }
}
