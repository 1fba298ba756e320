/* Each CUDA plugin has a runtime of its own, which an exit handler tears down while other threads may still be calling
 * it. So a handler of ours runs just before, waits for those calls, and turns later ones away. The exiting thread may
 * go on. */
#ifndef GEMMUX_DISPATCHER_ADAPTER_EXIT_GUARD_H
#define GEMMUX_DISPATCHER_ADAPTER_EXIT_GUARD_H

#include <gemmux/inspect.h>

/* Before a GPU kernel is prepared or run. After a success, call the second. */
gemmux_status gemmux_exit_guard_enter(void);
void gemmux_exit_guard_leave(void);

/* After one of the plugin's kernels has run, and so has registered its handlers. */
void gemmux_exit_guard_cover(const gemmux_plugin_info *plugin);

#endif
