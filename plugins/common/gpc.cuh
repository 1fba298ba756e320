/* How Hopper groups its multiprocessors into GPCs. Judging by the %smid of each cluster's blocks, an H100 schedules one
 * GPC of 8, five of 16 and two of 18, and apart from those four TPCs, which are pairs and so take no larger cluster.
 * Only speed depends on these figures. */
#pragma once

#include <algorithm>

constexpr int GPCS = 8, GPC_PROCESSORS = 16, SMALL_GPC_PROCESSORS = 8, LONE_TPCS = 4;

/* A cluster must fit within one GPC, so large clusters leave some of the `processors` idle. */
inline int usable_processors(int processors, int cluster)
{
    const int of_132 = cluster <= 2 ? 132 : cluster % 4 == 0 ? 120 : cluster == 3 ? 117 : 102;
    return std::max(processors * of_132 / 132, cluster);
}
