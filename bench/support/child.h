/* Work that may crash or hang, done in a child process. The parent must not have started CUDA. */
#ifndef GEMMUX_BENCH_CHILD_H
#define GEMMUX_BENCH_CHILD_H

#include "bench/support/error.h"

enum { BENCH_FATE_SIZE = 64 };

/* Zeroed memory that children share with their parent, or NULL. */
void *bench_shared_create(size_t size);
void bench_shared_destroy(void *memory, size_t size);

/* Runs `work` in a child, and calls `watch` every few milliseconds, which has the child killed by returning false.
 * `fate` then says how it ended, as in "hung", and is empty if `work` returned. */
bool bench_child_run(void (*work)(void *user), bool (*watch)(void *user), void *user, char fate[BENCH_FATE_SIZE]);

#endif
