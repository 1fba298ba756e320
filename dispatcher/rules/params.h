/* A kernel's params as text: "split_k=4,band=8". */
#ifndef GEMMUX_DISPATCHER_RULES_PARAMS_H
#define GEMMUX_DISPATCHER_RULES_PARAMS_H

#include <gemmux/plugin.h>
#include <stdbool.h>

/* Refuses text that is not such a list. */
gemmux_status gemmux_params_check(const char *text);

/* Puts the values of checked text, which may be NULL, in the kernel's order. If the kernel lacks one of the names,
 * returns false and says so in `why`. */
bool gemmux_params_assign(const char *text, const gemmux_kernel *kernel, int64_t values[GEMMUX_MAX_PARAMS], char *why,
                          size_t why_size);

#endif
