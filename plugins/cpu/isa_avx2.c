/* AVX2 with FMA: 12 of the 16 registers hold a tile. */
#include "plugins/cpu/isa.h"

#if GEMMUX_CPU_X86
#include <immintrin.h>

#define ISA gemmux_cpu_avx2
#define TARGET __attribute__((target("avx2,fma")))
#define VECTOR_BYTES 32
#define TILE_VECTORS 2
#define TILE_COLUMNS 6
#define PACKED_A_BYTES (192 * 1024)
#define FUSES true
#define FMA_f32 _mm256_fmadd_ps
#define FMA_f64 _mm256_fmadd_pd
#define ADD_PAIRS(x, y, z) ((VECTOR)_mm256_madd_epi16((__m256i)(x), (__m256i)(y)) + (z))
#define WIDEN_HALVES(from) _mm256_cvtepu16_epi32(_mm_loadu_si128(from))
#define WIDEN_BYTES(from) _mm256_cvtepu8_epi32(_mm_loadl_epi64(from))

static const char *missing(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? NULL : "this CPU lacks AVX2 or FMA";
}

TARGET GEMMUX_CPU_INLINE __m256i first_words(int words)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

TARGET GEMMUX_CPU_INLINE __m256 load_words(const void *from, int words)
{
    return _mm256_maskload_ps(from, first_words(words));
}

TARGET GEMMUX_CPU_INLINE void store_words(void *to, __m256 value, int words)
{
    _mm256_maskstore_ps(to, first_words(words), value);
}

#define LOOK_UP(table, index)                                                                                          \
    _mm256_blendv_ps(_mm256_permutevar8x32_ps(_mm256_loadu_ps(table), (__m256i)(index)),                               \
                     _mm256_permutevar8x32_ps(_mm256_loadu_ps((table) + 8), (__m256i)(index)),                         \
                     (__m256)((index) << 28))

#include "plugins/cpu/isa_template.h"
#endif
