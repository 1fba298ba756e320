/* The host's side of the gemv kernel: how threads share the work, and how long that takes. */
#include "plugins/common/last_choice.cuh"
#include "plugins/common/simt/call.cuh"
#include "plugins/simt/gemv/kernel.cuh"
#include "plugins/simt/kernels.cuh"

namespace gemv
{
namespace
{

constexpr int MAX_COLUMNS = 8, USUAL_THREADS = 128, MAX_SHARED_BYTES = 72 * 1024;
constexpr int64_t MAX_COUNT = 1 << 30; /* of k, and of the elements of Y */

enum { ACCESS, LANES, GROUP };
enum { FEW_ELEMENTS = 1, MANY_ELEMENTS, CHUNKS, ROWS };
const int64_t access_values[] = { FEW_ELEMENTS, MANY_ELEMENTS, CHUNKS, ROWS, 0 };
const int64_t lanes_values[] = { 1, 2, 4, 8, 16, 32, 64, 128, 256, 0 }, group_values[] = { 1, 2, 4, 8, 16, 32, 64, 0 };
const gemmux_param knobs[] = {
    { sizeof(gemmux_param), "access", "what a thread loads at once: 1 and 2, elements; 3, chunks; 4, from four rows",
      access_values },
    { sizeof(gemmux_param), "lanes_k", "threads that share a sum", lanes_values },
    { sizeof(gemmux_param), "group", "neighbouring threads that have the same k", group_values },
};
const gemmux_param *const knob_list[] = { &knobs[ACCESS], &knobs[LANES], &knobs[GROUP], nullptr };

/* The problem with its short side as the columns of X, and so transposed if that is m. */
struct Oriented {
    Params params;
    bool transposed, a_is_wide, x_is_wide;
    int size;

    explicit Oriented(const gemmux_problem &problem)
        : params(), transposed(problem.m < problem.n), size(gemmux_type_size(problem.d.type))
    {
        const gemmux_operand &a = transposed ? problem.b : problem.a, &x = transposed ? problem.a : problem.b;
        const auto down = [&](const gemmux_operand &of) {
            return uint32_t((transposed ? of.col_stride : of.row_stride) * size);
        };
        const auto across = [&](const gemmux_operand &of) {
            return uint32_t((transposed ? of.row_stride : of.col_stride) * size);
        };
        params.a_batch = a.batch_stride[0] * size, params.a_row = down(a), params.a_k = across(a);
        params.x_batch = x.batch_stride[0] * size, params.x_k = down(x), params.x_column = across(x);
        params.y_batch = problem.d.batch_stride[0] * size, params.y_row = down(problem.d),
        params.y_column = across(problem.d);
        params.bias_batch = problem.bias.batch_stride[0] * size;
        params.bias_row = problem.bias.axis == (transposed ? GEMMUX_PER_COLUMN : GEMMUX_PER_ROW) ? size : 0;
        params.bias_column = problem.bias.axis == (transposed ? GEMMUX_PER_ROW : GEMMUX_PER_COLUMN) ? size : 0;
        params.m = int(std::max(problem.m, problem.n)), params.n = int(std::min(problem.m, problem.n));
        params.k = int(problem.k), params.batches = int(problem.batch[0]);
        params.conjugates_a = a.flags & GEMMUX_CONJUGATE, params.conjugates_x = x.flags & GEMMUX_CONJUGATE;
        params.reads_y = problem.beta != GEMMUX_BETA_ZERO;
        a_is_wide = is_wide(a, is_k_major() ? params.k : params.m);
        x_is_wide = int(params.x_k) == size && is_wide(x, params.k);
    }

    bool is_k_major() const
    {
        return int(params.a_row) != size;
    }
};

struct Variant {
    const void *kernel; /* null if there is no such variant */
    int height, depth, loads, columns, steps;
    int sum_bytes, resident_threads;
    const AccessCosts *costs;
};

template <class A>
Variant variant(const AccessCosts &costs)
{
    return { reinterpret_cast<const void *>(gemv<A>),
             A::HEIGHT,
             A::DEPTH,
             A::LOADS,
             A::COLUMNS,
             A::STEPS,
             A::SUMS * sizeof(SumOf<typename A::T>),
             A::RESIDENT * MAX_THREADS,
             &costs };
}

template <class T>
Variant variant_for(int64_t access, const Oriented &oriented)
{
    const auto &costs = fitted.gemv.accesses;
    if (access == FEW_ELEMENTS)
        return variant<Access<T, 1, 1, 1, 1, 4>>(costs[0]);
    if (access == MANY_ELEMENTS)
        return variant<Access<T, 1, 1, 1, 1, 8>>(costs[1]);
    if constexpr (WIDE < T >> 1) {
        if (access == CHUNKS && oriented.a_is_wide && !oriented.is_k_major())
            return variant<Access<T, WIDE<T>, 1, 1, 1, 4>>(costs[2]);
        if (access == CHUNKS && oriented.a_is_wide && oriented.x_is_wide)
            return variant<Access<T, 1, WIDE<T>, 1, 1, 4>>(costs[3]);
    }
    if constexpr (sizeof(T) == 4) {
        if (access == ROWS && oriented.params.n > 2)
            return variant<Access<T, 1, 1, 4, MAX_COLUMNS, 4>>(costs[6]);
        if (access == ROWS && oriented.params.n == 2)
            return variant<Access<T, 1, 1, 4, 2, 4>>(costs[5]);
    }
    if constexpr (sizeof(T) <= 4) {
        if (access == ROWS)
            return variant<Access<T, 1, 1, 4, 1, 4>>(costs[4]);
    }
    return {};
}

struct Choice {
    Variant variant;
    int lanes, group;
    int units, strips, threads, blocks;
    double microseconds = INFINITY;

    Choice() = default;
    Choice(const Params &params, const Variant &variant, int lanes, int group)
        : variant(variant), lanes(lanes), group(group), units(ceil_div(params.m, variant.height * variant.loads)),
          strips(ceil_div(params.n, variant.columns)), threads(std::max(USUAL_THREADS, lanes * group)),
          blocks(ceil_div(units * strips * params.batches, threads / lanes))
    {
    }
};

/* About how many aligned `piece`s of A it takes for so many neighbouring units to load from so many lanes' places. */
double pieces(const Oriented &oriented, const Choice &choice, double units, double lanes, double piece)
{
    const Params &params = oriented.params;
    const double load = oriented.size * choice.variant.height * choice.variant.depth;
    const double in_matrix = std::min<double>(units, choice.units),
                 matrices = std::max(units / choice.units / choice.strips, 1.0);
    const bool k_major = oriented.is_k_major();
    const double lines = k_major ? in_matrix : lanes, pitch = k_major ? params.a_row : params.a_k;
    const double run = (k_major ? lanes : in_matrix) * load;
    const double line = std::fmod(pitch, piece) == 0 ? std::ceil(run / piece) : 1 + (run - load) / piece;
    const double matrix = std::min(lines * line, line + (lines - 1) * pitch / piece);
    return std::min(matrices * matrix, matrix + (matrices - 1) * double(params.a_batch) / piece);
}

double estimate_microseconds(const gemmux_query &query, const Oriented &oriented, const Choice &choice,
                             double memory_us)
{
    const GemvCosts &costs = fitted.gemv;
    const Variant &variant = choice.variant;
    const AccessCosts &own = *variant.costs;
    const gemmux_device &device = *query.device;
    const gemmux_type type = query.problem->d.type;

    /* What a warp does. */
    const double k_loads = ceil_div(oriented.params.k, variant.depth), steps = std::ceil(k_loads / choice.lanes);
    const double rounds = std::ceil(steps / variant.steps), sums = variant.height * variant.loads * variant.columns;
    const int warp_lanes = std::clamp(32 / choice.group, 1, choice.lanes), team_warps = choice.lanes / warp_lanes;
    const double shuffles = __builtin_ctz(warp_lanes), words = variant.sum_bytes / 4;
    const double lines = steps * variant.loads * pieces(oriented, choice, 32 / warp_lanes, warp_lanes, 128);
    const double products = 32 * sums * variant.depth * variant.steps * product_cycles(type, device.sm);
    const double issue = own.warp + rounds * (own.round + costs.product * products) + costs.shuffle * shuffles * words;
    const double l1 = costs.line * lines + costs.load_word * steps * (variant.loads + variant.columns) * oriented.size;
    const double finishes = std::ceil(sums / choice.lanes);
    const double trips = rounds * (costs.trip + own.round_latency) + costs.line_latency * lines;
    const double latency =
        trips + shuffles * (costs.shuffle_latency + costs.word_latency * words) + finishes * costs.finish_latency +
        (sums > 1 || team_warps > 1 ? costs.barrier + costs.partial_latency * finishes * team_warps : 0);

    /* What the busiest SM does. */
    const double blocks = ceil_div(choice.blocks, device.processors);
    const double sectors = variant.loads * pieces(oriented, choice, choice.threads / choice.lanes, k_loads, 32);
    const double block =
        soft_max<4>(choice.threads / 32 * soft_max<4>(issue, l1), costs.sector * sectors, costs.least_block);
    const double resident = std::min(variant.resident_threads / choice.threads, 32);
    const double waiting = std::max(blocks / resident - 1, 0.0) * (costs.next_wave + costs.wave_share * latency);
    const double exposed = costs.exposed_share * block * std::min(blocks, resident);

    /* Memory is slower if blocks take short pieces of many columns. */
    const double run = double(choice.threads / choice.lanes) * variant.height * oriented.size;
    const bool takes_pieces = !oriented.is_k_major() && choice.threads / choice.lanes < choice.units;
    const double share = costs.bandwidth_share / (takes_pieces ? 1 + costs.piece_bytes / run : 1);
    const double cycles_per_us = 1000 * device.clock_ghz;
    return costs.start_us + (latency + exposed - costs.hidden_share * (trips - trips / rounds)) / cycles_per_us +
           soft_max<4>(memory_us / share, soft_max<4>(blocks * block, waiting) / cycles_per_us);
}

Choice search(const gemmux_query &query, const Oriented &oriented)
{
    const Params &params = oriented.params;
    const double memory_us = moved_bytes(*query.problem) / (1000 * query.device->memory_gb_per_s);
    Choice best;
    for_each_value(query, knobs, ACCESS, [&](int64_t access) {
        const Variant variant = with_element_type(
            query.problem->d.type, [&](auto element) { return variant_for<decltype(element)>(access, oriented); });
        for_each_value(query, knobs, LANES, [&](int64_t lanes) {
            if (!variant.kernel || (!query.params[LANES] && lanes > 1 && 2 * lanes * variant.depth > params.k))
                return;
            for_each_value(query, knobs, GROUP, [&](int64_t group) {
                const bool is_useful = oriented.is_k_major() || lanes == 1 ? group == 1 : group < 2 * params.m;
                if (lanes * group > MAX_THREADS || !(is_useful || query.params[GROUP]))
                    return;
                Choice choice(params, variant, int(lanes), int(group));
                choice.microseconds = estimate_microseconds(query, oriented, choice, memory_us);
                best = choice.microseconds < best.microseconds ? choice : best;
            });
        });
    });
    return best;
}

Choice choose(const gemmux_query &query, const Oriented &oriented)
{
    return LastChoice<Choice>::recall_or(&gemv_kernel, query, [&] { return search(query, oriented); });
}

const char *refusal(const gemmux_query &query)
{
    const gemmux_problem &problem = *query.problem;
    const gemmux_type type = problem.d.type;
    if (std::min(problem.m, problem.n) > MAX_COLUMNS)
        return "needs m or n of at most 8";
    if (const char *reason = call_refusal(query))
        return reason;
    if (std::min(problem.a.align, problem.b.align) < gemmux_type_size(type))
        return "needs A and B aligned to whole elements";
    if ((problem.d.flags & GEMMUX_CONJUGATE) || (gemmux_type_is_complex(type) && problem.bias.type != GEMMUX_NO_TYPE))
        return "cannot conjugate D, nor add a complex bias";
    if (problem.k > MAX_COUNT || problem.m * problem.n > MAX_COUNT / problem.batch[0])
        return "needs k, and m x n x batch, of at most 2^30";
    return leading_dimension_refusal(problem);
}

const char *supports(const gemmux_kernel *, const gemmux_query *query, gemmux_offer *offer)
{
    if (const char *reason = refusal(*query))
        return reason;
    offer->microseconds = choose(*query, Oriented(*query->problem)).microseconds;
    return offer->microseconds < INFINITY ? nullptr : "its params do not suit the problem";
}

struct Plan {
    const void *kernel;
    Launch launch;
    Params params;
    bool transposed;
};

gemmux_status prepare(const gemmux_kernel *, const gemmux_query *query, void *state)
{
    const Oriented oriented(*query->problem);
    const Choice choice = choose(*query, oriented);
    Plan &plan = *static_cast<Plan *>(state);
    plan = { choice.variant.kernel,
             { dim3(choice.blocks), choice.threads, (choice.threads + 1) * choice.variant.sum_bytes, 1,
               pdl_pays(*query->device, choice.microseconds) },
             oriented.params,
             oriented.transposed };
    plan.params.units = Divisor::of(choice.units);
    plan.params.strips = Divisor::of(choice.strips);
    plan.params.group_log2 = uint8_t(__builtin_ctz(choice.group));
    plan.params.lanes_log2 = uint8_t(__builtin_ctz(choice.lanes));
    plan.params.head_start = HeadStart<A_AND_B>::of(*query, plan.launch);
    if (oriented.transposed)
        std::swap(plan.params.head_start.runs[0], plan.params.head_start.runs[1]);
    return load_kernel(plan.kernel, MAX_SHARED_BYTES);
}

gemmux_status run(const gemmux_kernel *, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    const Plan &plan = *static_cast<const Plan *>(state);
    Params params = plan.params;
    params.a = static_cast<const char *>(plan.transposed ? args->b : args->a);
    params.x = static_cast<const char *>(plan.transposed ? args->a : args->b);
    params.y = static_cast<char *>(args->d);
    params.bias = problem->bias.type == GEMMUX_NO_TYPE ? nullptr : static_cast<const char *>(args->bias);
    return launch_with_scalars(plan.kernel, plan.launch, *problem, *args, params);
}

} // namespace
} // namespace gemv

const gemmux_kernel gemv_kernel = cuda_kernel<gemv::Plan, gemv::supports, gemv::prepare, gemv::run>(
    "gemv", "matrices times a few vectors, alone or in a batch, at any alignment",
    ELEMENT_TYPES | GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_CONJUGATE | GEMMUX_FEATURE_BIAS,
    { 32, 2, 32 }, gemv::knob_list);
