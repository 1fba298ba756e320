/* AVX2 with FMA: 8 of the 16 registers hold a tile. */
#include "plugins/triangular/isa.h"

#if defined(__x86_64__)
#define ISA gemmux_triangular_avx2
#define TARGET __attribute__((target("avx2,fma")))
#define VECTOR_BYTES 32
#define ROWS 4

static const char *missing(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? NULL : "this CPU lacks AVX2 or FMA";
}

#include "plugins/triangular/isa_template.h"
#endif
