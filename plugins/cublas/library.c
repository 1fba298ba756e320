#include "plugins/cublas/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CAPTURE_RELAXED = 2 };

gemmux_cublas_functions gemmux_cublas;

static struct {
    int (*cuCtxGetId)(void *context, unsigned long long *id);
    int (*cuThreadExchangeStreamCaptureMode)(int *mode);
} driver;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool loaded;
static gemmux_cublas_handles *all_handles;

/* Looks where the system does, and then in the toolkit, whose folder is often not on the system's path. */
static void *open_cublas(void)
{
    const char *const toolkits[] = { secure_getenv("CUDA_HOME"), "/usr/local/cuda" };
    char name[32], path[PATH_MAX];

    snprintf(name, sizeof name, "libcublas.so.%d", CUBLAS_VER_MAJOR);
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; !library && i < sizeof toolkits / sizeof *toolkits; i++) {
        if (toolkits[i] && toolkits[i][0] == '/') {
            snprintf(path, sizeof path, "%s/lib64/%s", toolkits[i], name);
            library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        }
    }
    return library;
}

static bool find(void *library, const char *name, void *slot)
{
    void *function = dlsym(library, name);
    memcpy(slot, &function, sizeof function);
    return function != NULL;
}

#define FIND_IN_CUBLAS(name) &&find(cublas, #name, &gemmux_cublas.name)

/* cuBLASLt's functions are found through cuBLAS, which depends on it. */
static bool load(void)
{
    void *cuda = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    void *cublas = cuda ? open_cublas() : NULL;

    return cublas && find(cuda, "cuCtxGetId", &driver.cuCtxGetId) &&
           find(cuda, "cuThreadExchangeStreamCaptureMode", &driver.cuThreadExchangeStreamCaptureMode)
               GEMMUX_CUBLAS_FUNCTIONS(FIND_IN_CUBLAS);
}

static gemmux_status add_handles(unsigned long long context_id)
{
    gemmux_cublas_handles *handles = calloc(1, sizeof *handles);
    int mode = CAPTURE_RELAXED;

    if (!handles)
        return gemmux_cublas_host->fail(GEMMUX_ERROR_MEMORY, "out of memory for cuBLAS's handles");
    /* Creating a handle allocates, which would spoil any capture that is under way. */
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    gemmux_status status = gemmux_cublas_check("cublasLtCreate", gemmux_cublas.cublasLtCreate(&handles->lt));
    if (status == GEMMUX_OK)
        status = gemmux_cublas_check("cublasCreate", gemmux_cublas.cublasCreate_v2(&handles->classic));
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    if (status != GEMMUX_OK) {
        free(handles);
        return status;
    }
    pthread_mutex_init(&handles->lock, NULL);
    handles->context_id = context_id;
    handles->next = all_handles;
    all_handles = handles;
    return GEMMUX_OK;
}

static gemmux_status find_handles(gemmux_cublas_handles **handles)
{
    unsigned long long context_id = 0;

    loaded = loaded || load();
    if (!loaded)
        return gemmux_cublas_host->fail(GEMMUX_ERROR_PLUGIN, "cannot open cuBLAS: %s", dlerror());
    if (driver.cuCtxGetId(NULL, &context_id) != 0)
        return gemmux_cublas_host->fail(GEMMUX_ERROR_DEVICE, "cuBLAS needs a current CUDA context");
    for (*handles = all_handles; *handles; *handles = (*handles)->next)
        if ((*handles)->context_id == context_id)
            return GEMMUX_OK;
    const gemmux_status status = add_handles(context_id);
    *handles = all_handles;
    return status;
}

gemmux_status gemmux_cublas_open(gemmux_cublas_handles **handles)
{
    pthread_mutex_lock(&lock);
    const gemmux_status status = find_handles(handles);
    pthread_mutex_unlock(&lock);
    return status;
}

gemmux_status gemmux_cublas_check(const char *call, cublasStatus_t status)
{
    if (status == CUBLAS_STATUS_SUCCESS)
        return GEMMUX_OK;
    return gemmux_cublas_host->fail(status == CUBLAS_STATUS_NOT_SUPPORTED ? GEMMUX_ERROR_UNSUPPORTED
                                                                          : GEMMUX_ERROR_PLUGIN,
                                    "%s: %s", call, gemmux_cublas.cublasGetStatusString(status));
}
