/* libgemmux_blas.so: level 3 of the Fortran BLAS and of CBLAS, in all four types and under all their names. The
 * functions are made from the lists of arguments in level3/routine.h. */
#include "dispatcher/dropin/blas/call.h"

/* Integers are declared and passed on as 64 bits, of which a BLAS with 32-bit integers reads the lower half. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the lower half must come first");

/* The letters by which Fortran names an argument's values, from its first value on. */
typedef struct spelling {
    int32_t first;
    char capitals[4];
} spelling;

static const spelling side_spelling = { GEMMUX_LEFT, "LR" }, uplo_spelling = { GEMMUX_UPPER, "UL" },
                      op_a_spelling = { GEMMUX_OP_N, "NTC" }, op_b_spelling = { GEMMUX_OP_N, "NTC" },
                      diag_spelling = { GEMMUX_NON_UNIT, "NU" };

/* 0 for a letter that names none. */
static inline int32_t value_of(spelling of, char letter)
{
    const char capital = (char)(letter & ~('a' - 'A'));
    if (capital == of.capitals[0] || capital == of.capitals[1])
        return of.first + (capital == of.capitals[1]);
    return capital && capital == of.capitals[2] ? of.first + 2 : 0;
}

/* For each interface and kind of argument: how it is declared, read into a call, and taken from one again. Fortran
 * passes everything by address. CBLAS passes real scalars by value, and complex ones by address. */
#define FORTRAN_PARAMETER(kind, name) , const void *name
#define FORTRAN_READ(kind, name) , .name = FORTRAN_READ_##kind(name)
#define FORTRAN_READ_ENUM(name) value_of(name##_spelling, *(const char *)(name))
#define FORTRAN_READ_INTEGER(name) (library->is_ilp64 ? *(const int64_t *)(name) : *(const int32_t *)(name))
#define FORTRAN_READ_POINTER(name) name
#define FORTRAN_TAKE(kind, name) , FORTRAN_TAKE_##kind(name)
#define FORTRAN_TAKE_ENUM(name) &name##_spelling.capitals[call->name - name##_spelling.first]
#define FORTRAN_TAKE_INTEGER(name) &call->name
#define FORTRAN_TAKE_POINTER(name) call->name

#define CBLAS_PARAMETER(kind, name) , CBLAS_TYPE_##kind name
#define CBLAS_TYPE_ENUM int
#define CBLAS_TYPE_INTEGER int64_t
#define CBLAS_TYPE_POINTER const void *
#define CBLAS_TYPE_FLOAT float
#define CBLAS_TYPE_DOUBLE double
#define CBLAS_READ(kind, name) , .name = CBLAS_READ_##kind(name)
#define CBLAS_READ_ENUM(name) name
#define CBLAS_READ_INTEGER(name) (library->is_ilp64 ? (name) : (int32_t)(name))
#define CBLAS_READ_POINTER(name) name
#define CBLAS_READ_FLOAT(name)                                                                                         \
    &(float)                                                                                                           \
    {                                                                                                                  \
        name                                                                                                           \
    }
#define CBLAS_READ_DOUBLE(name)                                                                                        \
    &(double)                                                                                                          \
    {                                                                                                                  \
        name                                                                                                           \
    }
#define CBLAS_TAKE(kind, name) , CBLAS_TAKE_##kind(name)
#define CBLAS_TAKE_ENUM(name) call->name
#define CBLAS_TAKE_INTEGER(name) call->name
#define CBLAS_TAKE_POINTER(name) call->name
#define CBLAS_TAKE_FLOAT(name) *(const float *)call->name
#define CBLAS_TAKE_DOUBLE(name) *(const double *)call->name

#define AS_GIVEN(kind, name) , name

/* Fortran adds the length of each string, which callers in C often leave out: the entry points do not read them. */
#define LENGTH_TYPE(kind, name) IF_##kind(, size_t)
#define LENGTH(kind, name) IF_##kind(, 1)
#define IF_ENUM(...) __VA_ARGS__
#define IF_INTEGER(...)
#define IF_POINTER(...)

#define WITHOUT_FIRST(first, ...) __VA_ARGS__
#define WITHOUT_COMMA(...) WITHOUT_FIRST(__VA_ARGS__)
#define FORTRAN_LIST(LIKE, X) WITHOUT_COMMA(LIKE(X, POINTER, POINTER))
#define FORTRAN_CALL(real, LIKE, X)                                                                                    \
    ((void (*)(FORTRAN_LIST(LIKE, FORTRAN_PARAMETER) LIKE(LENGTH_TYPE, POINTER, POINTER)))(real))(                     \
        FORTRAN_LIST(LIKE, X) LIKE(LENGTH, POINTER, POINTER))
#define CBLAS_CALL(real, LIKE, ALPHA, BETA, order, X)                                                                  \
    ((void (*)(int LIKE(CBLAS_PARAMETER, ALPHA, BETA)))(real))(order LIKE(X, ALPHA, BETA))

/* Until a call is served, the compiler reads no more of it than its sizes. */
static inline __attribute__((always_inline)) bool is_left_unasked(const gemmux_blas_library *library,
                                                                  gemmux_routine_call call)
{
    const gemmux_routine_call gemm = gemmux_routine_as_gemm(&call);
    return gemmux_blas_is_left_unasked(library, gemm.type, gemm.m, gemm.n, gemm.k);
}

#define SERVE_OR(pass_on, function, fortran_name, forward, ...)                                                        \
    static gemmux_blas_entry entry = { #function, fortran_name, forward, NULL };                                       \
    const gemmux_blas_library *library = gemmux_blas_library_find(&entry, __builtin_return_address(0));                \
    if (!is_left_unasked(library, (gemmux_routine_call){ __VA_ARGS__ }) &&                                             \
        gemmux_blas_serve(&entry, library, &(gemmux_routine_call){ __VA_ARGS__ }))                                     \
        return;                                                                                                        \
    pass_on

/* A routine of one type in both interfaces, under one scheme of names. */
#define ENTRIES(prefix, fortran_suffix, cblas_suffix, name, routine, LIKE, type, ALPHA, BETA)                          \
    GEMMUX_PRELOAD_EXPORT void prefix##name##fortran_suffix(FORTRAN_LIST(LIKE, FORTRAN_PARAMETER))                     \
    {                                                                                                                  \
        SERVE_OR(FORTRAN_CALL(library->binding.real, LIKE, AS_GIVEN), prefix##name##fortran_suffix, #name,             \
                 forward_##name, routine, type, GEMMUX_COL_MAJOR LIKE(FORTRAN_READ, POINTER, POINTER));                \
    }                                                                                                                  \
    GEMMUX_PRELOAD_EXPORT void prefix##cblas_##name##cblas_suffix(int order LIKE(CBLAS_PARAMETER, ALPHA, BETA))        \
    {                                                                                                                  \
        SERVE_OR(CBLAS_CALL(library->binding.real, LIKE, ALPHA, BETA, order, AS_GIVEN),                                \
                 prefix##cblas_##name##cblas_suffix, NULL, forward_cblas_##name, routine, type,                        \
                 order LIKE(CBLAS_READ, ALPHA, BETA));                                                                 \
    }

#define ROUTINE(name, routine, LIKE, type, ALPHA, BETA)                                                                \
    static void forward_##name(void *real, const gemmux_routine_call *call)                                            \
    {                                                                                                                  \
        FORTRAN_CALL(real, LIKE, FORTRAN_TAKE);                                                                        \
    }                                                                                                                  \
    static void forward_cblas_##name(void *real, const gemmux_routine_call *call)                                      \
    {                                                                                                                  \
        CBLAS_CALL(real, LIKE, ALPHA, BETA, call->order, CBLAS_TAKE);                                                  \
    }                                                                                                                  \
    ENTRIES(, _, , name, routine, LIKE, type, ALPHA, BETA)                                                             \
    ENTRIES(, _64_, 64_, name, routine, LIKE, type, ALPHA, BETA)       /* OpenBLAS with its suffix, as in NumPy 1 */   \
    ENTRIES(, _64, _64, name, routine, LIKE, type, ALPHA, BETA)        /* MKL, and the reference's CBLAS */            \
    ENTRIES(scipy_, _, , name, routine, LIKE, type, ALPHA, BETA)       /* the wheels of SciPy */                       \
    ENTRIES(scipy_, _64_, 64_, name, routine, LIKE, type, ALPHA, BETA) /* the wheels of NumPy 2 */

#define COMPLEX_ROUTINES(name, routine, LIKE)                                                                          \
    ROUTINE(c##name, routine, LIKE, GEMMUX_C32, POINTER, POINTER)                                                      \
    ROUTINE(z##name, routine, LIKE, GEMMUX_C64, POINTER, POINTER)
#define ROUTINES(name, routine, LIKE)                                                                                  \
    ROUTINE(s##name, routine, LIKE, GEMMUX_F32, FLOAT, FLOAT)                                                          \
    ROUTINE(d##name, routine, LIKE, GEMMUX_F64, DOUBLE, DOUBLE)                                                        \
    COMPLEX_ROUTINES(name, routine, LIKE)

ROUTINES(gemm, GEMMUX_GEMM, GEMMUX_LIKE_GEMM)
ROUTINES(gemmt, GEMMUX_GEMMT, GEMMUX_LIKE_GEMMT)
ROUTINES(gemmtr, GEMMUX_GEMMT, GEMMUX_LIKE_GEMMT) /* the reference's name for it */
ROUTINES(syrk, GEMMUX_SYRK, GEMMUX_LIKE_SYRK)
ROUTINE(cherk, GEMMUX_HERK, GEMMUX_LIKE_SYRK, GEMMUX_C32, FLOAT, FLOAT)
ROUTINE(zherk, GEMMUX_HERK, GEMMUX_LIKE_SYRK, GEMMUX_C64, DOUBLE, DOUBLE)
ROUTINES(syr2k, GEMMUX_SYR2K, GEMMUX_LIKE_SYR2K)
ROUTINE(cher2k, GEMMUX_HER2K, GEMMUX_LIKE_SYR2K, GEMMUX_C32, POINTER, FLOAT)
ROUTINE(zher2k, GEMMUX_HER2K, GEMMUX_LIKE_SYR2K, GEMMUX_C64, POINTER, DOUBLE)
ROUTINES(symm, GEMMUX_SYMM, GEMMUX_LIKE_SYMM)
COMPLEX_ROUTINES(hemm, GEMMUX_HEMM, GEMMUX_LIKE_SYMM)
ROUTINES(trmm, GEMMUX_TRMM, GEMMUX_LIKE_TRMM)
ROUTINES(trsm, GEMMUX_TRSM, GEMMUX_LIKE_TRMM)
