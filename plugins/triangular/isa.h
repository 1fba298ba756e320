/* The kernel, as each instruction set provides it. */
#ifndef GEMMUX_TRIANGULAR_ISA_H
#define GEMMUX_TRIANGULAR_ISA_H

#include "plugins/common/triangle/job.h"

/* A row of a panel has this many vectors for each part. */
#define GEMMUX_TRIANGULAR_VECTORS 2

/* `scratch` holds the panels of B and D, and then the packed triangle. */
typedef void gemmux_triangular_run(const gemmux_triangle_job *job, bool is_complex, void *scratch);

typedef struct gemmux_triangular_isa {
    const char *(*missing)(void); /* why this processor cannot run it, or NULL */
    int vector_bytes;
    gemmux_triangular_run *f32, *f64;
} gemmux_triangular_isa;

extern const gemmux_triangular_isa gemmux_triangular_portable, gemmux_triangular_avx2, gemmux_triangular_avx512;

#endif
