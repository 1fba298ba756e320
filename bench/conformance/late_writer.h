/* A kernel that is as hard on the next one as programmatic dependent launch allows. It lets that one start at once,
 * waits, and only then writes its operands. A kernel that touches memory before `griddepcontrol.wait` loses. */
#ifndef GEMMUX_BENCH_LATE_WRITER_H
#define GEMMUX_BENCH_LATE_WRITER_H

#include "bench/support/error.h"

enum { BENCH_LATE_WRITER_UNIT = 16 };

extern const char bench_late_writer_ptx[];

/* Enqueues the late copy of so many units. `*function` starts as NULL, and keeps the loaded kernel. Needs SM 90. */
bool bench_late_writer_launch(void **function, void *to, const void *from, uint64_t units, void *stream);

#endif
