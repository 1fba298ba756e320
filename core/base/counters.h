/* How the drop-ins count calls for the summary of `gemmux exec`: in a file that it makes, and that each of the
 * program's processes maps. So counts add up over processes, and outlive a kill. */
#ifndef GEMMUX_CORE_BASE_COUNTERS_H
#define GEMMUX_CORE_BASE_COUNTERS_H

#include <gemmux/problem.h>

#define GEMMUX_COUNTERS_VARIABLE "GEMMUX_EXEC_COUNTERS"
#define GEMMUX_COUNTERS_MAGIC UINT64_C(0x3178756d6d6567) /* "gemmux1" */

typedef enum gemmux_fate {
    GEMMUX_FATE_TAKEN,
    GEMMUX_FATE_DECLINED, /* by a rule, or for want of a kernel or of memory */
    GEMMUX_FATE_NOT_UNDERSTOOD,
    GEMMUX_FATES,
    GEMMUX_FATE_NESTED = GEMMUX_FATES, /* part of another call, and not counted */
} gemmux_fate;

typedef struct gemmux_counter {
    _Atomic uint64_t calls;
    _Atomic double microseconds;
} gemmux_counter;

/* A thread has a slot to itself, so that counting takes no locked instruction. Once all are claimed they are dealt out
 * again, and two threads that share one may lose a few counts. */
typedef struct gemmux_counter_slot {
    _Alignas(64) gemmux_counter of[2][GEMMUX_FATES]; /* the BLAS, and cuBLAS */
} gemmux_counter_slot;

enum { GEMMUX_COUNTER_SLOTS = 512 };

typedef struct gemmux_counters {
    uint64_t magic;
    _Atomic uint32_t claimed;
    _Atomic uint32_t has_cublas;
    char cublas[4096]; /* the path of the first that was called, for the tuner to race against */
    gemmux_counter_slot slots[GEMMUX_COUNTER_SLOTS];
} gemmux_counters;

/* A rough time for a product, whoever runs it. It only weighs the calls of one device against each other. */
static inline double gemmux_counters_weigh(gemmux_device_kind device, gemmux_type type, int64_t m, int64_t n, int64_t k,
                                           int64_t batch)
{
    const double bytes = type == GEMMUX_NO_TYPE ? 2 : gemmux_type_size(type);
    const double rows = (double)m, columns = (double)n, depth = (double)k;
    const double multiplied = rows * columns * depth * bytes * (1 + gemmux_type_is_complex(type));
    const double moved = (rows * columns + (rows + columns) * depth) * bytes;
    if ((m | n | k | batch) < 0)
        return 0;
    if (device != GEMMUX_DEVICE_CUDA)
        return 0.05 + (double)batch * (multiplied * 1e-5 + moved * 5e-5);
    return 2 + (double)batch * (multiplied * (bytes > 2 ? 8e-9 : 1.4e-9) + moved * 4e-7);
}

#endif
