/* Opening libgemmux at the first call. */
#include "dispatcher/dropin/preload/preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SERVER_NAME "gemmux_private_dropin_2"

typedef __typeof__(gemmux_private_dropin_2) server;

static server *_Atomic serve;

static gemmux_dropin_result do_without(gemmux_dropin_call *call)
{
    call->fate = GEMMUX_FATE_DECLINED;
    if (!call->pass_on)
        return (gemmux_dropin_result){ GEMMUX_ERROR_PLUGIN, 0 };
    return (gemmux_dropin_result){ GEMMUX_OK, call->pass_on(call->original, NULL) };
}

/* The loader made our folder's path absolute before the program could change its own. Our file may be a link. */
static server *server_beside_us(void)
{
    Dl_info info;
    void *map = NULL;
    char folder[PATH_MAX], path[2 * PATH_MAX];
    if (!dladdr1(&serve, &info, &map, RTLD_DL_LINKMAP) || dlinfo(map, RTLD_DI_ORIGIN, folder) != 0)
        return NULL;
    snprintf(path, sizeof path, "%s/%s", folder, basename(info.dli_fname));
    if (realpath(path, folder))
        *strrchr(folder, '/') = '\0';
    snprintf(path, sizeof path, "%s/%s", folder, GEMMUX_SONAME);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return library ? (server *)dlsym(library, SERVER_NAME) : NULL;
}

/* Threads may race here, since they all find the same. A lock could deadlock with the loader's own. */
static __attribute__((cold)) server *find_server(void)
{
    const int callers_errno = errno;
    server *found = (server *)dlsym(RTLD_DEFAULT, SERVER_NAME); /* a program that links libgemmux keeps one trace */
    if (!found)
        found = server_beside_us();
    if (!found) {
        const char *cause = dlerror();
        fprintf(stderr, "gemmux: every call goes to the real library: %s\n", cause ? cause : "no " GEMMUX_SONAME);
        found = do_without;
    }
    errno = callers_errno;
    serve = found;
    return found;
}

gemmux_dropin_result gemmux_preload_serve(gemmux_dropin_call *call)
{
    server *found = serve;
    const gemmux_dropin_problem *problem = &call->problem;
    const gemmux_dropin_result result = (found ? found : find_server())(call);
    if (call->fate != GEMMUX_FATE_NESTED)
        gemmux_preload_count(
            call->device, call->fate,
            gemmux_counters_weigh(call->device, problem->a.type, problem->m, problem->n, problem->k, problem->batch));
    return result;
}
