/* The rest of the level-3 BLAS. Each call takes CBLAS's arguments between a context and a stream, and all that
 * <gemmux/gemmux.h> says of its calls holds here. Besides:
 * - Of a triangular, symmetric or Hermitian matrix only the triangle that `uplo` names is read or written, and a unit
 *   diagonal is not read.
 * - Complex scalars are passed by their address on the host.
 * - The output may not overlap an input, of which the other triangle counts too. */
#ifndef GEMMUX_LEVEL3_H
#define GEMMUX_LEVEL3_H

#include <gemmux/gemmux.h>

/* These have CBLAS's values. */
typedef int32_t gemmux_uplo;
enum { GEMMUX_UPPER = 121, GEMMUX_LOWER = 122 };

typedef int32_t gemmux_diag;
enum { GEMMUX_NON_UNIT = 131, GEMMUX_UNIT = 132 };

typedef int32_t gemmux_side;
enum { GEMMUX_LEFT = 141, GEMMUX_RIGHT = 142 };

/* One triangle of C = alpha * op(A) * op(B) + beta * C, where C is n x n. */
GEMMUX_API gemmux_status gemmux_sgemmt(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op_a,
                                       gemmux_op op_b, int64_t n, int64_t k, float alpha, const float *a, int64_t lda,
                                       const float *b, int64_t ldb, float beta, float *c, int64_t ldc, void *stream);
GEMMUX_API gemmux_status gemmux_dgemmt(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op_a,
                                       gemmux_op op_b, int64_t n, int64_t k, double alpha, const double *a, int64_t lda,
                                       const double *b, int64_t ldb, double beta, double *c, int64_t ldc, void *stream);
GEMMUX_API gemmux_status gemmux_cgemmt(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op_a,
                                       gemmux_op op_b, int64_t n, int64_t k, const void *alpha, const void *a,
                                       int64_t lda, const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc,
                                       void *stream);
GEMMUX_API gemmux_status gemmux_zgemmt(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op_a,
                                       gemmux_op op_b, int64_t n, int64_t k, const void *alpha, const void *a,
                                       int64_t lda, const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc,
                                       void *stream);

/* C = alpha * op(A) * op(A)^T + beta * C, where op(A) is n x k. The complex ones refuse GEMMUX_OP_C. */
GEMMUX_API gemmux_status gemmux_ssyrk(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op,
                                      int64_t n, int64_t k, float alpha, const float *a, int64_t lda, float beta,
                                      float *c, int64_t ldc, void *stream);
GEMMUX_API gemmux_status gemmux_dsyrk(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op,
                                      int64_t n, int64_t k, double alpha, const double *a, int64_t lda, double beta,
                                      double *c, int64_t ldc, void *stream);
GEMMUX_API gemmux_status gemmux_csyrk(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op,
                                      int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                                      const void *beta, void *c, int64_t ldc, void *stream);
GEMMUX_API gemmux_status gemmux_zsyrk(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op,
                                      int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                                      const void *beta, void *c, int64_t ldc, void *stream);

/* C = alpha * op(A) * op(A)^H + beta * C. They refuse GEMMUX_OP_T. The imaginary parts of C's diagonal are not read,
 * and become zero, unless beta is 1 and there is nothing to add. */
GEMMUX_API gemmux_status gemmux_cherk(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op,
                                      int64_t n, int64_t k, float alpha, const void *a, int64_t lda, float beta,
                                      void *c, int64_t ldc, void *stream);
GEMMUX_API gemmux_status gemmux_zherk(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op,
                                      int64_t n, int64_t k, double alpha, const void *a, int64_t lda, double beta,
                                      void *c, int64_t ldc, void *stream);

/* C = alpha * op(A) * op(B)^T + alpha * op(B) * op(A)^T + beta * C, and otherwise as syrk. */
GEMMUX_API gemmux_status gemmux_ssyr2k(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op,
                                       int64_t n, int64_t k, float alpha, const float *a, int64_t lda, const float *b,
                                       int64_t ldb, float beta, float *c, int64_t ldc, void *stream);
GEMMUX_API gemmux_status gemmux_dsyr2k(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op,
                                       int64_t n, int64_t k, double alpha, const double *a, int64_t lda,
                                       const double *b, int64_t ldb, double beta, double *c, int64_t ldc, void *stream);
GEMMUX_API gemmux_status gemmux_csyr2k(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op,
                                       int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                                       const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc,
                                       void *stream);
GEMMUX_API gemmux_status gemmux_zsyr2k(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op,
                                       int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                                       const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc,
                                       void *stream);

/* C = alpha * op(A) * op(B)^H + conj(alpha) * op(B) * op(A)^H + beta * C, and otherwise as herk. */
GEMMUX_API gemmux_status gemmux_cher2k(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op,
                                       int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                                       const void *b, int64_t ldb, float beta, void *c, int64_t ldc, void *stream);
GEMMUX_API gemmux_status gemmux_zher2k(gemmux_context *ctx, gemmux_order order, gemmux_uplo uplo, gemmux_op op,
                                       int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                                       const void *b, int64_t ldb, double beta, void *c, int64_t ldc, void *stream);

/* C = alpha * A * B + beta * C for a symmetric A on the left, or alpha * B * A + beta * C. B and C are m x n. */
GEMMUX_API gemmux_status gemmux_ssymm(gemmux_context *ctx, gemmux_order order, gemmux_side side, gemmux_uplo uplo,
                                      int64_t m, int64_t n, float alpha, const float *a, int64_t lda, const float *b,
                                      int64_t ldb, float beta, float *c, int64_t ldc, void *stream);
GEMMUX_API gemmux_status gemmux_dsymm(gemmux_context *ctx, gemmux_order order, gemmux_side side, gemmux_uplo uplo,
                                      int64_t m, int64_t n, double alpha, const double *a, int64_t lda, const double *b,
                                      int64_t ldb, double beta, double *c, int64_t ldc, void *stream);
GEMMUX_API gemmux_status gemmux_csymm(gemmux_context *ctx, gemmux_order order, gemmux_side side, gemmux_uplo uplo,
                                      int64_t m, int64_t n, const void *alpha, const void *a, int64_t lda,
                                      const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc, void *stream);
GEMMUX_API gemmux_status gemmux_zsymm(gemmux_context *ctx, gemmux_order order, gemmux_side side, gemmux_uplo uplo,
                                      int64_t m, int64_t n, const void *alpha, const void *a, int64_t lda,
                                      const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc, void *stream);

/* The same for a Hermitian A. The imaginary parts of its diagonal are not read. */
GEMMUX_API gemmux_status gemmux_chemm(gemmux_context *ctx, gemmux_order order, gemmux_side side, gemmux_uplo uplo,
                                      int64_t m, int64_t n, const void *alpha, const void *a, int64_t lda,
                                      const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc, void *stream);
GEMMUX_API gemmux_status gemmux_zhemm(gemmux_context *ctx, gemmux_order order, gemmux_side side, gemmux_uplo uplo,
                                      int64_t m, int64_t n, const void *alpha, const void *a, int64_t lda,
                                      const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc, void *stream);

/* B = alpha * op(A) * B for a triangular A on the left, or alpha * B * op(A). B is m x n. */
GEMMUX_API gemmux_status gemmux_strmm(gemmux_context *ctx, gemmux_order order, gemmux_side side, gemmux_uplo uplo,
                                      gemmux_op op, gemmux_diag diag, int64_t m, int64_t n, float alpha, const float *a,
                                      int64_t lda, float *b, int64_t ldb, void *stream);
GEMMUX_API gemmux_status gemmux_dtrmm(gemmux_context *ctx, gemmux_order order, gemmux_side side, gemmux_uplo uplo,
                                      gemmux_op op, gemmux_diag diag, int64_t m, int64_t n, double alpha,
                                      const double *a, int64_t lda, double *b, int64_t ldb, void *stream);
GEMMUX_API gemmux_status gemmux_ctrmm(gemmux_context *ctx, gemmux_order order, gemmux_side side, gemmux_uplo uplo,
                                      gemmux_op op, gemmux_diag diag, int64_t m, int64_t n, const void *alpha,
                                      const void *a, int64_t lda, void *b, int64_t ldb, void *stream);
GEMMUX_API gemmux_status gemmux_ztrmm(gemmux_context *ctx, gemmux_order order, gemmux_side side, gemmux_uplo uplo,
                                      gemmux_op op, gemmux_diag diag, int64_t m, int64_t n, const void *alpha,
                                      const void *a, int64_t lda, void *b, int64_t ldb, void *stream);

/* Solves op(A) * X = alpha * B, or X * op(A) = alpha * B, and puts X in B's place. A zero on A's diagonal is no error,
 * and gives infinities and NaNs. */
GEMMUX_API gemmux_status gemmux_strsm(gemmux_context *ctx, gemmux_order order, gemmux_side side, gemmux_uplo uplo,
                                      gemmux_op op, gemmux_diag diag, int64_t m, int64_t n, float alpha, const float *a,
                                      int64_t lda, float *b, int64_t ldb, void *stream);
GEMMUX_API gemmux_status gemmux_dtrsm(gemmux_context *ctx, gemmux_order order, gemmux_side side, gemmux_uplo uplo,
                                      gemmux_op op, gemmux_diag diag, int64_t m, int64_t n, double alpha,
                                      const double *a, int64_t lda, double *b, int64_t ldb, void *stream);
GEMMUX_API gemmux_status gemmux_ctrsm(gemmux_context *ctx, gemmux_order order, gemmux_side side, gemmux_uplo uplo,
                                      gemmux_op op, gemmux_diag diag, int64_t m, int64_t n, const void *alpha,
                                      const void *a, int64_t lda, void *b, int64_t ldb, void *stream);
GEMMUX_API gemmux_status gemmux_ztrsm(gemmux_context *ctx, gemmux_order order, gemmux_side side, gemmux_uplo uplo,
                                      gemmux_op op, gemmux_diag diag, int64_t m, int64_t n, const void *alpha,
                                      const void *a, int64_t lda, void *b, int64_t ldb, void *stream);

#endif
