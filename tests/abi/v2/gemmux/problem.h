/* The problem: all there is to know about a matrix product before its addresses and scalars are known.
 *
 *     D = activation(alpha * scale_a * scale_b * (A B) + beta * C + bias)      A is m x k, B is k x n
 *
 * Transposition is a matter of strides. Callers may describe a problem in any way. Rules and kernels see only its
 * canonical form, in which
 * - D is column-major if it is a plain matrix at all: a row-major call has become its own transpose;
 * - axes and batch modes are coalesced, and an axis of one element has the stride that makes its operand plain
 *   and as aligned as can be;
 * - m and n are at least 1, unused batch modes come last with an extent of 1, and all unused fields are zero;
 * - `features` and every `align` are filled in.
 * A kernel reads a field after `flags`, or an argument after `stream`, only under that field's feature bit: an earlier
 * library passes shorter structs. */
#ifndef GEMMUX_PROBLEM_H
#define GEMMUX_PROBLEM_H

#include <gemmux/base.h>

#include <string.h>

#define GEMMUX_BATCH_MODES 3
#define GEMMUX_NEST_LEVELS 7
#define GEMMUX_MAX_ALIGN 16

typedef int32_t gemmux_device_kind;
enum { GEMMUX_DEVICE_AUTO = 0, GEMMUX_DEVICE_CPU = 1, GEMMUX_DEVICE_CUDA = 2 };

/* What the caller permits. A kernel may always be more accurate, and takes a mode that it does not know for the
 * default. */
typedef int32_t gemmux_math;
enum {
    GEMMUX_MATH_DEFAULT = 0,
    GEMMUX_MATH_TF32 = 1,       /* f32 inputs may be rounded to 10 fraction bits */
    GEMMUX_MATH_FAST_ACCUM = 2, /* sums of FP8 products may stay in the tensor core's short accumulator */
    GEMMUX_MATH_SPLIT = 3,      /* f32 inputs may be split into narrower pieces, if FP32's accuracy is kept */
    GEMMUX_MATH_EMULATE = 4,    /* f32 and f64 inputs may be multiplied as scaled integers, if their accuracy is kept */
};

/* The flags of a problem, of a matmul and of a context. */
enum {
    /* The bits of a token's result depend neither on the other tokens, their number and its place among them, nor on
     * the batch. Tokens are the canonical n: the columns of a column-major D, and the rows of a row-major one. */
    GEMMUX_BATCH_INVARIANT = 1 << 0,
};

typedef int32_t gemmux_activation;
enum { GEMMUX_NO_ACTIVATION = 0, GEMMUX_RELU = 1, GEMMUX_GELU_TANH = 2, GEMMUX_GELU_ERF = 3, GEMMUX_SILU = 4 };

typedef int32_t gemmux_beta_kind;
enum {
    GEMMUX_BETA_ZERO = 0,
    GEMMUX_BETA_NONZERO = 1,
    GEMMUX_BETA_ON_DEVICE = 2, /* alpha and beta both lie in device memory, and either may turn out to be zero */
};

typedef int32_t gemmux_axis;
enum { GEMMUX_PER_TENSOR = 0, GEMMUX_PER_ROW = 1 /* m values */, GEMMUX_PER_COLUMN = 2 /* n values */ };

/* The further leaves of an axis that is more than one run of equal steps. After `extent[0]` steps of the operand's
 * own stride the index carries into a leaf of `stride[0]`, after `extent[1]` of those into `stride[1]`, and so on.
 * An extent of 0 ends the list, so all zeros is a flat axis. */
typedef struct gemmux_nest {
    int64_t extent[GEMMUX_NEST_LEVELS];
    int64_t stride[GEMMUX_NEST_LEVELS];
} gemmux_nest;

enum {
    GEMMUX_CONJUGATE = 1 << 0,     /* the operand stands for the conjugate of what is in memory */
    GEMMUX_POINTER_ARRAY = 1 << 1, /* its address is that of an array of pointers, which the batch strides index */
};

/* Where a matrix's elements lie. Strides count elements, and may be zero or negative. */
typedef struct gemmux_operand {
    gemmux_type type;
    uint32_t flags;
    int32_t align; /* a power of two that divides the address of each plane; 0 stands for GEMMUX_MAX_ALIGN */
    int32_t reserved;
    int64_t row_stride, col_stride; /* from one row to the next (1 if column-major); from one column to the next */
    int64_t batch_stride[GEMMUX_BATCH_MODES];
    gemmux_nest row_nest, col_nest;
    gemmux_swizzle swizzle; /* applied to `swizzle_origin` plus the sum of all the other offsets */
    int64_t swizzle_origin;
} gemmux_operand;

/* A bias or a scale: consecutive values, aligned to one value. Absent if its type is GEMMUX_NO_TYPE. */
typedef struct gemmux_vector {
    gemmux_type type;
    gemmux_axis axis;
    int64_t batch_stride[GEMMUX_BATCH_MODES];
} gemmux_vector;

/* An entry for each block of a parent matrix. Absent if its type is GEMMUX_NO_TYPE. Strides count entries. */
typedef struct gemmux_tensor {
    gemmux_type type;
    int32_t align;                  /* as an operand's */
    int32_t block_rows, block_cols; /* 0 is the whole axis; the last block along an axis may be short */
    /* 0, or so many entries along that axis lie side by side, and its stride leads from one such run to the next.
     * Zero points that are packed into 32-bit words have a run of 8. */
    int32_t row_run, col_run;
    int64_t row_stride, col_stride;
    int64_t batch_stride[GEMMUX_BATCH_MODES];
} gemmux_tensor;

/* A triangle, with its diagonal. It counts from the top left corner of a matrix that is not square. */
typedef int32_t gemmux_fill;
enum {
    GEMMUX_FILL_FULL = 0,
    GEMMUX_FILL_LOWER = 1, /* row >= column */
    GEMMUX_FILL_UPPER = 2, /* row <= column */
    /* All of a square D that the caller knows to be symmetric, so that one triangle may be copied from the other. */
    GEMMUX_FILL_MIRRORED = 3,
};

/* The flags of a GEMMUX_OPERATION_SOLVE. */
enum {
    GEMMUX_SOLVE_RIGHT = 1 << 0,         /* A stands to the right of the unknowns */
    GEMMUX_SOLVE_UNIT_DIAGONAL = 1 << 1, /* A's diagonal counts as ones, and is not read */
};

/* The axis that the groups of a grouped product divide among them. */
typedef int32_t gemmux_ragged;
enum { GEMMUX_NOT_GROUPED = 0, GEMMUX_RAGGED_M = 1, GEMMUX_RAGGED_N = 2, GEMMUX_RAGGED_K = 3 };

typedef int32_t gemmux_factor;
enum { GEMMUX_NO_FACTOR = 0, GEMMUX_FACTOR_A = 1, GEMMUX_FACTOR_B = 2 };

/* What the epilogue does with `aux`. Here x is the value that the activation would get. */
typedef int32_t gemmux_aux_use;
enum {
    GEMMUX_NO_AUX = 0,
    GEMMUX_AUX_SAVE = 1,       /* aux = x; a gated product also saves the gate's x in gate_aux */
    GEMMUX_AUX_RESIDUAL = 2,   /* D = activation(x) + aux */
    GEMMUX_AUX_DERIVATIVE = 3, /* D = x * activation'(aux) */
    /* The way back through a gate: D = x * activation(gate_aux), and gate_d = x * aux * activation'(gate_aux). */
    GEMMUX_AUX_GATED_DERIVATIVE = 4,
};

/* The id of a user's epilogue: the FNV-1a hash of its name. */
GEMMUX_INLINE uint64_t gemmux_epilogue_id(const char *name)
{
    uint64_t id = UINT64_C(0xCBF29CE484222325);
    for (; *name != '\0'; name++)
        id = (id ^ (unsigned char)*name) * UINT64_C(0x100000001B3);
    return id;
}

/* What an input of a user's epilogue has a value for, in the caller's rows and columns. `epilogue_data` is a struct
 * with a member for each input, in order. Tensors lie where D does, have the gemmux_scalar_type, and serve the whole
 * batch. */
typedef int32_t gemmux_input_kind;
enum {
    GEMMUX_INPUT_SCALAR = 0,      /* a double */
    GEMMUX_INPUT_PER_ROW = 1,     /* a pointer to m consecutive values */
    GEMMUX_INPUT_PER_COLUMN = 2,  /* a pointer to n */
    GEMMUX_INPUT_PER_ELEMENT = 3, /* a gemmux_input_matrix of m x n */
};

#define GEMMUX_MAX_INPUTS 8

typedef struct gemmux_input_matrix {
    const void *values;
    int64_t row_stride, col_stride;
} gemmux_input_matrix;

/* The bytes of an input's member in `epilogue_data`. */
GEMMUX_INLINE size_t gemmux_input_size(gemmux_input_kind kind)
{
    return kind == GEMMUX_INPUT_PER_ELEMENT ? sizeof(gemmux_input_matrix) : sizeof(double);
}

/* The member of a tensor, with a vector as a matrix whose other stride is 0. */
GEMMUX_INLINE gemmux_input_matrix gemmux_input_read(gemmux_input_kind kind, const void *member)
{
    gemmux_input_matrix tensor = { NULL, kind == GEMMUX_INPUT_PER_ROW, kind == GEMMUX_INPUT_PER_COLUMN };
    memcpy(&tensor, member, gemmux_input_size(kind));
    return tensor;
}

/* One bit for each thing that a kernel must know of to get the result right. A kernel lists the bits that it
 * implements, and is never shown a problem with another. Without any but its types, a problem is one
 * `D = alpha * A B` on plain matrices, with k >= 1. */
#define GEMMUX_FEATURE_TYPE(type) (UINT64_C(1) << (type)) /* A, B, C or D has this type */
#define GEMMUX_FEATURE_MIXED_INPUTS (UINT64_C(1) << 32)   /* A and B differ in type */
#define GEMMUX_FEATURE_BETA (UINT64_C(1) << 33)           /* beta is not GEMMUX_BETA_ZERO */
#define GEMMUX_FEATURE_SEPARATE_C (UINT64_C(1) << 34)     /* C has its own address, type and layout */
#define GEMMUX_FEATURE_DEVICE_SCALARS (UINT64_C(1) << 35) /* beta is GEMMUX_BETA_ON_DEVICE */
#define GEMMUX_FEATURE_EMPTY_K (UINT64_C(1) << 36)        /* k is 0, and A and B must not be touched */
#define GEMMUX_FEATURE_BATCH (UINT64_C(1) << 37)          /* batch[0] > 1 */
#define GEMMUX_FEATURE_BATCH_MODES (UINT64_C(1) << 38)    /* batch[1] > 1 */
#define GEMMUX_FEATURE_POINTER_ARRAYS (UINT64_C(1) << 39)
#define GEMMUX_FEATURE_ANY_STRIDES (UINT64_C(1) << 40) /* see gemmux_operand_ld; also a negative batch stride */
#define GEMMUX_FEATURE_NESTED (UINT64_C(1) << 41)
#define GEMMUX_FEATURE_SWIZZLED (UINT64_C(1) << 42)
#define GEMMUX_FEATURE_CONJUGATE (UINT64_C(1) << 43)
#define GEMMUX_FEATURE_BIAS (UINT64_C(1) << 44)
#define GEMMUX_FEATURE_SCALES (UINT64_C(1) << 45)
#define GEMMUX_FEATURE_RELU (UINT64_C(1) << 46)
#define GEMMUX_FEATURE_GELU_TANH (UINT64_C(1) << 47)
#define GEMMUX_FEATURE_GELU_ERF (UINT64_C(1) << 48)
#define GEMMUX_FEATURE_SILU (UINT64_C(1) << 49)
#define GEMMUX_FEATURE_BATCH_INVARIANT (UINT64_C(1) << 50) /* see gemmux_offer's summation_order */
#define GEMMUX_FEATURE_FILL (UINT64_C(1) << 51)            /* lower or upper */
#define GEMMUX_FEATURE_GROUPED (UINT64_C(1) << 52)
#define GEMMUX_FEATURE_GATHER (UINT64_C(1) << 53)
#define GEMMUX_FEATURE_BLOCK_SCALES (UINT64_C(1) << 54) /* `supports` checks their types and blocks */
#define GEMMUX_FEATURE_ZERO_POINTS (UINT64_C(1) << 55)
#define GEMMUX_FEATURE_MIXED_I8 (UINT64_C(1) << 56) /* one factor is i8 and the other is not */
#define GEMMUX_FEATURE_GATE (UINT64_C(1) << 57)
#define GEMMUX_FEATURE_AUX (UINT64_C(1) << 58)
#define GEMMUX_FEATURE_D_SUM (UINT64_C(1) << 59)
#define GEMMUX_FEATURE_USER_EPILOGUE (UINT64_C(1) << 60)
#define GEMMUX_FEATURE_MIRROR (UINT64_C(1) << 61) /* GEMMUX_FILL_MIRRORED, which other kernels get as a full D */

typedef struct gemmux_problem {
    uint64_t struct_size;
    uint64_t features; /* derived from the other fields; whatever a caller puts here is ignored */
    gemmux_device_kind device;
    gemmux_math math;
    gemmux_beta_kind beta;
    gemmux_activation activation;
    int64_t m, n, k;
    int64_t batch[GEMMUX_BATCH_MODES]; /* first mode fastest; a caller's 0 stands for 1 */
    gemmux_operand a, b, c, d;         /* a `c` of all zeros means that C is D */
    gemmux_vector bias;
    gemmux_vector scale_a, scale_b; /* f32; scale_a per tensor or row, scale_b per tensor or column */
    uint64_t flags;

    gemmux_fill fill;     /* the part of D to compute; the rest of C and D is neither read nor written */
    uint32_t solve_flags; /* zero in a product */

    /* A grouped product has batch[0] groups, and no other batch mode. The size of the ragged axis is their total.
     * Matrix g of the batch covers only the indices from offsets[g - 1], or 0, to before offsets[g] along that axis,
     * and an operand that has the axis has a batch stride of 0. Whatever lies past the last group is not touched. */
    gemmux_ragged ragged;
    /* Index i along the ragged axis stands for gather[i] in this factor, its scales and its zero points, whose size
     * along that axis is `gather_extent`. */
    gemmux_factor gathered;
    int64_t gather_extent;

    /* An element of a factor stands for (its code - its block's zero point) * its block's scale. Scales are f32, f16,
     * bf16, e4m3 or e8m0. Zero points have the factor's own type, u4b8 or i8. docs/quantization.md says how such a
     * value may be rounded. */
    gemmux_tensor block_scale_a, block_scale_b, zero_point_a, zero_point_b;

    /* A gated product is D = activation(gate) * up. Each of the two is alpha * scales * (A B) + bias, and the gate has
     * its own addresses for the `gated` factor and for that factor's scales, its zero points and the bias. It is real,
     * and has neither a beta nor a fill. */
    gemmux_factor gated;

    /* The epilogues of training: see docs/training.md. They need a real D that is not i32, and no fill. `aux` and
     * `d_sum` are f16, bf16, f32 or f64, and a kernel's `supports` checks their types and layouts. */
    gemmux_aux_use aux_use;
    gemmux_tensor aux; /* over D, in blocks of 1 x 1 and without runs */
    /* Written for each matrix or group: the sum of each row (GEMMUX_PER_ROW) or each column of D, in a fixed order.
     * Its terms may be D's elements before they are rounded. */
    gemmux_vector d_sum;
    gemmux_factor summed; /* if set, d_sum is alpha times the sums of A's rows or B's columns instead */

    /* A user's epilogue: see docs/epilogues.md. */
    int32_t epilogue_transposed; /* derived: the user's epilogue has the rows for columns */
    uint64_t epilogue;           /* the gemmux_epilogue_id of a user's, which takes the place of the activation */
} gemmux_problem;

typedef struct gemmux_scalar {
    double real, imag;
} gemmux_scalar;

/* What arrives with each run. Kernels find `c` set to `d` where C is D. */
typedef struct gemmux_args {
    uint64_t struct_size;
    const void *a, *b, *c;
    void *d;
    const void *a_imag, *b_imag, *c_imag; /* the imaginary planes of planar operands */
    void *d_imag;
    const void *bias, *scale_a, *scale_b;
    gemmux_scalar alpha, beta;
    const void *device_alpha, *device_beta; /* used instead under GEMMUX_BETA_ON_DEVICE: see gemmux_scalar_type */
    void *workspace;                        /* aligned to 256 bytes; its contents are garbage */
    uint64_t workspace_size;
    void *stream; /* a cudaStream_t; NULL is the legacy default stream */

    /* In the memory of the problem's device. On the CPU, offsets that decrease or pass the total, and indices outside
     * the factor, are refused. On a GPU they spoil the result, but never cause an access outside the tensors. */
    const int32_t *offsets, *gather;
    const void *block_scale_a, *block_scale_b, *zero_point_a, *zero_point_b;

    /* The gate's tensors are laid out and aligned as the up product's are: see gemmux_args_of_gate. */
    const void *gate, *gate_bias, *gate_scale, *gate_block_scale, *gate_zero_point;
    /* With g = min(gate, limit), D = g * sigmoid(slope * g) * (clamp(up, -limit, limit) + offset) under SiLU.
     * A slope of 0 stands for 1, and a limit of 0 for none. The other activations have no slope. */
    double gate_slope, gate_limit, gate_offset;

    void *aux, *gate_aux, *gate_d, *d_sum; /* gate_aux is laid out and aligned as aux is, and gate_d as D */

    /* The inputs of a user's epilogue: see gemmux_input_kind. */
    const void *epilogue_data; /* on the host, and read before the run returns */
    uint64_t epilogue_data_size;
} gemmux_args;

GEMMUX_INLINE int64_t gemmux_problem_batches(const gemmux_problem *problem)
{
    return problem->batch[0] * problem->batch[1] * problem->batch[2];
}

GEMMUX_INLINE const gemmux_operand *gemmux_problem_c(const gemmux_problem *problem)
{
    return problem->c.type != GEMMUX_NO_TYPE ? &problem->c : &problem->d;
}

/* The arguments with which a gated problem's product is its gate. With `args` themselves it is the up product. */
GEMMUX_INLINE gemmux_args gemmux_args_of_gate(const gemmux_problem *problem, const gemmux_args *args)
{
    const int is_a = problem->gated == GEMMUX_FACTOR_A;
    gemmux_args gate = *args;
    *(is_a ? &gate.a : &gate.b) = args->gate;
    *(is_a ? &gate.scale_a : &gate.scale_b) = args->gate_scale;
    *(is_a ? &gate.block_scale_a : &gate.block_scale_b) = args->gate_block_scale;
    *(is_a ? &gate.zero_point_a : &gate.zero_point_b) = args->gate_zero_point;
    gate.bias = args->gate_bias;
    return gate;
}

/* The type of alpha, beta and the epilogue's arithmetic. Sums have it too, except that two i8 factors without
 * block scales or zero points are summed in i32. */
GEMMUX_INLINE gemmux_type gemmux_scalar_type(const gemmux_problem *problem)
{
    const int wide = gemmux_type_real(problem->a.type) == GEMMUX_F64 ||
                     gemmux_type_real(problem->b.type) == GEMMUX_F64 || gemmux_type_real(problem->d.type) == GEMMUX_F64;
    if (gemmux_type_is_complex(problem->d.type))
        return wide ? GEMMUX_C64 : GEMMUX_C32;
    if (problem->d.type == GEMMUX_I32)
        return GEMMUX_I32;
    return wide ? GEMMUX_F64 : GEMMUX_F32;
}

/* The next three are for plain operands, which is all that a kernel sees unless it claims GEMMUX_FEATURE_ANY_STRIDES,
 * _NESTED or _SWIZZLED. In a plain operand one stride is 1, and the other, the leading dimension, is at least 2 and
 * spans a whole column or row. A plain C or D is column-major. */
GEMMUX_INLINE int gemmux_operand_is_transposed(const gemmux_operand *operand)
{
    return operand->row_stride != 1;
}

GEMMUX_INLINE int64_t gemmux_operand_ld(const gemmux_operand *operand)
{
    return gemmux_operand_is_transposed(operand) ? operand->row_stride : operand->col_stride;
}

/* The bytes to which the start of every column (or row, if transposed) of every matrix is aligned. */
GEMMUX_INLINE int32_t gemmux_operand_align(const gemmux_operand *operand)
{
    uint64_t strides = (uint64_t)gemmux_operand_ld(operand);
    for (int mode = 0; mode < GEMMUX_BATCH_MODES && !(operand->flags & GEMMUX_POINTER_ARRAY); mode++)
        strides |= (uint64_t)operand->batch_stride[mode];
    const uint64_t bytes = strides * (uint64_t)gemmux_type_bits(operand->type) / 8 | (uint64_t)operand->align;
    return (int32_t)(bytes & (~bytes + 1));
}

/* The offset of element `index` along an axis, given the operand's stride and nest for that axis. */
GEMMUX_INLINE int64_t gemmux_axis_offset(int64_t stride, const gemmux_nest *nest, int64_t index)
{
    int64_t offset = 0;
    for (int level = 0; level < GEMMUX_NEST_LEVELS && nest->extent[level] != 0; level++) {
        offset += index % nest->extent[level] * stride;
        index /= nest->extent[level];
        stride = nest->stride[level];
    }
    return offset + index * stride;
}

/* The offset, along one axis of a gemmux_tensor, of the entry for element `index` of its parent. */
GEMMUX_INLINE int64_t gemmux_block_offset(int32_t block, int32_t run, int64_t stride, int64_t index)
{
    const int64_t entry = block == 0 ? 0 : block == 1 ? index : index / block;
    return run == 0 ? entry * stride : entry / run * stride + entry % run;
}

/* The offset of matrix number `index`, given any tensor's batch strides. */
GEMMUX_INLINE int64_t gemmux_batch_offset(const gemmux_problem *problem, const int64_t *strides, int64_t index)
{
    int64_t offset = 0;
    for (int mode = 0; mode < GEMMUX_BATCH_MODES && index != 0; mode++) {
        offset += index % problem->batch[mode] * strides[mode];
        index /= problem->batch[mode];
    }
    return offset;
}

#endif
