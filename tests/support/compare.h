/* Compares memory where it lies, so that a test need neither wait for a GPU nor read its results back. */
#ifndef GEMMUX_TESTS_SUPPORT_COMPARE_H
#define GEMMUX_TESTS_SUPPORT_COMPARE_H

#include <gemmux/problem.h>

/* Sets the byte at `mark` to 1 if the two ranges differ. All three lie on `device`; on a GPU this only enqueues. */
void test_mark_difference(gemmux_device_kind device, const void *first, const void *second, uint64_t size, char *mark,
                          void *stream);

#endif
