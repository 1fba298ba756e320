/* For tests that pick their own conformance cases, so as to meet every compiled form of a GPU kernel. */
#ifndef GEMMUX_TEST_GPU_CASE_H
#define GEMMUX_TEST_GPU_CASE_H

#include "bench/conformance/case.h"

/* Opens the GPU, and returns a context that uses only so many of its multiprocessors. `device` then describes that. */
gemmux_context *test_small_gpu(int processors, gemmux_device *device);

/* Runs the case once, and fails the test if the result is wrong. Returns false if the kernel refuses it. */
bool test_check_case(const bench_tested_kernel *tested, const bench_case *test);

#endif
