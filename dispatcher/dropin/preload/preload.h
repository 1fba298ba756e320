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

/* Counts a call for the summary of `gemmux exec`, if that runs the program. Serving a call counts it too. */
void gemmux_preload_count(gemmux_device_kind device, gemmux_fate fate, double microseconds);

/* Tells `gemmux exec` which cuBLAS the program has, given one of its functions. */
void gemmux_preload_note_cublas(const void *function);

/* A program or a library in memory. */
typedef struct gemmux_preload_object {
    uintptr_t start, end;
    void *handle; /* dlopen's, never closed; NULL for the program */
    int index;    /* in the order of loading */
} gemmux_preload_object;

/* The object that holds an address. All zeros if none does. */
gemmux_preload_object gemmux_preload_object_at(const void *address);

static inline bool gemmux_preload_holds(const gemmux_preload_object *object, const void *address)
{
    return (uintptr_t)address >= object->start && (uintptr_t)address < object->end;
}

/* Which function counts, if both the global scope and the libraries that the caller links have one. */
typedef enum gemmux_preload_choice {
    GEMMUX_PRELOAD_LINKED,   /* the caller's, as the loader chooses among symbols with versions */
    GEMMUX_PRELOAD_EARLIEST, /* the one that was loaded first, such as one that the user has preloaded */
} gemmux_preload_choice;

/* The real function for the code at `caller`, or NULL. If it is in neither of those places, it may be in any library,
 * such as one that Python has opened. This loads nothing, and is slow: keep the result, which stays valid. */
void *gemmux_preload_find(const char *symbol, const void *caller, gemmux_preload_choice choice);

/* The real function for one calling library. An entry point has a list of these, which only grows. */
typedef struct gemmux_preload_binding {
    const struct gemmux_preload_binding *next;
    gemmux_preload_object caller;
    void *real;
} gemmux_preload_binding;

static inline const gemmux_preload_binding *gemmux_preload_binding_find(const gemmux_preload_binding *list,
                                                                        const void *caller)
{
    while (list && !gemmux_preload_holds(&list->caller, caller))
        list = list->next;
    return list;
}

/* Sets the first two fields. Other threads may use the binding from then on. */
void gemmux_preload_binding_add(const gemmux_preload_binding *_Atomic *list, gemmux_preload_binding *added,
                                const void *caller);

#endif
