#ifndef GEMMUX_CLI_FAMILIES_H
#define GEMMUX_CLI_FAMILIES_H

#include <gemmux/plan.h>

/* Prints which types run on which family of kernels, as the context's rules answer for the CPU and the usual GPUs. */
void cli_families_print(gemmux_context *ctx);

#endif
