/* How much memory an operand stretches over, for kernels that load whole chunks and must stop at its end. */
#ifndef GEMMUX_COMMON_SPAN_H
#define GEMMUX_COMMON_SPAN_H

#include <gemmux/problem.h>

/* From the first element to the end of the last, for plain matrices in one strided batch mode. */
static inline int64_t gemmux_span_bytes(const gemmux_operand *operand, int64_t rows, int64_t columns, int64_t batches)
{
    const int64_t last = (rows - 1) * operand->row_stride + (columns - 1) * operand->col_stride +
                         (batches - 1) * operand->batch_stride[0];
    return (last + 1) * gemmux_type_size(operand->type);
}

#endif
