/* Loads and stores element `index` of an array of a real type. Where the type is a constant, the switch folds away. */
#ifndef GEMMUX_COMMON_ELEMENT_H
#define GEMMUX_COMMON_ELEMENT_H

#include "plugins/common/numeric/convert.h"

GEMMUX_INLINE float gemmux_load_f32(gemmux_type type, const void *array, int64_t index)
{
    switch (type) {
    case GEMMUX_F16:
        return gemmux_f16_to_f32(((const uint16_t *)array)[index]);
    case GEMMUX_BF16:
        return gemmux_bf16_to_f32(((const uint16_t *)array)[index]);
    case GEMMUX_F64:
        return (float)((const double *)array)[index];
    case GEMMUX_E4M3:
        return gemmux_e4m3_to_f32(((const uint8_t *)array)[index]);
    case GEMMUX_E5M2:
        return gemmux_e5m2_to_f32(((const uint8_t *)array)[index]);
    case GEMMUX_I8:
        return ((const int8_t *)array)[index];
    case GEMMUX_I32:
        return (float)((const int32_t *)array)[index];
    default:
        return ((const float *)array)[index];
    }
}

GEMMUX_INLINE double gemmux_load_f64(gemmux_type type, const void *array, int64_t index)
{
    if (type == GEMMUX_F64)
        return ((const double *)array)[index];
    if (type == GEMMUX_I32)
        return ((const int32_t *)array)[index];
    return gemmux_load_f32(type, array, index);
}

GEMMUX_INLINE void gemmux_store_f32(gemmux_type type, void *array, int64_t index, float value)
{
    switch (type) {
    case GEMMUX_F16:
        ((uint16_t *)array)[index] = gemmux_f32_to_f16(value);
        break;
    case GEMMUX_BF16:
        ((uint16_t *)array)[index] = gemmux_f32_to_bf16(value);
        break;
    case GEMMUX_F64:
        ((double *)array)[index] = value;
        break;
    case GEMMUX_E4M3:
        ((uint8_t *)array)[index] = gemmux_f32_to_e4m3(value);
        break;
    case GEMMUX_E5M2:
        ((uint8_t *)array)[index] = gemmux_f32_to_e5m2(value);
        break;
    case GEMMUX_I8:
        ((int8_t *)array)[index] = gemmux_f32_to_i8(value);
        break;
    case GEMMUX_I32:
        ((int32_t *)array)[index] = gemmux_f64_to_i32(value);
        break;
    default:
        ((float *)array)[index] = value;
    }
}

/* Rounds once, whatever the type. */
GEMMUX_INLINE void gemmux_store_f64(gemmux_type type, void *array, int64_t index, double value)
{
    if (type == GEMMUX_F64)
        ((double *)array)[index] = value;
    else if (type == GEMMUX_I32)
        ((int32_t *)array)[index] = gemmux_f64_to_i32(value);
    else
        gemmux_store_f32(type, array, index, type == GEMMUX_F32 ? (float)value : gemmux_f64_to_odd_f32(value));
}

#endif
