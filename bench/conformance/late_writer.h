/* The worst predecessor that programmatic dependent launch (PDL) allows. It lets the next kernel start at once, waits,
 * and only then writes that kernel's operands, so any access before `griddepcontrol.wait` gives a wrong result. */
#ifndef GEMMUX_BENCH_LATE_WRITER_H
#define GEMMUX_BENCH_LATE_WRITER_H

#include "bench/support/error.h"

enum { BENCH_LATE_WRITER_UNIT = 16 };

extern const char bench_late_writer_ptx[];

/* Enqueues the late copy of so many units. `*function` starts as NULL, and keeps the loaded kernel. Needs SM 90. */
bool bench_late_writer_launch(void **function, void *to, const void *from, uint64_t units, void *stream);

#endif
