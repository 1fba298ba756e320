/* The table of a problem's tensors. Code that holds for all of them walks it, and names none. */
#ifndef GEMMUX_CORE_PROBLEM_TENSORS_H
#define GEMMUX_CORE_PROBLEM_TENSORS_H

#include <gemmux/problem.h>
#include <stdbool.h>
#include <string.h>

/* The operands (gemmux_operand) come first, then the vectors (gemmux_vector), then the blocked ones (gemmux_tensor). */
enum {
    GEMMUX_A,
    GEMMUX_B,
    GEMMUX_C,
    GEMMUX_D,
    GEMMUX_BIAS,
    GEMMUX_SCALE_A,
    GEMMUX_SCALE_B,
    GEMMUX_D_SUM,
    GEMMUX_BLOCK_SCALE_A,
    GEMMUX_BLOCK_SCALE_B,
    GEMMUX_ZERO_POINT_A,
    GEMMUX_ZERO_POINT_B,
    GEMMUX_AUX,
    GEMMUX_TENSORS
};
enum { GEMMUX_OPERANDS = GEMMUX_BIAS, GEMMUX_FIRST_BLOCKED = GEMMUX_BLOCK_SCALE_A };

/* A dimension of the problem. A vector's gemmux_axis is one too, and so is a gemmux_ragged. */
typedef int32_t gemmux_dim;
enum {
    GEMMUX_DIM_NONE = GEMMUX_PER_TENSOR,
    GEMMUX_DIM_M = GEMMUX_PER_ROW,
    GEMMUX_DIM_N = GEMMUX_PER_COLUMN,
    GEMMUX_DIM_K = GEMMUX_RAGGED_K,
};

typedef enum gemmux_role {
    GEMMUX_FACTOR, /* read, unless k is 0 */
    GEMMUX_ADDEND, /* read, but see gemmux_is_written */
    GEMMUX_OUTPUT, /* written */
} gemmux_role;

typedef struct gemmux_tensor_spec {
    const char *name;
    size_t in_problem, in_args, imag_in_args; /* offsets; the last is 0 for a tensor that is never planar */
    gemmux_role role;
    gemmux_dim rows, cols; /* of a vector, the dimensions along which it may lie */
    int twin;              /* what it becomes in the transposed problem */
    uint64_t feature;      /* of a problem that has it; 0 if every problem does */
    gemmux_factor factor;  /* to which it belongs, if any */
} gemmux_tensor_spec;

#define OPERAND(x) #x, offsetof(gemmux_problem, x), offsetof(gemmux_args, x), offsetof(gemmux_args, x##_imag)
#define OTHER(x) #x, offsetof(gemmux_problem, x), offsetof(gemmux_args, x), 0
#define OF_A(twin, feature) GEMMUX_FACTOR, GEMMUX_DIM_M, GEMMUX_DIM_K, twin, feature, GEMMUX_FACTOR_A
#define OF_B(twin, feature) GEMMUX_FACTOR, GEMMUX_DIM_K, GEMMUX_DIM_N, twin, feature, GEMMUX_FACTOR_B
#define OF_D(role, self, feature) role, GEMMUX_DIM_M, GEMMUX_DIM_N, self, feature, GEMMUX_NO_FACTOR

/* In the header, so that an unrolled loop over it compiles to plain loads and stores. */
static const gemmux_tensor_spec gemmux_tensors[GEMMUX_TENSORS] = {
    { OPERAND(a), OF_A(GEMMUX_B, 0) },
    { OPERAND(b), OF_B(GEMMUX_A, 0) },
    { OPERAND(c), OF_D(GEMMUX_ADDEND, GEMMUX_C, GEMMUX_FEATURE_SEPARATE_C) },
    { OPERAND(d), OF_D(GEMMUX_OUTPUT, GEMMUX_D, 0) },
    { OTHER(bias), OF_D(GEMMUX_ADDEND, GEMMUX_BIAS, GEMMUX_FEATURE_BIAS) },
    { OTHER(scale_a), GEMMUX_FACTOR, GEMMUX_DIM_M, GEMMUX_DIM_NONE, GEMMUX_SCALE_B, GEMMUX_FEATURE_SCALES,
      GEMMUX_FACTOR_A },
    { OTHER(scale_b), GEMMUX_FACTOR, GEMMUX_DIM_NONE, GEMMUX_DIM_N, GEMMUX_SCALE_A, GEMMUX_FEATURE_SCALES,
      GEMMUX_FACTOR_B },
    { OTHER(d_sum), OF_D(GEMMUX_OUTPUT, GEMMUX_D_SUM, GEMMUX_FEATURE_D_SUM) },
    { OTHER(block_scale_a), OF_A(GEMMUX_BLOCK_SCALE_B, GEMMUX_FEATURE_BLOCK_SCALES) },
    { OTHER(block_scale_b), OF_B(GEMMUX_BLOCK_SCALE_A, GEMMUX_FEATURE_BLOCK_SCALES) },
    { OTHER(zero_point_a), OF_A(GEMMUX_ZERO_POINT_B, GEMMUX_FEATURE_ZERO_POINTS) },
    { OTHER(zero_point_b), OF_B(GEMMUX_ZERO_POINT_A, GEMMUX_FEATURE_ZERO_POINTS) },
    { OTHER(aux), OF_D(GEMMUX_ADDEND, GEMMUX_AUX, GEMMUX_FEATURE_AUX) },
};

#undef OPERAND
#undef OTHER
#undef OF_A
#undef OF_B
#undef OF_D

/* The blocked tensors of GEMMUX_A or GEMMUX_B, and the reverse. */
static inline int gemmux_block_scale_of(int factor)
{
    return GEMMUX_BLOCK_SCALE_A + factor;
}

static inline int gemmux_zero_point_of(int factor)
{
    return GEMMUX_ZERO_POINT_A + factor;
}

static inline int gemmux_parent_of(int tensor)
{
    return tensor == GEMMUX_AUX ? GEMMUX_D : gemmux_tensors[tensor].factor == GEMMUX_FACTOR_A ? GEMMUX_A : GEMMUX_B;
}

/* For a loop over the table that every call runs, and for the functions in its body. */
#define GEMMUX_UNROLLED _Pragma("GCC unroll 16")
#define GEMMUX_ALWAYS_INLINE inline __attribute__((always_inline))

/* Like strchr, the next four take a const pointer and return one that is not. */
static inline gemmux_operand *gemmux_operand_of(const gemmux_problem *problem, int tensor)
{
    return (gemmux_operand *)((char *)problem + gemmux_tensors[tensor].in_problem);
}

static inline gemmux_vector *gemmux_vector_of(const gemmux_problem *problem, int tensor)
{
    return (gemmux_vector *)((char *)problem + gemmux_tensors[tensor].in_problem);
}

static inline gemmux_tensor *gemmux_blocked_of(const gemmux_problem *problem, int tensor)
{
    return (gemmux_tensor *)((char *)problem + gemmux_tensors[tensor].in_problem);
}

static inline int64_t *gemmux_batch_strides_of(const gemmux_problem *problem, int tensor)
{
    return tensor < GEMMUX_OPERANDS        ? gemmux_operand_of(problem, tensor)->batch_stride
           : tensor < GEMMUX_FIRST_BLOCKED ? gemmux_vector_of(problem, tensor)->batch_stride
                                           : gemmux_blocked_of(problem, tensor)->batch_stride;
}

/* NULL for a vector, which is aligned to one value. */
static inline int32_t *gemmux_align_in(gemmux_problem *problem, int tensor)
{
    return tensor < GEMMUX_OPERANDS        ? &gemmux_operand_of(problem, tensor)->align
           : tensor < GEMMUX_FIRST_BLOCKED ? NULL
                                           : &gemmux_blocked_of(problem, tensor)->align;
}

/* GEMMUX_NO_TYPE if the problem lacks that tensor. Each kind starts with its type. */
static inline gemmux_type gemmux_type_of(const gemmux_problem *problem, int tensor)
{
    return *(const gemmux_type *)((const char *)problem + gemmux_tensors[tensor].in_problem);
}

/* Whether a run reads or writes the tensor. */
static inline bool gemmux_is_used(const gemmux_problem *problem, int tensor)
{
    return gemmux_type_of(problem, tensor) != GEMMUX_NO_TYPE &&
           (gemmux_tensors[tensor].role != GEMMUX_FACTOR || problem->k != 0);
}

/* Whether it is an output, if the problem has it. */
static inline bool gemmux_is_written(const gemmux_problem *problem, int tensor)
{
    return gemmux_tensors[tensor].role == GEMMUX_OUTPUT ||
           (tensor == GEMMUX_AUX && problem->aux_use == GEMMUX_AUX_SAVE);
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

static inline bool gemmux_has_dim(int tensor, gemmux_dim dim)
{
    return dim != GEMMUX_DIM_NONE && (gemmux_tensors[tensor].rows == dim || gemmux_tensors[tensor].cols == dim);
}

static inline bool gemmux_is_gathered(const gemmux_problem *problem, int tensor, gemmux_dim dim)
{
    const gemmux_factor factor = gemmux_tensors[tensor].factor;
    return factor != GEMMUX_NO_FACTOR && problem->gathered == factor && problem->ragged == dim;
}

/* A tensor's size in memory along a dimension; for a blocked one, that of its parent. */
static inline int64_t gemmux_extent_of(const gemmux_problem *problem, int tensor, gemmux_dim dim)
{
    return gemmux_is_gathered(problem, tensor, dim) ? problem->gather_extent : gemmux_dim_size(problem, dim);
}

static inline int64_t gemmux_rows_of(const gemmux_problem *problem, int tensor)
{
    return gemmux_extent_of(problem, tensor, gemmux_tensors[tensor].rows);
}

static inline int64_t gemmux_cols_of(const gemmux_problem *problem, int tensor)
{
    return gemmux_extent_of(problem, tensor, gemmux_tensors[tensor].cols);
}

static inline int64_t gemmux_length_of(const gemmux_problem *problem, int vector)
{
    return gemmux_extent_of(problem, vector, gemmux_vector_of(problem, vector)->axis);
}

/* The entries that a blocked tensor has along an axis of its parent. */
static inline int64_t gemmux_block_count(int64_t extent, int32_t block)
{
    return block == 0 ? 1 : extent / block + (extent % block != 0);
}

static inline bool gemmux_is_triangle(gemmux_fill fill)
{
    return fill == GEMMUX_FILL_LOWER || fill == GEMMUX_FILL_UPPER;
}

/* Whether a run may leave some of D's elements alone. */
static inline bool gemmux_output_is_partial(const gemmux_problem *problem)
{
    return gemmux_is_triangle(problem->fill) || gemmux_has_dim(GEMMUX_D, problem->ragged);
}

static inline bool gemmux_is_pointer_array(const gemmux_problem *problem, int tensor)
{
    return tensor < GEMMUX_OPERANDS && (gemmux_operand_of(problem, tensor)->flags & GEMMUX_POINTER_ARRAY);
}

/* The bytes that so many elements span, an even number if they have 4 bits. */
static inline int64_t gemmux_bytes_of(gemmux_type type, int64_t elements)
{
    const int32_t bits = gemmux_type_bits(type);
    return bits == 4 ? elements / 2 : elements * (bits / 8);
}

/* The bytes in which one element lies. */
static inline int32_t gemmux_element_bytes(gemmux_type type)
{
    return (gemmux_type_bits(type) + 7) / 8;
}

/* The same for what a batch stride counts. */
static inline int64_t gemmux_batch_unit(const gemmux_problem *problem, int tensor)
{
    return gemmux_is_pointer_array(problem, tensor) ? (int64_t)sizeof(void *)
                                                    : gemmux_element_bytes(gemmux_type_of(problem, tensor));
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

/* Gives a blocked tensor, over a parent of this size, the one description that it has in a canonical problem. */
void gemmux_blocked_tidy(gemmux_tensor *tensor, int64_t rows, int64_t cols);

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
