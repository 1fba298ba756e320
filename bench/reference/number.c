#include "bench/reference/number.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { F64_FRACTION = 52, F64_BIAS = 1023, WIDEST_EXPONENT = 60, NIBBLE_DEVIATION = 3 };

/* A float of 8 or 16 bits. The code after `largest` is infinity if it has one, and all later ones are NaN. */
typedef struct format {
    int sign, fraction, bias;
    uint32_t largest;
    bool has_infinity, saturates;
    double denormal;
} format;

static const format f16 = { 15, 10, 15, 0x7BFF, true, false, 0x1p-24 };
static const format bf16 = { 15, 7, 127, 0x7F7F, true, false, 0x1p-133 };
static const format e4m3 = { 7, 3, 7, 0x7E, false, true, 0x1p-9 };
static const format e5m2 = { 7, 2, 15, 0x7B, true, true, 0x1p-16 };

static const double e2m1[] = { 0, 0.5, 1, 1.5, 2, 3, 4, 6 };

static inline double decode(const format *f, const void *from)
{
    const uint32_t code = f->sign == 7 ? *(const uint8_t *)from : *(const uint16_t *)from;
    const uint32_t magnitude = code & ((1U << f->sign) - 1);
    uint64_t bits = ((uint64_t)magnitude + ((uint64_t)(F64_BIAS - f->bias) << f->fraction))
                    << (F64_FRACTION - f->fraction);
    double value;

    if (magnitude > f->largest || magnitude >> f->fraction == 0) {
        const bool infinite = f->has_infinity && magnitude == f->largest + 1;
        value = magnitude <= f->largest ? magnitude * f->denormal : infinite ? INFINITY : NAN;
        memcpy(&bits, &value, sizeof bits);
    }
    bits |= (uint64_t)(code >> f->sign) << 63;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline void encode(const format *f, void *to, double value)
{
    const int dropped = F64_FRACTION - f->fraction;
    const double magnitude = fabs(value);
    uint64_t bits, code;

    memcpy(&bits, &magnitude, sizeof bits);
    if (isnan(value)) {
        code = (1U << f->sign) - 1;
    } else if (magnitude < f->denormal * (1 << f->fraction)) {
        code = (uint64_t)rint(magnitude / f->denormal);
    } else {
        bits += (UINT64_C(1) << (dropped - 1)) - 1 + (bits >> dropped & 1);
        code = (bits >> dropped) - ((uint64_t)(F64_BIAS - f->bias) << f->fraction);
        code = code > f->largest ? f->largest + !f->saturates : code;
    }
    code |= (uint64_t)(signbit(value) != 0) << f->sign;
    if (f->sign == 7)
        *(uint8_t *)to = (uint8_t)code;
    else
        *(uint16_t *)to = (uint16_t)code;
}

static double saturate(double value, double least, double most)
{
    return isnan(value) ? 0 : value < least ? least : value > most ? most : rint(value);
}

static uint8_t nearest_e2m1(double value)
{
    int code = 0;

    while (code < 7 && (2 * fabs(value) > e2m1[code] + e2m1[code + 1] ||
                        (2 * fabs(value) == e2m1[code] + e2m1[code + 1] && code % 2)))
        code++;
    return (uint8_t)(code + (signbit(value) ? 8 : 0));
}

double bench_number_load(gemmux_type type, const void *from)
{
    switch (type) {
    case GEMMUX_F16:
        return decode(&f16, from);
    case GEMMUX_BF16:
        return decode(&bf16, from);
    case GEMMUX_E4M3:
        return decode(&e4m3, from);
    case GEMMUX_E5M2:
        return decode(&e5m2, from);
    case GEMMUX_U4B8:
        return (*(const uint8_t *)from & 15) - 8;
    case GEMMUX_E2M1:
        return (*(const uint8_t *)from & 8 ? -1 : 1) * e2m1[*(const uint8_t *)from & 7];
    case GEMMUX_E8M0:
        return *(const uint8_t *)from == UINT8_MAX ? NAN : ldexp(1, *(const uint8_t *)from - 127);
    case GEMMUX_I8:
        return *(const int8_t *)from;
    case GEMMUX_I32:
        return *(const int32_t *)from;
    case GEMMUX_F32:
        return *(const float *)from;
    default:
        return *(const double *)from;
    }
}

void bench_number_store(gemmux_type type, void *to, double value)
{
    switch (type) {
    case GEMMUX_F16:
        encode(&f16, to, value);
        break;
    case GEMMUX_BF16:
        encode(&bf16, to, value);
        break;
    case GEMMUX_E4M3:
        encode(&e4m3, to, value);
        break;
    case GEMMUX_E5M2:
        encode(&e5m2, to, value);
        break;
    case GEMMUX_U4B8:
        *(uint8_t *)to = (uint8_t)(saturate(value, -8, 7) + 8);
        break;
    case GEMMUX_E2M1:
        *(uint8_t *)to = nearest_e2m1(value);
        break;
    case GEMMUX_E8M0:
        *(uint8_t *)to = (uint8_t)(saturate(log2(fabs(value)), -127, 127) + 127);
        break;
    case GEMMUX_I8:
        *(int8_t *)to = (int8_t)saturate(value, INT8_MIN, INT8_MAX);
        break;
    case GEMMUX_I32:
        *(int32_t *)to = (int32_t)saturate(value, INT32_MIN, INT32_MAX);
        break;
    case GEMMUX_F32:
        *(float *)to = (float)value;
        break;
    default:
        *(double *)to = value;
    }
}

double bench_number_round(gemmux_type type, double value)
{
    bench_stored stored = { 0 };

    bench_number_store(type, &stored, value);
    return bench_number_load(type, &stored);
}

double bench_number_draw(gemmux_type type, bench_data data, bench_random *random)
{
    const double scale = bench_type_is_integer(type)   ? BENCH_INTEGER_DEVIATION
                         : gemmux_type_bits(type) == 4 ? NIBBLE_DEVIATION
                                                       : 1;

    if (data != BENCH_WIDE)
        return scale * (data == BENCH_POSITIVE ? bench_random_uniform(random) : bench_random_normal(random));
    const double magnitude = 1 + bench_random_uniform(random), sign = bench_random_chance(random, 50) ? 1 : -1;
    return ldexp(sign * magnitude, (int)bench_random_between(random, -WIDEST_EXPONENT, WIDEST_EXPONENT - 1));
}

bench_rounding bench_number_rounding(gemmux_type type)
{
    static const bench_rounding roundings[] = {
        [GEMMUX_F16] = { 0x1p-11, 0x1p-25 },
        [GEMMUX_BF16] = { 0x1p-8, 0x1p-134 },
        [GEMMUX_F32] = { 0x1p-24, 0x1p-150 },
        [GEMMUX_F64] = { 0x1p-53, 0x1p-1074 },
        [GEMMUX_E4M3] = { 0x1p-4, 0x1p-10 },
        [GEMMUX_E5M2] = { 0x1p-3, 0x1p-17 },
        [GEMMUX_I8] = { 0, 0.5 },
        [GEMMUX_I32] = { 0, 0.5 },
    };
    return roundings[gemmux_type_real(type)];
}
