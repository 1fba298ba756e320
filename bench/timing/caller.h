/* The ways in which a program can ask for one product, each called as that program would call it. */
#ifndef GEMMUX_BENCH_CALLER_H
#define GEMMUX_BENCH_CALLER_H

#include "bench/reference/operands.h"

#include <gemmux/gemmux.h>

typedef enum bench_way {
    BENCH_BARE_LAUNCH, /* of an empty kernel, straight from the driver: the least that any GPU call costs */
    BENCH_ONE_SHOT,    /* gemmux_gemm */
    BENCH_PLAN,        /* gemmux_plan_run */
    BENCH_VENDOR,      /* cublasGemmEx, or OpenBLAS's cblas_sgemm */
    BENCH_WAYS
} bench_way;

/* Column-major and tight, with one type for all operands: f32, or on a GPU also f16, bf16 or f64.
 * No operand may exceed 32 MiB. */
typedef struct bench_shape {
    gemmux_type type;
    gemmux_op op_a, op_b;
    int m, n, k;
} bench_shape;

typedef struct bench_caller {
    gemmux_device_kind device;
    void *stream, *empty_kernel, *cublas;
    bench_buffer memory; /* zeros: values do not change the host's time */
    gemmux_args args;
    int (*cublas_gemm)(void *handle, int op_a, int op_b, int m, int n, int k, const void *alpha, const void *a,
                       int type_a, int lda, const void *b, int type_b, int ldb, const void *beta, void *c, int type_c,
                       int ldc, int compute_type, int algorithm);
    void (*cblas_sgemm)(int order, int op_a, int op_b, int m, int n, int k, float alpha, const void *a, int lda,
                        const void *b, int ldb, float beta, void *c, int ldc);
} bench_caller;

/* A missing vendor library is no failure. Close the caller after a failure too. */
bool bench_caller_open(bench_caller *caller, gemmux_device_kind device);
void bench_caller_close(bench_caller *caller);

bool bench_caller_has(const bench_caller *caller, bench_way way);
gemmux_problem bench_caller_problem(const bench_caller *caller, const bench_shape *shape);

typedef struct bench_call {
    bench_shape shape;
    gemmux_plan *plan; /* these two serve BENCH_PLAN alone */
    bench_buffer workspace;
} bench_call;

bool bench_caller_call(const bench_caller *caller, bench_way way, const bench_call *call);
bool bench_caller_wait(const bench_caller *caller);

#endif
