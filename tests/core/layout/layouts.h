/* Layouts for tests: these fail the test where the library would return a status. */
#ifndef GEMMUX_TESTS_CORE_LAYOUT_LAYOUTS_H
#define GEMMUX_TESTS_CORE_LAYOUT_LAYOUTS_H

#include "tests/support/support.h"

#include <gemmux/layout.h>

/* Unlike Check's own assertions these cost nothing when they hold, which matters in long loops. */
#define test_expect(condition, ...)                                                                                    \
    do {                                                                                                               \
        if (!(condition))                                                                                              \
            ck_abort_msg(__VA_ARGS__);                                                                                 \
    } while (0)
#define test_expect_ok(call) test_expect((call) == GEMMUX_OK, "%s: %s", #call, gemmux_last_error())

gemmux_tuple test_tuple(const char *text);
gemmux_layout test_layout(const char *text);
const char *test_tuple_text(const gemmux_tuple *tuple);
const char *test_layout_text(const gemmux_layout *layout);

int64_t test_layout_size(const gemmux_layout *layout);
int64_t test_layout_at(const gemmux_layout *layout, int64_t index);

/* From 0 to `limit` - 1. The state is the seed. */
int64_t test_pick(uint64_t *state, int64_t limit);

/* 0..count-1 in a random order. */
void test_shuffle(uint64_t *state, int count, int *order);

/* Up to three levels, and at most 256 elements. */
gemmux_tuple test_random_shape(uint64_t *state);

/* One-to-one, with positive strides in any order, and with gaps if `padded`. */
gemmux_layout test_random_regular_layout(uint64_t *state, const gemmux_tuple *shape, bool padded);

/* Often regular, but also with zero, negative and overlapping strides. */
gemmux_layout test_random_layout(uint64_t *state);

#endif
