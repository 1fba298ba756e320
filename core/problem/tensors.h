/* The table of a problem's tensors. Code that holds for all of them walks it, and names none. */
#ifndef GEMMUX_CORE_PROBLEM_TENSORS_H
#define GEMMUX_CORE_PROBLEM_TENSORS_H

#include <gemmux/problem.h>
#include <stdbool.h>
#include <string.h>

/* The operands (gemmux_operand) come first, then the vectors (gemmux_vector). */
enum { GEMMUX_A, GEMMUX_B, GEMMUX_C, GEMMUX_D, GEMMUX_BIAS, GEMMUX_SCALE_A, GEMMUX_SCALE_B, GEMMUX_TENSORS };
enum { GEMMUX_OPERANDS = GEMMUX_BIAS };

/* A dimension of the problem. A vector's gemmux_axis is one too. */
typedef int32_t gemmux_dim;
enum {
    GEMMUX_DIM_NONE = GEMMUX_PER_TENSOR,
    GEMMUX_DIM_M = GEMMUX_PER_ROW,
    GEMMUX_DIM_N = GEMMUX_PER_COLUMN,
    GEMMUX_DIM_K,
};

typedef enum gemmux_role {
    GEMMUX_FACTOR, /* read, unless k is 0 */
    GEMMUX_ADDEND, /* read */
    GEMMUX_OUTPUT, /* written */
} gemmux_role;

typedef struct gemmux_tensor_spec {
    const char *name;
    size_t in_problem, in_args, imag_in_args; /* offsets; the last is 0 for a tensor that is never planar */
    gemmux_role role;
    gemmux_dim rows, cols; /* of a vector, the dimensions along which it may lie */
    int twin;              /* what it becomes in the transposed problem */
    uint64_t feature;      /* of a problem that has it; 0 if every problem does */
} gemmux_tensor_spec;

#define OPERAND(x) #x, offsetof(gemmux_problem, x), offsetof(gemmux_args, x), offsetof(gemmux_args, x##_imag)
#define VECTOR(x) #x, offsetof(gemmux_problem, x), offsetof(gemmux_args, x), 0

/* In the header, so that an unrolled loop over it compiles to plain loads and stores. */
static const gemmux_tensor_spec gemmux_tensors[GEMMUX_TENSORS] = {
    { OPERAND(a), GEMMUX_FACTOR, GEMMUX_DIM_M, GEMMUX_DIM_K, GEMMUX_B, 0 },
    { OPERAND(b), GEMMUX_FACTOR, GEMMUX_DIM_K, GEMMUX_DIM_N, GEMMUX_A, 0 },
    { OPERAND(c), GEMMUX_ADDEND, GEMMUX_DIM_M, GEMMUX_DIM_N, GEMMUX_C, GEMMUX_FEATURE_SEPARATE_C },
    { OPERAND(d), GEMMUX_OUTPUT, GEMMUX_DIM_M, GEMMUX_DIM_N, GEMMUX_D, 0 },
    { VECTOR(bias), GEMMUX_ADDEND, GEMMUX_DIM_M, GEMMUX_DIM_N, GEMMUX_BIAS, GEMMUX_FEATURE_BIAS },
    { VECTOR(scale_a), GEMMUX_FACTOR, GEMMUX_DIM_M, GEMMUX_DIM_NONE, GEMMUX_SCALE_B, GEMMUX_FEATURE_SCALES },
    { VECTOR(scale_b), GEMMUX_FACTOR, GEMMUX_DIM_NONE, GEMMUX_DIM_N, GEMMUX_SCALE_A, GEMMUX_FEATURE_SCALES },
};

#undef OPERAND
#undef VECTOR

/* For a loop over the table that every call runs, and for the functions in its body. */
#define GEMMUX_UNROLLED _Pragma("GCC unroll 16")
#define GEMMUX_ALWAYS_INLINE inline __attribute__((always_inline))

/* Like strchr, the next three take a const pointer and return one that is not. */
static inline gemmux_operand *gemmux_operand_of(const gemmux_problem *problem, int tensor)
{
    return (gemmux_operand *)((char *)problem + gemmux_tensors[tensor].in_problem);
}

static inline gemmux_vector *gemmux_vector_of(const gemmux_problem *problem, int tensor)
{
    return (gemmux_vector *)((char *)problem + gemmux_tensors[tensor].in_problem);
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

/* Whether a run reads or writes the tensor. */
static inline bool gemmux_is_used(const gemmux_problem *problem, int tensor)
{
    return gemmux_type_of(problem, tensor) != GEMMUX_NO_TYPE &&
           (gemmux_tensors[tensor].role != GEMMUX_FACTOR || problem->k != 0);
}

/* What stands for `dim` among the values for m, n and k; 1 for GEMMUX_DIM_NONE. */
static inline int64_t gemmux_dim_pick(gemmux_dim dim, int64_t m, int64_t n, int64_t k)
{
    return dim == GEMMUX_DIM_M ? m : dim == GEMMUX_DIM_N ? n : dim == GEMMUX_DIM_K ? k : 1;
}

static inline int64_t gemmux_dim_size(const gemmux_problem *problem, gemmux_dim dim)
{
    return gemmux_dim_pick(dim, problem->m, problem->n, problem->k);
}

static inline int64_t gemmux_rows_of(const gemmux_problem *problem, int operand)
{
    return gemmux_dim_size(problem, gemmux_tensors[operand].rows);
}

static inline int64_t gemmux_cols_of(const gemmux_problem *problem, int operand)
{
    return gemmux_dim_size(problem, gemmux_tensors[operand].cols);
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
    const gemmux_tensor_spec *spec = &gemmux_tensors[tensor];
    gemmux_planes planes = { NULL, NULL };
    memcpy(&planes.real, (const char *)args + spec->in_args, sizeof planes.real);
    if (spec->imag_in_args)
        memcpy(&planes.imag, (const char *)args + spec->imag_in_args, sizeof planes.imag);
    return planes;
}

static inline void gemmux_planes_set(gemmux_args *args, int tensor, gemmux_planes planes)
{
    const gemmux_tensor_spec *spec = &gemmux_tensors[tensor];
    memcpy((char *)args + spec->in_args, &planes.real, sizeof planes.real);
    if (spec->imag_in_args)
        memcpy((char *)args + spec->imag_in_args, &planes.imag, sizeof planes.imag);
}

static inline void gemmux_args_place(gemmux_args *args, const gemmux_planes planes[GEMMUX_TENSORS])
{
    GEMMUX_UNROLLED
    for (int tensor = 0; tensor < GEMMUX_TENSORS; tensor++)
        gemmux_planes_set(args, tensor, planes[tensor]);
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
