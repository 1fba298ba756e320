/* The BLAS that the program would have called without us. A process may hold several, with integers of different
 * widths behind one name, so it is looked up for each library that calls. */
#ifndef GEMMUX_DISPATCHER_DROPIN_BLAS_LIBRARY_H
#define GEMMUX_DISPATCHER_DROPIN_BLAS_LIBRARY_H

#include "dispatcher/dropin/preload/preload.h"

/* An entry point. */
typedef struct gemmux_blas_entry {
    const char *name;
    const char *fortran_name;                                     /* without prefix and suffix; NULL in CBLAS */
    void (*forward)(void *real, const gemmux_routine_call *call); /* calls a function of this entry's kind */
    const gemmux_preload_binding *_Atomic libraries;
} gemmux_blas_entry;

typedef struct gemmux_blas_library {
    gemmux_preload_binding binding; /* its `real` is NULL if the program has no BLAS */
    bool is_ilp64;                  /* its integers have 64 bits */
    bool is_tuned;                  /* it is faster than the reference BLAS */
    int (*get_threads)(void);       /* optional */
    int (*in_parallel)(void);       /* of its OpenMP, if it has one */
} gemmux_blas_library;

const gemmux_blas_library *gemmux_blas_library_add(gemmux_blas_entry *entry, const void *caller)
    __attribute__((cold, returns_nonnull));

/* `caller` is an address in the calling code. */
static inline const gemmux_blas_library *gemmux_blas_library_find(gemmux_blas_entry *entry, const void *caller)
{
    const gemmux_preload_binding *known = gemmux_preload_binding_find(entry->libraries, caller);
    return known ? (const gemmux_blas_library *)known : gemmux_blas_library_add(entry, caller);
}

/* The threads on which it would run a product now, or 0 if it does not say. */
int gemmux_blas_library_threads(const gemmux_blas_library *library);

#endif
