/* What is linked into each drop-in. A preloaded library lands in every shell and child process, so it depends on libc
 * alone and has no constructor: libgemmux is opened by the first product, and stays out of the global scope. */
#ifndef GEMMUX_DISPATCHER_DROPIN_PRELOAD_PRELOAD_H
#define GEMMUX_DISPATCHER_DROPIN_PRELOAD_PRELOAD_H

#include "dispatcher/dropin/serve/call.h"

#include <stdbool.h>

/* Marks an entry point. Nothing else is exported. */
#define GEMMUX_PRELOAD_EXPORT __attribute__((visibility("default")))

/* Hands the call to libgemmux, or else, if that cannot be opened, to the real library. */
gemmux_dropin_result gemmux_preload_serve(gemmux_dropin_call *call);

/* A program or a library in memory. */
typedef struct gemmux_preload_object {
    uintptr_t start, end;
    void *handle; /* dlopen's, never closed; NULL for the program */
} gemmux_preload_object;

/* The object that holds an address. All zeros if none does. */
gemmux_preload_object gemmux_preload_object_at(const void *address);

static inline bool gemmux_preload_holds(const gemmux_preload_object *object, const void *address)
{
    return (uintptr_t)address >= object->start && (uintptr_t)address < object->end;
}

/* The real function, or NULL: that of the libraries which the code at `caller` links, or else the next in the global
 * scope, or else that of any library, such as one that Python has opened. `caller` may be NULL. This loads nothing,
 * and is slow: keep the result, which stays valid. */
void *gemmux_preload_find(const char *symbol, const void *caller);

#endif
