#include "dispatcher/dropin/serve/settings.h"

#include "core/base/error.h"
#include "core/base/setting.h"
#include "dispatcher/api/context.h"
#include "dispatcher/offload/offload.h"

#include <pthread.h>
#include <stdlib.h>

static gemmux_dropin_settings settings;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static bool read_switch(const char *name)
{
    const char *setting = getenv(name);
    const int value = gemmux_switch_parse(setting);
    if (value < 0)
        gemmux_warn("ignoring %s=%s, which is neither 1 nor 0", name, setting);
    return value > 0;
}

static gemmux_math read_math(void)
{
    const char *setting = getenv("GEMMUX_MATH");
    const gemmux_math math = gemmux_dropin_math_parse(setting);
    if (math < 0)
        gemmux_warn("ignoring GEMMUX_MATH=%s, which is neither split nor default", setting);
    return math < 0 ? GEMMUX_MATH_DEFAULT : math;
}

/* The contexts are never destroyed, so that exit handlers may still multiply. */
static void add_context(gemmux_device_kind device, bool offload)
{
    const gemmux_context_options options = { sizeof options, .device = device, .offload = offload };
    if (gemmux_context_create(&options, &settings.context[device]) != GEMMUX_OK)
        gemmux_warn("%s", gemmux_last_error());
}

GEMMUX_EMBED(gemmux_dropin_json, "configs/dropin.json");

void gemmux_dropin_front_cublas(gemmux_context *ctx)
{
    static gemmux_config declined = { .info.source = "dropin.json", .text = gemmux_dropin_json };
    ctx->sources.embedded = &declined;
    ctx->caller_has_fallback = true; /* cuBLAS is faster than a kernel without workspace */
}

static void read_settings(void)
{
    gemmux_offload_install(); /* another library's constructor may multiply before ours have run */
    settings.math = read_math();
    settings.flags = read_switch("GEMMUX_BATCH_INVARIANT") ? GEMMUX_BATCH_INVARIANT : 0;
    settings.verify = read_switch("GEMMUX_VERIFY");
    add_context(GEMMUX_DEVICE_CPU, read_switch("GEMMUX_OFFLOAD"));
    add_context(GEMMUX_DEVICE_CUDA, false);
    if (settings.context[GEMMUX_DEVICE_CUDA])
        gemmux_dropin_front_cublas(settings.context[GEMMUX_DEVICE_CUDA]);
}

const gemmux_dropin_settings *gemmux_dropin_settings_get(void)
{
    pthread_once(&once, read_settings);
    return &settings;
}
