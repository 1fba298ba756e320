/* The kernel that calls cuBLASLt. Only the library knows what it takes, so `prepare` may still refuse. */
#include "plugins/cublas/terms.h"

enum { HEURISTICS = 8, NOMINAL_ALIGN = 256 };

/* CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F, which headers before CUDA 12.9 lack. */
enum { SCALE_OUTER_VEC_32F = 3 };

#define BIAS_TYPES                                                                                                     \
    (GEMMUX_FEATURE_TYPE(GEMMUX_F16) | GEMMUX_FEATURE_TYPE(GEMMUX_BF16) | GEMMUX_FEATURE_TYPE(GEMMUX_F32) |            \
     GEMMUX_FEATURE_TYPE(GEMMUX_F64))

typedef struct lt_state {
    gemmux_cublas_handles *handles;
    cublasLtMatmulAlgo_t algorithm;
} lt_state;

/* They hold addresses, so each run makes its own, on the stack. */
typedef struct descriptors {
    cublasLtMatmulDescOpaque_t matmul;
    cublasLtMatrixLayoutOpaque_t a, b, d;
} descriptors;

/* Sets an attribute of a descriptor to a value of the given type, unless `status` already tells of a failure. */
#define SET(kind, descriptor, attribute, type, value)                                                                  \
    (status = status                                                                                                   \
                  ? status                                                                                             \
                  : gemmux_cublas.cublasLt##kind##SetAttribute(descriptor, attribute, &(type){ value }, sizeof(type)))

static cublasStatus_t describe_matrix(cublasLtMatrixLayout_t layout, const gemmux_problem *problem,
                                      const gemmux_operand *operand, int64_t rows, int64_t columns,
                                      int64_t plane_offset)
{
    const bool transposed = gemmux_operand_is_transposed(operand);
    cublasStatus_t status = gemmux_cublas.cublasLtMatrixLayoutInit_internal(
        layout, sizeof *layout, gemmux_cublas_type(operand->type), (uint64_t)(transposed ? columns : rows),
        (uint64_t)(transposed ? rows : columns), gemmux_operand_ld(operand));

    if (problem->batch[0] > 1) {
        SET(MatrixLayout, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t, (int32_t)problem->batch[0]);
        SET(MatrixLayout, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t, operand->batch_stride[0]);
    }
    if (gemmux_type_is_planar(operand->type))
        SET(MatrixLayout, layout, CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET, int64_t, plane_offset);
    return status;
}

static bool is_fp8(gemmux_type type)
{
    return type == GEMMUX_E4M3 || type == GEMMUX_E5M2;
}

static uint32_t epilogue_of(const gemmux_problem *problem)
{
    const uint32_t activation = problem->activation == GEMMUX_RELU        ? CUBLASLT_EPILOGUE_RELU
                                : problem->activation == GEMMUX_GELU_TANH ? CUBLASLT_EPILOGUE_GELU
                                                                          : 0;
    const uint32_t epilogue = activation | (problem->bias.type ? CUBLASLT_EPILOGUE_BIAS : 0);
    return epilogue ? epilogue : CUBLASLT_EPILOGUE_DEFAULT;
}

/* cuBLASLt has a scale for each row of A only together with one for each column of B. */
static bool has_outer_scales(const gemmux_problem *p)
{
    return p->scale_a.axis == GEMMUX_PER_ROW && p->scale_b.axis == GEMMUX_PER_COLUMN;
}

static cublasStatus_t describe_scales(cublasLtMatmulDesc_t matmul, const gemmux_problem *p, const gemmux_args *args)
{
    cublasStatus_t status = CUBLAS_STATUS_SUCCESS;

    if (has_outer_scales(p)) {
        SET(MatmulDesc, matmul, CUBLASLT_MATMUL_DESC_A_SCALE_MODE, int32_t, SCALE_OUTER_VEC_32F);
        SET(MatmulDesc, matmul, CUBLASLT_MATMUL_DESC_B_SCALE_MODE, int32_t, SCALE_OUTER_VEC_32F);
    }
    if (p->scale_a.type)
        SET(MatmulDesc, matmul, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, const void *, args->scale_a);
    if (p->scale_b.type)
        SET(MatmulDesc, matmul, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, const void *, args->scale_b);
    return status;
}

static cublasStatus_t describe_matmul(cublasLtMatmulDesc_t matmul, const gemmux_problem *p, const gemmux_args *args)
{
    cublasStatus_t status = gemmux_cublas.cublasLtMatmulDescInit_internal(
        matmul, sizeof *matmul, gemmux_cublas_compute_type(p), gemmux_cublas_type(gemmux_scalar_type(p)));

    SET(MatmulDesc, matmul, CUBLASLT_MATMUL_DESC_TRANSA, int32_t, gemmux_cublas_operation(&p->a));
    SET(MatmulDesc, matmul, CUBLASLT_MATMUL_DESC_TRANSB, int32_t, gemmux_cublas_operation(&p->b));
    SET(MatmulDesc, matmul, CUBLASLT_MATMUL_DESC_EPILOGUE, uint32_t, epilogue_of(p));
    if (p->math == GEMMUX_MATH_FAST_ACCUM && is_fp8(p->a.type))
        SET(MatmulDesc, matmul, CUBLASLT_MATMUL_DESC_FAST_ACCUM, int8_t, 1);
    if (p->bias.type) {
        SET(MatmulDesc, matmul, CUBLASLT_MATMUL_DESC_BIAS_POINTER, const void *, args->bias);
        SET(MatmulDesc, matmul, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, int64_t, p->bias.batch_stride[0]);
    }
    if (p->bias.type && (p->bias.type != p->d.type || is_fp8(p->a.type)))
        SET(MatmulDesc, matmul, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, int32_t, gemmux_cublas_type(p->bias.type));
    return status ? status : describe_scales(matmul, p, args);
}

/* `planes` has the bytes from the real to the imaginary plane of A, B and D. */
static cublasStatus_t describe(descriptors *out, const gemmux_problem *p, const gemmux_args *args,
                               const int64_t planes[3])
{
    cublasStatus_t status = describe_matmul(&out->matmul, p, args);

    status = status ? status : describe_matrix(&out->a, p, &p->a, p->m, p->k, planes[0]);
    status = status ? status : describe_matrix(&out->b, p, &p->b, p->k, p->n, planes[1]);
    return status ? status : describe_matrix(&out->d, p, &p->d, p->m, p->n, planes[2]);
}

static cublasStatus_t prefer(cublasLtMatmulPreference_t wish, const gemmux_problem *p, uint64_t workspace_size)
{
    cublasStatus_t status = gemmux_cublas.cublasLtMatmulPreferenceInit_internal(wish, sizeof *wish);

    SET(MatmulPreference, wish, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t, workspace_size);
    SET(MatmulPreference, wish, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, uint32_t, (uint32_t)p->a.align);
    SET(MatmulPreference, wish, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, uint32_t, (uint32_t)p->b.align);
    SET(MatmulPreference, wish, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, uint32_t, (uint32_t)p->d.align);
    SET(MatmulPreference, wish, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, uint32_t, (uint32_t)p->d.align);
    return status;
}

/* Where the imaginary plane would lie if it followed the real one. */
static int64_t nominal_plane(const gemmux_problem *problem, const gemmux_operand *operand, int64_t rows,
                             int64_t columns)
{
    const int64_t elements = gemmux_operand_ld(operand) * (gemmux_operand_is_transposed(operand) ? rows : columns) +
                             (problem->batch[0] - 1) * operand->batch_stride[0];
    return (elements * gemmux_type_size(operand->type) + NOMINAL_ALIGN - 1) / NOMINAL_ALIGN * NOMINAL_ALIGN;
}

static gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *memory)
{
    /* The heuristics want the addresses of the bias and the scales, and look only at their alignment. */
    static _Alignas(NOMINAL_ALIGN) const char nominal;
    const gemmux_problem *p = query->problem;
    const int64_t planes[] = { nominal_plane(p, &p->a, p->m, p->k), nominal_plane(p, &p->b, p->k, p->n),
                               nominal_plane(p, &p->d, p->m, p->n) };
    const int rank = query->params[0] ? (int)query->params[0] : 1;
    lt_state *state = memory;
    descriptors call;
    cublasLtMatmulPreferenceOpaque_t wish;
    cublasLtMatmulHeuristicResult_t results[HEURISTICS];
    int found = 0;

    (void)self;
    const gemmux_status opened = gemmux_cublas_open(&state->handles);
    if (opened != GEMMUX_OK)
        return opened;
    cublasStatus_t status =
        describe(&call, p, &(gemmux_args){ .bias = &nominal, .scale_a = &nominal, .scale_b = &nominal }, planes);
    status = status ? status : prefer(&wish, p, gemmux_cublas_workspace_size(query));
    status = status ? status
                    : gemmux_cublas.cublasLtMatmulAlgoGetHeuristic(state->handles->lt, &call.matmul, &call.a, &call.b,
                                                                   &call.d, &call.d, &wish, rank == 1 ? 1 : HEURISTICS,
                                                                   results, &found);
    if (status != CUBLAS_STATUS_SUCCESS)
        return gemmux_cublas_check("cublasLtMatmulAlgoGetHeuristic", status);
    if (found < rank)
        return gemmux_cublas_host->fail(GEMMUX_ERROR_UNSUPPORTED, "cuBLASLt offers %d algorithms for it", found);
    state->algorithm = results[rank - 1].algo;
    return GEMMUX_OK;
}

static int64_t bytes_between(const void *real, const void *imag)
{
    return (int64_t)((uintptr_t)imag - (uintptr_t)real);
}

static gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *memory,
                         const gemmux_args *args)
{
    const lt_state *state = memory;
    const gemmux_cublas_scalar alpha = gemmux_cublas_scalar_of(problem, args->alpha);
    const gemmux_cublas_scalar beta = gemmux_cublas_scalar_of(problem, args->beta);
    const int64_t planes[] = { bytes_between(args->a, args->a_imag), bytes_between(args->b, args->b_imag),
                               bytes_between(args->d, args->d_imag) };
    descriptors call;

    (void)self;
    cublasStatus_t status = describe(&call, problem, args, planes);
    if (status == CUBLAS_STATUS_SUCCESS)
        status = gemmux_cublas.cublasLtMatmul(state->handles->lt, &call.matmul, &alpha, args->a, &call.a, args->b,
                                              &call.b, &beta, args->d, &call.d, args->d, &call.d, &state->algorithm,
                                              args->workspace, args->workspace_size, args->stream);
    return gemmux_cublas_check("cublasLtMatmul", status);
}

static const char *check_scales(const gemmux_problem *p)
{
    if (!is_fp8(p->a.type))
        return "cuBLASLt scales only FP8";
    if (p->scale_a.batch_stride[0] || p->scale_b.batch_stride[0])
        return "cuBLASLt's scales are the same for the whole batch";
    if (has_outer_scales(p) ? p->batch[0] > 1 : p->scale_a.axis || p->scale_b.axis)
        return "cuBLASLt's scales are one for each tensor, or without a batch one for each row and each column";
    return NULL;
}

static const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_problem *problem = query->problem;
    const char *refusal = gemmux_cublas_check_conjugates(problem);

    (void)self;
    if (query->params[0] < 0 || query->params[0] > HEURISTICS)
        return "heuristic must be from 1 to 8";
    if (problem->a.type != problem->b.type && !(is_fp8(problem->a.type) && is_fp8(problem->b.type)))
        return "cuBLASLt mixes only the FP8 types";
    if (problem->bias.type &&
        (problem->bias.axis != GEMMUX_PER_ROW || !(GEMMUX_FEATURE_TYPE(problem->bias.type) & BIAS_TYPES)))
        return "cuBLASLt's bias is real, with a value for each row";
    if (!refusal && problem->features & GEMMUX_FEATURE_SCALES)
        refusal = check_scales(problem);
    return refusal ? refusal : gemmux_cublas_offer(query, offer);
}

static const gemmux_param heuristic = {
    .struct_size = sizeof heuristic,
    .name = "heuristic",
    .summary = "which of cuBLASLt's suggestions to run, from 1",
    .values = (const int64_t[]){ 1, 2, 3, 4, 5, 6, 7, 8, 0 },
};

const gemmux_kernel gemmux_cublas_lt = {
    .struct_size = sizeof(gemmux_kernel),
    .name = "lt",
    .summary = "cublasLtMatmul, which adds FP8 and its scales, planar types, a bias and activations",
    .device = GEMMUX_DEVICE_CUDA,
    .features = GEMMUX_CUBLAS_TYPES | GEMMUX_CUBLAS_PLANAR_TYPES | GEMMUX_FEATURE_TYPE(GEMMUX_E4M3) |
                GEMMUX_FEATURE_TYPE(GEMMUX_E5M2) | GEMMUX_FEATURE_MIXED_INPUTS | GEMMUX_FEATURE_BETA |
                GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_CONJUGATE | GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES |
                GEMMUX_FEATURE_RELU | GEMMUX_FEATURE_GELU_TANH,
    .flags = GEMMUX_KERNEL_VENDOR,
    .params = (const gemmux_param *const[]){ &heuristic, NULL },
    .state_size = sizeof(lt_state),
    .supports = supports,
    .prepare = prepare,
    .run = run,
};
