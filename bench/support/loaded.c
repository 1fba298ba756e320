#include "bench/support/loaded.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

typedef struct library_search {
    const char *stem, *path;
} library_search;

static int match_library(struct dl_phdr_info *library, size_t size, void *user)
{
    library_search *search = user;

    (void)size;
    if (strstr(library->dlpi_name, search->stem))
        search->path = library->dlpi_name;
    return search->path != NULL;
}

const char *bench_loaded_path(const char *stem)
{
    library_search search = { stem, NULL };
    dl_iterate_phdr(match_library, &search);
    return search.path;
}

bool bench_find_loaded(const char *stem, const char *name, void *slot)
{
    const char *path = bench_loaded_path(stem);
    void *library = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *function = library ? dlsym(library, name) : NULL;

    if (library)
        dlclose(library);
    memcpy(slot, &function, sizeof function);
    return function != NULL;
}
