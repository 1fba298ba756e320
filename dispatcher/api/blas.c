/* The BLAS-like calls: a thin skin that parts their arguments into a signature and those of the run. */
#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/problem/problem.h"
#include "dispatcher/api/call.h"
#include "dispatcher/api/call_cache.h"
#include "dispatcher/api/context.h"

typedef struct matrix {
    const void *data;
    gemmux_type type;
    gemmux_op op;
    int64_t ld, batch_stride;
    uint32_t flags;
} matrix;

static matrix strided(const void *data, gemmux_type type, gemmux_op op, int64_t ld, int64_t batch_stride)
{
    return (matrix){ data, type, op, ld, batch_stride, 0 };
}

static matrix pointed_to(const void *pointers, gemmux_type type, gemmux_op op, int64_t ld)
{
    return (matrix){ pointers, type, op, ld, 1, GEMMUX_POINTER_ARRAY };
}

static gemmux_matrix_signature signature_of(matrix given)
{
    return (gemmux_matrix_signature){ given.op, gemmux_alignment((uintptr_t)given.data, GEMMUX_MAX_ALIGN), given.ld,
                                      given.batch_stride };
}

static gemmux_status multiply(gemmux_context *ctx, gemmux_order order, int64_t m, int64_t n, int64_t k, int64_t batch,
                              gemmux_scalar alpha, matrix a, matrix b, gemmux_scalar beta, matrix c, void *stream)
{
    ctx = gemmux_context_or_default(ctx);
    const gemmux_signature signature = {
        .order = order,
        .in = a.type,
        .out = c.type,
        .flags = c.flags,
        .beta = gemmux_beta_kind_of(beta),
        .alpha_is_zero = gemmux_scalar_is(alpha, 0),
        .math = ctx->math,
        .problem_flags = (uint32_t)ctx->flags,
        .m = m,
        .n = n,
        .k = k,
        .batch = batch,
        .a = signature_of(a),
        .b = signature_of(b),
        .c = signature_of(c),
    };
    gemmux_meaning *meaning = NULL;
    gemmux_status status = gemmux_signature_resolve(&signature, &meaning);
    if (status != GEMMUX_OK || gemmux_problem_is_empty(&meaning->problem))
        return status;
    if (!c.data)
        return REFUSE("c is NULL");
    gemmux_args args = { sizeof args,    .a = a.data,  .b = b.data,     .d = (void *)c.data,
                         .alpha = alpha, .beta = beta, .stream = stream };
    status = gemmux_args_check_scalars(&meaning->problem, &args);
    if (status != GEMMUX_OK || gemmux_call_changes_nothing(&meaning->problem, &args))
        return status;
    return gemmux_call_canonical(ctx, &meaning->problem, meaning->transposed, &args);
}

static gemmux_scalar read_complex(gemmux_type type, const void *number)
{
    const float *narrow = number;
    const double *wide = number;
    return type == GEMMUX_C32 ? (gemmux_scalar){ narrow[0], narrow[1] } : (gemmux_scalar){ wide[0], wide[1] };
}

static gemmux_status multiply_complex(gemmux_context *ctx, gemmux_order order, int64_t m, int64_t n, int64_t k,
                                      int64_t batch, const void *alpha, matrix a, matrix b, const void *beta, matrix c,
                                      void *stream)
{
    if (!alpha || !beta)
        return REFUSE("%s is NULL", alpha ? "beta" : "alpha");
    return multiply(ctx, order, m, n, k, batch, read_complex(c.type, alpha), a, b, read_complex(c.type, beta), c,
                    stream);
}

gemmux_status gemmux_gemm_batched(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                  gemmux_type in, gemmux_type out, int64_t m, int64_t n, int64_t k, double alpha,
                                  const void *a, int64_t lda, int64_t stride_a, const void *b, int64_t ldb,
                                  int64_t stride_b, double beta, void *c, int64_t ldc, int64_t stride_c, int64_t batch,
                                  void *stream)
{
    return multiply(ctx, order, m, n, k, batch, (gemmux_scalar){ alpha, 0 }, strided(a, in, op_a, lda, stride_a),
                    strided(b, in, op_b, ldb, stride_b), (gemmux_scalar){ beta, 0 },
                    strided(c, out, GEMMUX_OP_N, ldc, stride_c), stream);
}

gemmux_status gemmux_sgemm_batched(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b, int64_t m,
                                   int64_t n, int64_t k, float alpha, const float *a, int64_t lda, int64_t stride_a,
                                   const float *b, int64_t ldb, int64_t stride_b, float beta, float *c, int64_t ldc,
                                   int64_t stride_c, int64_t batch, void *stream)
{
    return gemmux_gemm_batched(ctx, order, op_a, op_b, GEMMUX_F32, GEMMUX_F32, m, n, k, alpha, a, lda, stride_a, b, ldb,
                               stride_b, beta, c, ldc, stride_c, batch, stream);
}

gemmux_status gemmux_dgemm_batched(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b, int64_t m,
                                   int64_t n, int64_t k, double alpha, const double *a, int64_t lda, int64_t stride_a,
                                   const double *b, int64_t ldb, int64_t stride_b, double beta, double *c, int64_t ldc,
                                   int64_t stride_c, int64_t batch, void *stream)
{
    return gemmux_gemm_batched(ctx, order, op_a, op_b, GEMMUX_F64, GEMMUX_F64, m, n, k, alpha, a, lda, stride_a, b, ldb,
                               stride_b, beta, c, ldc, stride_c, batch, stream);
}

gemmux_status gemmux_cgemm_batched(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b, int64_t m,
                                   int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                                   int64_t stride_a, const void *b, int64_t ldb, int64_t stride_b, const void *beta,
                                   void *c, int64_t ldc, int64_t stride_c, int64_t batch, void *stream)
{
    return multiply_complex(ctx, order, m, n, k, batch, alpha, strided(a, GEMMUX_C32, op_a, lda, stride_a),
                            strided(b, GEMMUX_C32, op_b, ldb, stride_b), beta,
                            strided(c, GEMMUX_C32, GEMMUX_OP_N, ldc, stride_c), stream);
}

gemmux_status gemmux_zgemm_batched(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b, int64_t m,
                                   int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                                   int64_t stride_a, const void *b, int64_t ldb, int64_t stride_b, const void *beta,
                                   void *c, int64_t ldc, int64_t stride_c, int64_t batch, void *stream)
{
    return multiply_complex(ctx, order, m, n, k, batch, alpha, strided(a, GEMMUX_C64, op_a, lda, stride_a),
                            strided(b, GEMMUX_C64, op_b, ldb, stride_b), beta,
                            strided(c, GEMMUX_C64, GEMMUX_OP_N, ldc, stride_c), stream);
}

gemmux_status gemmux_gemm(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b, gemmux_type in,
                          gemmux_type out, int64_t m, int64_t n, int64_t k, double alpha, const void *a, int64_t lda,
                          const void *b, int64_t ldb, double beta, void *c, int64_t ldc, void *stream)
{
    return gemmux_gemm_batched(ctx, order, op_a, op_b, in, out, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0,
                               1, stream);
}

gemmux_status gemmux_sgemm(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b, int64_t m,
                           int64_t n, int64_t k, float alpha, const float *a, int64_t lda, const float *b, int64_t ldb,
                           float beta, float *c, int64_t ldc, void *stream)
{
    return gemmux_sgemm_batched(ctx, order, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1,
                                stream);
}

gemmux_status gemmux_dgemm(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b, int64_t m,
                           int64_t n, int64_t k, double alpha, const double *a, int64_t lda, const double *b,
                           int64_t ldb, double beta, double *c, int64_t ldc, void *stream)
{
    return gemmux_dgemm_batched(ctx, order, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1,
                                stream);
}

gemmux_status gemmux_cgemm(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b, int64_t m,
                           int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda, const void *b,
                           int64_t ldb, const void *beta, void *c, int64_t ldc, void *stream)
{
    return gemmux_cgemm_batched(ctx, order, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1,
                                stream);
}

gemmux_status gemmux_zgemm(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b, int64_t m,
                           int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda, const void *b,
                           int64_t ldb, const void *beta, void *c, int64_t ldc, void *stream)
{
    return gemmux_zgemm_batched(ctx, order, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1,
                                stream);
}

gemmux_status gemmux_sgemm_pointers(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b, int64_t m,
                                    int64_t n, int64_t k, float alpha, const float *const *a, int64_t lda,
                                    const float *const *b, int64_t ldb, float beta, float *const *c, int64_t ldc,
                                    int64_t batch, void *stream)
{
    return multiply(ctx, order, m, n, k, batch, (gemmux_scalar){ alpha, 0 }, pointed_to(a, GEMMUX_F32, op_a, lda),
                    pointed_to(b, GEMMUX_F32, op_b, ldb), (gemmux_scalar){ beta, 0 },
                    pointed_to(c, GEMMUX_F32, GEMMUX_OP_N, ldc), stream);
}

gemmux_status gemmux_dgemm_pointers(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b, int64_t m,
                                    int64_t n, int64_t k, double alpha, const double *const *a, int64_t lda,
                                    const double *const *b, int64_t ldb, double beta, double *const *c, int64_t ldc,
                                    int64_t batch, void *stream)
{
    return multiply(ctx, order, m, n, k, batch, (gemmux_scalar){ alpha, 0 }, pointed_to(a, GEMMUX_F64, op_a, lda),
                    pointed_to(b, GEMMUX_F64, op_b, ldb), (gemmux_scalar){ beta, 0 },
                    pointed_to(c, GEMMUX_F64, GEMMUX_OP_N, ldc), stream);
}

gemmux_status gemmux_cgemm_pointers(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b, int64_t m,
                                    int64_t n, int64_t k, const void *alpha, const void *const *a, int64_t lda,
                                    const void *const *b, int64_t ldb, const void *beta, void *const *c, int64_t ldc,
                                    int64_t batch, void *stream)
{
    return multiply_complex(ctx, order, m, n, k, batch, alpha, pointed_to(a, GEMMUX_C32, op_a, lda),
                            pointed_to(b, GEMMUX_C32, op_b, ldb), beta, pointed_to(c, GEMMUX_C32, GEMMUX_OP_N, ldc),
                            stream);
}

gemmux_status gemmux_zgemm_pointers(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b, int64_t m,
                                    int64_t n, int64_t k, const void *alpha, const void *const *a, int64_t lda,
                                    const void *const *b, int64_t ldb, const void *beta, void *const *c, int64_t ldc,
                                    int64_t batch, void *stream)
{
    return multiply_complex(ctx, order, m, n, k, batch, alpha, pointed_to(a, GEMMUX_C64, op_a, lda),
                            pointed_to(b, GEMMUX_C64, op_b, ldb), beta, pointed_to(c, GEMMUX_C64, GEMMUX_OP_N, ldc),
                            stream);
}

gemmux_status gemmux_gemm_pointers(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                   gemmux_type in, gemmux_type out, int64_t m, int64_t n, int64_t k, double alpha,
                                   const void *const *a, int64_t lda, const void *const *b, int64_t ldb, double beta,
                                   void *const *c, int64_t ldc, int64_t batch, void *stream)
{
    return multiply(ctx, order, m, n, k, batch, (gemmux_scalar){ alpha, 0 }, pointed_to(a, in, op_a, lda),
                    pointed_to(b, in, op_b, ldb), (gemmux_scalar){ beta, 0 }, pointed_to(c, out, GEMMUX_OP_N, ldc),
                    stream);
}
