/* How bench/ reports: a function that fails returns false, and leaves a message for its thread. */
#ifndef GEMMUX_BENCH_ERROR_H
#define GEMMUX_BENCH_ERROR_H

#include <gemmux/base.h>
#include <stdbool.h>

enum { BENCH_MESSAGE_SIZE = 2048 };

/* Sets this thread's bench_error, and returns false. The arguments may include the old message. */
bool bench_fail(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* Whether a call of the library succeeded. If not, its message becomes bench_error. */
bool bench_ok(gemmux_status status);

const char *bench_error(void);

/* Zeroed memory for `count` things, or NULL and a message. */
void *bench_allocate(size_t count, size_t size);

/* Makes room for one more thing in an array of `count`, which started as NULL and has grown only this way.
 * `array` is the address of its pointer. */
bool bench_grow(void *array, size_t count, size_t size);

#endif
