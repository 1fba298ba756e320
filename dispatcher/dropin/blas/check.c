/* Where the program has no BLAS, bad arguments go to its own handlers, with the numbers that the reference gives them.
 */
#include "dispatcher/dropin/blas/call.h"

#include <stdio.h>

/* Weak, since a preload also reaches programs that have no BLAS, and Python opens its BLAS with RTLD_LOCAL. */
#define FOREIGN extern __attribute__((weak, visibility("default")))
FOREIGN void xerbla_(const char *routine, const int64_t *position, size_t routine_length);
FOREIGN void cblas_xerbla(int position, const char *routine, const char *format, ...);
FOREIGN int RowMajorStrg;

/* Positions in a CBLAS call. Fortran has no order, so each of its own is one less. */
enum { NONE, ORDER, OP_A, OP_B, M, N, K, LDA = 9, LDB = 11, LDC = 14 };

static bool is_op(gemmux_op op)
{
    return op >= GEMMUX_OP_N && op <= GEMMUX_OP_C;
}

/* The least leading dimension of an operand for which op(X) is `rows` x `columns`. Even an empty one needs 1. */
static bool is_leading_dimension(int64_t ld, gemmux_order order, gemmux_op op, int64_t rows, int64_t columns)
{
    return ld >= 1 && ld >= ((order == GEMMUX_COL_MAJOR) == (op == GEMMUX_OP_N) ? rows : columns);
}

int gemmux_blas_first_bad_argument(const gemmux_blas_call *call)
{
    if (call->order != GEMMUX_ROW_MAJOR && call->order != GEMMUX_COL_MAJOR)
        return ORDER;
    if (!is_op(call->op_a) || !is_op(call->op_b))
        return is_op(call->op_a) ? OP_B : OP_A;
    if (call->m < 0 || call->n < 0 || call->k < 0)
        return call->m < 0 ? M : call->n < 0 ? N : K;
    if (!is_leading_dimension(call->lda, call->order, call->op_a, call->m, call->k))
        return LDA;
    if (!is_leading_dimension(call->ldb, call->order, call->op_b, call->k, call->n))
        return LDB;
    return is_leading_dimension(call->ldc, call->order, GEMMUX_OP_N, call->m, call->n) ? NONE : LDC;
}

static void report_to_fortran(char letter, int position)
{
    char name[] = "?GEMM ";
    name[0] = letter;
    if (xerbla_)
        xerbla_(name, &(int64_t){ position }, sizeof name - 1);
    else
        fprintf(stderr, " ** On entry to %s parameter number %2d had an illegal value\n", name, position);
}

/* While RowMajorStrg is set, netlib's handler expects the positions of the transposed call, and swaps them back. */
static void report_to_c(const char *routine, int position)
{
    if (&RowMajorStrg)
        RowMajorStrg = 0;
    if (cblas_xerbla)
        cblas_xerbla(position, routine, "");
    else
        fprintf(stderr, "Parameter %d to routine %s was incorrect\n", position, routine);
}

void gemmux_blas_report(const gemmux_blas_routine *routine, int position)
{
    if (routine->is_cblas)
        report_to_c(routine->name, position);
    else
        report_to_fortran(routine->letter, position - 1);
}
