/* Tries every tile and way to share k, and takes the lowest estimate. */
#include "plugins/skinny/direct_mma/config.cuh"

#include "plugins/common/launch.cuh"
#include "plugins/skinny/cost.cuh"

namespace skinny::mma_tiles
{
namespace
{

const DirectMmaCosts &costs = fitted.direct_mma;

enum { TILE_M, TILE_N, WARPS_K };

const int64_t sides[] = { 32, 16, 0 }, ways[] = { 1, 4, 6, 8, 10, 12, 14, 16, 0 };
const gemmux_param params[] = {
    { sizeof(gemmux_param), "tile_m", "the rows of a warp's tile: 16 or 32", sides },
    { sizeof(gemmux_param), "tile_n", "its columns, likewise", sides },
    { sizeof(gemmux_param), "warps_k", "warps that share a tile's k: 1, or an even number from 4 to 16", ways },
};

/* What a warp's tile takes of A or B, over all of k. A request is for a chunk's part of one line. */
struct Reads {
    float requests, sectors;

    Reads(const gemmux_operand &input, bool mn_major, float rows, float k)
        : requests(mn_major ? k : rows * ceiling(k / SIDE)),
          sectors(mn_major ? k * ceiling(rows / 16) : rows * ceiling(k / 16))
    {
        if (gemmux_operand_ld(&input) <= SIDE)
            requests *= costs.short_line_weight;
    }
};

float estimate(const gemmux_query &query, const Config &config)
{
    const gemmux_problem &problem = *query.problem;
    const gemmux_device &device = *query.device;
    const float m = float(problem.m), n = float(problem.n), k = float(problem.k), batches = float(problem.batch[0]);
    const float rows = std::min(m, float(config.tile_m)), columns = std::min(n, float(config.tile_n));
    const float tiles = float(config.tiles), warps = tiles * float(config.warps_k), chunks = float(config.chunks);
    const float tiles_m = float(config.tiles_m()), tiles_n = float(config.tiles_n());
    const float passes_over_d = problem.beta == GEMMUX_BETA_ZERO ? 1 : 2;
    const bool splits = config.warps_k > 1;
    const bool a_mn_major = !gemmux_operand_is_transposed(&problem.a);
    const bool b_mn_major = gemmux_operand_is_transposed(&problem.b);
    const float transposed = float(a_mn_major + b_mn_major);

    /* What the busiest multiprocessor does. A block's tiles share their inputs through L1. */
    const Reads a(problem.a, a_mn_major, rows, k), b(problem.b, b_mn_major, columns, k);
    const float grid = ceiling(m / (rows * tiles_m)) * ceiling(n / (columns * tiles_n)) * batches;
    const float blocks = ceiling(grid / float(device.processors));
    const float share_of_gpu = grid / blocks / float(device.processors);
    const float warp = costs.warp + chunks * (costs.chunk + transposed * costs.transposed_chunk) + splits * costs.share;
    const float from_l2 =
        (costs.request + costs.crowded_request * share_of_gpu) * (tiles_m * a.requests + tiles_n * b.requests) +
        costs.sector * (tiles_m * a.sectors + tiles_n * b.sectors);
    const float path =
        blocks * (costs.block + warps * warp + from_l2 + tiles * columns * passes_over_d * costs.output_line);

    /* What a warp waits for, in each wave. */
    const float chain = costs.trip + chunks * (costs.chunk_latency + transposed * costs.transposing_latency) +
                        (splits ? costs.shared_sum + costs.shared_term * warps : costs.own_runs);
    const int registers = (splits ? 56 : 70) + 32 * config.chunks; /* each of four schedulers has 512 for a lane */
    const float resident = std::max(float(4 * (512 / registers) / int(warps)), 1.0F);
    const float later_waves = (ceiling(blocks / resident) - 1) * costs.next_wave_share;

    const float inputs = 2 * batches * (m + n) * k, outputs = 2 * batches * m * n;
    const float memory = (inputs + outputs * (costs.output_weight + (passes_over_d - 1) * costs.c_weight)) /
                         (costs.bandwidth_share * 1e3F * float(device.memory_gb_per_s));
    const float slowdown = FITTED_GHZ / float(device.clock_ghz);
    const float running = costs.crowded_trip * std::min(inputs * 1e-6F, 1.0F) + slowdown * chain * (1 + later_waves) +
                          float(soft_max<4>(memory, slowdown * path)) +
                          costs.contention * std::min(memory, slowdown * path);
    return costs.start + std::max(running, slowdown * (chain + grid * BLOCK_START_US));
}

/* Of a block that does not split k. A large D is read up to a quarter faster where blocks take 128 bytes of a column.
 */
int tiles_in_block(const gemmux_query &query, int tile_m, int tile_n)
{
    constexpr int MANY = 7; /* tiles for each multiprocessor */
    const gemmux_problem &problem = *query.problem;
    const int64_t down = ceil_div(problem.m, tile_m), across = ceil_div(problem.n, tile_n);
    const bool is_large = down * across * problem.batch[0] > MANY * query.device->processors;
    const bool few_would_idle = down % 2 == 0 || down > 8;
    return across == 1 ? 1 : is_large && few_would_idle && problem.beta != GEMMUX_BETA_ZERO ? MAX_TILES : 2;
}

template <class Use>
void for_each_value(const gemmux_query &query, int param, Use use)
{
    for (const int64_t *value = params[param].values; *value; value++)
        if (query.params[param] == 0 || query.params[param] == *value)
            use(int(*value));
}

} // namespace

const gemmux_param *const PARAMS[] = { &params[0], &params[1], &params[2], nullptr };

Config choose(const gemmux_query &query)
{
    const int64_t k = query.problem->k;
    Config best = { 0, 0, 0, 0, 0, INFINITY };
    for_each_value(query, WARPS_K, [&](int warps_k) {
        const bool splits = warps_k > 1;
        const int chunks = int(ceil_div(k, SIDE * warps_k));
        const bool fewer_would_do = warps_k > LINES && (warps_k - 2) * chunks * SIDE >= k;
        if (chunks > MAX_CHUNKS || warps_k > most_warps(chunks, splits) || (fewer_would_do && !query.params[WARPS_K]))
            return;
        for_each_value(query, TILE_M, [&](int tile_m) {
            for_each_value(query, TILE_N, [&](int tile_n) {
                const int tiles = splits ? 1 : tiles_in_block(query, tile_m, tile_n);
                Config config = { tile_m, tile_n, warps_k, chunks, tiles, 0 };
                config.microseconds = estimate(query, config);
                best = config.microseconds < best.microseconds ? config : best;
            });
        });
    });
    return best;
}

} // namespace skinny::mma_tiles
