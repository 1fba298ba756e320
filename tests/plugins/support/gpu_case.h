/* For tests that pick their own conformance cases, so as to meet every compiled form of a GPU kernel. */
#ifndef GEMMUX_TEST_GPU_CASE_H
#define GEMMUX_TEST_GPU_CASE_H

#include "bench/conformance/case.h"

/* Runs the case once, and fails the test if the result is wrong. Returns false if the kernel refuses it. */
bool test_check_case(const bench_tested_kernel *tested, const bench_case *test);

#endif
