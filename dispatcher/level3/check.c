#include "dispatcher/level3/check.h"

#include "core/base/error.h"
#include "core/problem/overlap.h"

#include <inttypes.h>
#include <stdio.h>

const char *gemmux_level3_name(const gemmux_routine_call *call)
{
#define NAMES(constant, name, ARGUMENTS) { "level3/s" #name, "level3/d" #name, "level3/c" #name, "level3/z" #name },
    static const char *const names[][4] = { GEMMUX_ROUTINES(NAMES) };
#undef NAMES
    return names[call->routine][2 * gemmux_type_is_complex(call->type) + (gemmux_type_real(call->type) == GEMMUX_F64)];
}

static gemmux_status refuse(const gemmux_routine_call *call, gemmux_argument bad, const char *fault)
{
#define NAME(name) #name,
    static const char *const names[] = { GEMMUX_ARGUMENTS(NAME) };
#undef NAME
    const bool is_only_op = bad == GEMMUX_ARGUMENT_op_a && !GEMMUX_ROUTINE_HAS(call, op_b);
    return REFUSE("%s %s (argument %d of cblas_%s)", is_only_op ? "op" : names[bad], fault,
                  gemmux_routine_position(call->routine, bad), gemmux_level3_name(call) + sizeof "level3");
}

static gemmux_status refuse_value(const gemmux_routine_call *call, gemmux_argument bad)
{
#define VALUE(name) [GEMMUX_ARGUMENT_##name] = call->name
    const int64_t values[GEMMUX_NO_ARGUMENT] = { VALUE(order), VALUE(side), VALUE(uplo), VALUE(op_a),
                                                 VALUE(op_b),  VALUE(diag), VALUE(m),    VALUE(n),
                                                 VALUE(k),     VALUE(lda),  VALUE(ldb),  VALUE(ldc) };
#undef VALUE
    static const char *const types[] = { "order", "side", "uplo", "op", "op", "diag" };
    const gemmux_routine_call gemm = gemmux_routine_as_gemm(call);
    const int64_t value = values[bad];
    char fault[128];
    if (bad == GEMMUX_ARGUMENT_op_a && value != 0 && value == gemmux_routine_refused_op(call))
        snprintf(fault, sizeof fault, "is %s",
                 value == GEMMUX_OP_T ? "GEMMUX_OP_T, but a Hermitian C needs _N or _C"
                                      : "GEMMUX_OP_C, but a symmetric C needs _N or _T");
    else if (bad <= GEMMUX_ARGUMENT_diag)
        snprintf(fault, sizeof fault, "is %" PRId64 ", which is not a gemmux_%s", value, types[bad]);
    else if (bad <= GEMMUX_ARGUMENT_k)
        snprintf(fault, sizeof fault, "is %" PRId64 ", but must not be negative", value);
    else
        snprintf(fault, sizeof fault, "is %" PRId64 ", but must be at least %" PRId64, value,
                 gemmux_routine_least_ld(&gemm, bad));
    return refuse(call, bad, fault);
}

gemmux_status gemmux_level3_check_arguments(const gemmux_routine_call *call)
{
    const gemmux_argument bad = gemmux_routine_check(call);
    if (bad != GEMMUX_NO_ARGUMENT)
        return refuse_value(call, bad);
    if (!call->alpha || (GEMMUX_ROUTINE_HAS(call, beta) && !call->beta))
        return refuse(call, call->alpha ? GEMMUX_ARGUMENT_beta : GEMMUX_ARGUMENT_alpha, "is NULL");
    return GEMMUX_OK;
}

static gemmux_status check_address(const gemmux_routine_call *call, gemmux_argument matrix, const void *address)
{
    if (!address)
        return refuse(call, matrix, "is NULL");
    if ((uintptr_t)address % (gemmux_type_real(call->type) == GEMMUX_F64 ? sizeof(double) : sizeof(float)) != 0)
        return refuse(call, matrix, "is not aligned for its type");
    return GEMMUX_OK;
}

gemmux_status gemmux_level3_check_addresses(const gemmux_routine_call *call, bool has_product)
{
    if (has_product)
        TRY(check_address(call, GEMMUX_ARGUMENT_a, call->a));
    if (gemmux_routine_is_in_place(call))
        return check_address(call, GEMMUX_ARGUMENT_b, call->b);
    if (has_product && GEMMUX_ROUTINE_HAS(call, b))
        TRY(check_address(call, GEMMUX_ARGUMENT_b, call->b));
    return check_address(call, GEMMUX_ARGUMENT_c, call->c);
}

static bool overlaps(const gemmux_problem *gemm, int factor, const void *input, const void *output)
{
    const int64_t distance = (int64_t)((uintptr_t)input - (uintptr_t)output);
    return gemm->k > 0 &&
           gemmux_spans_meet(gemmux_tensor_span(gemm, GEMMUX_D), gemmux_tensor_span(gemm, factor), distance) &&
           gemmux_tensors_overlap(gemm, GEMMUX_D, factor, distance);
}

gemmux_status gemmux_level3_check_overlap(const gemmux_routine_call *call, const gemmux_problem *gemm)
{
    const bool is_right = call->side == GEMMUX_RIGHT, is_in_place = gemmux_routine_is_in_place(call);
    if (overlaps(gemm, is_right ? GEMMUX_B : GEMMUX_A, call->a, is_in_place ? call->b : call->c))
        return refuse(call, GEMMUX_ARGUMENT_a, "overlaps the output");
    if (!is_in_place && GEMMUX_ROUTINE_HAS(call, b) && overlaps(gemm, is_right ? GEMMUX_A : GEMMUX_B, call->b, call->c))
        return refuse(call, GEMMUX_ARGUMENT_b, "overlaps the output");
    return GEMMUX_OK;
}
