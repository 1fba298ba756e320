/* GELU and SiLU for results of 16 bits, as x (1 + tanh(x P(s))) / 2. P is a quadratic, and s the square of x up to a
 * limit. The hardware's tanh has 11 good bits, and such results have no more. */
#pragma once

#include "plugins/common/epilogue/activation.h"
#include "plugins/common/ptx/math.cuh"

DEVICE float settled(float x)
{
    return fminf(fmaxf(x, -GEMMUX_SLOPE_SETTLED), GEMMUX_SLOPE_SETTLED);
}

struct Curve {
    float coefficients[3], limit;

    static Curve of(gemmux_activation activation)
    {
        if (activation == GEMMUX_GELU_ERF) /* from bench/scripts/fit/erf_gate.py */
            return { { 0.797718F, 0.0367983F, -0.000315807F }, 50 };
        if (activation == GEMMUX_GELU_TANH)
            return { { float(GEMMUX_GELU_LINEAR), float(GEMMUX_GELU_CUBIC), 0 }, 50 };
        return { { 0.5F, 0, 0 }, 0 }; /* SiLU */
    }

    /* Clamping x keeps infinity times 0 from being NaN. */
    DEVICE float value(float x) const
    {
        return fmaxf(x, -FLT_MAX) * gate(x);
    }

    DEVICE float slope(float x) const
    {
        const float *c = coefficients, s = square(x), g = gate(x);
        return fmaf(fmaf(-g, g, g), settled(x) * fmaf(fmaf(10 * c[2], s, 6 * c[1]), s, 2 * c[0]), g);
    }

  private:
    DEVICE float square(float x) const
    {
        return fminf(x * x, limit);
    }

    DEVICE float gate(float x) const
    {
        const float *c = coefficients, s = square(x);
        return fmaf(tanh_approx(x * fmaf(fmaf(c[2], s, c[1]), s, c[0])), 0.5F, 0.5F);
    }
};

/* The same bits as SiLU's Curve, in half the instructions. */
struct SiluCurve {
    DEVICE float value(float x) const
    {
        return fmaxf(x, -FLT_MAX) * gate(x);
    }

    DEVICE float slope(float x) const
    {
        return fmaf(fmaf(-gate(x), gate(x), gate(x)), settled(x), gate(x));
    }

  private:
    static DEVICE float gate(float x)
    {
        return fmaf(tanh_approx(0.5F * x), 0.5F, 0.5F);
    }
};
