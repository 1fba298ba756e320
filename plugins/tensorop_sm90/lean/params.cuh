/* What the host tells the lean kernel. Each line of 64 bytes that a warp reads costs it 45 ns, so fields stand in the
 * order in which the way to the first load needs them, and the host works out all that it can. */
#pragma once

#include "plugins/common/epilogue/curve.cuh"
#include "plugins/common/hopper/bands.cuh"
#include "plugins/common/hopper/tile.cuh"
#include "plugins/common/ptx/eviction.cuh"

#include <cuda.h>

namespace hopper::lean
{

constexpr int MAX_GROUPS = 2;
constexpr int WIDTH_STEP = 8, MAX_WIDTH = 256;
constexpr int MAX_SPLIT_WIDTH = 128;  /* of a tile whose k is split */
constexpr int MAX_EARLY_BLOCKS = 132; /* no Hopper GPU has more SMs */
constexpr int MAX_SLOTS = 12;

/* A group may be so many tiles ahead of its store warp, so the ring must not hold more. */
constexpr int TILES_IN_FLIGHT = 4;

/* An MN-major input comes in boxes of so many rows. A narrower last box takes as much of its slot as a whole one. */
constexpr int BOX_ROWS = 64, BOX_BYTES = BOX_ROWS * STEP_BYTES;

constexpr int LEAST_PACED_WIDTH = 128;
constexpr int OUTBOX_BYTES = GROUP_ROWS * 128; /* the buffer through which a paced group stores D, a box at a time */
constexpr int HELD_BOXES = 4;                  /* that fit in the group's spare registers */

/* A group's table of terms: a scale and an addend for each of its rows, and then for each column. */
constexpr int TERM_BYTES = 8, TABLE_BYTES = (GROUP_ROWS + MAX_WIDTH) * TERM_BYTES;

/* A group reads quads four at a time, and so up to three past the last. */
__host__ __device__ constexpr int inbox_bytes(int senders, int share_width)
{
    return (senders * (share_width / WIDTH_STEP) + 3) * QUAD_BYTES;
}

/* A group's partial sums cross workspace behind a flag, and enter the ring in chunks, two to a slot. */
constexpr int FLAG_BYTES = 128, CHUNK_COLUMNS = 64, CHUNK_BYTES = CHUNK_COLUMNS / WIDTH_STEP * QUAD_BYTES;
static_assert(MAX_GROUPS * CHUNK_BYTES <= (MAX_GROUPS * GROUP_ROWS + LEAST_PACED_WIDTH) * STEP_BYTES);

__host__ __device__ constexpr int partial_bytes(int width)
{
    return FLAG_BYTES + (width + CHUNK_COLUMNS - 1) / CHUNK_COLUMNS * CHUNK_BYTES;
}

/* blockIdx.x is the rank in the cluster. A cluster either covers several tiles, or splits the k of one, and that is a
 * unit of work. A cluster's units start at blockIdx.y. */
struct Schedule {
    /* The blocks that split k take its steps in turn. Each has `steps`, and the first `extra_steps` one more. */
    int ways, steps, extra_steps;
    int early_parts;             /* see start.cuh */
    int x_mask, y_shift, k_mask; /* which take a block's coordinates in its cluster from its rank */
    int cluster_y;
    int units, clusters;
    Divisor tiles; /* of one matrix, counted by clusters */
    Bands bands;
};

struct Input {
    uint16_t bytes;      /* that land in each step */
    uint8_t batch_step;  /* 1, or 0 for a broadcast */
    uint8_t sharer_mask; /* a bit for the rank of each block that needs the same, counted from the first */
    uint8_t last_box;    /* of a step; above 0 only for an MN-major input */
    uint8_t last_map;    /* 1 if that box is narrower than the others */
};

/* A tile of D leaves in parts, each through one slot of the ring. A part has as many rows of X as fill 128 bytes. A
 * paced kernel has no parts in its ring, and cuts the tile into square boxes. */
struct Output {
    gemmux_type type;                 /* f32 also stands for i32 */
    int width;                        /* of a block's share: the tile's, unless k is split */
    int owners;                       /* the ranks that have a share */
    int owner_of;                     /* 256 / (width / 8), rounded up */
    int parts;                        /* one for each group, or two in f32 */
    int y_contiguous;                 /* else x is */
    int boxes, box_bytes, box_length; /* along y */
    int narrow_box;                   /* which follows whole ones and ends the share, or -1 */
    int c_bytes;                      /* that land in a part or an outbox, or 0 if there is no C */
    int extent_x, extent_y;
};

/* The vectors that run along x or y. Either may be NULL. */
struct Side {
    const float *scales;
    const void *bias;
};

/* The passes of multiply-adds over the accumulators. The one with the bias comes last. */
enum { X_FIRST = 1, ALONG_Y = 2, X_LAST = 4 };

struct Terms {
    int passes;
    gemmux_activation activation;
    float alpha, beta;
    gemmux_type bias_type;
    Curve curve;
    const float *tensor_scales[2];
    Side x, y;
    double integer_alpha, integer_beta; /* the only terms of an i32 D */
};

/* What the pass that writes D does on the way. The terms are those that run along D's columns. */
enum Finish { BARE, WITH_TERMS, WITH_C };
constexpr int F32_FINISHES = 6; /* each of those, with x and then y contiguous; as many follow for 16 bits */

struct Form {
    int has_passes; /* before that one; in a paced kernel, whether there is any epilogue at all */
    int passes;     /* those of the terms that are left to such passes */
    int finish;     /* its index among them all */
};

/* The indices of a block's first tile, and its first step. */
struct alignas(4) FirstWork {
    uint8_t x, y, batch, step;
};
static_assert(MAX_EARLY_BLOCKS <= UINT8_MAX);

struct Params {
    Eviction x_eviction, y_eviction;
    int groups, width;
    int last_x, last_y; /* a tile that would start later moves back to here, and so needs no rows past the edge */
    Input x, y;
    uint8_t entry_steps, early_steps; /* see start.cuh; the second includes the first */
    uint8_t cluster, sharers;         /* its blocks, and those of them that multicast */
    int slots, slot_bytes;
    Schedule schedule;
    int staggered_steps;   /* see StageReader::overlapped */
    int tables, mailboxes; /* offsets in shared memory; the second is of the groups' inboxes, or else outboxes */
    Form form;
    Eviction d_eviction;
    Output output;
    Terms terms;
    FirstWork first_works[MAX_EARLY_BLOCKS];
    CUtensorMap x_map, y_maps[2], d_maps[2], c_map; /* each second one is for a narrow box that follows whole ones */
};
static_assert(sizeof(Params) <= 1664, "with more, each launch costs the host a fifth of a microsecond more");

/* The tiles of a paced kernel that follow the schedule's units, and whose k is split: see paced/block.cuh. */
struct Tail {
    int helpers;  /* the first clusters; all of them if there is no tail */
    int partials; /* the helpers' units; partial i is of tile i % tiles, and i / tiles picks its range of k */
    Divisor tiles;
    int owner_steps, helper_steps;
    char *workspace;
};

/* What a paced kernel needs besides. An aux goes through `c_map`, and counts as a C if it is read. */
struct PacedParams {
    CUtensorMap narrow_aux_map;
    Tail tail;
    gemmux_aux_use aux_use;
    float *strip_sums;           /* if D's rows are summed: m for each tile along n */
    char *unaligned_d;           /* NULL if TMA stores D */
    int64_t pitch, batch_stride; /* of that, in bytes */
};

} // namespace hopper::lean
