#include "plugins/common/hopper/choice.cuh"

#include <algorithm>

namespace hopper
{

double estimate(const Variant &variant, const gemmux_query &query, const Tiling &tiling, const Choice &choice)
{
    const gemmux_problem &problem = *query.problem;
    const Shape &shape = variant.shape;
    const int cluster = choice.cluster();
    const int64_t slots = (cluster <= 2 ? query.device->processors : query.device->processors - 12) / cluster;
    const int64_t units = tiling.units(choice), waves = ceil_div(units, slots);
    const double active = double(units) * cluster / waves;
    const double products = shape.planes * shape.planes;
    const double mma = products * shape.rows() * std::max(shape.columns / 32., (64 + shape.columns) / 56.);
    const double l2 = active * shape.planes * STEP_BYTES *
                      (shape.rows() / choice.cluster_y + shape.columns / choice.cluster_x) / 5000;
    const double step = std::max({ mma, shape.stage_bytes() / 56., l2 }) + 0.1 * l2;
    const double area = double(shape.planes) * shape.rows() * shape.columns;
    const double tile = ceil_div(tiling.steps, choice.cluster_k * choice.parts) * step + 300 + area / 24 +
                        (choice.cluster_k > 1 ? 1000 + area / 8 : 0);
    const double bytes = double(tiling.batches) * shape.planes *
                         (double(problem.m + problem.n) * problem.k * gemmux_type_size(problem.a.type) +
                          double(problem.m) * problem.n * gemmux_type_size(problem.d.type));
    const double busy = waves * tile / 1600, memory = bytes / 2.9e6;
    const double reduce =
        choice.parts > 1 ? 2 + double(problem.m) * problem.n * tiling.batches * (choice.parts + 2) * 4 / 2e6 : 0;
    return 2 + std::max(busy, memory) + 0.1 * std::min(busy, memory) + reduce;
}

} // namespace hopper
