/* Looking inside: devices, plugins, kernels, and why the dispatcher chooses as it does. */
#ifndef GEMMUX_INSPECT_H
#define GEMMUX_INSPECT_H

#include <gemmux/plan.h>
#include <gemmux/plugin.h>

/* Describes the CPU, or GPU number `index`. Set device->struct_size first. Asking for a GPU starts the driver.
 * Returns GEMMUX_ERROR_DEVICE, with the reason, if there is no such GPU. */
GEMMUX_API gemmux_status gemmux_device_describe(gemmux_device_kind kind, int32_t index, gemmux_device *device);

/* Plugins are loaded once for the process, when first needed, and what these functions return lives as long. */
typedef struct gemmux_plugin_info {
    uint64_t struct_size;
    const char *name, *path, *summary;
    const char *skipped; /* why it is not in use, or NULL */
} gemmux_plugin_info;

typedef struct gemmux_kernel_info {
    uint64_t struct_size;
    const char *name; /* "plugin/kernel" */
    const gemmux_plugin_info *plugin;
    const gemmux_kernel *kernel;
} gemmux_kernel_info;

/* Both return NULL past the last. */
GEMMUX_API const gemmux_plugin_info *gemmux_plugin_at(int32_t index);
GEMMUX_API const gemmux_kernel_info *gemmux_kernel_at(int32_t index);

/* Loads one more plugin, which takes the place of any other of its name. `plugin` may be NULL. */
GEMMUX_API gemmux_status gemmux_plugin_load(const char *path, const gemmux_plugin_info **plugin);

/* Whether a pattern, in which `*` stands for any text and `?` for any character, selects a kernel. */
GEMMUX_API int32_t gemmux_kernel_matches(const gemmux_kernel_info *kernel, const char *pattern);

#endif
