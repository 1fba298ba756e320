/* The loaded kernels and their params, as options name them. */
#ifndef GEMMUX_BENCH_KERNEL_H
#define GEMMUX_BENCH_KERNEL_H

#include "bench/support/list.h"

#include <gemmux/inspect.h>

size_t bench_kernel_count(void);

/* Whether any of a list of patterns, separated by commas, selects the kernel. NULL selects all but vendors' kernels. */
bool bench_kernel_is_selected(const gemmux_kernel_info *kernel, const char *patterns);

int bench_kernel_param_count(const gemmux_kernel *kernel);

/* The index of the param that "band" or "band=8" names, or -1. */
int bench_kernel_find_param(const gemmux_kernel *kernel, const char *entry);

/* Writes one value for each of the kernel's params as "split_k=4,band=8", less those that are 0. */
void bench_params_format(const gemmux_kernel *kernel, const int64_t *values, char text[BENCH_NAME_SIZE]);

/* The reverse. False if an entry is not one of the kernel's params and a number. */
bool bench_params_parse(const gemmux_kernel *kernel, const char *text, int64_t *values);

#endif
