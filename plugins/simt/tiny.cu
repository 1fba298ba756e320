/* The host's side of the kernel for batches of tiny matrices: how many go to a block, and where they lie in it. */
#include "plugins/simt/kernels.cuh"
#include "plugins/simt/tiny.cuh"

namespace
{

constexpr int MAX_SIDE = 64, MAX_SHARED_BYTES = 48 * 1024;
constexpr int USUAL_SHARED_BYTES = 24 * 1024;
constexpr int SMALL_BLOCK = 64, USUAL_BLOCK = 128; /* threads; more and smaller blocks overlap better */

/* What lies in shared memory of one matrix: so many lines of this length. There is room for `padded_lines`. */
struct Extents {
    int length, lines, padded_lines;
};

struct Layout {
    int run; /* the elements in 16 bytes */
    Extents a, b, d;
    int tiles_m, tiles_n;
    int member_size, member_bytes; /* the bytes include its addresses */
    int members, threads;

    /* An odd number of runs, so that threads which read the same place of neighbouring groups meet in no bank. */
    int group_pitch(const Extents &extents) const
    {
        return (round_up(extents.length, run) | 1) * run;
    }

    int size(const Extents &extents) const
    {
        return ceil_div(extents.padded_lines, run) * group_pitch(extents);
    }

    SmemLayout smem(const Extents &extents, int first, bool wide) const
    {
        return { first,
                 round_up(extents.length, run),
                 group_pitch(extents),
                 extents.lines,
                 Divisor::of(wide ? extents.length / run : extents.length),
                 Divisor::of(std::min(extents.lines, run)) };
    }
};

/* For sides of at most MAX_SIDE. */
Layout lay_out(const gemmux_query &query)
{
    const gemmux_problem &problem = *query.problem;
    const int m = int(problem.m), n = int(problem.n), k = int(problem.k), padded_n = round_up(n, TINY_COLUMNS);
    const int size = gemmux_type_size(problem.d.type);
    Layout layout;
    layout.run = 16 / size;
    layout.a = gemmux_operand_is_transposed(&problem.a) ? Extents{ k, m, m } : Extents{ m, k, k };
    layout.b = gemmux_operand_is_transposed(&problem.b) ? Extents{ n, k, k } : Extents{ k, n, padded_n };
    layout.d = { m, n, padded_n };
    layout.tiles_m = ceil_div(m, layout.run);
    layout.tiles_n = padded_n / TINY_COLUMNS;

    /* The last columns of a transposed B are read past its end, into sums that are dropped. */
    const int inputs = layout.size(layout.a) + layout.size(layout.b) + padded_n - n;
    layout.member_size = (ceil_div(std::max(inputs, layout.size(layout.d)), layout.run) | 1) * layout.run;
    layout.member_bytes = layout.member_size * size + int(sizeof(Addresses<float>));

    const int tiles = layout.tiles_m * layout.tiles_n;
    const int64_t even_share = ceil_div(gemmux_problem_batches(&problem), query.device->processors);
    const bool fills_small_block =
        SMALL_BLOCK % tiles == 0 && SMALL_BLOCK / tiles * layout.member_bytes <= USUAL_SHARED_BYTES;
    layout.threads = fills_small_block ? SMALL_BLOCK : std::max(USUAL_BLOCK, round_up(tiles, 32));
    const int fitting = std::min(layout.threads / tiles, USUAL_SHARED_BYTES / layout.member_bytes);
    layout.members = int(std::clamp<int64_t>(fitting, 1, even_share));
    return layout;
}

/* Fitted to races on an H200. Cycles are those of one multiprocessor, and the counts are a block's, in warps. */
double estimate_microseconds(const gemmux_query &query, const Layout &layout)
{
    constexpr double LAUNCH_US = 1.8, BANDWIDTH_SHARE = 0.83;
    constexpr double WARP_CYCLES = 156, SLOT_CYCLES = 11, ACCESS_CYCLES = 3.8, SQUARE_CYCLES = 12;
    constexpr double ACCESS_LATENCY = 107, SQUARE_LATENCY = 58;
    const gemmux_problem &problem = *query.problem;
    const gemmux_device &device = *query.device;

    int slots = 0, accesses = 0;
    const auto count = [&](const gemmux_operand &operand, const Extents &extents) {
        const int pieces = is_wide(operand, extents.length) ? extents.length / layout.run : extents.length;
        const int own_slots = ceil_div(layout.members * pieces * std::min(extents.lines, layout.run), 32);
        slots += own_slots;
        accesses += own_slots * ceil_div(extents.lines, layout.run);
    };
    count(problem.a, layout.a);
    count(problem.b, layout.b);
    count(problem.d, layout.d);

    const int warps = layout.threads / 32, squares = ceil_div(int(problem.k), layout.run);
    const int multiplying = ceil_div(layout.members * layout.tiles_m * layout.tiles_n, 32);
    const double square_cycles =
        32 * layout.run * layout.run * TINY_COLUMNS * product_cycles(problem.d.type, device.sm) + SQUARE_CYCLES;
    const double block_cycles =
        warps * WARP_CYCLES + slots * SLOT_CYCLES + accesses * ACCESS_CYCLES + multiplying * squares * square_cycles;
    const int64_t blocks = ceil_div(gemmux_problem_batches(&problem), int64_t(layout.members) * device.processors);
    const double cycles = double(blocks) * block_cycles + accesses * ACCESS_LATENCY / warps + squares * SQUARE_LATENCY;
    return LAUNCH_US +
           overlapped(cycles / device.clock_ghz, moved_bytes(problem) / (device.memory_gb_per_s * BANDWIDTH_SHARE)) /
               1000;
}

const char *supports(const gemmux_kernel *, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_problem &problem = *query->problem;
    if (std::max({ problem.m, problem.n, problem.k }) > MAX_SIDE)
        return "needs m, n and k of at most 64";
    if (const char *reason = call_refusal(*query))
        return reason;
    if (std::min(problem.a.align, problem.b.align) < gemmux_type_size(problem.a.type))
        return "needs A and B aligned to whole elements";

    const Layout layout = lay_out(*query);
    if (layout.threads > TINY_MAX_THREADS || layout.member_bytes > MAX_SHARED_BYTES)
        return "needs matrices of which one block can hold a whole product";
    offer->microseconds = estimate_microseconds(*query, layout);
    offer->summation_order = GEMMUX_ORDER_SIMT;
    return nullptr;
}

struct Plan {
    void (*kernel)(Call, BatchTile);
    Launch launch;
    Call call;
    BatchTile batch_tile;
};

gemmux_status prepare(const gemmux_kernel *, const gemmux_query *query, void *state)
{
    const gemmux_type type = query->problem->d.type;
    const Layout layout = lay_out(*query);
    Plan &plan = *static_cast<Plan *>(state);

    plan.kernel = type == GEMMUX_F32   ? gemm_tiny<float>
                  : type == GEMMUX_F64 ? gemm_tiny<double>
                  : type == GEMMUX_C32 ? gemm_tiny<Complex<float>>
                                       : gemm_tiny<Complex<double>>;
    plan.call = describe_call(*query->problem);
    plan.batch_tile = { layout.members,
                        layout.member_size,
                        Divisor::of(layout.tiles_m),
                        Divisor::of(layout.tiles_n),
                        layout.smem(layout.a, 0, plan.call.a.wide),
                        layout.smem(layout.b, layout.size(layout.a), plan.call.b.wide),
                        layout.smem(layout.d, 0, plan.call.wide) };
    plan.launch = { dim3(ceil_div(plan.call.batches, layout.members)), layout.threads,
                    layout.members * layout.member_bytes };
    plan.launch.pdl = query->device->sm >= 90;
    return load_kernel(plan.kernel, MAX_SHARED_BYTES);
}

gemmux_status run(const gemmux_kernel *, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    const Plan &plan = *static_cast<const Plan *>(state);
    return launch_kernel(plan.kernel, plan.launch, args->stream, bind_call(plan.call, *problem, *args),
                         plan.batch_tile);
}

} // namespace

const gemmux_kernel tiny_kernel =
    cuda_kernel<Plan, supports, prepare, run>("tiny", "batches of tiny matrices, many to a block",
                                              FEATURES_OF<float> | FEATURES_OF<double> | FEATURES_OF<Complex<float>> |
                                                  FEATURES_OF<Complex<double>> | GEMMUX_FEATURE_BATCH_INVARIANT,
                                              { 16, 16, 16 });
