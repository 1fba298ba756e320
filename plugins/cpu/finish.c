#include "plugins/cpu/finish.h"

#include "plugins/cpu/isa.h"

static void finish_any(const gemmux_epilogue *epilogue, const gemmux_cpu_region *region, const void *sums, int64_t ld)
{
    const gemmux_type sum_type = gemmux_sum_type(epilogue->problem), part = gemmux_type_real(sum_type);

    for (int64_t j = 0; j < region->columns; j++) {
        for (int64_t i = 0; i < region->rows; i++) {
            const int64_t row = region->row + i, column = region->column + j;
            const gemmux_scalar sum = sums ? gemmux_load_scalar(sum_type, sums, i + j * ld) : (gemmux_scalar){ 0, 0 };
            if (part == GEMMUX_F32)
                gemmux_epilogue_finish_f32(epilogue, row, column, (float)sum.real, (float)sum.imag);
            else if (part == GEMMUX_F64)
                gemmux_epilogue_finish_f64(epilogue, row, column, sum.real, sum.imag);
            else
                gemmux_epilogue_finish_i32(epilogue, row, column, (int32_t)sum.real);
        }
    }
}

/* A neural network's layer: f32 sums, a column-major D, and neither C nor scales. For it the general epilogue would
 * take as long as 500 products, most of that in finding out what there is to do. */
static bool is_layer(const gemmux_epilogue *epilogue)
{
    const gemmux_operand *d = epilogue->d.operand;
    return gemmux_sum_type(epilogue->problem) == GEMMUX_F32 && gemmux_operand_is_strided(d) && d->row_stride == 1 &&
           epilogue->has_product && !epilogue->reads_c && !epilogue->scale_a && !epilogue->scale_b;
}

GEMMUX_CPU_INLINE void finish_layer(gemmux_type output, const gemmux_epilogue *epilogue,
                                    const gemmux_cpu_region *region, const float *sums, int64_t ld)
{
    const gemmux_vector bias = epilogue->problem->bias;
    const gemmux_activation activation = epilogue->problem->activation;
    const float alpha = (float)epilogue->alpha.real;
    const void *bias_values = epilogue->bias;
    void *d = epilogue->d.real;

    for (int64_t j = 0; j < region->columns; j++) {
        const int64_t column = region->column + j, top = gemmux_matrix_index(&epilogue->d, region->row, column);
        for (int64_t i = 0; i < region->rows; i++) {
            float value = 0 + alpha * sums[i + j * ld]; /* the general epilogue's zeros are positive too */
            if (bias_values)
                value += gemmux_load_f32(bias.type, bias_values, gemmux_vector_index(&bias, region->row + i, column));
            gemmux_store_f32(output, d, top + i, gemmux_activate(activation, value));
        }
    }
}

__attribute__((flatten)) static void finish_layer_of_any_type(const gemmux_epilogue *epilogue,
                                                              const gemmux_cpu_region *region, const float *sums,
                                                              int64_t ld)
{
    if (epilogue->d.part == GEMMUX_F32)
        finish_layer(GEMMUX_F32, epilogue, region, sums, ld);
    else if (epilogue->d.part == GEMMUX_BF16)
        finish_layer(GEMMUX_BF16, epilogue, region, sums, ld);
    else
        finish_layer(epilogue->d.part, epilogue, region, sums, ld);
}

/* A real BLAS call. The general epilogue would also multiply its scalars by imaginary parts of zero, which for an
 * infinity raises an exception. */
static bool is_linear(const gemmux_epilogue *epilogue)
{
    const gemmux_problem *problem = epilogue->problem;
    const gemmux_type type = gemmux_sum_type(problem);
    return (type == GEMMUX_F32 || type == GEMMUX_F64) && gemmux_cpu_is_native(&problem->d, type) &&
           gemmux_cpu_is_native(epilogue->c.operand, type) && !epilogue->bias && !epilogue->scale_a &&
           !epilogue->scale_b && problem->activation == GEMMUX_NO_ACTIVATION;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type. */
#define FINISH_LINEAR(REAL)                                                                                            \
    static void finish_linear_##REAL(const gemmux_epilogue *epilogue, const gemmux_cpu_region *region,                 \
                                     const REAL *sums, int64_t ld)                                                     \
    {                                                                                                                  \
        const REAL alpha = (REAL)epilogue->alpha.real, beta = (REAL)epilogue->beta.real;                               \
        const int64_t c_step = epilogue->c.operand->row_stride, d_step = epilogue->d.operand->row_stride;              \
        for (int64_t j = 0; j < region->columns; j++) {                                                                \
            const REAL *c = gemmux_cpu_address(&epilogue->c, sizeof(REAL), region->row, region->column + j);           \
            REAL *d = gemmux_cpu_address(&epilogue->d, sizeof(REAL), region->row, region->column + j);                 \
            for (int64_t i = 0; i < region->rows; i++) {                                                               \
                const REAL product = sums ? 0 + alpha * sums[i + j * ld] : 0;                                          \
                d[i * d_step] = epilogue->reads_c ? product + beta * c[i * c_step] : product;                          \
            }                                                                                                          \
        }                                                                                                              \
    }
FINISH_LINEAR(float)
FINISH_LINEAR(double)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool is_integer_copy(const gemmux_epilogue *epilogue)
{
    const gemmux_operand *d = epilogue->d.operand;
    return gemmux_cpu_is_native(d, GEMMUX_I32) && d->row_stride == 1 && epilogue->has_product &&
           epilogue->alpha.real == 1 && !epilogue->reads_c && !epilogue->bias && !epilogue->scale_a &&
           !epilogue->scale_b && epilogue->problem->activation == GEMMUX_NO_ACTIVATION;
}

static void copy_integers(const gemmux_epilogue *epilogue, const gemmux_cpu_region *region, const int32_t *sums,
                          int64_t ld)
{
    for (int64_t j = 0; j < region->columns; j++)
        memcpy(gemmux_cpu_address(&epilogue->d, sizeof *sums, region->row, region->column + j), sums + j * ld,
               region->rows * sizeof *sums);
}

void gemmux_cpu_finish(const gemmux_epilogue *epilogue, const gemmux_cpu_region *region, const void *sums, int64_t ld)
{
    if (epilogue->keeps_d)
        return;
    if (is_layer(epilogue))
        finish_layer_of_any_type(epilogue, region, sums, ld);
    else if (is_integer_copy(epilogue))
        copy_integers(epilogue, region, sums, ld);
    else if (is_linear(epilogue) && epilogue->d.part == GEMMUX_F32)
        finish_linear_float(epilogue, region, sums, ld);
    else if (is_linear(epilogue))
        finish_linear_double(epilogue, region, sums, ld);
    else
        finish_any(epilogue, region, sums, ld);
}
