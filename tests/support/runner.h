/* The part of the support code that only the runner calls. */
#ifndef GEMMUX_TESTS_RUNNER_H
#define GEMMUX_TESTS_RUNNER_H

#include <stdbool.h>

/* The folder that holds every test's temporary one. */
bool test_temp_root_create(void);
void test_temp_root_remove(void);

/* Prints what is left out, and counts it. */
void test_skip(const char *name, int count, const char *needs);
int test_skipped_count(void);

#endif
