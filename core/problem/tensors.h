/* The seven tensors of a problem by number, so that what holds for all of them is written once. */
#ifndef GEMMUX_CORE_TENSOR_H
#define GEMMUX_CORE_TENSOR_H

#include <gemmux/problem.h>
#include <stdbool.h>

/* The operands come first, then the vectors. */
enum { GEMMUX_A, GEMMUX_B, GEMMUX_C, GEMMUX_D, GEMMUX_BIAS, GEMMUX_SCALE_A, GEMMUX_SCALE_B, GEMMUX_TENSORS };
enum { GEMMUX_OPERANDS = GEMMUX_BIAS };

static inline const char *gemmux_tensor_name(int tensor)
{
    static const char *const names[] = { "a", "b", "c", "d", "bias", "scale_a", "scale_b" };
    return names[tensor];
}

/* What a tensor becomes in the transposed problem, and the other way round. */
static inline int gemmux_tensor_transposed(int tensor)
{
    static const int others[] = { GEMMUX_B, GEMMUX_A, GEMMUX_C, GEMMUX_D, GEMMUX_BIAS, GEMMUX_SCALE_B, GEMMUX_SCALE_A };
    return others[tensor];
}

/* Like strchr, the next three serve constant and changeable problems alike. */
static inline gemmux_operand *gemmux_operand_of(const gemmux_problem *problem, int tensor)
{
    static const size_t offsets[] = { offsetof(gemmux_problem, a), offsetof(gemmux_problem, b),
                                      offsetof(gemmux_problem, c), offsetof(gemmux_problem, d) };
    return (gemmux_operand *)((char *)problem + offsets[tensor]);
}

static inline gemmux_vector *gemmux_vector_of(const gemmux_problem *problem, int tensor)
{
    return (gemmux_vector *)(tensor == GEMMUX_BIAS      ? &problem->bias
                             : tensor == GEMMUX_SCALE_A ? &problem->scale_a
                                                        : &problem->scale_b);
}

static inline int64_t *gemmux_batch_strides_of(const gemmux_problem *problem, int tensor)
{
    return tensor < GEMMUX_OPERANDS ? gemmux_operand_of(problem, tensor)->batch_stride
                                    : gemmux_vector_of(problem, tensor)->batch_stride;
}

/* GEMMUX_NO_TYPE if the problem lacks that tensor. */
static inline gemmux_type gemmux_type_of(const gemmux_problem *problem, int tensor)
{
    return tensor < GEMMUX_OPERANDS ? gemmux_operand_of(problem, tensor)->type
                                    : gemmux_vector_of(problem, tensor)->type;
}

static inline int64_t gemmux_rows_of(const gemmux_problem *problem, int operand)
{
    return operand == GEMMUX_B ? problem->k : problem->m;
}

static inline int64_t gemmux_cols_of(const gemmux_problem *problem, int operand)
{
    return operand == GEMMUX_A ? problem->k : problem->n;
}

static inline bool gemmux_is_pointer_array(const gemmux_problem *problem, int tensor)
{
    return tensor < GEMMUX_OPERANDS && (gemmux_operand_of(problem, tensor)->flags & GEMMUX_POINTER_ARRAY);
}

/* The bytes that a batch stride of 1 spans. */
static inline int64_t gemmux_batch_unit(const gemmux_problem *problem, int tensor)
{
    return gemmux_is_pointer_array(problem, tensor) ? (int64_t)sizeof(void *)
                                                    : gemmux_type_size(gemmux_type_of(problem, tensor));
}

/* Where a tensor lies. `imag` counts only for a planar type. */
typedef struct gemmux_planes {
    char *real, *imag;
} gemmux_planes;

static inline gemmux_planes gemmux_planes_of(const gemmux_args *args, int tensor)
{
    switch (tensor) {
    case GEMMUX_A:
        return (gemmux_planes){ (char *)args->a, (char *)args->a_imag };
    case GEMMUX_B:
        return (gemmux_planes){ (char *)args->b, (char *)args->b_imag };
    case GEMMUX_C:
        return (gemmux_planes){ (char *)args->c, (char *)args->c_imag };
    case GEMMUX_D:
        return (gemmux_planes){ args->d, args->d_imag };
    case GEMMUX_BIAS:
        return (gemmux_planes){ (char *)args->bias, NULL };
    case GEMMUX_SCALE_A:
        return (gemmux_planes){ (char *)args->scale_a, NULL };
    default:
        return (gemmux_planes){ (char *)args->scale_b, NULL };
    }
}

static inline void gemmux_args_place(gemmux_args *args, const gemmux_planes planes[GEMMUX_TENSORS])
{
    args->a = planes[GEMMUX_A].real;
    args->b = planes[GEMMUX_B].real;
    args->c = planes[GEMMUX_C].real;
    args->d = planes[GEMMUX_D].real;
    args->a_imag = planes[GEMMUX_A].imag;
    args->b_imag = planes[GEMMUX_B].imag;
    args->c_imag = planes[GEMMUX_C].imag;
    args->d_imag = planes[GEMMUX_D].imag;
    args->bias = planes[GEMMUX_BIAS].real;
    args->scale_a = planes[GEMMUX_SCALE_A].real;
    args->scale_b = planes[GEMMUX_SCALE_B].real;
}

/* One number of a gemmux_problem, by the name that it has in a workload's `more`, such as "a.batch_stride1". */
typedef struct gemmux_field {
    char name[32];
    size_t offset, size;
} gemmux_field;

/* False past the last. */
bool gemmux_field_at(int index, gemmux_field *field);

int64_t gemmux_field_get(const gemmux_field *field, const gemmux_problem *problem);

/* False if the value does not fit. */
bool gemmux_field_set(const gemmux_field *field, gemmux_problem *problem, int64_t value);

#endif
