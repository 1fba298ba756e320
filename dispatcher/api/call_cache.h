/* A BLAS-like call without its addresses, scalars and stream. Programs repeat a few of these many times, so each thread
 * remembers what its latest ones came to. */
#ifndef GEMMUX_DISPATCHER_API_CALL_CACHE_H
#define GEMMUX_DISPATCHER_API_CALL_CACHE_H

#include <gemmux/gemmux.h>
#include <stdbool.h>

typedef struct gemmux_matrix_signature {
    gemmux_op op;
    int32_t align;
    int64_t ld, batch_stride;
} gemmux_matrix_signature;

/* It has no padding, so equal signatures are equal bytes. */
typedef struct gemmux_signature {
    gemmux_order order;
    gemmux_type in, out;
    uint32_t flags; /* of all three operands */
    gemmux_beta_kind beta;
    int32_t alpha_is_zero;
    gemmux_math math;
    uint32_t problem_flags;
    int64_t m, n, k, batch;
    gemmux_matrix_signature a, b, c;
} gemmux_signature;

typedef struct gemmux_meaning {
    gemmux_problem problem; /* checked, and canonical unless it is empty; its device is the caller's to set */
    bool transposed;
} gemmux_meaning;

/* Refuses a bad argument under its name in the call. *meaning stays valid until this thread's next call. */
gemmux_status gemmux_signature_resolve(const gemmux_signature *signature, gemmux_meaning **meaning);

#endif
