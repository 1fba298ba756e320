/* Tries a few numbers of lanes, and takes the lowest estimate. */
#include "plugins/skinny/direct/choice.cuh"

#include "plugins/common/launch.cuh"
#include "plugins/skinny/cost.cuh"

namespace skinny
{
namespace
{

const DirectCosts &costs = fitted.direct;

constexpr int MOST_RESIDENT = 32; /* blocks on a multiprocessor */

/* An input by its strides in bytes, along D and along k. */
struct Input {
    float across, along;

    /* About how many aligned pieces of memory hold so many rows or columns, over so much of k. */
    float pieces(float count, float k, float piece) const
    {
        const bool k_major = along < across;
        const float lines = k_major ? count : k, pitch = std::max(across, along);
        const float line = 1 + ((k_major ? k : count) - 1) * std::min(std::min(across, along) / piece, 1.0F);
        return std::min(lines * line, line + (lines - 1) * pitch / piece);
    }
};

float estimate(const gemmux_query &query, const DirectConfig &config)
{
    const gemmux_problem &problem = *query.problem;
    const gemmux_device &device = *query.device;
    const float m = float(problem.m), n = float(problem.n), k = float(problem.k), batches = float(problem.batch[0]);
    const float size = float(gemmux_type_size(problem.a.type)), d_size = float(gemmux_type_size(problem.d.type));
    const float parts = gemmux_type_is_complex(problem.a.type) ? 2 : 1;
    const float columns = float(config.columns), lanes = float(config.lanes);
    const float terms = config.columns == 1 ? TERMS_IN_FLIGHT<1> : TERMS_IN_FLIGHT<DIRECT_COLUMNS>;
    const Input a = { float(problem.a.row_stride) * size, float(problem.a.col_stride) * size };
    const Input b = { float(problem.b.col_stride) * size, float(problem.b.row_stride) * size };
    const Input b_of_units = { b.across * columns, b.along };
    const Input d = { d_size, float(problem.d.col_stride) * d_size * columns };
    const auto units_across = [&](float units) { return std::min(std::max(units / m, 1.0F), ceiling(n / columns)); };

    /* What a warp does. */
    const float warp_lanes = std::min(lanes, float(32 / config.group)), warp_units = 32 / warp_lanes;
    const float rounds = ceiling(k / (terms * lanes));
    const float lines = a.pieces(std::min(warp_units, m), warp_lanes, 128) +
                        columns * b_of_units.pieces(units_across(warp_units), warp_lanes, 128);
    const float stored_lines = columns * d.pieces(std::min(warp_units, m), units_across(warp_units), 128);
    const float slow_f64 = size == 8 * parts && !has_fast_f64(device.sm) ? 32 : 1;
    const float products = costs.product * slow_f64 * parts * parts * terms * columns;
    const float warp = costs.warp + rounds * products +
                       parts * (costs.loaded_line * lines * ceiling(k / lanes) + costs.stored_line * stored_lines);

    /* What the busiest multiprocessor does. */
    const float units = float(config.threads) / lanes, warps = float(config.threads / 32);
    const float blocks = ceiling(float(config.blocks) * batches / float(device.processors));
    const float sectors =
        a.pieces(std::min(units, m), k, 32) + b.pieces(std::min(units_across(units) * columns, n), k, 32);
    const float path = blocks * (costs.block + warps * warp + costs.sector * sectors);
    const float team_warps = lanes / warp_lanes;
    const float sum = costs.shuffle * float(log2_up(int(warp_lanes))) +
                      (team_warps > 1 ? costs.shared_sum + costs.shared_term * team_warps : 0);

    const float bytes = batches * ((m + n) * k * size + m * n * d_size * (problem.beta == GEMMUX_BETA_ZERO ? 1 : 2));
    const float chain = rounds * (costs.round + costs.crowded_round * std::min(bytes * 1e-6F, 1.0F)) + sum +
                        costs.line_latency * lines * ceiling(k / lanes);
    const float registers = 32 + terms * (1 + columns) * std::max(size / 4, 1.0F);
    const float waves = ceiling(blocks / float(std::min(int(65536 / registers) / config.threads, MOST_RESIDENT)));
    const float memory = bytes / (costs.bandwidth_share * 1e3F * float(device.memory_gb_per_s));
    const float slowdown = FITTED_GHZ / float(device.clock_ghz);
    const float running =
        slowdown * chain * (1 + costs.next_wave_share * (waves - 1)) + float(soft_max<4>(memory, slowdown * path));
    return costs.start + std::max(running, slowdown * float(config.blocks) * batches * BLOCK_START_US);
}

bool is_power_of_two_up_to(int64_t value, int most)
{
    return value >= 0 && value <= most && (value & (value - 1)) == 0;
}

} // namespace

DirectConfig choose_direct(const gemmux_query &query)
{
    constexpr int USUAL_THREADS = 128, FEWER_LANES = 4; /* how often their number is halved */
    const gemmux_problem &problem = *query.problem;
    const int64_t given_columns = query.params[0], given_lanes = query.params[1], given_group = query.params[2];
    DirectConfig best = { 0, 0, 0, 0, 0, INFINITY };
    if (!is_power_of_two_up_to(given_lanes, DIRECT_THREADS) || !is_power_of_two_up_to(given_group, 32))
        return best;

    const auto consider = [&](int columns, int lanes, int group) {
        const int64_t threads = round_up(problem.m * ceil_div(problem.n, columns), group) * lanes;
        if (lanes * group > DIRECT_THREADS || threads > 1 << 30)
            return;
        const int block = int(std::min<int64_t>(std::max(lanes * group, USUAL_THREADS), round_up(threads, 32)));
        DirectConfig config = { columns, lanes, group, block, int(ceil_div(threads, block)), 0 };
        config.microseconds = estimate(query, config);
        best = config.microseconds < best.microseconds ? config : best;
    };
    for (const int columns : { 1, DIRECT_COLUMNS }) {
        if (given_columns ? columns != given_columns : columns > 1 && problem.n == 1)
            continue;
        const int terms = columns == 1 ? TERMS_IN_FLIGHT<1> : TERMS_IN_FLIGHT<DIRECT_COLUMNS>;
        const int most = 1 << log2_up(int(std::min<int64_t>(ceil_div(problem.k, terms), DIRECT_THREADS)));
        const int first = given_lanes ? int(given_lanes) : most;
        for (int lanes = first; lanes > (given_lanes ? first / 2 : first >> FEWER_LANES); lanes /= 2) {
            consider(columns, lanes, std::max(int(given_group), 1));
            if (!given_group && lanes > 1 && lanes < DIRECT_THREADS)
                consider(columns, lanes, std::min(DIRECT_THREADS / lanes, 32));
            if (!given_group && lanes > 1 && lanes < DIRECT_THREADS / 8)
                consider(columns, lanes, 8);
        }
    }
    return best;
}

} // namespace skinny
