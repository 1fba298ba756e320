#include "plugins/common/hopper/host/choice.cuh"

#include "plugins/common/orders.h"
#include "plugins/common/split_k/partials.h"

#include <initializer_list>
#include <math.h>

namespace hopper
{
namespace
{

constexpr int MAX_CLUSTER = 8; /* larger ones are not portable */

const int64_t sides[] = { 1, 2, 4, 0 }, depths[] = { 1, 2, 3, 4, 8, 0 }, split_values[] = { 1, 2, 5, 16, 0 };
const int64_t rings[] = { 2, 3, 6, 0 }, bands[] = { 1, 3, 8, 16, 0 };
const gemmux_param params[] = {
    { sizeof(gemmux_param), "cluster_m", "blocks along m that share their loads of B: 1, 2 or 4", sides },
    { sizeof(gemmux_param), "cluster_n", "blocks along n that share their loads of A: 1, 2 or 4", sides },
    { sizeof(gemmux_param), "cluster_k", "blocks that split k and add up through shared memory", depths },
    { sizeof(gemmux_param), "split_k", "parts of k that a second kernel adds up in the workspace", split_values },
    { sizeof(gemmux_param), "stages", "steps of k that shared memory holds", rings },
    { sizeof(gemmux_param), "band", "the width, in clusters, of the bands in which tiles are taken", bands },
};

int most_stages(const TileShape &shape, int shared_bytes)
{
    return std::min(MAX_STAGES, (shared_bytes - shape.shared_bytes(0)) / shape.stage_bytes());
}

bool is_side(int64_t blocks)
{
    return blocks == 0 || blocks == 1 || blocks == 2 || blocks == 4;
}

/* Calls `visit` with the value that a param forces, or else with each of its candidates. */
template <class Visit>
void for_each(int64_t forced, std::initializer_list<int> candidates, Visit visit)
{
    if (forced)
        return visit(int(forced));
    for (const int candidate : candidates)
        visit(candidate);
}

} // namespace

const gemmux_param *const PARAMS[] = {
    &params[0], &params[1], &params[2], &params[3], &params[4], &params[5], nullptr
};

const char *choose(const Variant &variant, const gemmux_query &query, Choice *best)
{
    const gemmux_problem &problem = *query.problem;
    const TileShape &shape = variant.shape;
    const Tiling tiling(variant, problem);
    const int64_t *forced = query.params;
    const int64_t forced_x = variant.for_x(forced[CLUSTER_M], forced[CLUSTER_N]);
    const int64_t forced_y = variant.for_y(forced[CLUSTER_M], forced[CLUSTER_N]);
    const int stages = most_stages(shape, std::min(query.device->shared_bytes, MAX_SHARED_BYTES));

    if (double(tiling.x) * double(tiling.y) * double(tiling.batches) * double(std::max<int64_t>(forced[SPLIT_K], 1)) >
        1 << 27)
        return "it has more than 2^27 tiles";
    if (!is_side(forced_x) || !is_side(forced_y) || forced[CLUSTER_K] < 0 || forced[CLUSTER_K] > MAX_CLUSTER ||
        forced[SPLIT_K] < 0 || forced[STAGES] < 0 || forced[STAGES] == 1 || forced[STAGES] > stages || forced[BAND] < 0)
        return "a param is out of range";

    const int64_t tiles = tiling.x * tiling.y * tiling.batches;
    const int processors = query.device->processors;
    const int64_t whole_k = gemmux_is_batch_invariant(&problem);
    const int64_t forced_k = forced[CLUSTER_K] ? forced[CLUSTER_K] : whole_k;
    const int64_t forced_splits = forced[SPLIT_K] ? forced[SPLIT_K] : whole_k;
    Choice choice{};
    choice.stages = shape.fits_twice() && tiles >= 2 * processors ? most_stages(shape, HALF_SHARED_BYTES) : stages;
    if (forced[STAGES])
        choice.stages = int(forced[STAGES]);
    const Model model(variant, query, tiling, choice.stages);
    double to_beat = query.microseconds_to_beat > 0 ? query.microseconds_to_beat : INFINITY;
    *best = {};
    const auto consider = [&] {
        const int own_subtiles = ceil_div(shape.groups * shape.subtiles() / shape.planes, choice.cluster_k);
        const bool messages_fit =
            choice.stages * shape.stage_bytes() >= own_subtiles * (choice.cluster_k - 1) * shape.planes * SUBTILE_BYTES;
        if (choice.cluster() > MAX_CLUSTER || int64_t(choice.cluster_k) * choice.splits > tiling.steps ||
            (choice.cluster_k > 1 && !messages_fit))
            return;
        if (choice.splits > 1 &&
            (shape.planes > 1 || !gemmux_partials_fit(&problem, choice.splits, query.workspace_limit)))
            return;
        choice.microseconds = model.estimate(choice, to_beat);
        if (best->splits == 0 || choice.microseconds < to_beat)
            *best = choice;
        to_beat = std::min(to_beat, choice.microseconds);
    };
    const auto consider_sides = [&](int cluster_k, auto splits_for_sides) {
        for_each(forced_x, { 1, 2 }, [&](int cluster_x) {
            for_each(forced_y, { 1, 2 }, [&](int cluster_y) {
                if ((!forced_x && cluster_x > tiling.x) || (!forced_y && cluster_y > tiling.y))
                    return;
                choice.cluster_x = cluster_x, choice.cluster_y = cluster_y, choice.cluster_k = cluster_k,
                choice.splits = 1;
                choice.splits = splits_for_sides();
                consider();
            });
        });
    };
    const int splits = forced_splits ? int(forced_splits) : 1;
    const bool is_free = !(forced_x | forced_y | forced[CLUSTER_K] | forced[SPLIT_K]);
    for_each(forced_k, { 1, 2, 3, 4, 8 }, [&](int cluster_k) {
        if (!forced_k && cluster_k > 1 && tiles * cluster_k > 2 * processors)
            return;
        if (!is_free || model.may_beat(cluster_k, to_beat))
            consider_sides(cluster_k, [&] { return splits; });
    });
    if (!forced_splits && forced_k <= 1 && 2 * tiles <= processors && (!is_free || model.may_beat_by_split_k(to_beat)))
        consider_sides(1, [&] {
            const int usable = usable_processors(processors, choice.cluster());
            return int(std::clamp<int64_t>(usable / (tiling.units(choice) * choice.cluster()), 1, tiling.steps));
        });
    if (best->splits == 0 && is_free) /* it loses, but could run */
        *best = { 1, 1, 1, 1, choice.stages, 1, false, to_beat };
    if (best->splits == 0)
        return "its params ask for a cluster above 8 blocks, or for a split that k or memory cannot hold";
    const int64_t band =
        forced[BAND] ? forced[BAND] : default_band(shape.rows() * best->cluster_x, tiling.y * shape.columns);
    best->band = int(std::min(band, ceil_div(tiling.x, best->cluster_x)));
    /* Small tiles wait for memory, and need all their stages for that unless another tile follows. */
    best->staggers =
        best->cluster_k == 1 && (shape.accumulators() > 64 || tiling.units(*best) * best->cluster() > processors);
    return nullptr;
}

} // namespace hopper
