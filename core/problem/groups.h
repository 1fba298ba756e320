/* Grouped products: what makes their problems and their offsets valid. */
#ifndef GEMMUX_CORE_PROBLEM_GROUPS_H
#define GEMMUX_CORE_PROBLEM_GROUPS_H

#include "core/problem/tensors.h"

/* For a problem that sets `ragged`, `gathered` or `gather_extent`, and whose sizes have been checked. */
gemmux_status gemmux_groups_check(const gemmux_problem *problem);

/* Reads the offsets and the gather index of a canonical, grouped problem, which lie in host memory. */
gemmux_status gemmux_groups_check_routing(const gemmux_problem *problem, const gemmux_args *args);

#endif
