/* Copies between plain matrices, seen as lines of contiguous bytes that move in 16-byte units. */
#pragma once

#include "plugins/common/numeric/divisor.cuh"
#include "plugins/common/numeric/shift.cuh"
#include "plugins/pack/pack.cuh"

constexpr int UNIT = 16;

constexpr uint64_t PLAIN_FEATURES = (GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_F64 + 1) - GEMMUX_FEATURE_TYPE(GEMMUX_F16)) |
                                    GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BATCH_MODES;

struct Lines {
    char *planes[2];
    int64_t pitch, batch_pitch[GEMMUX_BATCH_MODES]; /* bytes */
};

/* blockIdx.x counts the blocks of one matrix, then the batch modes; blockIdx.y is the plane, if both sides have two. */
struct PlainCopy {
    Lines from, to;
    int64_t line_bytes, matrix_bytes; /* of the source; the latter up to the end of its last line */
    int lines;
    Divisor across; /* the pieces, of the kernel's choosing, into which a line is cut */
    Divisor blocks, batch[GEMMUX_BATCH_MODES - 1];

    /* Finds this block's matrices, and returns its number among their blocks. */
    __device__ int locate(const char *&source, char *&target) const
    {
        int index = blockIdx.x;
        const int block = blocks.take(index), first = batch[0].take(index), second = batch[1].take(index);
        source = from.planes[blockIdx.y] + first * from.batch_pitch[0] + second * from.batch_pitch[1] +
                 index * from.batch_pitch[2];
        target =
            to.planes[blockIdx.y] + first * to.batch_pitch[0] + second * to.batch_pitch[1] + index * to.batch_pitch[2];
        return block;
    }
};

struct PlainPlan {
    void (*kernel)(PlainCopy);
    Launch launch;
    PlainCopy copy;
};

/* The source's lines. */
inline int64_t line_count(const gemmux_problem &problem)
{
    return gemmux_operand_is_transposed(&problem.a) ? problem.m : problem.n;
}

inline int64_t line_bytes(const gemmux_problem &problem)
{
    return (gemmux_operand_is_transposed(&problem.a) ? problem.n : problem.m) * gemmux_type_size(problem.a.type);
}

/* For a kernel that cuts a line into `across` pieces, and has so many `blocks` for each matrix. */
const char *offer_plain(const gemmux_query &query, int64_t across, double blocks, double share, gemmux_offer *offer);
gemmux_status prepare_plain(const gemmux_query &query, void (*kernel)(PlainCopy), int64_t across, int64_t blocks,
                            void *state);
gemmux_status run_plain(const gemmux_kernel *, const gemmux_problem *, const void *state, const gemmux_args *args);

/* Sixteen bytes of a line, from any address, out of the aligned units that hold a byte of both. Allocations start at
 * whole units but may end inside one, so the matrix's tail goes by words and bytes. Loading comes apart from using, so
 * that many loads can be in flight. */
class Unit
{
    uint4 halves[2] = {};
    const char *start;
    bool wanted[2], is_tail[2];

    DEVICE int skew() const
    {
        return reinterpret_cast<uintptr_t>(start) % UNIT;
    }

    static DEVICE uint4 load_tail(const char *end)
    {
        const int count = reinterpret_cast<uintptr_t>(end) % UNIT;
        uint32_t rest = 0;
#pragma unroll
        for (int i = 0; i < 3; i++)
            rest |= i < count % 4 ? uint32_t(uint8_t(end[i - count % 4])) << 8 * i : 0;
        const auto word = [&](int i) {
            return i < count / 4 ? reinterpret_cast<const uint32_t *>(end - count)[i] : rest;
        };
        return { word(0), word(1), word(2), rest };
    }

  public:
    /* Touches no memory. `end` is that of the matrix. */
    DEVICE void aim(const char *line, int64_t offset, int64_t length, const char *end)
    {
        start = line + offset;
        const int first = int(max(-offset, int64_t(0))) + skew();
        const int past = int(max(min(length - offset, int64_t(UNIT)), int64_t(0))) + skew();
        wanted[0] = first < min(past, UNIT);
        wanted[1] = max(first, UNIT) < past;
#pragma unroll
        for (int i = 0; i < 2; i++)
            is_tail[i] = wanted[i] && end - start < (i + 1) * UNIT - skew();
    }

    DEVICE bool is_empty() const
    {
        return !wanted[0] && !wanted[1];
    }

    DEVICE void load()
    {
#pragma unroll
        for (int i = 0; i < 2; i++)
            if (wanted[i] && !is_tail[i])
                halves[i] = reinterpret_cast<const uint4 *>(start - skew())[i];
    }

    /* Those outside the line are garbage. */
    DEVICE uint4 bytes(const char *end)
    {
        if (is_tail[0] || is_tail[1]) {
            const uint4 tail = load_tail(end);
            halves[0] = is_tail[0] ? tail : halves[0], halves[1] = tail;
        }
        return shift_together(halves[0], halves[1], skew());
    }
};
