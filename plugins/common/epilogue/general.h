/* The general epilogue: all that problem.h does to a finished sum, an element at a time, for any problem.
 *
 *     const gemmux_epilogue epilogue = gemmux_epilogue_at(problem, args, batch);
 *     if (epilogue.has_product)
 *         ... sum the products in gemmux_sum_type(problem) ...
 *     gemmux_epilogue_finish_f32(&epilogue, row, column, real, imag);      or _f64, or _i32, after that type
 *
 * A gated product has an epilogue and sums for `args`, and again for gemmux_args_of_gate. Both go to
 * gemmux_epilogue_finish_gated_f32 or _f64, after the scalar type. */
#ifndef GEMMUX_COMMON_EPILOGUE_H
#define GEMMUX_COMMON_EPILOGUE_H

#include "plugins/common/epilogue/activation.h"
#include "plugins/common/numeric/element.h"
#include "plugins/common/numeric/matrix.h"

/* What a kernel implements if it reads its operands through matrix.h and element.h, and ends with this epilogue. */
#define GEMMUX_GENERAL_FEATURES                                                                                        \
    ((GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_F64 + 1) - GEMMUX_FEATURE_TYPE(GEMMUX_F16)) | GEMMUX_FEATURE_MIXED_INPUTS |    \
     GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_SEPARATE_C | GEMMUX_FEATURE_DEVICE_SCALARS | GEMMUX_FEATURE_EMPTY_K |        \
     GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BATCH_MODES | GEMMUX_FEATURE_POINTER_ARRAYS | GEMMUX_FEATURE_ANY_STRIDES |  \
     GEMMUX_FEATURE_NESTED | GEMMUX_FEATURE_SWIZZLED | GEMMUX_FEATURE_CONJUGATE | GEMMUX_FEATURE_BIAS |                \
     GEMMUX_FEATURE_SCALES | GEMMUX_FEATURE_RELU | GEMMUX_FEATURE_GELU_TANH | GEMMUX_FEATURE_GELU_ERF |                \
     GEMMUX_FEATURE_SILU)

/* The type in which products are summed: f32, f64, i32, c32 or c64. */
GEMMUX_INLINE gemmux_type gemmux_sum_type(const gemmux_problem *problem)
{
    const uint64_t decoded = GEMMUX_FEATURE_MIXED_I8 | GEMMUX_FEATURE_BLOCK_SCALES | GEMMUX_FEATURE_ZERO_POINTS;
    return problem->a.type == GEMMUX_I8 && !(problem->features & decoded) ? (gemmux_type)GEMMUX_I32
                                                                          : gemmux_scalar_type(problem);
}

/* Whether an alpha of 0 and a beta of 1 leave D as it is: C is D, and there is neither bias nor activation. */
GEMMUX_INLINE int gemmux_is_in_place(const gemmux_problem *problem)
{
    return !(problem->features & (GEMMUX_FEATURE_SEPARATE_C | GEMMUX_FEATURE_BIAS)) &&
           problem->activation == GEMMUX_NO_ACTIVATION;
}

/* Element `index` of an array of a real or an interleaved type. */
GEMMUX_INLINE gemmux_scalar gemmux_load_scalar(gemmux_type type, const void *array, int64_t index)
{
    const gemmux_type part = gemmux_type_real(type);
    const int interleaved = gemmux_type_is_interleaved(type);
    const gemmux_scalar value = { gemmux_load_f64(part, array, interleaved ? 2 * index : index),
                                  interleaved ? gemmux_load_f64(part, array, 2 * index + 1) : 0 };
    return value;
}

/* The epilogue of one matrix of a batch. */
typedef struct gemmux_epilogue {
    const gemmux_problem *problem;
    gemmux_matrix c, d;
    const void *bias, *scale_a, *scale_b;
    gemmux_scalar alpha, beta;
    int has_product; /* if not, A and B must not be read, and the sums are ignored */
    int reads_c;
    int keeps_d; /* the result is D as it stands, down to the bits of its NaNs */
} gemmux_epilogue;

/* Reads scalars and pointer arrays where they lie, so call it on the problem's device. */
GEMMUX_INLINE gemmux_epilogue gemmux_epilogue_at(const gemmux_problem *problem, const gemmux_args *args, int64_t batch)
{
    const int on_device = problem->beta == GEMMUX_BETA_ON_DEVICE;
    const int separate_c = problem->c.type != GEMMUX_NO_TYPE;
    gemmux_epilogue epilogue;

    epilogue.problem = problem;
    epilogue.alpha = on_device ? gemmux_load_scalar(gemmux_scalar_type(problem), args->device_alpha, 0) : args->alpha;
    epilogue.beta = on_device ? gemmux_load_scalar(gemmux_scalar_type(problem), args->device_beta, 0) : args->beta;
    epilogue.has_product = problem->k != 0 && (epilogue.alpha.real != 0 || epilogue.alpha.imag != 0);
    epilogue.reads_c = problem->beta != GEMMUX_BETA_ZERO && (epilogue.beta.real != 0 || epilogue.beta.imag != 0);
    epilogue.d = gemmux_matrix_at(problem, &problem->d, args->d, args->d_imag, batch);
    epilogue.c = epilogue.d;
    if (separate_c && epilogue.reads_c)
        epilogue.c = gemmux_matrix_at(problem, &problem->c, args->c, args->c_imag, batch);
    epilogue.bias = gemmux_vector_at(problem, &problem->bias, args->bias, batch);
    epilogue.scale_a = gemmux_vector_at(problem, &problem->scale_a, args->scale_a, batch);
    epilogue.scale_b = gemmux_vector_at(problem, &problem->scale_b, args->scale_b, batch);
    epilogue.keeps_d = !epilogue.has_product && epilogue.reads_c && !separate_c && epilogue.beta.real == 1 &&
                       epilogue.beta.imag == 0 && !epilogue.bias && problem->activation == GEMMUX_NO_ACTIVATION;
    return epilogue;
}

typedef struct gemmux_gate_constants {
    double slope, limit, offset;
} gemmux_gate_constants;

/* With the values that zeros stand for. */
GEMMUX_INLINE gemmux_gate_constants gemmux_gate_constants_of(const gemmux_args *args)
{
    const gemmux_gate_constants constants = { args->gate_slope != 0 ? args->gate_slope : 1,
                                              args->gate_limit != 0 ? args->gate_limit : INFINITY, args->gate_offset };
    return constants;
}

#define GEMMUX_REAL float
#define GEMMUX_IN_PRECISION(name) name##_f32
#define GEMMUX_ACTIVATE gemmux_activate
#include "plugins/common/epilogue/general_finish.h"

#define GEMMUX_REAL double
#define GEMMUX_IN_PRECISION(name) name##_f64
#define GEMMUX_ACTIVATE gemmux_activate_f64
#include "plugins/common/epilogue/general_finish.h"

/* An i32 result is worked out in f64, which holds it exactly, and saturates where it would overflow. */
GEMMUX_INLINE void gemmux_epilogue_finish_i32(const gemmux_epilogue *epilogue, int64_t row, int64_t column, int32_t sum)
{
    if (gemmux_scalar_type(epilogue->problem) == GEMMUX_F32)
        gemmux_epilogue_finish_f32(epilogue, row, column, (float)sum, 0);
    else
        gemmux_epilogue_finish_f64(epilogue, row, column, sum, 0);
}

#endif
