/* How a product is cut up to pass through a bounded piece of device memory.
 *
 *                 +------+------+
 *                 |  B0  |      |      A block of C stays on the GPU while pairs of panels of A and B stream past it,
 *                 |  B1  |      |      one pair arriving while the other is multiplied. Then the block is copied back.
 *     +----+----+ +------+------+
 *     | A0 | A1 | |block |      |      So A crosses the bus once for each column of blocks, B once for each row of
 *     +----+----+ +------+------+      them, and C once, or twice if beta is not zero: blocks are best as large and
 *     |         | |      |      |      as square as can be.
 *     +---------+ +------+------+
 */
#ifndef GEMMUX_DISPATCHER_OFFLOAD_TILING_H
#define GEMMUX_DISPATCHER_OFFLOAD_TILING_H

#include <gemmux/problem.h>
#include <stdbool.h>

enum {
    GEMMUX_OFFLOAD_PAIRS = 2,
    GEMMUX_OFFLOAD_LONGEST = 1 << 19, /* no side of a block or a panel has more elements */
};

typedef struct gemmux_tiling {
    int64_t m, n, k;                   /* a block is m x n, and its panels are k deep; the last ones may be smaller */
    int64_t a_bytes, b_bytes, c_bytes; /* the room for each, a multiple of 256 */
} gemmux_tiling;

/* False if `budget` bytes are too few to be of use. */
bool gemmux_tiling_choose(const gemmux_problem *problem, uint64_t budget, gemmux_tiling *tiling);

static inline int64_t gemmux_tiling_bytes(const gemmux_tiling *tiling)
{
    return tiling->c_bytes + GEMMUX_OFFLOAD_PAIRS * (tiling->a_bytes + tiling->b_bytes);
}

#endif
