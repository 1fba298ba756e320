/* The cases for one kernel. A kernel says what it takes only one problem at a time, so each recipe is drawn again and
 * again until the kernel takes the case. Equal seeds give equal cases. */
#ifndef GEMMUX_BENCH_CASE_LIST_H
#define GEMMUX_BENCH_CASE_LIST_H

#include "bench/conformance/case.h"

typedef struct bench_case_list {
    bench_case *cases; /* the smallest first; the caller frees them */
    int count;
    /* With no cases, why the kernel refuses. Else the features and params that it declares but never accepted. */
    char remark[BENCH_MESSAGE_SIZE];
} bench_case_list;

bool bench_case_list_create(bench_case_list *list, const bench_tested_kernel *tested, uint64_t seed, bool quick);

#endif
