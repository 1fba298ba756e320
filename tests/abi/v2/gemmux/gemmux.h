/* gemmux: matrix products on NVIDIA GPUs and on the CPU.
 *
 * There are three levels: the BLAS-like calls and the matmul on views below, and the plans of <gemmux/plan.h>.
 * For all of them:
 * - `beta == 0` never reads C, `alpha == 0` never reads A or B, and empty sizes succeed.
 * - Host or device is inferred from the pointers, unless the context names one. Device calls are asynchronous on
 *   `stream`, a cudaStream_t. Host calls wait for a non-NULL stream first, and return finished.
 * - A refused call leaves its output untouched, and gemmux_last_error names the cause. */
#ifndef GEMMUX_GEMMUX_H
#define GEMMUX_GEMMUX_H

#include <gemmux/plan.h>
#include <gemmux/view.h>

#include <string.h>

/* These have CBLAS's values. */
typedef int32_t gemmux_order;
enum { GEMMUX_ROW_MAJOR = 101, GEMMUX_COL_MAJOR = 102 };

typedef int32_t gemmux_op;
enum { GEMMUX_OP_N = 111, GEMMUX_OP_T = 112, GEMMUX_OP_C = 113 };

/* C = alpha * op(A) * op(B) + beta * C, where C is m x n. */
GEMMUX_API gemmux_status gemmux_sgemm(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                      int64_t m, int64_t n, int64_t k, float alpha, const float *a, int64_t lda,
                                      const float *b, int64_t ldb, float beta, float *c, int64_t ldc, void *stream);
GEMMUX_API gemmux_status gemmux_dgemm(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                      int64_t m, int64_t n, int64_t k, double alpha, const double *a, int64_t lda,
                                      const double *b, int64_t ldb, double beta, double *c, int64_t ldc, void *stream);

/* The same on interleaved complex floats and doubles. `alpha` and `beta` each point to one such number on the host. */
GEMMUX_API gemmux_status gemmux_cgemm(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                      int64_t m, int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                                      const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc, void *stream);
GEMMUX_API gemmux_status gemmux_zgemm(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                      int64_t m, int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                                      const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc, void *stream);

/* The same on any types but planar ones, with real scalars: A and B are of type `in`, and C is of type `out`. */
GEMMUX_API gemmux_status gemmux_gemm(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                     gemmux_type in, gemmux_type out, int64_t m, int64_t n, int64_t k, double alpha,
                                     const void *a, int64_t lda, const void *b, int64_t ldb, double beta, void *c,
                                     int64_t ldc, void *stream);

/* `batch` such products, with each operand's matrices a stride of elements apart. A or B may have a stride of 0. */
GEMMUX_API gemmux_status gemmux_sgemm_batched(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                              int64_t m, int64_t n, int64_t k, float alpha, const float *a, int64_t lda,
                                              int64_t stride_a, const float *b, int64_t ldb, int64_t stride_b,
                                              float beta, float *c, int64_t ldc, int64_t stride_c, int64_t batch,
                                              void *stream);
GEMMUX_API gemmux_status gemmux_dgemm_batched(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                              int64_t m, int64_t n, int64_t k, double alpha, const double *a,
                                              int64_t lda, int64_t stride_a, const double *b, int64_t ldb,
                                              int64_t stride_b, double beta, double *c, int64_t ldc, int64_t stride_c,
                                              int64_t batch, void *stream);
GEMMUX_API gemmux_status gemmux_cgemm_batched(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                              int64_t m, int64_t n, int64_t k, const void *alpha, const void *a,
                                              int64_t lda, int64_t stride_a, const void *b, int64_t ldb,
                                              int64_t stride_b, const void *beta, void *c, int64_t ldc,
                                              int64_t stride_c, int64_t batch, void *stream);
GEMMUX_API gemmux_status gemmux_zgemm_batched(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                              int64_t m, int64_t n, int64_t k, const void *alpha, const void *a,
                                              int64_t lda, int64_t stride_a, const void *b, int64_t ldb,
                                              int64_t stride_b, const void *beta, void *c, int64_t ldc,
                                              int64_t stride_c, int64_t batch, void *stream);
GEMMUX_API gemmux_status gemmux_gemm_batched(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                             gemmux_type in, gemmux_type out, int64_t m, int64_t n, int64_t k,
                                             double alpha, const void *a, int64_t lda, int64_t stride_a, const void *b,
                                             int64_t ldb, int64_t stride_b, double beta, void *c, int64_t ldc,
                                             int64_t stride_c, int64_t batch, void *stream);

/* The same again, with each operand's matrices given by an array of `batch` pointers. The arrays lie where the matrices
 * do: on the GPU for a GPU call. A or B may repeat a pointer, but no C may overlap another matrix. */
GEMMUX_API gemmux_status gemmux_sgemm_pointers(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                               int64_t m, int64_t n, int64_t k, float alpha, const float *const *a,
                                               int64_t lda, const float *const *b, int64_t ldb, float beta,
                                               float *const *c, int64_t ldc, int64_t batch, void *stream);
GEMMUX_API gemmux_status gemmux_dgemm_pointers(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                               int64_t m, int64_t n, int64_t k, double alpha, const double *const *a,
                                               int64_t lda, const double *const *b, int64_t ldb, double beta,
                                               double *const *c, int64_t ldc, int64_t batch, void *stream);
GEMMUX_API gemmux_status gemmux_cgemm_pointers(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                               int64_t m, int64_t n, int64_t k, const void *alpha, const void *const *a,
                                               int64_t lda, const void *const *b, int64_t ldb, const void *beta,
                                               void *const *c, int64_t ldc, int64_t batch, void *stream);
GEMMUX_API gemmux_status gemmux_zgemm_pointers(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                               int64_t m, int64_t n, int64_t k, const void *alpha, const void *const *a,
                                               int64_t lda, const void *const *b, int64_t ldb, const void *beta,
                                               void *const *c, int64_t ldc, int64_t batch, void *stream);
GEMMUX_API gemmux_status gemmux_gemm_pointers(gemmux_context *ctx, gemmux_order order, gemmux_op op_a, gemmux_op op_b,
                                              gemmux_type in, gemmux_type out, int64_t m, int64_t n, int64_t k,
                                              double alpha, const void *const *a, int64_t lda, const void *const *b,
                                              int64_t ldb, double beta, void *const *c, int64_t ldc, int64_t batch,
                                              void *stream);

/* What makes a view of codes a quantised matrix: an element stands for (its code - zero point) * scale, with one scale
 * and one zero point for each block of `rows` x `cols` elements of that view. 0 is the whole axis.
 *
 * Either view may be NULL. Each has a row for each block down the matrix and a column for each block across it, short
 * last blocks included, and batch modes as for A and B. A mode is one stride, or runs of consecutive entries: zero
 * points packed eight to a word along the rows have the layout ((8, rows / 8), columns):((1, 8 * columns), 8).
 * Scales are f32, f16, bf16, e4m3 or e8m0. Zero points have the type of the codes, u4b8 or i8. */
typedef struct gemmux_blocks {
    const gemmux_view *scales, *zero_points;
    int32_t rows, cols;
} gemmux_blocks;

/* Start from gemmux_matmul_defaults(). */
typedef struct gemmux_matmul_options {
    uint64_t struct_size;
    gemmux_scalar alpha, beta;
    const void *device_alpha, *device_beta; /* both or neither, in their place: see gemmux_scalar_type */
    const gemmux_view *c;                   /* NULL if C is D */
    /* Each is NULL, or consecutive values shaped 1 x 1, m x 1 or 1 x n, with batch modes as for A and B. */
    const gemmux_view *bias, *scale_a, *scale_b;
    gemmux_activation activation;
    gemmux_math math;
    uint64_t flags; /* GEMMUX_BATCH_INVARIANT */

    gemmux_fill fill; /* the part of D to compute; the rest of C and D is neither read nor written */

    /* A grouped product. `offsets` holds the end of each group along the `ragged` axis, as consecutive i32 on the
     * call's device. The views that have that axis have only two modes; in the others, mode 2 counts the groups.
     *     forward, input gradient    RAGGED_M    A [tokens, k]    B [k, n, groups]    D [tokens, n]
     *     weight gradient            RAGGED_K    A [m, tokens]    B [tokens, n]       D [m, n, groups]
     * Tokens past the last end are not touched. See gemmux_args for what bad offsets and indices do. */
    gemmux_ragged ragged;
    const gemmux_view *offsets;
    /* Optional: consecutive i32, one for each token. Token i of the `gathered` factor, and of its scales and zero
     * points, is their token gather[i], and they may have any number of tokens. */
    const gemmux_view *gather;
    gemmux_factor gathered;

    gemmux_factor gated; /* the factor that `gate` is a second one of */

    /* For factors that are quantised in blocks. NVFP4's global factor is `scale_a` or `scale_b`. The strides of a
     * 4-bit view count codes, and each is 1 or even. */
    gemmux_blocks a_blocks, b_blocks;

    /* A gated product, D = activation(gate) * up. The other views give the up product. These take the place of the
     * `gated` factor, the bias, and that factor's scale and blocks, with the same types, shapes and strides. */
    const gemmux_view *gate, *gate_bias, *gate_scale, *gate_block_scales, *gate_zero_points;
    double gate_slope, gate_limit, gate_offset; /* see gemmux_args */

    /* The epilogues of training: see gemmux_problem. `aux` has D's shape, and one stride for its rows and one for its
     * columns. `gate_aux` has the type and strides of `aux`, and `gate_d` those of D. `d_sum` is shaped as a bias is.
     */
    const gemmux_view *aux, *gate_aux, *gate_d, *d_sum;
    gemmux_aux_use aux_use;
    gemmux_factor summed;

    /* The name of a user's epilogue, which takes the place of the activation, and its inputs: see gemmux_input_kind. */
    const char *epilogue;
    const void *epilogue_data;
    uint64_t epilogue_data_size;
} gemmux_matmul_options;

/* Alpha 1, beta 0, and nothing else. */
static inline gemmux_matmul_options gemmux_matmul_defaults(void)
{
    gemmux_matmul_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.alpha.real = 1;
    return options;
}

/* D = activation(alpha * scale_a * scale_b * (A B) + beta * C + bias) on any views. Modes are matched by size, so
 * grouping them makes this a tensor contraction. A batch mode that an input lacks, or has with size 1, is broadcast.
 * `options` may be NULL for the defaults. */
GEMMUX_API gemmux_status gemmux_matmul(gemmux_context *ctx, const gemmux_view *a, const gemmux_view *b,
                                       const gemmux_view *d, const gemmux_matmul_options *options, void *stream);

/* Describes that same call for gemmux_plan_create and gemmux_plan_run, all but the device, the workspace and the
 * stream. Set the `struct_size` of `problem` and of `args` first. */
GEMMUX_API gemmux_status gemmux_matmul_describe(const gemmux_view *a, const gemmux_view *b, const gemmux_view *d,
                                                const gemmux_matmul_options *options, gemmux_problem *problem,
                                                gemmux_args *args);

/* The matmul on tensors with index labels, such as "akbl,lck->abc": see gemmux_einsum_arrange. The options' `c` has D's
 * labels. Their other views go with the rows, columns and batch modes of the arranged matrices. */
GEMMUX_API gemmux_status gemmux_einsum(gemmux_context *ctx, const char *subscripts, const gemmux_view *a,
                                       const gemmux_view *b, const gemmux_view *d, const gemmux_matmul_options *options,
                                       void *stream);

/* Rounds `values`, of f16, bf16 or f32, to nearest, and writes `codes` and the scales and any zero points of `blocks`.
 * The codes have the same shape, and the type e4m3, e5m2, i8, u4b8 or e2m1.
 * - A block's scale takes its largest magnitude to the largest code: 448, 57344, 127, 7 or 6. With a zero point, it
 *   takes the range of the values and 0 to that of the codes. It is rounded to its own type: upward for e8m0, and else
 *   to nearest, so that a code may saturate. A block of zeros gets 1, and one with an infinity or a NaN gets NaN.
 * - `scale` is NULL, or an input by which the values are divided first: f32, one for all or for each row, as a
 *   matmul's `scale_a`. For NVFP4 it is usually the largest magnitude of the matrix over 6 * 448. */
GEMMUX_API gemmux_status gemmux_quantize(gemmux_context *ctx, const gemmux_view *values, const gemmux_view *codes,
                                         const gemmux_blocks *blocks, const gemmux_view *scale, void *stream);

/* Writes values = (codes - zero point) * block scale * scale, worked out in f32 in that order. In f32 the result is
 * exact, or rounded once, for every format of checkpoints. `blocks` and `scale` may be NULL. */
GEMMUX_API gemmux_status gemmux_dequantize(gemmux_context *ctx, const gemmux_view *codes, const gemmux_blocks *blocks,
                                           const gemmux_view *scale, const gemmux_view *values, void *stream);

#include <gemmux/level3.h>

#endif
