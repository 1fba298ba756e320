/* How the tiny kernel cuts a batch into blocks, and lays a block's part out in shared memory. */
#pragma once

#include "plugins/simt/tiny/params.cuh"

#include <gemmux/plugin.h>

namespace tiny
{

constexpr int SECTOR_BYTES = 32;

/* The part of D that `lanes` threads compute together, `depth` of k at a time. They load `run` elements at once from a
 * wide operand. */
struct Subtile {
    int m, n, depth, lanes, run;
};

/* How a block's part of one operand is copied and used. */
struct Traffic {
    int shared_bytes;
    int segment_chunks, lines; /* the most in a segment, and in a member */
    float chunks, segments;    /* for each member */
    float bank_cycles;         /* for a warp to load or store its elements once */
};

struct Layout {
    Params params; /* without the addresses and the slots */
    int64_t blocks;
    Traffic traffic[3];
    float direct_sectors, partial_sectors; /* that a warp's direct stores come to in a turn; that they do not fill */
};

/* Gives a block about so many `items`. This sets the tiles, the members and the blocks. */
void cut_into_blocks(const gemmux_problem &problem, const Subtile &subtile, int items, Layout &layout);

/* Places a block's operands in shared memory. Only if the batch `is_strided` can members be joined. */
void lay_out(const gemmux_problem &problem, const Subtile &subtile, bool is_strided, Layout &layout);

/* Shares the copies out among so many threads. */
void assign_slots(Layout &layout, int threads);

} // namespace tiny
