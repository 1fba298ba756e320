/* Looking inside: devices, plugins, kernels, and why the dispatcher chooses as it does. */
#ifndef GEMMUX_INSPECT_H
#define GEMMUX_INSPECT_H

#include <gemmux/plan.h>
#include <gemmux/plugin.h>

/* Describes the CPU, or GPU number `index`. Set device->struct_size first. Asking for a GPU starts the driver.
 * Returns GEMMUX_ERROR_DEVICE, with the reason, if there is no such GPU. */
GEMMUX_API gemmux_status gemmux_device_describe(gemmux_device_kind kind, int32_t index, gemmux_device *device);

/* Makes up a usual GPU of an architecture, 90 being compute capability 9.0. It needs no GPU or driver. */
GEMMUX_API gemmux_status gemmux_device_typical(int32_t sm, gemmux_device *device);

/* Plugins are loaded once for the process, when first needed, and what these functions return lives as long. */
typedef struct gemmux_plugin_info {
    uint64_t struct_size;
    const char *name, *path, *summary; /* the path is "" if the program registered it */
    const char *skipped;               /* why it is not in use, or NULL */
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

/* A kernel that applies the user's epilogue with this gemmux_epilogue_id. If there is none it returns NULL, and
 * gemmux_last_error lists the epilogues that are installed. */
GEMMUX_API const gemmux_kernel *gemmux_epilogue_kernel(uint64_t id);

/* Loads one more plugin, which takes the place of any other of its name. `plugin` may be NULL. */
GEMMUX_API gemmux_status gemmux_plugin_load(const char *path, const gemmux_plugin_info **plugin);

/* The same for a table of kernels in the program's own code, which must last as long as the process. `entry` does what
 * a plugin's gemmux_plugin_v1 does, and calls the library only through `host`. `name` is copied. No rule names these
 * kernels yet: select them with a pattern or a config. */
GEMMUX_API gemmux_status gemmux_plugin_register(const char *name, gemmux_plugin_entry *entry,
                                                const gemmux_plugin_info **plugin);

/* Whether a pattern, in which `*` stands for any text and `?` for any character, selects a kernel. Letter case does not
 * count, and a plugin's name alone selects all of its kernels. */
GEMMUX_API int32_t gemmux_kernel_matches(const gemmux_kernel_info *kernel, const char *pattern);

typedef struct gemmux_config_info {
    uint64_t struct_size;
    const char *source; /* a file's path, "shipped", or the origin of a single pattern */
    int64_t rule_count;
} gemmux_config_info;

/* The sources of a context's rules, in the order in which they are tried; NULL past the last. The result lives until
 * the context loads another config or is destroyed. */
GEMMUX_API const gemmux_config_info *gemmux_config_at(gemmux_context *ctx, int32_t index);

/* Reads a config, and reports each pattern that matches no loaded kernel and each rule that can never apply, as
 * "path:line: text", which lives as long as the call. A text that starts with "note: " is about a condition that is
 * valid, but likely meant otherwise. Findings are no failure; a config that does not load is. */
GEMMUX_API gemmux_status gemmux_config_check(const char *path, void (*report)(void *user, const char *finding),
                                             void *user);

/* What became of a rule, or of one kernel that a rule names. */
typedef struct gemmux_verdict {
    uint64_t struct_size;
    const char *rule;
    const char *source;  /* of the rule, as "path:line" if it is in a file */
    const char *kernel;  /* NULL if the rule was passed over before any kernel was asked */
    const char *reason;  /* why it lost; NULL for the winner */
    double microseconds; /* the kernel's estimate, packing included; 0 if it cannot take the problem */
} gemmux_verdict;

typedef struct gemmux_step_info {
    uint64_t struct_size;
    const char *kernel;
    const char *action;  /* such as "pack A by rows" or "multiply 4096x512x4096" */
    int64_t runs;        /* more than 1 where the plan loops over panels or batches */
    double microseconds; /* the estimate for all its runs */
} gemmux_step_info;

typedef struct gemmux_explanation {
    uint64_t struct_size;
    const gemmux_problem *problem; /* canonical */
    const char *summary;           /* that problem in words */
    const char *rule, *kernel;     /* NULL if no rule finds a kernel; the kernel is "decline" if the rule does that */
    double microseconds;
    uint64_t workspace_size;
    const gemmux_step_info *const *steps;  /* a NULL ends each list */
    const gemmux_verdict *const *verdicts; /* in the order tried, up to the rule that applies */
    const char *summation_order;           /* the name of the one that batch invariance requires, or NULL */
} gemmux_explanation;

/* Says what gemmux_plan_create_with would choose, and why, without preparing anything. That no kernel fits is an
 * explanation, not a failure. `options` may be NULL. `device` takes the place of the problem's, and may be made up, or
 * NULL for the real one. After any failure *explanation is NULL. */
GEMMUX_API gemmux_status gemmux_explain(gemmux_context *ctx, const gemmux_problem *problem,
                                        const gemmux_plan_options *options, const gemmux_device *device,
                                        gemmux_explanation **explanation);

/* Does nothing for NULL. */
GEMMUX_API void gemmux_explanation_destroy(gemmux_explanation *explanation);

#endif
