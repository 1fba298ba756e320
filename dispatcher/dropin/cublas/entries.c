/* The GEMM entry points of cuBLAS's classic interface. They come in seven forms, each with sizes of two widths.
 * FORM_LIST names a form's parameters in their order, and from that list ENTRY makes the prototype, gathers the
 * arguments in a gemmux_classic, and spreads them out again for the real function. */
#include "dispatcher/dropin/cublas/abi.h"
#include "dispatcher/dropin/cublas/classic.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */
// clang-format off
#define SIZES(X, size) X(int, op_a), X(int, op_b), X(size, m), X(size, n), X(size, k), X(const void *, alpha)
#define TYPED(X, size, pointer, x) X(pointer, x), X(size, ld##x)
#define UNTYPED(X, size, pointer, x) X(pointer, x), X(int, type_##x), X(size, ld##x)
#define TYPED_STRIDED(X, size, pointer, x) TYPED(X, size, pointer, x), X(long long, stride_##x)
#define UNTYPED_STRIDED(X, size, pointer, x) UNTYPED(X, size, pointer, x), X(long long, stride_##x)
#define PRODUCT(X, size, MATRIX) \
    X(void *, handle), SIZES(X, size), MATRIX(X, size, const void *, a), MATRIX(X, size, const void *, b), \
    X(const void *, beta), MATRIX(X, size, void *, c)

#define PLAIN_LIST(X, size)       PRODUCT(X, size, TYPED)
#define STRIDED_LIST(X, size)     PRODUCT(X, size, TYPED_STRIDED), X(size, batch)
#define POINTERS_LIST(X, size)    PRODUCT(X, size, TYPED), X(size, batch)
#define MIXED_LIST(X, size)       PRODUCT(X, size, UNTYPED)
#define EX_LIST(X, size)          PRODUCT(X, size, UNTYPED), X(int, compute), X(int, algorithm)
#define STRIDED_EX_LIST(X, size)  PRODUCT(X, size, UNTYPED_STRIDED), X(size, batch), X(int, compute), X(int, algorithm)
#define POINTERS_EX_LIST(X, size) PRODUCT(X, size, UNTYPED), X(size, batch), X(int, compute), X(int, algorithm)

/* The fields that a form's parameters leave open. */
#define PLAIN_REST       .batch = 1
#define STRIDED_REST     .has_pointer_arrays = false
#define POINTERS_REST    .has_pointer_arrays = true, .stride_a = 1, .stride_b = 1, .stride_c = 1
#define MIXED_REST       PLAIN_REST
#define EX_REST          PLAIN_REST
#define STRIDED_EX_REST  STRIDED_REST
#define POINTERS_EX_REST POINTERS_REST

#define PARAMETER(type, name) type name
#define FIELD(type, name) .name = name
#define ARGUMENT(type, name) (type)given.name

#define ENTRY(name, FORM, size, ...) \
    static int pass_on_##name(const void *original, void *output) \
    { \
        gemmux_classic given = *(const gemmux_classic *)original; \
        given.c = output ? output : given.c; \
        return ((int (*)(FORM##_LIST(PARAMETER, size)))given.real)(FORM##_LIST(ARGUMENT, size)); \
    } \
    GEMMUX_PRELOAD_EXPORT int name(FORM##_LIST(PARAMETER, size)) \
    { \
        static gemmux_entry_point entry = { #name, pass_on_##name, NULL }; \
        gemmux_classic given = { FORM##_LIST(FIELD, size), FORM##_REST, __VA_ARGS__ }; \
        return gemmux_classic_serve(&entry, __builtin_return_address(0), &given); \
    }
#define ENTRIES(name, FORM, ...) ENTRY(name, FORM, int, __VA_ARGS__) ENTRY(name##_64, FORM, int64_t, __VA_ARGS__)

#define ALL(type) .type_a = type, .type_b = type, .type_c = type
/* NOLINTEND(bugprone-macro-parentheses) */

ENTRIES(cublasHgemm,                 PLAIN,       ALL(R_16F), .compute = COMPUTE_16F)
ENTRIES(cublasSgemm_v2,              PLAIN,       ALL(R_32F), .compute = COMPUTE_32F)
ENTRIES(cublasDgemm_v2,              PLAIN,       ALL(R_64F), .compute = COMPUTE_64F)
ENTRIES(cublasCgemm_v2,              PLAIN,       ALL(C_32F), .compute = COMPUTE_32F)
ENTRIES(cublasZgemm_v2,              PLAIN,       ALL(C_64F), .compute = COMPUTE_64F)
ENTRIES(cublasHgemmStridedBatched,   STRIDED,     ALL(R_16F), .compute = COMPUTE_16F)
ENTRIES(cublasSgemmStridedBatched,   STRIDED,     ALL(R_32F), .compute = COMPUTE_32F)
ENTRIES(cublasDgemmStridedBatched,   STRIDED,     ALL(R_64F), .compute = COMPUTE_64F)
ENTRIES(cublasCgemmStridedBatched,   STRIDED,     ALL(C_32F), .compute = COMPUTE_32F)
ENTRIES(cublasZgemmStridedBatched,   STRIDED,     ALL(C_64F), .compute = COMPUTE_64F)
ENTRIES(cublasHgemmBatched,          POINTERS,    ALL(R_16F), .compute = COMPUTE_16F)
ENTRIES(cublasSgemmBatched,          POINTERS,    ALL(R_32F), .compute = COMPUTE_32F)
ENTRIES(cublasDgemmBatched,          POINTERS,    ALL(R_64F), .compute = COMPUTE_64F)
ENTRIES(cublasCgemmBatched,          POINTERS,    ALL(C_32F), .compute = COMPUTE_32F)
ENTRIES(cublasZgemmBatched,          POINTERS,    ALL(C_64F), .compute = COMPUTE_64F)
ENTRIES(cublasSgemmEx,               MIXED,       .compute = COMPUTE_32F, .is_real = true)
ENTRIES(cublasGemmEx,                EX,          .is_real = false)
ENTRIES(cublasGemmStridedBatchedEx,  STRIDED_EX,  .is_real = false)
ENTRIES(cublasGemmBatchedEx,         POINTERS_EX, .is_real = false)
// clang-format on
