#include "dispatcher/dropin/blas/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The reference BLAS has no symbol to know it by, and neither has Debian's build of BLIS. But the first takes 0.5 MB,
 * and a library with kernels for several processors takes over 10. */
enum { LARGEST_REFERENCE_BYTES = 2 << 20 };

/* Searches the library and those that it links, under the spellings of Python's wheels too. */
static void *find(void *handle, const char *name)
{
    char symbol[64];
    void *found = NULL;
    for (int spelling = 0; handle && !found && spelling < 4; spelling++) {
        snprintf(symbol, sizeof symbol, "%s%s%s", spelling & 1 ? "scipy_" : "", name, spelling & 2 ? "64_" : "");
        found = dlsym(handle, symbol);
    }
    return found;
}

/* No name tells the widths apart in Debian's builds, or in MKL. So we ask for the largest of n elements, where n is
 * negative, but its lower half is 1. */
static bool reads_64_bits(void *handle)
{
    typedef int32_t isamax(const int64_t *n, const float *x, const int64_t *step);
    isamax *probe = handle ? (isamax *)dlsym(handle, "isamax_") : NULL;
    return probe && probe(&(int64_t){ 1 - (INT64_C(1) << 32) }, &(float){ 1 }, &(int64_t){ 1 }) == 0;
}

static void find_threads(gemmux_blas_library *library, void *handle)
{
    static const char *const getters[] = { "openblas_get_num_threads", "MKL_Get_Max_Threads", "mkl_get_max_threads",
                                           "bli_thread_get_num_threads", "flexiblas_get_num_threads" };
    enum { OPENBLAS_WITH_OPENMP = 2 }; /* which takes up OpenMP's count only inside its own routines */
    int (*get_parallel)(void) = (int (*)(void))find(handle, "openblas_get_parallel");
    void *getter = get_parallel && get_parallel() == OPENBLAS_WITH_OPENMP ? find(handle, "omp_get_max_threads") : NULL;
    for (size_t i = 0; !getter && i < sizeof getters / sizeof *getters; i++)
        getter = find(handle, getters[i]);
    library->get_threads = (int (*)(void))getter;
    library->in_parallel = (int (*)(void))find(handle, "omp_in_parallel");
}

const gemmux_blas_library *gemmux_blas_library_add(gemmux_blas_entry *entry, const void *caller)
{
    static _Thread_local gemmux_blas_library spare; /* serves one call if memory has run out */
    const int callers_errno = errno;
    void *real = gemmux_preload_find(entry->name, caller, GEMMUX_PRELOAD_EARLIEST);
    const gemmux_preload_object object = gemmux_preload_object_at(real);
    gemmux_blas_library found = { .binding.real = real };
    find_threads(&found, object.handle);
    found.is_ilp64 = strstr(entry->name, "64") || reads_64_bits(object.handle);
    found.is_tuned =
        found.get_threads || object.end - object.start > LARGEST_REFERENCE_BYTES || find(object.handle, "ATL_dgemm");

    gemmux_blas_library *kept = malloc(sizeof *kept);
    *(kept ? kept : &spare) = found;
    if (kept)
        gemmux_preload_binding_add(&entry->libraries, &kept->binding, caller);
    dlerror();
    errno = callers_errno;
    return kept ? kept : &spare;
}

int gemmux_blas_library_threads(const gemmux_blas_library *library)
{
    if (library->in_parallel && library->in_parallel())
        return 1;
    if (!library->get_threads)
        return 0;
    const int threads = library->get_threads();
    return threads > 1 ? threads : 1; /* BLIS says -1 until it is told */
}
