/* Memory for packed operands. Each calling thread keeps its own until it ends, since fresh pages cost as much as
 * packing into them. So CPU plans need no workspace. */
#ifndef GEMMUX_CPU_SCRATCH_H
#define GEMMUX_CPU_SCRATCH_H

#include <stddef.h>

/* At least `bytes`, aligned to a cache line and valid until this thread's next call. NULL if memory ran out. */
char *gemmux_cpu_scratch(size_t bytes);

#endif
