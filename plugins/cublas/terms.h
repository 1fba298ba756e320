/* A problem in cuBLAS's terms. */
#ifndef GEMMUX_CUBLAS_TERMS_H
#define GEMMUX_CUBLAS_TERMS_H

#include "plugins/cublas/library.h"

/* The types that both of cuBLAS's interfaces multiply. */
#define GEMMUX_CUBLAS_TYPES                                                                                            \
    (GEMMUX_FEATURE_TYPE(GEMMUX_F16) | GEMMUX_FEATURE_TYPE(GEMMUX_BF16) | GEMMUX_FEATURE_TYPE(GEMMUX_F32) |            \
     GEMMUX_FEATURE_TYPE(GEMMUX_F64) | GEMMUX_FEATURE_TYPE(GEMMUX_C32) | GEMMUX_FEATURE_TYPE(GEMMUX_C64) |             \
     GEMMUX_FEATURE_TYPE(GEMMUX_I8) | GEMMUX_FEATURE_TYPE(GEMMUX_I32))
#define GEMMUX_CUBLAS_PLANAR_TYPES                                                                                     \
    (GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_F16) | GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_BF16) |                                \
     GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_F32))

/* A planar type is the complex one, with an offset between its planes. */
cudaDataType gemmux_cublas_type(gemmux_type type);
cublasComputeType_t gemmux_cublas_compute_type(const gemmux_problem *problem);
cublasOperation_t gemmux_cublas_operation(const gemmux_operand *operand);

typedef union gemmux_cublas_scalar {
    int32_t i32;
    float f32[2];
    double f64[2];
} __attribute__((aligned(16))) gemmux_cublas_scalar;

gemmux_cublas_scalar gemmux_cublas_scalar_of(const gemmux_problem *problem, gemmux_scalar value);

/* The part of `supports` that all the kernels share. */
const char *gemmux_cublas_offer(const gemmux_query *query, gemmux_offer *offer);

/* Returns why cuBLAS cannot do the problem's conjugations, or NULL. */
const char *gemmux_cublas_check_conjugates(const gemmux_problem *problem);

/* What the offer asked for. */
uint64_t gemmux_cublas_workspace_size(const gemmux_query *query);

#endif
