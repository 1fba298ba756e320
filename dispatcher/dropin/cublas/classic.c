#include "dispatcher/dropin/cublas/classic.h"

#include "dispatcher/dropin/cublas/handles.h"
#include "dispatcher/dropin/cublas/terms.h"

static const char *describe_matrices(const gemmux_classic *given, gemmux_dropin_problem *problem)
{
    const gemmux_stored a = { given->type_a, given->op_a, GEMMUX_COL_MAJOR, given->lda, given->stride_a };
    const gemmux_stored b = { given->type_b, given->op_b, GEMMUX_COL_MAJOR, given->ldb, given->stride_b };
    const gemmux_stored c = { given->type_c, OP_N, GEMMUX_COL_MAJOR, given->ldc, given->stride_c };
    problem->m = given->m;
    problem->n = given->n;
    problem->k = given->k;
    problem->batch = given->batch;
    if (given->batch < 0 || gemmux_terms_matrix(a, given->m, given->k, &problem->a) ||
        gemmux_terms_matrix(b, given->k, given->n, &problem->b) ||
        gemmux_terms_matrix(c, given->m, given->n, &problem->d))
        return GEMMUX_INVALID_ARGUMENT;
    if (given->has_pointer_arrays) {
        problem->a.flags |= GEMMUX_POINTER_ARRAY;
        problem->b.flags |= GEMMUX_POINTER_ARRAY;
        problem->d.flags |= GEMMUX_POINTER_ARRAY;
    }
    const bool lacks_type =
        gemmux_terms_is_fp8(problem->a.type) || (given->is_real && gemmux_type_is_complex(problem->a.type));
    return lacks_type ? GEMMUX_INVALID_ARGUMENT : NULL;
}

static bool is_algorithm(int algorithm)
{
    return (algorithm >= GEMM_DEFAULT && algorithm <= GEMM_ALGO23) || algorithm == GEMM_AUTOTUNE ||
           (algorithm >= GEMM_DEFAULT_TENSOR_OP && algorithm <= GEMM_ALGO15_TENSOR_OP);
}

/* In cuBLAS the mode permits TF32 even to a call that names COMPUTE_32F, and a TENSOR_OP algorithm alone does not. Our
 * partial sums are never narrower than the accumulator, so the bit that forbids that changes nothing. */
static const char *heed_math_mode(int mode, gemmux_dropin_problem *problem)
{
    mode &= ~MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    if (mode != DEFAULT_MATH && mode != TENSOR_OP_MATH && mode != TF32_TENSOR_OP_MATH)
        return "its math mode is pedantic or emulated";
    if (mode != DEFAULT_MATH && gemmux_type_real(problem->a.type) == GEMMUX_F32 && gemmux_terms_allow_tf32())
        problem->math = GEMMUX_MATH_TF32;
    return NULL;
}

static const char *describe(const gemmux_binding *cublas, const gemmux_classic *given, gemmux_dropin_call *call)
{
    int pointer_mode = 0, math_mode = 0, scalar_type = 0;
    if (!is_algorithm(given->algorithm) || cublas->get_stream(given->handle, &call->args.stream) != STATUS_SUCCESS ||
        cublas->get_pointer_mode(given->handle, &pointer_mode) != STATUS_SUCCESS ||
        cublas->get_math_mode(given->handle, &math_mode) != STATUS_SUCCESS)
        return GEMMUX_INVALID_ARGUMENT;
    if (cublas->get_sm_count_target)
        cublas->get_sm_count_target(given->handle, &call->processors);
    call->args.a = given->a;
    call->args.b = given->b;
    call->args.d = given->c;
    const char *unsupported = describe_matrices(given, &call->problem);
    if (!unsupported)
        unsupported = gemmux_terms_compute(given->compute, &call->problem, &scalar_type);
    if (!unsupported)
        unsupported = gemmux_terms_bytes(&call->problem, &call->args);
    if (!unsupported)
        unsupported = heed_math_mode(math_mode, &call->problem);
    return unsupported ? unsupported
                       : gemmux_terms_scalars(scalar_type, pointer_mode, given->alpha, given->beta, &call->args);
}

int gemmux_classic_serve(gemmux_entry_point *entry, const void *caller, gemmux_classic *given)
{
    const gemmux_binding *cublas = gemmux_binding_find(entry, caller);
    if (!cublas)
        return STATUS_NOT_INITIALIZED;
    given->real = cublas->base.real;
    if (cublas->is_internal)
        return entry->pass_on(given, NULL);
    gemmux_dropin_call call = { 0 };
    call.unsupported = cublas->unsupported ? cublas->unsupported : describe(cublas, given, &call);
    gemmux_handle *lender = call.unsupported ? NULL : gemmux_handle_lend(given->handle, &call.args);
    const int status = gemmux_entry_point_serve(entry, given, &call);
    gemmux_handle_give_back(lender);
    return status;
}
