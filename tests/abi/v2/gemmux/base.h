/* What every other header needs: the version, statuses and data types.
 *
 * Rules that keep all gemmux headers stable from release to release:
 * - Enums are stored as int32_t, and a number is never reused.
 * - A struct that starts with `struct_size` may grow at its end. Zero it, and set that field to its sizeof.
 * - Every other struct keeps its size for good. Fields named `reserved` must be zero. */
#ifndef GEMMUX_BASE_H
#define GEMMUX_BASE_H

#include <stddef.h>
#include <stdint.h>

#define GEMMUX_VERSION_MAJOR 0
#define GEMMUX_VERSION_MINOR 2
#define GEMMUX_VERSION_PATCH 0

#ifdef __cplusplus
#define GEMMUX_API extern "C" __attribute__((visibility("default")))
#else
#define GEMMUX_API __attribute__((visibility("default")))
#endif

/* Helpers in the headers serve C, C++ and CUDA device code alike. */
#ifdef __CUDACC__
#define GEMMUX_INLINE static inline __host__ __device__
#else
#define GEMMUX_INLINE static inline
#endif

typedef int32_t gemmux_status;
enum {
    GEMMUX_OK = 0,
    GEMMUX_ERROR_ARGUMENT = 1,    /* the call is invalid */
    GEMMUX_ERROR_UNSUPPORTED = 2, /* the call is valid, but no kernel takes it */
    GEMMUX_ERROR_CONFIG = 3,      /* rules could not be read */
    GEMMUX_ERROR_MEMORY = 4,      /* host or device memory ran out */
    GEMMUX_ERROR_DEVICE = 5,      /* there is no usable GPU, or the driver reported a fault */
    GEMMUX_ERROR_LAYOUT = 6,      /* the layout does not exist, overflows, or is past a limit */
    GEMMUX_ERROR_PLUGIN = 7,      /* a plugin, or a library that it needs, failed */
    GEMMUX_ERROR_DECLINED = 8,    /* the call is valid, but a rule leaves it to another library */
};

/* The library's version as "major.minor.patch", which may be later than this header's. */
GEMMUX_API const char *gemmux_version(void);

/* Says why this thread's latest failed call failed. Never NULL; valid until the thread's next failure. */
GEMMUX_API const char *gemmux_last_error(void);

typedef int32_t gemmux_type;
enum {
    GEMMUX_NO_TYPE = 0,
    GEMMUX_F16 = 1,
    GEMMUX_BF16 = 2,
    GEMMUX_F32 = 3,
    GEMMUX_F64 = 4,
    GEMMUX_E4M3 = 5,
    GEMMUX_E5M2 = 6,
    GEMMUX_I8 = 7,
    GEMMUX_I32 = 8,
    /* Interleaved complex, named by the size of one part: c32 is two f32. */
    GEMMUX_C16 = 9,
    GEMMUX_CBF16 = 10,
    GEMMUX_C32 = 11,
    GEMMUX_C64 = 12,
    /* Planar complex: the real and the imaginary parts lie in two planes of the same layout. */
    GEMMUX_PLANAR_F16 = 13,
    GEMMUX_PLANAR_BF16 = 14,
    GEMMUX_PLANAR_F32 = 15,
    GEMMUX_PLANAR_F64 = 16,
    /* The codes of quantised factors. Two share a byte, the one at the even offset in its low half. */
    GEMMUX_U4B8 = 17, /* int4 as checkpoints store it: the code minus 8 */
    GEMMUX_E2M1 = 18, /* FP4: 0, 0.5, 1, 1.5, 2, 3, 4 and 6, with the sign in bit 3 */
    /* Only for block scales: 2 to the power of the byte minus 127, or NaN for 255. */
    GEMMUX_E8M0 = 19,
};

GEMMUX_INLINE int gemmux_type_is_interleaved(gemmux_type type)
{
    return type >= GEMMUX_C16 && type <= GEMMUX_C64;
}

GEMMUX_INLINE int gemmux_type_is_planar(gemmux_type type)
{
    return type >= GEMMUX_PLANAR_F16 && type <= GEMMUX_PLANAR_F64;
}

GEMMUX_INLINE int gemmux_type_is_complex(gemmux_type type)
{
    return gemmux_type_is_interleaved(type) || gemmux_type_is_planar(type);
}

/* The type of one part of a complex type. A real type is its own. */
GEMMUX_INLINE gemmux_type gemmux_type_real(gemmux_type type)
{
    if (gemmux_type_is_interleaved(type))
        return type - GEMMUX_C16 + GEMMUX_F16;
    return gemmux_type_is_planar(type) ? type - GEMMUX_PLANAR_F16 + GEMMUX_F16 : type;
}

/* The bytes that a stride of 1 spans: both parts if interleaved, one if planar. 0 for an unknown type, and for the
 * 4-bit types and e8m0, so that code which is not prepared for those refuses them. */
GEMMUX_INLINE int32_t gemmux_type_size(gemmux_type type)
{
    const int32_t parts = gemmux_type_is_interleaved(type) ? 2 : 1;
    switch (gemmux_type_real(type)) {
    case GEMMUX_E4M3:
    case GEMMUX_E5M2:
    case GEMMUX_I8:
        return 1;
    case GEMMUX_F16:
    case GEMMUX_BF16:
        return 2 * parts;
    case GEMMUX_F32:
    case GEMMUX_I32:
        return 4 * parts;
    case GEMMUX_F64:
        return 8 * parts;
    default:
        return 0;
    }
}

/* The same in bits, for every type. */
GEMMUX_INLINE int32_t gemmux_type_bits(gemmux_type type)
{
    return type == GEMMUX_U4B8 || type == GEMMUX_E2M1 ? 4 : type == GEMMUX_E8M0 ? 8 : 8 * gemmux_type_size(type);
}

/* "bf16", "planar_f32" and so on, or NULL for an unknown type. */
GEMMUX_API const char *gemmux_type_name(gemmux_type type);

/* Reads a type's name in any letter case, or a usual other one such as "half". GEMMUX_NO_TYPE if it is neither. */
GEMMUX_API gemmux_type gemmux_type_parse(const char *name);

/* XORs the `bits` bits that start at bit `base + shift` into those at `base`; with a negative `shift`, those at
 * `base` into those at `base - shift`. All zeros is the identity. */
typedef struct gemmux_swizzle {
    int32_t bits, base, shift;
    int32_t reserved;
} gemmux_swizzle;

GEMMUX_INLINE int64_t gemmux_swizzle_apply(gemmux_swizzle swizzle, int64_t offset)
{
    const int32_t from = swizzle.base + (swizzle.shift > 0 ? swizzle.shift : 0);
    const uint64_t field = ((uint64_t)offset >> from) & ((UINT64_C(1) << swizzle.bits) - 1);
    return (int64_t)((uint64_t)offset ^ (field << (from - swizzle.shift)));
}

#endif
