/* Turns finished sums into elements of D. */
#ifndef GEMMUX_CPU_FINISH_H
#define GEMMUX_CPU_FINISH_H

#include "plugins/common/epilogue/general.h"
#include "plugins/cpu/pack.h"

/* `sums` are those of `region`, column-major and of the problem's sum type. They are NULL if there is no product. */
void gemmux_cpu_finish(const gemmux_epilogue *epilogue, const gemmux_cpu_region *region, const void *sums, int64_t ld);

#endif
