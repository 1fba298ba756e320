/* cuBLAS and cuBLASLt, opened when first needed, and what the kernels that wrap them share. */
#ifndef GEMMUX_CUBLAS_LIBRARY_H
#define GEMMUX_CUBLAS_LIBRARY_H

#include <cublasLt.h>
#include <cublas_api.h>
#include <gemmux/plugin.h>
#include <pthread.h>
#include <stdbool.h>

#define GEMMUX_CUBLAS_FUNCTIONS(X)                                                                                     \
    X(cublasCreate_v2)                                                                                                 \
    X(cublasSetStream_v2)                                                                                              \
    X(cublasSetWorkspace_v2)                                                                                           \
    X(cublasGetStatusString)                                                                                           \
    X(cublasGemmEx)                                                                                                    \
    X(cublasGemmStridedBatchedEx)                                                                                      \
    X(cublasLtCreate)                                                                                                  \
    X(cublasLtMatmul)                                                                                                  \
    X(cublasLtMatmulAlgoGetHeuristic)                                                                                  \
    X(cublasLtMatmulDescInit_internal)                                                                                 \
    X(cublasLtMatmulDescSetAttribute)                                                                                  \
    X(cublasLtMatmulPreferenceInit_internal)                                                                           \
    X(cublasLtMatmulPreferenceSetAttribute)                                                                            \
    X(cublasLtMatrixLayoutInit_internal)                                                                               \
    X(cublasLtMatrixLayoutSetAttribute)

#define GEMMUX_CUBLAS_DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */

typedef struct gemmux_cublas_functions {
    GEMMUX_CUBLAS_FUNCTIONS(GEMMUX_CUBLAS_DECLARE)
} gemmux_cublas_functions;

/* Filled in by the first gemmux_cublas_open. */
extern gemmux_cublas_functions gemmux_cublas;
extern const gemmux_host *gemmux_cublas_host;

extern const gemmux_kernel gemmux_cublas_gemm_ex, gemmux_cublas_four_real, gemmux_cublas_lt;

/* The handles of one CUDA context. They last as long as the process, since captured graphs may outlive any plan. */
typedef struct gemmux_cublas_handles {
    struct gemmux_cublas_handles *next;
    unsigned long long context_id;
    pthread_mutex_t lock; /* of `classic`, which holds a stream and a workspace */
    cublasHandle_t classic;
    cublasLtHandle_t lt;
} gemmux_cublas_handles;

/* Gives the handles of the current context. */
gemmux_status gemmux_cublas_open(gemmux_cublas_handles **handles);

/* Turns cuBLAS's status into ours, with a message that names the call. */
gemmux_status gemmux_cublas_check(const char *call, cublasStatus_t status);

#endif
