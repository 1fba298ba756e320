/* What the tests of core and of the dispatcher share. */
#ifndef GEMMUX_TESTS_DISPATCHER_FIXTURES_H
#define GEMMUX_TESTS_DISPATCHER_FIXTURES_H

#include "tests/support/support.h"

#include <gemmux/gemmux.h>
#include <gemmux/inspect.h>

#define assert_ok(call) ck_assert_msg((call) == GEMMUX_OK, "%s: %s", #call, gemmux_last_error())

#define assert_refused(row, call, expected, part)                                                                      \
    do {                                                                                                               \
        const gemmux_status got = (call);                                                                              \
        ck_assert_msg(got == (expected), "%s: status %d: %s", row, got, gemmux_last_error());                          \
        test_assert_contains(row, gemmux_last_error(), part);                                                          \
    } while (0)

/* Loads a test plugin, and returns its handle for dlsym. */
void *fixture_plugin(const char *name);

/* The value of one of a plugin's exported counters. */
int fixture_counter(void *plugin, const char *name);

/* A tight, column-major f32 problem on the CPU. */
gemmux_problem fixture_problem(int64_t m, int64_t n, int64_t k);

gemmux_context *fixture_context(gemmux_context_options options);

/* `count` floats of one value, aligned to 256 bytes. */
float *fixture_floats(int64_t count, float value);

/* Fails the test, naming the first float that is not `value`. */
void fixture_expect_all(const char *row, const float *values, int64_t count, float value);

/* From 0 to `bound` - 1, in a sequence that is the same on every run. */
int64_t fixture_random(int64_t bound);

/* Collects what is written to stderr from now on. The second returns all of it so far. */
void fixture_watch_stderr(void);
const char *fixture_stderr(void);

#endif
