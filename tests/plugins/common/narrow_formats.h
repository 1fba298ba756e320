/* The narrow floating types by their definitions, apart from the code under test. */
#ifndef GEMMUX_TESTS_NARROW_FORMATS_H
#define GEMMUX_TESTS_NARROW_FORMATS_H

#include <gemmux/base.h>

#include <math.h>

typedef struct narrow_format {
    const char *name;
    gemmux_type type;
    int fraction_bits, bias;
    uint32_t sign, largest, infinity; /* codes; an infinity of 0 is none */
} narrow_format;

static const narrow_format narrow_formats[] = {
    { "f16", GEMMUX_F16, 10, 15, 0x8000, 0x7BFF, 0x7C00 },
    { "bf16", GEMMUX_BF16, 7, 127, 0x8000, 0x7F7F, 0x7F80 },
    { "e4m3", GEMMUX_E4M3, 3, 7, 0x80, 0x7E, 0 },
    { "e5m2", GEMMUX_E5M2, 2, 15, 0x80, 0x7B, 0x7C },
};

/* What a code without its sign would mean if the format had no special values. */
static inline double narrow_magnitude(const narrow_format *format, uint32_t code)
{
    const int exponent = (int)(code >> format->fraction_bits);
    const double fraction = ldexp(code & ((1U << format->fraction_bits) - 1), -format->fraction_bits);
    return exponent == 0 ? ldexp(fraction, 1 - format->bias) : ldexp(1 + fraction, exponent - format->bias);
}

static inline double narrow_value(const narrow_format *format, uint32_t code)
{
    const uint32_t rest = code & ~format->sign;
    const double special = rest == format->infinity ? INFINITY : NAN;
    return (code & format->sign ? -1 : 1) * (rest > format->largest ? special : narrow_magnitude(format, rest));
}

/* Halfway from a code to the next. */
static inline double narrow_midpoint(const narrow_format *format, uint32_t code)
{
    return (narrow_magnitude(format, code) + narrow_magnitude(format, code + 1)) / 2;
}

#endif
