/* AVX-512: 16 of the 32 registers hold a tile. */
#include "plugins/triangular/isa.h"

#if defined(__x86_64__)
#define ISA gemmux_triangular_avx512
#define TARGET __attribute__((target("avx512f")))
#define VECTOR_BYTES 64
#define ROWS 8

static const char *missing(void)
{
    return __builtin_cpu_supports("avx512f") ? NULL : "this CPU lacks AVX-512";
}

#include "plugins/triangular/isa_template.h"
#endif
