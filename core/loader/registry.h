/* The plugins of this process, and their kernels. */
#ifndef GEMMUX_CORE_LOADER_REGISTRY_H
#define GEMMUX_CORE_LOADER_REGISTRY_H

#include "core/loader/plugin_file.h"

#include <stdbool.h>

/* Immutable. Loading a plugin makes a new one, and leaves the old for whoever still reads it. */
typedef struct gemmux_registry {
    const struct gemmux_registry *previous;
    int32_t plugin_count, kernel_count, copy_count;
    gemmux_loaded_plugin **plugins;       /* in the order found, skipped ones too */
    const gemmux_loaded_kernel **kernels; /* of the plugins in use */
    const gemmux_loaded_kernel **copies;  /* those of them that copy */
} gemmux_registry;

/* The registry in force, never NULL. The first call searches for plugins. */
const gemmux_registry *gemmux_registry_get(void);

/* Whether any plugin may have rules beside it. Unlike the search, this loads nothing. */
bool gemmux_registry_may_have_rules(void);

/* False if that search ran out of memory. The next call takes it up again. */
bool gemmux_registry_is_complete(void);

#endif
