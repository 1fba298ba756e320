/* What the environment tells the drop-ins, read at the first call. */
#ifndef GEMMUX_DISPATCHER_DROPIN_SERVE_SETTINGS_H
#define GEMMUX_DISPATCHER_DROPIN_SERVE_SETTINGS_H

#include <gemmux/plan.h>
#include <stdbool.h>

typedef struct gemmux_dropin_settings {
    gemmux_math math; /* for calls that permit nothing themselves */
    uint64_t flags;   /* of every problem */
    bool verify;
    gemmux_context *context[GEMMUX_DEVICE_CUDA + 1]; /* for each device; NULL if memory ran out */
} gemmux_dropin_settings;

const gemmux_dropin_settings *gemmux_dropin_settings_get(void);

/* Makes a context one that has cuBLAS behind it: it heeds dropin.json. */
void gemmux_dropin_front_cublas(gemmux_context *ctx);

#endif
