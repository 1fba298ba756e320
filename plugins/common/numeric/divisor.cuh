/* Division by a number that the host knows, as a multiplication and a shift. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"

#include <stdint.h>

/* Divisor and dividends are below 2^31. */
struct Divisor {
    uint32_t value, multiplier, shift;

    static Divisor of(int64_t divisor)
    {
        uint32_t shift = 0;
        while (int64_t(1) << shift < divisor)
            shift++;
        const int64_t excess = (int64_t(1) << shift) - divisor;
        return { uint32_t(divisor), uint32_t((excess << 32) / divisor + 1), shift };
    }

    /* Takes the lowest digit off a mixed-radix `index`: returns the remainder, and leaves the quotient. */
    __host__ DEVICE int take(int &index) const
    {
#ifdef __CUDA_ARCH__
        const uint32_t quotient = (__umulhi(index, multiplier) + index) >> shift;
#else
        const uint32_t quotient = index / value;
#endif
        const int remainder = index - quotient * value;
        index = quotient;
        return remainder;
    }
};
