/* Copies a block of any operand into the type and the layout that the inner loops read. */
#ifndef GEMMUX_CPU_PACK_H
#define GEMMUX_CPU_PACK_H

#include "plugins/cpu/isa.h"

#include <stdbool.h>

typedef struct gemmux_cpu_region {
    int64_t row, column, rows, columns;
} gemmux_cpu_region;

/* Column-major panels of `panel_rows` rows each. Strides count elements of `type`: f32, f64, i32, c32 or c64. */
typedef struct gemmux_cpu_panels {
    void *data;
    gemmux_type type;
    int64_t panel_rows, panel_stride, ld;
} gemmux_cpu_panels;

/* Whether the inner loops can address the operand in its own layout. */
static inline bool gemmux_cpu_is_native(const gemmux_operand *operand, gemmux_type sum_type)
{
    return operand->type == sum_type && gemmux_operand_is_strided(operand);
}

/* The address of an element of a native matrix. */
static inline void *gemmux_cpu_address(const gemmux_matrix *matrix, int64_t element_bytes, int64_t row, int64_t column)
{
    const int64_t offset = matrix->origin + row * matrix->operand->row_stride + column * matrix->operand->col_stride;
    return (char *)matrix->real + offset * element_bytes;
}

/* Gathers and decodes, but does not conjugate, and leaves the rest of a last, short panel as it was. */
void gemmux_cpu_pack(const gemmux_factor_matrix *factor, const gemmux_cpu_region *region,
                     const gemmux_cpu_panels *panels);

/* The same, and faster, for an A that those loops can decode. */
void gemmux_cpu_pack_codes(const gemmux_cpu_code_loops *loops, const gemmux_factor_matrix *a,
                           const gemmux_cpu_region *region, const gemmux_cpu_panels *panels);

/* For int8: each word of the panels gets two neighbours along k, as 16 bits each, and a last odd one a zero beside it.
 * k runs along the region's rows if `of_b`, and else along its columns. */
void gemmux_cpu_pack_pairs(const gemmux_factor_matrix *factor, const gemmux_cpu_region *region, bool of_b,
                           const gemmux_cpu_panels *panels);

#endif
