/* Quantises with a warp for each cell, and dequantises with a thread for each segment. Both are simple, and not tuned.
 */
#include "plugins/common/numeric/quantize.h"
#include "plugins/pack/pack.cuh"

namespace
{

constexpr int SEGMENT = 8, WARP = 32;
constexpr int64_t MAX_BLOCKS = 1 << 20;

__global__ void __launch_bounds__(PACK_THREADS, 1)
    quantize_cells(const __grid_constant__ gemmux_problem problem, const __grid_constant__ gemmux_args args,
                   const int64_t cells)
{
    const int64_t thread = int64_t(blockIdx.x) * PACK_THREADS + threadIdx.x,
                  warps = int64_t(gridDim.x) * (PACK_THREADS / WARP);
    for (int64_t cell = thread / WARP; cell < cells * gemmux_problem_batches(&problem); cell += warps) {
        const gemmux_coding coding = gemmux_coding_at(&problem, &args, cell / cells);
        gemmux_cell_quantize(&coding, cell % cells, threadIdx.x % WARP);
    }
}

__global__ void __launch_bounds__(PACK_THREADS, 1)
    dequantize_segments(const __grid_constant__ gemmux_problem problem, const __grid_constant__ gemmux_args args,
                        const int64_t segments)
{
    const int64_t thread = int64_t(blockIdx.x) * PACK_THREADS + threadIdx.x,
                  threads = int64_t(gridDim.x) * PACK_THREADS;
    float decoded[SEGMENT];
    for (int64_t segment = thread; segment < segments * gemmux_problem_batches(&problem); segment += threads) {
        const gemmux_coding coding = gemmux_coding_at(&problem, &args, segment / segments);
        gemmux_segment_dequantize(&coding, segment % segments, SEGMENT, decoded);
    }
}

struct Plan {
    void (*kernel)(gemmux_problem, gemmux_args, int64_t);
    Launch launch;
    int64_t pieces; /* of one matrix */
};

Plan make_plan(const gemmux_kernel &self, const gemmux_problem &problem)
{
    const bool quantizes = self.operation == GEMMUX_OPERATION_QUANTIZE;
    const int64_t pieces = quantizes ? gemmux_cell_count(&problem) : gemmux_segment_count(&problem, SEGMENT);
    const int64_t blocks =
        ceil_div(pieces * gemmux_problem_batches(&problem), quantizes ? PACK_THREADS / WARP : PACK_THREADS);
    return { quantizes ? quantize_cells : dequantize_segments,
             { dim3(unsigned(std::min(blocks, MAX_BLOCKS))), PACK_THREADS },
             pieces };
}

/* Not fitted to measurements: finding an element takes about a hundred instructions of one lane. */
const char *supports(const gemmux_kernel *, const gemmux_query *query, gemmux_offer *offer)
{
    constexpr double LAUNCH_US = 3, ELEMENT_CYCLES = 1;
    const gemmux_problem &problem = *query->problem;
    const double elements = double(problem.m) * double(problem.n) * double(gemmux_problem_batches(&problem));
    offer->microseconds =
        LAUNCH_US + elements * ELEMENT_CYCLES / (query->device->processors * 1000 * query->device->clock_ghz);
    return nullptr;
}

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    Plan &plan = *static_cast<Plan *>(state);
    plan = make_plan(*self, *query->problem);
    return load_kernel(plan.kernel);
}

gemmux_status run(const gemmux_kernel *, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    const Plan &plan = *static_cast<const Plan *>(state);
    return launch_kernel(plan.kernel, plan.launch, args->stream, *problem, *args, plan.pieces);
}

} // namespace

const gemmux_kernel pack_quantize = cuda_kernel<Plan, supports, prepare, run, GEMMUX_OPERATION_QUANTIZE>(
    "quantize", "rounds any view to codes and block scales", GEMMUX_CODING_FEATURES, {});
const gemmux_kernel pack_dequantize = cuda_kernel<Plan, supports, prepare, run, GEMMUX_OPERATION_DEQUANTIZE>(
    "dequantize", "turns codes back into values", GEMMUX_CODING_FEATURES, {});
