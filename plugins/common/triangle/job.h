/* Work on a small triangle, in the one form that its kernels know: a lower triangle T to the left of B and D, whose
 * columns are independent. A triangle on the right is transposed, and an upper one is walked from its last row. */
#ifndef GEMMUX_COMMON_TRIANGLE_JOB_H
#define GEMMUX_COMMON_TRIANGLE_JOB_H

#include <gemmux/plugin.h>

#include <stdbool.h>

#define GEMMUX_TRIANGLE_FEATURES                                                                                       \
    (GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_TYPE(GEMMUX_F64) | GEMMUX_FEATURE_TYPE(GEMMUX_C32) |             \
     GEMMUX_FEATURE_TYPE(GEMMUX_C64) | GEMMUX_FEATURE_CONJUGATE | GEMMUX_FEATURE_BETA)

/* Steps count real numbers. */
typedef struct gemmux_triangle_matrix {
    void *first;
    int64_t row_step, column_step;
} gemmux_triangle_matrix;

typedef struct gemmux_triangle_job {
    int order; /* of T, and the rows of B and D */
    int64_t columns;
    bool solves, is_unit, is_mirrored, is_hermitian, is_conjugate, reads_d;
    gemmux_triangle_matrix t, b, d;
    gemmux_scalar alpha, beta;
} gemmux_triangle_job;

/* Why a kernel for triangles of up to `most` rows cannot take the problem, or NULL. */
static inline const char *gemmux_triangle_refusal(const gemmux_kernel *kernel, const gemmux_problem *problem)
{
    const bool has_b = kernel->operation != GEMMUX_OPERATION_SOLVE;
    if (problem->k > kernel->tile_k)
        return "takes only small triangles";
    if (problem->a.type != problem->d.type || (has_b && problem->b.type != problem->d.type))
        return "needs all matrices to be of one type";
    if ((problem->d.flags | (has_b ? problem->b.flags : 0)) & GEMMUX_CONJUGATE)
        return "can conjugate only the triangle";
    return NULL;
}

/* Real multiply-adds. */
static inline double gemmux_triangle_work(const gemmux_problem *problem)
{
    return (double)problem->m * (double)problem->n * (double)problem->k *
           (gemmux_type_is_complex(problem->d.type) ? 4 : 1) *
           (problem->solve_flags & GEMMUX_TRIANGLE_MIRRORED ? 1 : 0.5);
}

static inline gemmux_triangle_matrix gemmux_triangle_matrix_of(const gemmux_operand *operand, const void *first,
                                                               bool transposes)
{
    const int parts = gemmux_type_is_complex(operand->type) ? 2 : 1;
    const int64_t down = parts * operand->row_stride, across = parts * operand->col_stride;
    const gemmux_triangle_matrix matrix = { (void *)first, transposes ? across : down, transposes ? down : across };
    return matrix;
}

static inline void gemmux_triangle_reverse(const gemmux_problem *problem, void **first, int64_t *step)
{
    *first = (char *)*first + (problem->k - 1) * *step * gemmux_type_size(gemmux_type_real(problem->d.type));
    *step = -*step;
}

static inline gemmux_triangle_job gemmux_triangle_job_of(const gemmux_kernel *kernel, const gemmux_problem *problem,
                                                         const gemmux_args *args)
{
    const bool is_right = problem->solve_flags & GEMMUX_SOLVE_RIGHT;
    gemmux_triangle_job job;
    job.order = (int)problem->k;
    job.columns = is_right ? problem->m : problem->n;
    job.solves = kernel->operation == GEMMUX_OPERATION_SOLVE;
    job.is_unit = problem->solve_flags & GEMMUX_SOLVE_UNIT_DIAGONAL;
    job.is_mirrored = problem->solve_flags & GEMMUX_TRIANGLE_MIRRORED;
    job.is_hermitian = problem->solve_flags & GEMMUX_TRIANGLE_HERMITIAN;
    job.is_conjugate = problem->a.flags & GEMMUX_CONJUGATE;
    job.reads_d = !job.solves && problem->beta != GEMMUX_BETA_ZERO;
    job.t = gemmux_triangle_matrix_of(&problem->a, args->a, is_right);
    job.d = gemmux_triangle_matrix_of(&problem->d, args->d, is_right);
    job.b = job.solves ? job.d : gemmux_triangle_matrix_of(&problem->b, args->b, is_right);
    job.alpha = args->alpha;
    job.beta = args->beta;
    if ((problem->fill == GEMMUX_FILL_UPPER) != is_right) {
        gemmux_triangle_reverse(problem, &job.t.first, &job.t.row_step);
        gemmux_triangle_reverse(problem, &job.t.first, &job.t.column_step);
        gemmux_triangle_reverse(problem, &job.b.first, &job.b.row_step);
        gemmux_triangle_reverse(problem, &job.d.first, &job.d.row_step);
    }
    return job;
}

#endif
