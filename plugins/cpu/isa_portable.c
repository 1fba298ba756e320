/* Any processor: the compiler maps 16-byte vectors to SSE2, NEON or whatever there is. */
#include "plugins/cpu/isa.h"

#include <string.h>

#define ISA gemmux_cpu_portable
#define TARGET
#define VECTOR_BYTES 16
#define TILE_VECTORS 2
#define TILE_COLUMNS 6
#define PACKED_A_BYTES (128 * 1024)
#define FUSES false
#define FMA_f32(x, y, z) ((x) * (y) + (z))
#define FMA_f64 FMA_f32
#define HIGH_HALVES(x) ((signed_words)(x) >> 16)
#define ADD_PAIRS(x, y, z)                                                                                             \
    ((VECTOR)(HIGH_HALVES((x) << 16) * HIGH_HALVES((y) << 16) + HIGH_HALVES(x) * HIGH_HALVES(y)) + (z))
#define WIDEN_HALVES(from) widen_halves(from)
#define WIDEN_BYTES(from) widen_bytes(from)

typedef float word_vector __attribute__((vector_size(VECTOR_BYTES)));

typedef int32_t signed_words __attribute__((vector_size(VECTOR_BYTES)));

GEMMUX_CPU_INLINE signed_words widen_halves(const uint16_t *from)
{
    return (signed_words){ from[0], from[1], from[2], from[3] };
}

GEMMUX_CPU_INLINE signed_words widen_bytes(const uint8_t *from)
{
    return (signed_words){ from[0], from[1], from[2], from[3] };
}

static const char *missing(void)
{
    return NULL;
}

GEMMUX_CPU_INLINE word_vector load_words(const void *from, int words)
{
    word_vector value = { 0 };
    memcpy(&value, from, sizeof(float) * words);
    return value;
}

GEMMUX_CPU_INLINE void store_words(void *to, word_vector value, int words)
{
    memcpy(to, &value, sizeof(float) * words);
}

#define LOOK_UP(table, index)                                                                                          \
    ((word_vector){ (table)[(index)[0] & 15], (table)[(index)[1] & 15], (table)[(index)[2] & 15],                      \
                    (table)[(index)[3] & 15] })

#include "plugins/cpu/isa_template.h"
