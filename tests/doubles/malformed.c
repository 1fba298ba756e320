/* A plugin whose table or entry has the fault that the variable MALFORMED names. */
#include <gemmux/plugin.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    (void)self;
    (void)query;
    (void)offer;
    return "takes nothing";
}

static gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state,
                         const gemmux_args *args)
{
    (void)self;
    (void)problem;
    (void)state;
    (void)args;
    return GEMMUX_ERROR_PLUGIN;
}

static bool has(const char *fault)
{
    const char *asked = getenv("MALFORMED");
    return asked && strcmp(asked, fault) == 0;
}

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    static gemmux_kernel kernel;
    static const gemmux_kernel *kernels[3];
    static gemmux_plugin plugin;
    kernel = (gemmux_kernel){ has("short kernel") ? 16 : sizeof kernel,
                              has("name") ? "a/b" : "only",
                              .device = has("device") ? GEMMUX_DEVICE_AUTO : GEMMUX_DEVICE_CPU,
                              .supports = supports,
                              .run = has("run") ? NULL : run,
                              .features = has("every bit") ? UINT64_MAX : 0 };
    kernels[0] = has("empty") ? NULL : &kernel;
    kernels[1] = has("twins") ? &kernel : NULL;
    plugin = (gemmux_plugin){ has("short table") ? 8 : sizeof plugin, NULL, kernels };
    if (has("crashes"))
        raise(SIGKILL);
    if (has("exits"))
        exit(0);
    if (has("hangs"))
        pause();
    if (has("declines"))
        host->fail(GEMMUX_ERROR_PLUGIN, "not on a %s", "Friday");
    return has("declines") || has("silent") ? NULL : &plugin;
}
