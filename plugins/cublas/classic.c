/* The kernels that call cublasGemmEx: once, or for planar types once for each pair of planes. */
#include "plugins/cublas/terms.h"

typedef struct classic_state {
    gemmux_cublas_handles *handles;
} classic_state;

static gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *memory)
{
    classic_state *state = memory;

    (void)self;
    (void)query;
    return gemmux_cublas_open(&state->handles);
}

static cublasStatus_t enqueue(cublasHandle_t handle, const gemmux_problem *p, const gemmux_args *args)
{
    const gemmux_cublas_scalar alpha = gemmux_cublas_scalar_of(p, args->alpha);
    const gemmux_cublas_scalar beta = gemmux_cublas_scalar_of(p, args->beta);
    const cublasOperation_t op_a = gemmux_cublas_operation(&p->a), op_b = gemmux_cublas_operation(&p->b);
    const cudaDataType in = gemmux_cublas_type(p->a.type), out = gemmux_cublas_type(p->d.type);
    const int m = (int)p->m, n = (int)p->n, k = (int)p->k;
    const int lda = (int)gemmux_operand_ld(&p->a), ldb = (int)gemmux_operand_ld(&p->b);
    const int ldd = (int)gemmux_operand_ld(&p->d);

    if (p->batch[0] == 1)
        return gemmux_cublas.cublasGemmEx(handle, op_a, op_b, m, n, k, &alpha, args->a, in, lda, args->b, in, ldb,
                                          &beta, args->d, out, ldd, gemmux_cublas_compute_type(p), CUBLAS_GEMM_DEFAULT);
    return gemmux_cublas.cublasGemmStridedBatchedEx(handle, op_a, op_b, m, n, k, &alpha, args->a, in, lda,
                                                    p->a.batch_stride[0], args->b, in, ldb, p->b.batch_stride[0], &beta,
                                                    args->d, out, ldd, p->d.batch_stride[0], (int)p->batch[0],
                                                    gemmux_cublas_compute_type(p), CUBLAS_GEMM_DEFAULT);
}

static gemmux_status run_gemm_ex(const gemmux_kernel *self, const gemmux_problem *problem, const void *memory,
                                 const gemmux_args *args)
{
    const classic_state *state = memory;
    cublasHandle_t handle = state->handles->classic;

    (void)self;
    pthread_mutex_lock(&state->handles->lock);
    /* Setting the stream resets the workspace, so it comes first. */
    cublasStatus_t status = gemmux_cublas.cublasSetStream_v2(handle, args->stream);
    if (status == CUBLAS_STATUS_SUCCESS)
        status = gemmux_cublas.cublasSetWorkspace_v2(handle, args->workspace, args->workspace_size);
    if (status == CUBLAS_STATUS_SUCCESS)
        status = enqueue(handle, problem, args);
    pthread_mutex_unlock(&state->handles->lock);
    return gemmux_cublas_check("cublasGemmEx", status);
}

static const char *supports_gemm_ex(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const char *refusal = gemmux_cublas_check_conjugates(query->problem);

    (void)self;
    return refusal ? refusal : gemmux_cublas_offer(query, offer);
}

/* Makes an operand one of its planes, and returns the sign of its imaginary one. */
static double take_plane(gemmux_operand *operand)
{
    const double sign = operand->flags & GEMMUX_CONJUGATE ? -1 : 1;

    operand->type = gemmux_type_real(operand->type);
    operand->flags = 0;
    return sign;
}

static gemmux_scalar times_i(gemmux_scalar x, double sign)
{
    return (gemmux_scalar){ -sign * x.imag, sign * x.real };
}

/* Each product of two planes has a complex weight, which is real or imaginary unless alpha is neither. */
static gemmux_status run_four_real(const gemmux_kernel *self, const gemmux_problem *problem, const void *state,
                                   const gemmux_args *args)
{
    gemmux_problem planes = *problem;
    const double sign_a = take_plane(&planes.a), sign_b = take_plane(&planes.b), sign_d = take_plane(&planes.d);
    bool written[2] = { false, false };
    gemmux_status status = GEMMUX_OK;

    for (int pair = 0; pair < 4; pair++) {
        const bool imag_a = pair & 1, imag_b = pair & 2;
        gemmux_scalar weight = imag_a ? times_i(args->alpha, sign_a) : args->alpha;
        weight = imag_b ? times_i(weight, sign_b) : weight;

        for (int imag_d = 0; status == GEMMUX_OK && imag_d < 2; imag_d++) {
            gemmux_args real = *args;
            real.a = imag_a ? args->a_imag : args->a;
            real.b = imag_b ? args->b_imag : args->b;
            real.d = imag_d ? args->d_imag : args->d;
            real.alpha = (gemmux_scalar){ imag_d ? sign_d * weight.imag : weight.real, 0 };
            real.beta = (gemmux_scalar){ written[imag_d], 0 };
            if (real.alpha.real != 0) {
                status = run_gemm_ex(self, &planes, state, &real);
                written[imag_d] = true;
            }
        }
    }
    return status;
}

static const char *supports_four_real(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    (void)self;
    return gemmux_cublas_offer(query, offer);
}

const gemmux_kernel gemmux_cublas_gemm_ex = {
    .struct_size = sizeof(gemmux_kernel),
    .name = "gemm_ex",
    .summary = "cublasGemmEx, or its strided-batched form",
    .device = GEMMUX_DEVICE_CUDA,
    .features = GEMMUX_CUBLAS_TYPES | GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_CONJUGATE,
    .flags = GEMMUX_KERNEL_VENDOR,
    .state_size = sizeof(classic_state),
    .supports = supports_gemm_ex,
    .prepare = prepare,
    .run = run_gemm_ex,
};

const gemmux_kernel gemmux_cublas_four_real = {
    .struct_size = sizeof(gemmux_kernel),
    .name = "four_real",
    .summary = "a planar product as four calls of cublasGemmEx, which round to the output type in between",
    .device = GEMMUX_DEVICE_CUDA,
    .features = GEMMUX_CUBLAS_PLANAR_TYPES | GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_F64) | GEMMUX_FEATURE_BATCH |
                GEMMUX_FEATURE_CONJUGATE,
    .flags = GEMMUX_KERNEL_VENDOR,
    .state_size = sizeof(classic_state),
    .supports = supports_four_real,
    .prepare = prepare,
    .run = run_four_real,
};
