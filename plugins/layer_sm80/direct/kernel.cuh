/* A layer on few tokens, whose time is that of reading its weights. They go from memory straight into mma.sync, with no
 * shared memory, barrier or tensor map on the way.
 *
 *              warp 0   warp 1   warp 2   warp 0
 *            +--------+--------+--------+--------+     A block has 16 or 32 rows of the weights, and 8 or 16 tokens.
 *     row g  |0123 0123|       |        |        |     Its warps take the rows' lines of 128 bytes in turn, and add up
 *            +--------+--------+--------+--------+     at the end. Lane (g, t) reads pieces t and t + 4 of a line.
 *
 * A lane's codes are not those that mma.sync expects of it, but any order of k will do that the tokens share.
 * In a gated product, rows 8 to 15 of each 16 are the gate's. A and B are aligned to 16 bytes, and so are their ends.
 */
#pragma once

#include "plugins/common/layer/auxiliary.cuh"
#include "plugins/common/layer/codes.cuh"
#include "plugins/common/ptx/mma.cuh"

namespace layer::direct
{

constexpr int LINE_BYTES = 128, PIECE_BYTES = 16, PIECES = 2;

__host__ __device__ constexpr int max_warps(int rows, int tokens)
{
    return rows == 32 && tokens == 8 ? 16 : 8;
}

/* Of the largest block, on a multiprocessor. That sets the registers: 80 for 16 rows, and else 128 if they suffice. */
__host__ __device__ constexpr int resident(gemmux_type codes, int rows, int tokens)
{
    return rows == 16 ? 3 : tokens == 16 && codes != GEMMUX_U4B8 ? 2 : 1;
}

struct Params {
    Tiling tiling;
    const char *a[2], *b;
    Eviction eviction; /* of the weights */
    int64_t a_group_stride;
    uint32_t a_pitch, b_pitch;
    int row_bytes;
    GroupScales groups;
    Epilogue epilogue;
    Aux aux;
};

using Kernel = void (*)(Params);

/* The warps' sums, with a line for each token. */
__host__ __device__ constexpr int sums_pitch(int rows)
{
    return rows + 4;
}

template <gemmux_type CODES, gemmux_type TYPE, int ROWS, int TOKENS>
class Warp
{
    using Decode = Decoder<CODES, TYPE>;
    static constexpr int OWN_ROWS = ROWS / 8, OWN_TOKENS = TOKENS / 8, OCTETS = PIECE_BYTES / Decode::bits;
    using Sums = float[ROWS / 16][OWN_TOKENS][4];

    const Params &params;
    const int group;
    uint32_t outputs[OWN_ROWS];
    const char *rows[OWN_ROWS], *tokens[OWN_TOKENS];

    struct Piece {
        uint32_t words[OWN_ROWS][4], scales[OWN_ROWS], zero_points[OWN_ROWS];
    };

    /* Past the end, codes repeat the last piece, and meet tokens of zero. 16-bit weights could be infinite. */
    DEVICE void fetch(int byte, Piece &piece) const
    {
        const uint32_t within = min(byte, params.row_bytes - PIECE_BYTES);
#pragma unroll
        for (int row = 0; row < OWN_ROWS; row++)
            ld_global_16_or_zero(CODES != TYPE || byte < params.row_bytes, piece.words[row], rows[row] + within,
                                 params.eviction);
        if constexpr (Decode::has_factors)
            fetch_factors(2 * within >> params.groups.shift, piece);
    }

    DEVICE void fetch_factors(uint32_t entry, Piece &piece) const
    {
        const GroupScales &groups = params.groups;
        const auto fetch_scales = [&](auto unit) {
#pragma unroll
            for (int row = 0; row < OWN_ROWS; row++)
                piece.scales[row] = *in_global(reinterpret_cast<const decltype(unit) *>(
                    groups.scales_of(group, materialize(outputs[row]), row % 2) +
                    entry * (CODES == GEMMUX_U4B8 ? 2 : 1)));
        };
        if (CODES == GEMMUX_E2M1 && groups.type == GEMMUX_E8M0)
            fetch_scales(uint8_t());
        else if (groups.type != GEMMUX_NO_TYPE)
            fetch_scales(uint16_t());
        if (CODES == GEMMUX_U4B8 && groups.has_zero_points) {
#pragma unroll
            for (int row = 0; row < OWN_ROWS; row++)
                piece.zero_points[row] =
                    uint8_t(*in_global(groups.zero_point_byte(group, materialize(outputs[row]), entry, row % 2)));
        }
    }

    /* The tokens' values that go with an octet of the piece at `byte`. */
    DEVICE void fetch(int byte, int octet, uint32_t (&values)[OWN_TOKENS][4]) const
    {
#pragma unroll
        for (int token = 0; token < OWN_TOKENS; token++)
            ld_global_16_or_zero(byte < params.row_bytes, values[token],
                                 tokens[token] + uint32_t(byte * OCTETS) + octet * PIECE_BYTES);
    }

    template <bool SCALES>
    static DEVICE uint32_t weight_pair(const uint32_t (&words)[4], int octet, int index, Factors factors)
    {
        if constexpr (Decode::bits == 4)
            return Decode::template distant_pair<SCALES>(words[octet], octet, index, factors);
        else if constexpr (Decode::bits == 8)
            return Decode::pair(words, octet, Decode::selector(index), factors);
        else
            return words[index];
    }

    static DEVICE uint32_t token_pair(const uint32_t (&octet)[4], int index)
    {
        return Decode::bits == 4 ? prmt(octet[index / 2], octet[index / 2 + 2], index % 2 ? 0x7632 : 0x5410)
                                 : octet[index];
    }

    template <bool SCALES>
    DEVICE void multiply(int byte, const Piece &piece, const Factors (&factors)[OWN_ROWS], Sums &into) const
    {
        constexpr int AHEAD = OWN_TOKENS == 1 ? OCTETS : 1; /* for which there are registers */
        uint32_t values[OCTETS][OWN_TOKENS][4];
#pragma unroll
        for (int octet = 0; octet < AHEAD; octet++)
            fetch(byte, octet, values[octet]);
#pragma unroll
        for (int slice = 0; slice < 2 * OCTETS; slice++) {
            const int octet = slice / 2, first = slice % 2 * 2;
            if (first == 0 && octet + AHEAD < OCTETS)
                fetch(byte, octet + AHEAD, values[octet + AHEAD]);
#pragma unroll
            for (int tile = 0; tile < ROWS / 16; tile++) {
                uint32_t pairs[4];
#pragma unroll
                for (int i = 0; i < 4; i++)
                    pairs[i] = weight_pair<SCALES>(piece.words[2 * tile + i % 2], octet, first + i / 2,
                                                   factors[2 * tile + i % 2]);
#pragma unroll
                for (int token = 0; token < OWN_TOKENS; token++)
                    mma<TYPE>(into[tile][token], pairs, token_pair(values[octet][token], first),
                              token_pair(values[octet][token], first + 1));
            }
        }
    }

    /* Where the four lanes of a row have the same scale, it is cheaper to scale their sums than their weights. */
    template <bool SCALES_SUMS>
    DEVICE void add(int byte, const Piece &piece)
    {
        Factors factors[OWN_ROWS] = {};
#pragma unroll
        for (int row = 0; row < OWN_ROWS && Decode::has_factors; row++)
            factors[row] = Decode::factors(params.groups.type, piece.scales[row],
                                           piece.zero_points[row] >> (threadIdx.x & 4) & 15);
        if constexpr (SCALES_SUMS) {
            Sums unscaled = {};
            multiply<false>(byte, piece, factors, unscaled);
#pragma unroll
            for (int i = 0; i < ROWS * TOKENS / 32; i++) {
                const int tile = i / 4 / OWN_TOKENS, token = i / 4 % OWN_TOKENS;
                sums[tile][token][i % 4] +=
                    unscaled[tile][token][i % 4] * Decode::scale_of(factors[2 * tile + i / 2 % 2]);
            }
        } else {
            multiply<true>(byte, piece, factors, sums);
        }
    }

    /* Each piece is fetched anew as soon as it has served, so one is always on its way. */
    template <bool SCALES_SUMS>
    DEVICE void take_lines()
    {
        constexpr int APART = LINE_BYTES / PIECES;
        const int first = threadIdx.x / 32 * LINE_BYTES, stride = blockDim.x / 32 * LINE_BYTES,
                  own = threadIdx.x % 4 * PIECE_BYTES;
        Piece pieces[PIECES];
#pragma unroll
        for (int i = 0; i < PIECES; i++) {
#pragma unroll
            for (int row = 0; row < OWN_ROWS; row++)
                pieces[i].scales[row] = Decode::NO_SCALES, pieces[i].zero_points[row] = Decode::NO_ZERO_POINTS;
            fetch(first + own + i * APART, pieces[i]);
        }
#pragma unroll 1
        for (int line = first; line < params.row_bytes; line += stride) {
#pragma unroll
            for (int i = 0; i < PIECES; i++) {
                add<SCALES_SUMS>(line + own + i * APART, pieces[i]);
                if (line + stride < params.row_bytes)
                    fetch(line + stride + own + i * APART, pieces[i]);
            }
        }
    }

  public:
    Sums sums = {};

    /* Rows and tokens past the edge repeat the last, and are never stored. */
    DEVICE Warp(const Params &params, const Tile &tile) : params(params), group(tile.group)
    {
        const int g = threadIdx.x % 32 / 4, is_gated = params.epilogue.is_gated;
#pragma unroll
        for (int token = 0; token < OWN_TOKENS; token++)
            tokens[token] = params.b + uint64_t(params.tiling.place_of(tile.n + min(8 * token + g, tile.n_count - 1))) *
                                           params.b_pitch;
#pragma unroll
        for (int row = 0; row < OWN_ROWS; row++) {
            outputs[row] = min(tile.m + 8 * (row >> is_gated) + g, params.tiling.m - 1);
            rows[row] = params.a[row % 2] + group * params.a_group_stride + uint64_t(outputs[row]) * params.a_pitch;
        }
    }

    DEVICE void run()
    {
        if (CODES == GEMMUX_U4B8 && params.groups.shift >= 7)
            take_lines<CODES == GEMMUX_U4B8>();
        else
            take_lines<false>();
    }
};

/* A thread finishes one output for some of the tokens. */
template <int ROWS, int TOKENS, bool TAKES_AUX>
DEVICE void finish(const Params &params, const Tile &tile, const float *sums)
{
    const Epilogue &epilogue = params.epilogue;
    const int shift = (ROWS == 32 ? 5 : 4) - epilogue.is_gated, own = threadIdx.x & ((1 << shift) - 1);
    const int row = epilogue.is_gated ? own + (own & 8) : own;
    const Epilogue::Output output = epilogue.output(tile.group, min(tile.m + own, params.tiling.m - 1));
    __syncthreads();
    if (tile.m + own >= params.tiling.m)
        return;

#pragma unroll 1
    for (int token = threadIdx.x >> shift; token < tile.n_count; token += blockDim.x >> shift) {
        float up = 0, gate = 0;
#pragma unroll 4
        for (int warp = 0; warp < int(blockDim.x / 32); warp++) {
            const float *theirs = sums + (warp * TOKENS + token) * sums_pitch(ROWS) + row;
            up += theirs[0];
            gate += theirs[8 * epilogue.is_gated];
        }
        if (TAKES_AUX && !epilogue.is_bare && params.aux.use)
            params.aux.finish(epilogue, params.tiling, output, tile.n + token, up, gate);
        else
            epilogue.finish(params.tiling, output, tile.n + token, up, gate);
    }
}

template <gemmux_type CODES, gemmux_type TYPE, int ROWS, int TOKENS>
__global__ void __launch_bounds__(32 * max_warps(ROWS, TOKENS), resident(CODES, ROWS, TOKENS))
    gemm(const __grid_constant__ Params params)
{
    extern __shared__ float sums[];
    pdl_wait();
    Tile tile;
    if (!TileFinder(params.tiling).find(blockIdx.x, tile))
        return;

    const int warp = threadIdx.x / 32, g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    Warp<CODES, TYPE, ROWS, TOKENS> own(params, tile);
    own.run();

#pragma unroll
    for (int i = 0; i < ROWS * TOKENS / 32; i++) {
        const int rows = i / 4 / (TOKENS / 8), tokens = i / 4 % (TOKENS / 8);
        sums[(warp * TOKENS + 8 * tokens + 2 * t + i % 2) * sums_pitch(ROWS) + 16 * rows + g + i / 2 % 2 * 8] =
            own.sums[rows][tokens][i % 4];
    }
    finish<ROWS, TOKENS, CODES == TYPE>(params, tile, sums);
}

template <gemmux_type TYPE>
Kernel kernel_for(gemmux_type codes, int rows, int tokens)
{
    const auto of_codes = [&](auto known) -> Kernel {
        constexpr gemmux_type CODES = decltype(known)::value;
        return tokens > 8 ? gemm<CODES, TYPE, 32, 16> : rows > 16 ? gemm<CODES, TYPE, 32, 8> : gemm<CODES, TYPE, 16, 8>;
    };
    return codes == TYPE ? of_codes(std::integral_constant<gemmux_type, TYPE>()) : with_codes(codes, of_codes);
}

/* Each type has a file, so that they compile side by side. */
extern template Kernel kernel_for<GEMMUX_F16>(gemmux_type, int, int);
extern template Kernel kernel_for<GEMMUX_BF16>(gemmux_type, int, int);

} // namespace layer::direct
