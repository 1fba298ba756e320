/* The definition of a product, element by element, on a problem that need not be canonical. Alpha and beta are on the
 * host, and there is no activation. */
#ifndef GEMMUX_TESTS_DISPATCHER_NAIVE_H
#define GEMMUX_TESTS_DISPATCHER_NAIVE_H

#include "plugins/common/numeric/element.h"
#include "plugins/common/numeric/matrix.h"

#include <complex.h>

static inline double complex naive_load(const gemmux_matrix *matrix, int64_t row, int64_t column)
{
    const int64_t index = gemmux_matrix_index(matrix, row, column);
    const double imag = matrix->imag ? gemmux_load_f64(matrix->part, matrix->imag, index) : 0;
    return CMPLX(gemmux_load_f64(matrix->part, matrix->real, index), gemmux_matrix_is_conjugate(matrix) ? -imag : imag);
}

/* Adding 0 makes every zero positive, so that results can be compared as bits. */
static inline void naive_store(const gemmux_matrix *matrix, int64_t row, int64_t column, double complex value)
{
    const int64_t index = gemmux_matrix_index(matrix, row, column);
    gemmux_store_f64(matrix->part, matrix->real, index, creal(value) + 0);
    if (matrix->imag)
        gemmux_store_f64(matrix->part, matrix->imag, index,
                         (gemmux_matrix_is_conjugate(matrix) ? -1 : 1) * cimag(value) + 0);
}

static inline double naive_vector(const gemmux_problem *problem, const gemmux_vector *vector, const void *values,
                                  int64_t batch, int64_t row, int64_t column, double if_absent)
{
    const void *own = gemmux_vector_at(problem, vector, values, batch);
    return own ? gemmux_load_f64(vector->type, own, gemmux_vector_index(vector, row, column)) : if_absent;
}

static inline void naive_multiply(const gemmux_problem *p, const gemmux_args *args)
{
    const double complex alpha = CMPLX(args->alpha.real, args->alpha.imag),
                         beta = CMPLX(args->beta.real, args->beta.imag);
    for (int64_t batch = 0; batch < gemmux_problem_batches(p); batch++) {
        const gemmux_matrix a = gemmux_matrix_at(p, &p->a, args->a, args->a_imag, batch);
        const gemmux_matrix b = gemmux_matrix_at(p, &p->b, args->b, args->b_imag, batch);
        const gemmux_matrix d = gemmux_matrix_at(p, &p->d, args->d, args->d_imag, batch);
        const gemmux_matrix c = gemmux_matrix_at(p, gemmux_problem_c(p), args->c, args->c_imag, batch);
        for (int64_t j = 0; j < p->n; j++) {
            for (int64_t i = 0; i < p->m; i++) {
                double complex sum = 0;
                for (int64_t l = 0; l < p->k; l++)
                    sum += naive_load(&a, i, l) * naive_load(&b, l, j);
                sum *= alpha * naive_vector(p, &p->scale_a, args->scale_a, batch, i, j, 1) *
                       naive_vector(p, &p->scale_b, args->scale_b, batch, i, j, 1);
                if (p->beta != GEMMUX_BETA_ZERO)
                    sum += beta * naive_load(&c, i, j);
                naive_store(&d, i, j, sum + naive_vector(p, &p->bias, args->bias, batch, i, j, 0));
            }
        }
    }
}

#endif
