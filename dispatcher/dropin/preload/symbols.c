/* Finding the functions that a drop-in hides. */
#include "dispatcher/dropin/preload/preload.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>

/* Looks for the object that holds `address`, or without one for the object at `index`. */
typedef struct search {
    const void *address;
    int index, visited;
    gemmux_preload_object found;
    char path[PATH_MAX];
} search;

static int visit(struct dl_phdr_info *info, size_t size, void *user)
{
    search *wanted = user;
    gemmux_preload_object object = { .start = UINTPTR_MAX, .index = wanted->visited++ };
    (void)size;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const uintptr_t start = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr, end = start + info->dlpi_phdr[i].p_memsz;
        if (info->dlpi_phdr[i].p_type == PT_LOAD) {
            object.start = start < object.start ? start : object.start;
            object.end = end > object.end ? end : object.end;
        }
    }
    if (wanted->address ? !gemmux_preload_holds(&object, wanted->address) : object.index != wanted->index)
        return 0;
    wanted->found = object;
    snprintf(wanted->path, sizeof wanted->path, "%s", info->dlpi_name);
    return 1;
}

/* The loader's list is locked during the visit, so the object is opened after it. */
static gemmux_preload_object open_object(const void *address, int index)
{
    search wanted = { .address = address, .index = index };
    if (dl_iterate_phdr(visit, &wanted) && wanted.path[0])
        wanted.found.handle = dlopen(wanted.path, RTLD_LAZY | RTLD_NOLOAD);
    return wanted.found;
}

gemmux_preload_object gemmux_preload_object_at(const void *address)
{
    return address ? open_object(address, 0) : (gemmux_preload_object){ 0 };
}

/* Searches an object and the libraries that it links, of which the drop-in itself may be one. */
static void *find_from(gemmux_preload_object object, const char *symbol, const gemmux_preload_object *self)
{
    if (!object.handle)
        return NULL;
    void *function = dlsym(object.handle, symbol);
    dlclose(object.handle);
    return gemmux_preload_holds(self, function) ? NULL : function;
}

void *gemmux_preload_find(const char *symbol, const void *caller, gemmux_preload_choice choice)
{
    static const char ours;
    const gemmux_preload_object self = gemmux_preload_object_at(&ours);
    void *function = find_from(gemmux_preload_object_at(caller), symbol, &self);
    void *global = dlsym(RTLD_NEXT, symbol);
    if (!function || (global && choice == GEMMUX_PRELOAD_EARLIEST &&
                      gemmux_preload_object_at(global).index < gemmux_preload_object_at(function).index))
        function = global;
    gemmux_preload_object next;
    for (int index = 0; !function && (next = open_object(NULL, index)).end != 0; index++)
        function = find_from(next, symbol, &self);
    gemmux_preload_object_at(function); /* keeps its library loaded */
    dlerror();
    return function;
}

void gemmux_preload_binding_add(const gemmux_preload_binding *_Atomic *list, gemmux_preload_binding *added,
                                const void *caller)
{
    added->caller = gemmux_preload_object_at(caller);
    if (!gemmux_preload_holds(&added->caller, caller)) /* the caller is JIT-compiled code */
        added->caller = (gemmux_preload_object){ .start = (uintptr_t)caller, .end = (uintptr_t)caller + 1 };
    added->next = *list;
    while (!atomic_compare_exchange_weak(list, &added->next, added))
        continue;
}
