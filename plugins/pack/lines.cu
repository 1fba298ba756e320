/* Copies a plain matrix to another pitch or alignment. A thread writes aligned 16-byte units of the target, each
 * shifted together from the two aligned units of the source that hold it. Only the ends of a line are written by bytes.
 */
#include "plugins/pack/plain.cuh"

namespace
{

constexpr int UNITS_PER_THREAD = 2, UNITS_PER_BLOCK = UNITS_PER_THREAD * PACK_THREADS;

__global__ void __launch_bounds__(PACK_THREADS) copy_lines(const __grid_constant__ PlainCopy copy)
{
    const char *source;
    char *target;
    const int first = copy.locate(source, target) * UNITS_PER_BLOCK + threadIdx.x;
    Unit units[UNITS_PER_THREAD];
    char *lines[UNITS_PER_THREAD];
    int64_t offsets[UNITS_PER_THREAD];
#pragma unroll
    for (int i = 0; i < UNITS_PER_THREAD; i++) {
        int line = first + i * PACK_THREADS;
        const int64_t unit = copy.across.take(line);
        lines[i] = target + line * copy.to.pitch;
        offsets[i] = unit * UNIT - int(reinterpret_cast<uintptr_t>(lines[i]) % UNIT);
        offsets[i] = line < copy.lines ? offsets[i] : copy.line_bytes;
        units[i].aim(source + line * copy.from.pitch, offsets[i], copy.line_bytes, source + copy.matrix_bytes);
    }
    if (units[0].is_empty() && units[1].is_empty() && threadIdx.x > 0)
        return; /* which also keeps the wait behind all that */
    pdl_wait();
#pragma unroll
    for (Unit &unit : units)
        unit.load();
#pragma unroll
    for (int i = 0; i < UNITS_PER_THREAD; i++) {
        const uint4 bytes = units[i].bytes(source + copy.matrix_bytes);
        if (offsets[i] >= 0 && offsets[i] + UNIT <= copy.line_bytes) {
            *reinterpret_cast<uint4 *>(lines[i] + offsets[i]) = bytes;
        } else if (offsets[i] < copy.line_bytes) {
            const uint32_t words[] = { bytes.x, bytes.y, bytes.z, bytes.w };
#pragma unroll
            for (int byte = 0; byte < UNIT; byte++)
                if (offsets[i] + byte >= 0 && offsets[i] + byte < copy.line_bytes)
                    lines[i][offsets[i] + byte] = char(words[byte / 4] >> byte % 4 * 8);
        }
    }
}

int64_t units_per_line(const gemmux_problem &problem)
{
    return ceil_div(line_bytes(problem) + UNIT - gemmux_operand_align(&problem.d), UNIT);
}

const char *supports(const gemmux_kernel *, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_problem &problem = *query->problem;
    if (problem.a.type != problem.d.type)
        return "it does not convert between planar and interleaved";
    if (gemmux_operand_is_transposed(&problem.a) != gemmux_operand_is_transposed(&problem.d))
        return "it does not transpose";
    const int64_t across = units_per_line(problem);
    return offer_plain(*query, across, ceil(double(across) * double(line_count(problem)) / UNITS_PER_BLOCK), 0.88,
                       offer);
}

gemmux_status prepare(const gemmux_kernel *, const gemmux_query *query, void *state)
{
    const int64_t across = units_per_line(*query->problem);
    return prepare_plain(*query, copy_lines, across, ceil_div(across * line_count(*query->problem), UNITS_PER_BLOCK),
                         state);
}

} // namespace

const gemmux_kernel pack_lines = cuda_kernel<PlainPlan, supports, prepare, run_plain, GEMMUX_OPERATION_COPY>(
    "lines", "copies a plain matrix to another pitch or alignment", PLAIN_FEATURES, { UNIT, 0, 0 });
