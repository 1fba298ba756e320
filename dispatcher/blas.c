/* The BLAS-like calls: a thin skin that checks arguments under their own names and describes the problem. */
#include "core/error.h"
#include "core/integer.h"
#include "dispatcher/call.h"

#include <gemmux/gemmux.h>
#include <inttypes.h>

#define REFUSE(...) gemmux_fail(GEMMUX_ERROR_ARGUMENT, __VA_ARGS__)

typedef struct matrix {
    const void *data;
    gemmux_type type;
    gemmux_op op;
    int64_t ld, batch_stride;
} matrix;

/* `rows` and `cols` are those of op(X). */
static gemmux_status describe(char name, const matrix *given, gemmux_order order, int64_t rows, int64_t cols,
                              gemmux_operand *operand)
{
    if (given->op < GEMMUX_OP_N || given->op > GEMMUX_OP_C)
        return REFUSE("op_%c is %d, which is not a gemmux_op", name, given->op);
    const bool by_columns = (order == GEMMUX_COL_MAJOR) == (given->op == GEMMUX_OP_N);
    const int64_t least = gemmux_max(by_columns ? rows : cols, 1);
    if (given->ld < least)
        return REFUSE("ld%c is %" PRId64 ", but must be at least %" PRId64, name, given->ld, least);
    operand->type = given->type;
    operand->flags = given->op == GEMMUX_OP_C ? GEMMUX_CONJUGATE : 0;
    operand->align = gemmux_alignment((uintptr_t)given->data, GEMMUX_MAX_ALIGN);
    operand->row_stride = by_columns ? 1 : given->ld;
    operand->col_stride = by_columns ? given->ld : 1;
    operand->batch_stride[0] = given->batch_stride;
    return GEMMUX_OK;
}

static gemmux_status check_type(const char *name, gemmux_type type)
{
    if (gemmux_type_size(type) == 0)
        return REFUSE("%s is %d, which is not a gemmux_type", name, type);
    if (gemmux_type_is_planar(type))
        return REFUSE("%s is %s, whose two planes only gemmux_matmul and plans can take", name, gemmux_type_name(type));
    return GEMMUX_OK;
}

static gemmux_status check_sizes(int64_t m, int64_t n, int64_t k, int64_t batch)
{
    static const char *const names[] = { "m", "n", "k", "batch" };
    const int64_t sizes[] = { m, n, k, batch };
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        if (sizes[i] < 0)
            return REFUSE("%s is %" PRId64 ", but must not be negative", names[i], sizes[i]);
    return GEMMUX_OK;
}

/* The levels below would find these too, but they know the output as d. */
static gemmux_status check_output(const matrix *c, int32_t align, int64_t batch)
{
    const int32_t part_size = gemmux_type_size(gemmux_type_real(c->type));
    if (!c->data)
        return REFUSE("c is NULL");
    if (align < part_size)
        return REFUSE("c is aligned to %d bytes, but %s needs %d", align, gemmux_type_name(c->type), part_size);
    if (batch > 1 && c->batch_stride == 0)
        return REFUSE("stride_c is 0, so the output overlaps itself");
    return GEMMUX_OK;
}

static gemmux_status multiply(gemmux_context *ctx, gemmux_order order, int64_t m, int64_t n, int64_t k, int64_t batch,
                              gemmux_scalar alpha, matrix a, matrix b, gemmux_scalar beta, matrix c, void *stream)
{
    if (order != GEMMUX_ROW_MAJOR && order != GEMMUX_COL_MAJOR)
        return REFUSE("order is %d, which is not a gemmux_order", order);
    gemmux_problem problem = { sizeof problem,    .beta = gemmux_beta_kind_of(beta), .m = m, .n = n, .k = k,
                               .batch = { batch } };
    gemmux_status status = check_sizes(m, n, k, batch);
    if (status == GEMMUX_OK)
        status = describe('a', &a, order, m, k, &problem.a);
    if (status == GEMMUX_OK)
        status = describe('b', &b, order, k, n, &problem.b);
    if (status == GEMMUX_OK)
        status = describe('c', &c, order, m, n, &problem.d);
    if (status != GEMMUX_OK || m == 0 || n == 0 || batch == 0)
        return status;
    status = check_output(&c, problem.d.align, batch);
    gemmux_args args = { sizeof args,    .a = a.data,  .b = b.data,     .d = (void *)c.data,
                         .alpha = alpha, .beta = beta, .stream = stream };
    return status == GEMMUX_OK ? gemmux_call(ctx, &problem, &args) : status;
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
    gemmux_status status = check_type("in", in);
    if (status == GEMMUX_OK)
        status = check_type("out", out);
    if (status != GEMMUX_OK)
        return status;
    return multiply(ctx, order, m, n, k, batch, (gemmux_scalar){ alpha, 0 }, (matrix){ a, in, op_a, lda, stride_a },
                    (matrix){ b, in, op_b, ldb, stride_b }, (gemmux_scalar){ beta, 0 },
                    (matrix){ c, out, GEMMUX_OP_N, ldc, stride_c }, stream);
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
    return multiply_complex(ctx, order, m, n, k, batch, alpha, (matrix){ a, GEMMUX_C32, op_a, lda, stride_a },
                            (matrix){ b, GEMMUX_C32, op_b, ldb, stride_b }, beta,
                            (matrix){ c, GEMMUX_C32, GEMMUX_OP_N, ldc, stride_c }, stream);
}

gemmux_status gemmux_zgemm_batched(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b, int64_t m,
                                   int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                                   int64_t stride_a, const void *b, int64_t ldb, int64_t stride_b, const void *beta,
                                   void *c, int64_t ldc, int64_t stride_c, int64_t batch, void *stream)
{
    return multiply_complex(ctx, order, m, n, k, batch, alpha, (matrix){ a, GEMMUX_C64, op_a, lda, stride_a },
                            (matrix){ b, GEMMUX_C64, op_b, ldb, stride_b }, beta,
                            (matrix){ c, GEMMUX_C64, GEMMUX_OP_N, ldc, stride_c }, stream);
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
