/* Vectors of 16 bytes, as SSE2 and NEON have them. */
#include "plugins/triangular/isa.h"

#define ISA gemmux_triangular_portable
#define TARGET
#define VECTOR_BYTES 16
#define ROWS 4

static const char *missing(void)
{
    return NULL;
}

#include "plugins/triangular/isa_template.h"
