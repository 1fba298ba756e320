/* How the direct kernel deals a product out to threads. */
#pragma once

#include <gemmux/plugin.h>

namespace skinny
{

constexpr int DIRECT_COLUMNS = 4;   /* that a thread works on, unless it is one */
constexpr int DIRECT_THREADS = 512; /* at most */

/* The terms of each sum that a thread loads at once. */
template <int COLUMNS>
constexpr int TERMS_IN_FLIGHT = COLUMNS == 1 ? 8 : 4;

struct DirectConfig {
    int columns, lanes, group; /* in the order of the kernel's params */
    int threads, blocks;       /* for each matrix */
    float microseconds;        /* infinite if no config suits the query's params */
};

DirectConfig choose_direct(const gemmux_query &query);

} // namespace skinny
