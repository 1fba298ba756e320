/* The tiles of a layer, dense or grouped. In these kernels A holds the weights, so m counts outputs and n tokens.
 *
 * Each group's tokens are cut into equal strips, and each strip into tiles. The host knows only the total of a grouped
 * product, so every warp that needs a tile finds it in the offsets itself. */
#pragma once

#include "plugins/common/launch.cuh"
#include "plugins/common/numeric/divisor.cuh"

#include <math.h>

namespace layer
{

constexpr int64_t MAX_SIDE = 1 << 28, MAX_TILES = 1 << 30;

struct Tile {
    int group;
    int m, n, n_count;
    int k, k_end;
};

struct Tiling {
    const int32_t *offsets; /* NULL in a dense product */
    const int32_t *gather;
    gemmux_ragged ragged;
    int groups, m, n, k, gather_extent;
    int tile_m, n_step; /* a strip starts a multiple of `n_step`, a power of two, into its group */
    Divisor tile_n;     /* the widest strip */
    Divisor tiles_m, strips;
    int band; /* so many strips take each tile of the weights at about the same time */
    Divisor band_tiles;
    int most_tiles; /* whatever the offsets are */

    static int64_t most_strips(const gemmux_problem &problem, int tile_n)
    {
        const int64_t groups = std::min(problem.batch[0], problem.n);
        return problem.ragged == GEMMUX_RAGGED_N ? groups + (problem.n - groups) / tile_n
                                                 : problem.batch[0] * ceil_div(problem.n, tile_n);
    }

    static Tiling of(const gemmux_problem &problem, int tile_m, int tile_n, int n_step)
    {
        constexpr int BAND_TOKENS = 2048; /* with which the tiles that run at once cover about a square */
        const int64_t tiles_m = ceil_div(problem.m, tile_m), strips = ceil_div(problem.n, tile_n);
        const int band = int(ceil_div(strips, ceil_div(problem.n, BAND_TOKENS)));
        return { nullptr,
                 nullptr,
                 problem.ragged,
                 int(problem.batch[0]),
                 int(problem.m),
                 int(problem.n),
                 int(problem.k),
                 int(problem.gather_extent),
                 tile_m,
                 std::min(n_step, tile_n),
                 Divisor::of(tile_n),
                 Divisor::of(tiles_m),
                 Divisor::of(strips),
                 band,
                 Divisor::of(band * tiles_m),
                 int(tiles_m * most_strips(problem, tile_n)) };
    }

    void bind(const gemmux_problem &problem, const gemmux_args &args)
    {
        offsets = problem.ragged ? args.offsets : nullptr;
        gather = problem.gathered ? args.gather : nullptr;
    }

    __host__ __device__ int strip_width(uint32_t tokens, uint32_t count) const
    {
        return (ceil_div(tokens, count) + n_step - 1) & -n_step;
    }

    /* A bad index must not lead outside the factor. */
    DEVICE uint32_t within_factor(int index) const
    {
        return min(uint32_t(index), uint32_t(gather_extent - 1));
    }

    /* Where a token of a product with a ragged n lies in B. */
    DEVICE uint32_t place_of(int token) const
    {
        return gather && ragged == GEMMUX_RAGGED_N ? within_factor(gather[token]) : token;
    }
};

/* Why a problem cannot be tiled so, or NULL. No tile is smaller than 8 x 8. */
inline const char *tiling_refusal(const gemmux_problem &problem)
{
    if (problem.batch[0] > 1 && !problem.ragged)
        return "it takes no batch but groups";
    if (problem.ragged == GEMMUX_RAGGED_M || problem.gated == GEMMUX_FACTOR_B)
        return "the weights must be A, and the tokens B";
    if (std::max({ problem.m, problem.n, problem.k, problem.batch[0], problem.gather_extent }) > MAX_SIDE ||
        ceil_div(problem.m, 8) * Tiling::most_strips(problem, 8) > MAX_TILES)
        return "it is too large for indices of 32 bits";
    return nullptr;
}

/* Why A and B cannot be read in units of 16 bytes, or NULL. */
inline const char *alignment_refusal(const gemmux_problem &problem)
{
    for (const gemmux_operand *operand : { &problem.a, &problem.b }) {
        const bool is_a = operand == &problem.a, is_along_k = bool(gemmux_operand_is_transposed(operand)) == is_a;
        const int64_t length = is_along_k ? problem.k : is_a ? problem.m : problem.n;
        if (gemmux_operand_align(operand) < 16 || length * gemmux_type_bits(operand->type) % 128 != 0)
            return "every line of A and B must start and end on 16 bytes";
        if (gemmux_operand_ld(operand) > MAX_SIDE || operand->batch_stride[0] >= int64_t(1) << 38)
            return "a stride of A or B is too long";
    }
    return nullptr;
}

inline bool is_for_training(const gemmux_problem &problem)
{
    return problem.features & (GEMMUX_FEATURE_AUX | GEMMUX_FEATURE_D_SUM);
}

/* A kernel that sets an order must take every problem of its kind, and these the adapter could not repack for it. */
inline const char *invariance_refusal(const gemmux_problem &problem)
{
    const bool is_invariant = problem.features & GEMMUX_FEATURE_BATCH_INVARIANT;
    return is_invariant && (problem.gated || problem.ragged == GEMMUX_RAGGED_K || is_for_training(problem))
               ? "it is not batch invariant with a gate, aux, sums or groups along k"
               : nullptr;
}

/* The groups of a product with a ragged n that should have tokens, if routing is about even. */
inline double likely_groups(const gemmux_problem &problem)
{
    const double groups = double(problem.batch[0]);
    return problem.ragged == GEMMUX_RAGGED_N ? std::max(1.0, groups * -expm1(-double(problem.n) / groups)) : groups;
}

inline double likely_strips(const gemmux_problem &problem, int tile_n)
{
    const double groups = likely_groups(problem), n = double(problem.n);
    return groups * (problem.ragged == GEMMUX_RAGGED_N ? std::max(1.0, n / groups / tile_n + 0.5) : ceil(n / tile_n));
}

/* A whole warp's walk through the tiles, in ascending order. Its lanes look at 32 groups at a time. */
class TileFinder
{
    const Tiling &tiling;

    /* Where a walk through the large groups, or through the others, has got to. */
    struct Cursor {
        int first_group = 0, strips_before = 0;
    };
    Cursor among_small, among_large;
    uint32_t large_share = 0; /* of all tiles, in units of 2^-31 */

    /* With more tokens than this the tensor cores bound a group, and with fewer the memory does. */
    static constexpr int MOST_IN_SMALL_GROUP = 256;

    struct Span {
        int first, count;
    };

    /* It lies within `extent`, whatever the offsets hold. */
    DEVICE Span span_of(int group, int extent) const
    {
        if (group >= tiling.groups)
            return { 0, 0 };
        const int first = group == 0 ? 0 : tiling.offsets[group - 1], end = tiling.offsets[group];
        const int clamped = min(max(first, 0), extent);
        return { clamped, min(max(end, clamped), extent) - clamped };
    }

    DEVICE int strips_of(int tokens) const
    {
        tokens += tiling.tile_n.value - 1;
        tiling.tile_n.take(tokens);
        return tokens;
    }

    /* Turns `strip` into its index within its group. */
    DEVICE bool find_group(bool is_large, int &strip, int &group, Span &tokens)
    {
        auto [first_group, strips_before] = is_large ? Cursor(among_large) : Cursor(among_small);
        const int lane = threadIdx.x % 32;
        for (; first_group < tiling.groups; first_group += 32) {
            const Span own = span_of(first_group + lane, tiling.n);
            const int strips =
                large_share == 0 || is_large == (own.count > MOST_IN_SMALL_GROUP) ? strips_of(own.count) : 0;
            int end = strips;
#pragma unroll
            for (int distance = 1; distance < 32; distance *= 2) {
                const int earlier = __shfl_up_sync(~0U, end, distance);
                end += lane >= distance ? earlier : 0;
            }
            const int owner = __popc(__ballot_sync(~0U, strips_before + end <= strip));
            if (owner < 32) {
                group = first_group + owner;
                strip -= strips_before + __shfl_sync(~0U, end - strips, owner);
                tokens = { __shfl_sync(~0U, own.first, owner), __shfl_sync(~0U, own.count, owner) };
                among_large = is_large ? Cursor{ first_group, strips_before } : among_large;
                among_small = is_large ? among_small : Cursor{ first_group, strips_before };
                return true;
            }
            strips_before += __shfl_sync(~0U, end, 31);
        }
        return false;
    }

  public:
    DEVICE explicit TileFinder(const Tiling &tiling) : tiling(tiling)
    {
    }

    /* Spreads the tiles of the large groups evenly among the others, which keeps the tensor cores and the memory busy
     * at the same time. For a ragged n, before the first tile is found. */
    DEVICE void mix_groups()
    {
        uint32_t large = 0, all = 0;
#pragma unroll 1
        for (int group = threadIdx.x % 32; group < tiling.groups; group += 32) {
            const int tokens = span_of(group, tiling.n).count;
            const uint32_t strips = strips_of(tokens);
            all += strips, large += tokens > MOST_IN_SMALL_GROUP ? strips : 0;
        }
        large = __reduce_add_sync(~0U, large), all = __reduce_add_sync(~0U, all);
        large_share = large > 0 && large < all ? uint32_t(ceil_div(uint64_t(large) << 31, all)) : 0;
    }

    /* False past the last tile. */
    DEVICE bool find(int index, Tile &tile)
    {
        if (index >= tiling.most_tiles)
            return false;
        const auto large_before = [&](uint64_t end) { return int(end * large_share >> 31); };
        const bool is_large = large_before(index + 1) > large_before(index);
        int strip = is_large ? large_before(index) : index - large_before(index);
        const int in_strip = tiling.tiles_m.take(strip);
        Span tokens{ 0, tiling.n }, depth{ 0, tiling.k };
        tile.group = 0;
        if (tiling.ragged == GEMMUX_RAGGED_N && !find_group(is_large, strip, tile.group, tokens))
            return false;
        if (tiling.ragged == GEMMUX_RAGGED_K) {
            tile.group = strip;
            strip = tiling.strips.take(tile.group);
            depth = span_of(tile.group, tiling.k);
        }
        tile = { tile.group,  in_strip * tiling.tile_m, tokens.first, tokens.count,
                 depth.first, depth.first + depth.count };

        const uint32_t strips = strips_of(tokens.count);
        if (strips == 1)
            return true;
        int band = strip * tiling.tiles_m.value + in_strip;
        const uint32_t in_band = tiling.band_tiles.take(band),
                       height = min(tiling.band, int(strips) - band * tiling.band);
        const int width = tiling.strip_width(tokens.count, strips);
        const int passed = (band * tiling.band + in_band % height) * width;
        tile.m = in_band / height * tiling.tile_m;
        tile.n += passed;
        tile.n_count = min(width, tokens.count - passed);
        return true;
    }
};

} // namespace layer
