#include "dispatcher/dropin/cublas/handles.h"

#include "dispatcher/dropin/cublas/abi.h"
#include "dispatcher/dropin/cublas/binding.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { BUCKETS = 61, WORKSPACE_ALIGN = 256 };

/* Never freed, so that the lists are read without a lock. A new handle at the same address takes it over. */
struct gemmux_handle {
    gemmux_handle *next;
    const void *handle;
    atomic_bool is_lent;
    void *_Atomic workspace, *_Atomic stream;
    _Atomic size_t size;
};

static gemmux_handle *_Atomic buckets[BUCKETS];

static gemmux_handle *find(const void *handle)
{
    gemmux_handle *known = buckets[(uintptr_t)handle % BUCKETS];
    while (known && known->handle != handle)
        known = known->next;
    return known;
}

static gemmux_handle *find_or_add(const void *handle)
{
    gemmux_handle *known = find(handle);
    if (known || !(known = calloc(1, sizeof *known)))
        return known;
    known->handle = handle;
    while (!atomic_compare_exchange_weak(&buckets[(uintptr_t)handle % BUCKETS], &known->next, known))
        continue;
    return known;
}

static void forget_workspace(const void *handle)
{
    gemmux_handle *known = find(handle);
    if (known)
        known->workspace = NULL;
}

/* Another stream shows that cublasSetStream has been reached past us. */
gemmux_handle *gemmux_handle_lend(const void *handle, gemmux_args *args)
{
    gemmux_handle *known = find(handle);
    void *workspace = known ? known->workspace : NULL;
    if (!workspace || known->stream != args->stream || atomic_exchange(&known->is_lent, true))
        return NULL;
    args->workspace = workspace;
    args->workspace_size = known->size;
    return known;
}

void gemmux_handle_give_back(gemmux_handle *lender)
{
    if (lender)
        atomic_store_explicit(&lender->is_lent, false, memory_order_release);
}

GEMMUX_PRELOAD_EXPORT int cublasSetWorkspace_v2(void *handle, void *workspace, size_t size)
{
    static gemmux_entry_point entry = { .name = "cublasSetWorkspace_v2" };
    const gemmux_binding *cublas = gemmux_binding_find(&entry, __builtin_return_address(0));
    void *stream = NULL;
    if (!cublas)
        return STATUS_NOT_INITIALIZED;
    forget_workspace(handle);
    const int status = ((int (*)(void *, void *, size_t))cublas->base.real)(handle, workspace, size);
    const bool is_usable = status == STATUS_SUCCESS && !cublas->unsupported &&
                           (uintptr_t)workspace % WORKSPACE_ALIGN == 0 &&
                           cublas->get_stream(handle, &stream) == STATUS_SUCCESS;
    gemmux_handle *known = is_usable ? find_or_add(handle) : NULL;
    if (known) {
        known->stream = stream;
        known->size = size;
        known->workspace = workspace;
    }
    return status;
}

/* Even the same stream puts the handle back on cuBLAS's own workspace. */
GEMMUX_PRELOAD_EXPORT int cublasSetStream_v2(void *handle, void *stream)
{
    static gemmux_entry_point entry = { .name = "cublasSetStream_v2" };
    const gemmux_binding *cublas = gemmux_binding_find(&entry, __builtin_return_address(0));
    forget_workspace(handle);
    return cublas ? ((int (*)(void *, void *))cublas->base.real)(handle, stream) : STATUS_NOT_INITIALIZED;
}

GEMMUX_PRELOAD_EXPORT int cublasDestroy_v2(void *handle)
{
    static gemmux_entry_point entry = { .name = "cublasDestroy_v2" };
    const gemmux_binding *cublas = gemmux_binding_find(&entry, __builtin_return_address(0));
    forget_workspace(handle);
    return cublas ? ((int (*)(void *))cublas->base.real)(handle) : STATUS_NOT_INITIALIZED;
}
