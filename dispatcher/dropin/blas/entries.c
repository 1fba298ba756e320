/* libgemmux_blas.so: the GEMM of the Fortran BLAS and of CBLAS, in all four types and under all their names. */
#include "dispatcher/dropin/blas/call.h"

#include <stdatomic.h>

/* Integers are declared and passed on as 64 bits, of which a BLAS with 32-bit integers reads the lower half. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the lower half must come first");

/* Fortran adds the lengths of the two strings, which callers in C often leave out: the entry points do not read them.
 * CBLAS passes real scalars by value, and complex ones by address. */
#define FORTRAN_PARAMETERS                                                                                             \
    const char *op_a, const char *op_b, const void *m, const void *n, const void *k, const void *alpha, const void *a, \
        const void *lda, const void *b, const void *ldb, const void *beta, void *c, const void *ldc
#define CBLAS_PARAMETERS(scalar)                                                                                       \
    int order, int op_a, int op_b, int64_t m, int64_t n, int64_t k, scalar alpha, const void *a, int64_t lda,          \
        const void *b, int64_t ldb, scalar beta, void *c, int64_t ldc

typedef void fortran_gemm(FORTRAN_PARAMETERS, size_t, size_t);

/* As libgemmux has last said: a tuned BLAS gets every product of fewer multiply-adds, with no need to ask. */
static _Atomic double least_work;

static void pass_on_fortran(const gemmux_blas_call *call, void *c)
{
    static const char *const letters[] = { "N", "T", "C" };
    ((fortran_gemm *)call->library->binding.real)(letters[call->op_a - GEMMUX_OP_N], letters[call->op_b - GEMMUX_OP_N],
                                                  &call->m, &call->n, &call->k, call->alpha, call->a, &call->lda,
                                                  call->b, &call->ldb, call->beta, c, &call->ldc, 1, 1);
}

static void pass_on_cblas(const gemmux_blas_call *call, void *c)
{
#define CALL_WITH(scalar, alpha, beta)                                                                                 \
    ((void (*)(CBLAS_PARAMETERS(scalar)))call->library->binding.real)(call->order, call->op_a, call->op_b, call->m,    \
                                                                      call->n, call->k, alpha, call->a, call->lda,     \
                                                                      call->b, call->ldb, beta, c, call->ldc)
    if (call->routine->type == GEMMUX_F32)
        CALL_WITH(float, *(const float *)call->alpha, *(const float *)call->beta);
    else if (call->routine->type == GEMMUX_F64)
        CALL_WITH(double, *(const double *)call->alpha, *(const double *)call->beta);
    else
        CALL_WITH(const void *, call->alpha, call->beta);
#undef CALL_WITH
}

static int pass_on(const void *original, void *output)
{
    const gemmux_blas_call *call = original;
    (call->routine->is_cblas ? pass_on_cblas : pass_on_fortran)(call, output ? output : call->c);
    return 0;
}

static gemmux_scalar read_scalar(gemmux_type type, const void *number)
{
    const float *narrow = number;
    const double *wide = number;
    const bool has_imag = gemmux_type_is_complex(type);
    if (gemmux_type_real(type) == GEMMUX_F32)
        return (gemmux_scalar){ narrow[0], has_imag ? narrow[1] : 0 };
    return (gemmux_scalar){ wide[0], has_imag ? wide[1] : 0 };
}

/* Returns false, with nothing done, for arguments that the reference refuses. Only the program's own BLAS can judge
 * those: OpenBLAS takes a leading dimension of 0 for an empty matrix, and a conjugate that is not transposed. */
static bool serve(const gemmux_blas_call *given)
{
    const gemmux_blas_library *library = given->library;
    const gemmux_type type = given->routine->type;
    const int bad_argument = gemmux_blas_first_bad_argument(given);
    if (bad_argument && library->binding.real)
        return false;
    if (bad_argument)
        gemmux_blas_report(given->routine, bad_argument);
    if (bad_argument || given->m == 0 || given->n == 0)
        return true;
    gemmux_dropin_call call = {
        .routine = given->routine->name,
        .device = GEMMUX_DEVICE_CPU,
        .problem = { given->m, given->n, given->k, 1,
                     .a = gemmux_dropin_matrix_of(type, given->order, given->op_a, given->lda, 0),
                     .b = gemmux_dropin_matrix_of(type, given->order, given->op_b, given->ldb, 0),
                     .d = gemmux_dropin_matrix_of(type, given->order, GEMMUX_OP_N, given->ldc, 0) },
        .args = { sizeof call.args, .a = given->a, .b = given->b, .d = given->c,
                  .alpha = read_scalar(type, given->alpha), .beta = read_scalar(type, given->beta) },
        .pass_on = library->binding.real ? pass_on : NULL,
        .original = given,
        .processors = gemmux_blas_library_threads(library),
        .is_tuned = library->is_tuned,
    };
    gemmux_preload_serve(&call);
    if (call.least_work > least_work)
        least_work = call.least_work;
    return true;
}

static inline bool is_left_unasked(const gemmux_blas_library *library, gemmux_type type, int64_t m, int64_t n,
                                   int64_t k)
{
    if (!library->is_tuned ||
        (double)m * (double)n * (double)k >= atomic_load_explicit(&least_work, memory_order_relaxed))
        return false;
    gemmux_preload_count(GEMMUX_DEVICE_CPU, GEMMUX_FATE_DECLINED,
                         gemmux_counters_weigh(GEMMUX_DEVICE_CPU, type, m, n, k, 1));
    return true;
}

/* 0 for a letter other than N, T and C. */
static gemmux_op op_of(char letter)
{
    switch (letter) {
    case 'N':
    case 'n':
        return GEMMUX_OP_N;
    case 'T':
    case 't':
        return GEMMUX_OP_T;
    case 'C':
    case 'c':
        return GEMMUX_OP_C;
    default:
        return 0;
    }
}

#define AT(integer) (library->is_ilp64 ? *(const int64_t *)(integer) : *(const int32_t *)(integer))
#define FORTRAN_GEMM(function, letter, type)                                                                           \
    GEMMUX_PRELOAD_EXPORT void function(FORTRAN_PARAMETERS)                                                            \
    {                                                                                                                  \
        static gemmux_blas_routine routine = { #function, letter, type, .is_cblas = false };                           \
        const gemmux_blas_library *library = gemmux_blas_library_find(&routine, __builtin_return_address(0));          \
        if (is_left_unasked(library, type, AT(m), AT(n), AT(k)) ||                                                     \
            !serve(&(gemmux_blas_call){ &routine, library, GEMMUX_COL_MAJOR, op_of(*op_a), op_of(*op_b), AT(m), AT(n), \
                                        AT(k), alpha, a, AT(lda), b, AT(ldb), beta, c, AT(ldc) }))                     \
            ((fortran_gemm *)library->binding.real)(op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, 1, 1);   \
    }

#define OF(integer) (library->is_ilp64 ? (integer) : (int32_t)(integer))
#define CBLAS_GEMM(function, letter, type, scalar, address_of)                                                         \
    GEMMUX_PRELOAD_EXPORT void function(CBLAS_PARAMETERS(scalar))                                                      \
    {                                                                                                                  \
        static gemmux_blas_routine routine = { #function, letter, type, .is_cblas = true };                            \
        const gemmux_blas_library *library = gemmux_blas_library_find(&routine, __builtin_return_address(0));          \
        if (is_left_unasked(library, type, OF(m), OF(n), OF(k)) ||                                                     \
            !serve(&(gemmux_blas_call){ &routine, library, order, op_a, op_b, OF(m), OF(n), OF(k), address_of alpha,   \
                                        a, OF(lda), b, OF(ldb), address_of beta, c, OF(ldc) }))                        \
            ((void (*)(CBLAS_PARAMETERS(scalar)))library->binding.real)(order, op_a, op_b, m, n, k, alpha, a, lda, b,  \
                                                                        ldb, beta, c, ldc);                            \
    }

#define GEMMS(prefix, fortran_suffix, cblas_suffix)                                                                    \
    FORTRAN_GEMM(prefix##sgemm##fortran_suffix, 'S', GEMMUX_F32)                                                       \
    FORTRAN_GEMM(prefix##dgemm##fortran_suffix, 'D', GEMMUX_F64)                                                       \
    FORTRAN_GEMM(prefix##cgemm##fortran_suffix, 'C', GEMMUX_C32)                                                       \
    FORTRAN_GEMM(prefix##zgemm##fortran_suffix, 'Z', GEMMUX_C64)                                                       \
    CBLAS_GEMM(prefix##cblas_sgemm##cblas_suffix, 'S', GEMMUX_F32, float, &)                                           \
    CBLAS_GEMM(prefix##cblas_dgemm##cblas_suffix, 'D', GEMMUX_F64, double, &)                                          \
    CBLAS_GEMM(prefix##cblas_cgemm##cblas_suffix, 'C', GEMMUX_C32, const void *, )                                     \
    CBLAS_GEMM(prefix##cblas_zgemm##cblas_suffix, 'Z', GEMMUX_C64, const void *, )

GEMMS(, _, )
GEMMS(, _64_, 64_)       /* OpenBLAS with its suffix, as in the wheels of NumPy 1 */
GEMMS(, _64, _64)        /* MKL, and the reference's CBLAS */
GEMMS(scipy_, _, )       /* the wheels of SciPy */
GEMMS(scipy_, _64_, 64_) /* the wheels of NumPy 2 */
