/* Copies between plain matrices, seen as lines of contiguous bytes that move in 16-byte units. */
#pragma once

#include "plugins/common/divisor.cuh"
#include "plugins/pack/pack.cuh"

constexpr int UNIT = 16;

constexpr uint64_t PLAIN_FEATURES = (GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_F64 + 1) - GEMMUX_FEATURE_TYPE(GEMMUX_F16)) |
                                    GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BATCH_MODES;

struct Lines {
    char *planes[2];
    int64_t pitch, batch_pitch[GEMMUX_BATCH_MODES]; /* bytes */
};

/* blockIdx.x counts the blocks of one matrix, then the batch modes; blockIdx.y is the plane. */
struct PlainCopy {
    Lines from, to;
    int64_t line_bytes; /* of the source */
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

/* Sixteen bytes of a line, from any address. Loading comes apart from using, so that many loads can be in flight. */
class Unit
{
    uint4 low = {}, high = {};
    int shift = 0;

  public:
    /* Bytes outside the line are never read, and come out as zeros. */
    __device__ __forceinline__ void load(const char *line, int64_t offset, int64_t length)
    {
        const int skew = reinterpret_cast<uintptr_t>(line + offset) % UNIT;
        if (offset >= skew && offset - skew + (skew ? 2 : 1) * UNIT <= length) {
            const uint4 *aligned = reinterpret_cast<const uint4 *>(line + offset - skew);
            low = aligned[0];
            if (skew)
                high = aligned[1];
            shift = skew;
        } else if (offset < length) {
            uint32_t words[4] = {};
#pragma unroll
            for (int i = 0; i < UNIT; i++)
                if (offset + i >= 0 && offset + i < length)
                    words[i / 4] |= uint32_t(uint8_t(line[offset + i])) << i % 4 * 8;
            low = { words[0], words[1], words[2], words[3] };
        }
    }

    __device__ __forceinline__ uint4 bytes() const
    {
        uint32_t words[] = { low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w };
#pragma unroll
        for (int i = 0; i < 6; i++)
            words[i] = shift & 8 ? words[i + 2] : words[i];
#pragma unroll
        for (int i = 0; i < 5; i++)
            words[i] = shift & 4 ? words[i + 1] : words[i];
        const auto word = [&](int i) { return __funnelshift_r(words[i], words[i + 1], shift * 8); };
        return { word(0), word(1), word(2), word(3) };
    }
};
