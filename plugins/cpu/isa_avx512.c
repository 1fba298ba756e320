/* AVX-512: 24 of the 32 registers hold a tile. */
#include "plugins/cpu/isa.h"

#if GEMMUX_CPU_X86
#include <immintrin.h>

#define ISA gemmux_cpu_avx512
#define TARGET __attribute__((target("avx512f,avx512bw")))
#define VECTOR_BYTES 64
#define TILE_VECTORS 3
#define TILE_COLUMNS 8
#define PACKED_A_BYTES (480 * 1024)
#define FUSES true
#define FMA_f32 _mm512_fmadd_ps
#define FMA_f64 _mm512_fmadd_pd
#define ADD_PAIRS(x, y, z) ((VECTOR)_mm512_madd_epi16((__m512i)(x), (__m512i)(y)) + (z))
#define WIDEN_HALVES(from) _mm512_cvtepu16_epi32(_mm256_loadu_si256(from))
#define WIDEN_BYTES(from) _mm512_cvtepu8_epi32(_mm_loadu_si128(from))
#define VNNI_TARGET __attribute__((target("avx512f,avx512bw,avx512vnni")))
#define VNNI_ADD_PAIRS(x, y, z) ((VECTOR)_mm512_dpwssd_epi32((__m512i)(z), (__m512i)(x), (__m512i)(y)))
#define HAS_VNNI __builtin_cpu_supports("avx512vnni")

static const char *missing(void)
{
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") ? NULL : "this CPU lacks AVX-512";
}

TARGET GEMMUX_CPU_INLINE __m512 load_words(const void *from, int words)
{
    return _mm512_maskz_loadu_ps((__mmask16)((1U << words) - 1), from);
}

TARGET GEMMUX_CPU_INLINE void store_words(void *to, __m512 value, int words)
{
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << words) - 1), value);
}

#define LOOK_UP(table, index) _mm512_permutexvar_ps((__m512i)(index), _mm512_loadu_ps(table))

#include "plugins/cpu/isa_template.h"
#endif
