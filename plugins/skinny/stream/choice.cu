/* Proposes a few configs that load all multiprocessors evenly, and takes the one with the lowest estimate. */
#include "plugins/common/launch.cuh"
#include "plugins/common/split_k/partials.h"
#include "plugins/skinny/stream/config.cuh"

#include <limits.h>
#include <math.h>

namespace skinny
{
namespace
{

constexpr int MAX_ROWS = MAX_WARPS * WARP_ROWS, MAX_STAGES = 4, MAX_CLUSTER = 8, MAX_SPLITS = 4096;
constexpr int NARROW_STRIP = 32; /* which spreads a small product over more multiprocessors */

class Chooser
{
    const gemmux_query &query;
    const Geometry &geometry;
    const Config given; /* 0 where the choice is open */
    const int extent, steps;
    const int64_t layers; /* the blocks that have the same rows and k */
    Choice best = { geometry, {}, INFINITY };

    /* A tile holds at least as many rows as a strip is wide. Aligned lines along x are whole sectors, or whole boxes.
     */
    int fit_rows(int rows) const
    {
        rows = round_up(std::max(std::min(rows, extent), geometry.strip), WARP_ROWS);
        if (!geometry.large.k_major && geometry.large.whole_chunks && rows < extent)
            rows =
                rows * geometry.size < 128 ? 1 << log2_up(rows) : round_up(rows * geometry.size, 128) / geometry.size;
        return std::min(rows, MAX_ROWS / std::max(given.k_warps, 1) / WARP_ROWS * WARP_ROWS);
    }

    /* The fewest rows with which all matrices make no more than so many tiles; more than MAX_ROWS if none do. */
    int even_rows(int tiles) const
    {
        return tiles < layers ? INT_MAX : ceil_div(extent, tiles / int(layers));
    }

    /* A block that is meant to have a multiprocessor to itself gets all the warps it can use. Others leave room for
     * the next launch, unless they shift lines, which is work for all the warps that fit. */
    void consider(int rows, int cluster, int splits, int blocks_each)
    {
        Config config = { given.rows ? given.rows : fit_rows(rows), std::max(given.k_warps, 1), given.stages, cluster,
                          splits };
        const int64_t blocks = count_blocks(geometry, config);
        const int sharers = blocks > query.device->processors ? blocks_each : 1;
        const int room = geometry.shifts() ? geometry.variant->resident_warps : MAX_WARPS - 2;
        const int most_warps = blocks_each == 1 ? MAX_WARPS : std::min(room / sharers, MAX_WARPS);
        const int own_steps = ceil_div(steps, config.k_shares());
        while (!given.k_warps && 2 * config.warps() <= most_warps && config.k_warps < own_steps)
            config.k_warps *= 2;
        const int most_stages = config.warps() == MAX_WARPS || geometry.shifts() ? 2
                                : config.warps() * blocks_each > 8               ? 3
                                                                                 : MAX_STAGES;
        if (!given.stages)
            config.stages = std::clamp(ceil_div(own_steps, config.k_warps), 2, most_stages);
        if (config.rows < geometry.strip || config.warps() > MAX_WARPS || blocks > INT_MAX)
            return;

        int bytes;
        while ((bytes = shared_bytes(geometry, config)) + STATIC_SHARED_BYTES > query.device->shared_bytes) {
            if (!given.stages && config.stages > 2)
                config.stages--;
            else if (!given.k_warps && config.k_warps > 1)
                config.k_warps /= 2;
            else
                return;
        }
        if (splits > 1 && !gemmux_partials_fit(query.problem, splits, query.workspace_limit))
            return;
        const float microseconds = estimate(query, geometry, config, bytes);
        if (microseconds < best.microseconds)
            best = { geometry, config, microseconds };
    }

    /* Tall tiles have one warp along k, and so read short pieces of many lines. More waves may be quicker. */
    void consider_longer_lines(int rows, int splits)
    {
        if (rows <= MAX_ROWS / 2)
            consider(rows, 1, splits, 1);
        if (geometry.large.k_major && geometry.strip <= WARP_ROWS / 2)
            consider(WARP_ROWS, 1, splits, 2);
    }

    /* A larger cluster makes tiles taller, so that the small operand is read less often. Returns false once that
     * gains nothing more. */
    bool consider_cluster(int cluster, int splits)
    {
        int rows = 0;
        for (int blocks_each = 1; blocks_each <= 2; blocks_each++) {
            rows = even_rows(usable_processors(query.device->processors, cluster) * blocks_each / (cluster * splits));
            if (rows <= MAX_ROWS)
                consider(rows, cluster, splits, blocks_each);
            else if (cluster == 1 || given.cluster) /* several waves, in which blocks that end early make room */
                consider(ceil_div(extent, ceil_div(extent, 128 / blocks_each)), cluster, splits, blocks_each);
        }
        if (cluster == 1 && rows > 64 && steps >= 16)
            consider_longer_lines(rows, splits);
        if (geometry.shifts())
            return rows < 4 * std::max(geometry.strip, 32) && steps > cluster * splits;
        return rows < 64 && steps >= 4 * cluster * splits;
    }

    /* Where even the tiles that suit best are few, splits of k fill the GPU. */
    void consider_splits(int most_rows, int blocks_each)
    {
        const int rows = given.rows ? given.rows : fit_rows(ceil_div(extent, ceil_div(extent, most_rows)));
        const int cluster = std::max(given.cluster, 1);
        const int64_t blocks = ceil_div(extent, rows) * layers * cluster;
        const int splits = int(std::min<int64_t>(query.device->processors * blocks_each / blocks, steps / 4));
        if (splits > 1)
            consider(rows, cluster, splits, blocks_each);
    }

    /* Blocks that shift lines hide each other's barriers, so several should share a multiprocessor, and fill it. */
    void consider_shifting_splits()
    {
        consider_splits(MAX_ROWS, 1);
        for (int blocks_each = 2; blocks_each <= 3 && !given.cluster; blocks_each++) {
            const int slots = query.device->processors * blocks_each;
            const int most_rows = geometry.variant->resident_warps / blocks_each * WARP_ROWS;
            for (const int rows : { most_rows, most_rows / 2 }) {
                const int splits =
                    int(std::min<int64_t>(slots / (ceil_div(extent, fit_rows(rows)) * layers), steps / 4));
                if (splits > 1)
                    consider(even_rows(slots / splits), 1, splits, blocks_each);
            }
        }
    }

  public:
    Chooser(const gemmux_query &query, const Geometry &geometry, const Config &given)
        : query(query), geometry(geometry), given(given), extent(int(geometry.large.extent)),
          steps(int(ceil_div(geometry.k * geometry.size, STEP_BYTES))), layers(geometry.batches * geometry.strips)
    {
    }

    Choice choose()
    {
        const int splits = std::max(given.splits, 1);
        const int last_cluster = given.cluster ? given.cluster : query.device->sm >= 90 ? MAX_CLUSTER : 1;
        for (int cluster = std::max(given.cluster, 1); cluster <= last_cluster; cluster *= 2)
            if (!consider_cluster(cluster, splits))
                break;
        if (!given.splits && steps >= 32) {
            consider_splits(128, 1);
            consider_splits(64, 2);
            if (geometry.shifts())
                consider_shifting_splits();
        }
        return best;
    }
};

} // namespace

const char *param_refusal(const gemmux_query &query)
{
    const auto exceeds = [&](int param, int most) { return query.params[param] < 0 || query.params[param] > most; };
    if (exceeds(ROWS_PARAM, MAX_ROWS) || query.params[ROWS_PARAM] % WARP_ROWS != 0)
        return "tile must be a multiple of 16, up to 256";
    if (exceeds(K_WARPS_PARAM, MAX_WARPS))
        return "warps_k must be at most 16";
    if (exceeds(STAGES_PARAM, MAX_STAGES) || query.params[STAGES_PARAM] == 1)
        return "stages must be 2, 3 or 4";
    if (exceeds(CLUSTER_PARAM, query.device->sm >= 90 ? MAX_CLUSTER : 1))
        return "cluster_k must be at most 8, and 1 before SM 90";
    return exceeds(SPLITS_PARAM, MAX_SPLITS) ? "split_k must be at most 4096" : nullptr;
}

Choice choose(const gemmux_query &query, const Geometry &geometry)
{
    const int64_t *params = query.params;
    const Config given = { int(params[ROWS_PARAM]), int(params[K_WARPS_PARAM]), int(params[STAGES_PARAM]),
                           int(params[CLUSTER_PARAM]), int(params[SPLITS_PARAM]) };
    const Choice widest = Chooser(query, geometry, given).choose();
    if (!geometry.shifts() || geometry.strip <= NARROW_STRIP)
        return widest;
    Geometry narrower = geometry;
    narrower.cut_into_strips(NARROW_STRIP);
    const Choice narrow = Chooser(query, narrower, given).choose();
    return narrow.microseconds < widest.microseconds ? narrow : widest;
}

} // namespace skinny
