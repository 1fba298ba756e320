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

typedef float word_vector __attribute__((vector_size(VECTOR_BYTES)));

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

#include "plugins/cpu/isa_template.h"
