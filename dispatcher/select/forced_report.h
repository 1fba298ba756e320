/* The report that GEMMUX_KERNEL gives at exit: how many calls its kernels took, and why not the others. */
#ifndef GEMMUX_DISPATCHER_SELECT_FORCED_REPORT_H
#define GEMMUX_DISPATCHER_SELECT_FORCED_REPORT_H

#include <gemmux/problem.h>
#include <stdbool.h>

/* The counter of the calls that the kernel `text` has taken, or else of those that were passed over for the reason
 * `text`. It lives as long as the process. */
_Atomic uint64_t *gemmux_forced_counter(const char *forced, const gemmux_problem *problem, bool taken,
                                        const char *text);

#endif
