/* L2's eviction priorities, as operands of a load's .L2::cache_hint. */
#pragma once

#include <stdint.h>

/* The host picks one, since createpolicy would put a dozen instructions before a kernel's first load. These are the
 * values that NVIDIA's own libraries pass. */
enum Eviction : uint64_t { EVICT_NORMAL = 0x1000000000000000, EVICT_FIRST = 0x12F0000000000000 };
