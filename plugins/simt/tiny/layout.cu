#include "plugins/simt/tiny/layout.cuh"

#include "plugins/common/launch.cuh"
#include "plugins/common/ptx/cp_async.cuh"

#include <cmath>
#include <numeric>

namespace tiny
{
namespace
{

constexpr int BANKS_BYTES = 128, BANK_BYTES = 4;
constexpr float SEGMENT_CYCLES = 0.15F,
                CUT_CYCLES = 0.5F; /* what copying costs more for a segment; if it is unaligned */

/* One access of a warp to an operand in shared memory. Its lanes come to `along` places in each of `across` lines of
 * each member. Steps count elements, and lines. */
struct Access {
    int bytes;
    int along, along_step, across, across_step;
    int member_lanes;
    float repeats; /* how many such accesses a member takes, as a share of a warp's */

    /* The cycles that it takes, which grow where lanes meet in a bank. Wide accesses go a part of the warp at a time.
     */
    int cycles(int size, int pitch, int member_pitch, int members) const
    {
        const int unit_log2 = __builtin_ctz(std::max(bytes, BANK_BYTES)), lanes = BANKS_BYTES >> unit_log2;
        const int places = std::min(along, lanes), lines = std::min(across, ceil_div(lanes, places));
        const int members_met = member_pitch == 0 ? 1 : std::min(members, ceil_div(lanes, member_lanes));
        uint8_t loads[BANKS_BYTES / BANK_BYTES] = {}, most = 0;
        int left = lanes, last_unit = -1;
        for (int member = 0; member < members_met; member++) {
            for (int line = 0; line < lines; line++) {
                const int start = member * member_pitch + line * across_step * pitch;
                for (int place = 0; place < places && left > 0; place++, left--) {
                    const int unit = (start + place * along_step * size) >> unit_log2;
                    if (unit != last_unit)
                        most = std::max(most, ++loads[unit & (lanes - 1)]);
                    last_unit = unit;
                }
            }
        }
        /* The parts of a warp go together if they come to few places. */
        const bool is_sparse = along * across * std::min(members, ceil_div(32, member_lanes)) <= lanes;
        return most * std::max(32 / lanes / (is_sparse ? 2 : 1), 1);
    }
};

/* The least pitch that keeps segments out of each other's chunks, and leaves the same remainder as `stride`. */
int least_pitch(int bytes, uint64_t stride, int size)
{
    const int least = bytes + CHUNK_BYTES - size;
    return least + int((stride - uint64_t(least)) % CHUNK_BYTES);
}

/* A block's part of one operand. */
class Placer
{
    const gemmux_operand &from;
    const Access &access;
    const bool is_strided;
    const int size, members, lines, line_bytes;

  public:
    Operand operand = {};
    Traffic traffic = {};
    int cycles = 0; /* of an access */

    /* Joins what it can, unless padding spares more cycles in the banks than it costs in copying. */
    Placer(const gemmux_operand &from, int rows, int columns, int members, bool is_strided, const Access &access)
        : from(from), access(access), is_strided(is_strided), size(gemmux_type_size(from.type)), members(members),
          lines(gemmux_operand_is_transposed(&from) ? rows : columns),
          line_bytes((gemmux_operand_is_transposed(&from) ? columns : rows) * size)
    {
        const int64_t ld = gemmux_operand_ld(&from) * size;
        const int ideal = std::max(access.bytes / BANK_BYTES, 1);
        if (lines == 1 || ld == line_bytes)
            try_members(line_bytes, true);
        for (int more = 0; more < 4 && lines > 1 && (cycles == 0 || cycles > ideal); more++)
            try_members(least_pitch(line_bytes, ld, size) + more * CHUNK_BYTES, false);
    }

  private:
    float least_cost = INFINITY;

    void try_members(int pitch, bool joins_lines)
    {
        const int member_bytes = (lines - 1) * pitch + line_bytes;
        const int64_t stride = from.batch_stride[0] * size;
        if (is_strided && (members == 1 || stride == 0))
            return try_pitches(pitch, 0, joins_lines, true);
        if (is_strided && joins_lines && stride == member_bytes)
            try_pitches(pitch, member_bytes, true, true);

        const int least = least_pitch(member_bytes, is_strided ? stride : 0, size);
        for (int more = 0; more < (access.member_lanes < 32 ? 3 : 1); more++)
            try_pitches(pitch, least + more * CHUNK_BYTES, joins_lines, false);
    }

    void try_pitches(int pitch, int member_pitch, bool joins_lines, bool joins_members)
    {
        const bool is_flat = joins_lines && joins_members, is_wide = gemmux_operand_align(&from) == CHUNK_BYTES;
        const int member_bytes = (lines - 1) * pitch + line_bytes,
                  all_bytes = (members - 1) * member_pitch + member_bytes;
        const int segment_bytes = is_flat ? all_bytes : joins_lines ? member_bytes : line_bytes;
        const float segments = float(joins_lines ? 1 : lines) / float(joins_members ? members : 1);
        const float copy_cost = segments * (SEGMENT_CYCLES + (is_wide ? 0 : CUT_CYCLES));
        if (copy_cost + access.repeats >= least_cost)
            return;
        const int access_cycles = access.cycles(size, pitch, member_pitch, members);
        if (copy_cost + access.repeats * float(access_cycles) >= least_cost)
            return;

        least_cost = copy_cost + access.repeats * float(access_cycles);
        traffic.shared_bytes = round_up(all_bytes + CHUNK_BYTES - size, CHUNK_BYTES);
        cycles = access_cycles;
        traffic.lines = lines;
        traffic.segment_chunks = ceil_div(segment_bytes + (is_wide ? 0 : CHUNK_BYTES - size), CHUNK_BYTES);
        traffic.chunks = segments * float(traffic.segment_chunks);
        traffic.segments = segments;
        operand.batch_stride = uint64_t(from.batch_stride[0] * size);
        operand.ld = uint32_t(gemmux_operand_ld(&from) * size);
        operand.pitch = uint32_t(pitch);
        operand.member_pitch = uint32_t(member_pitch);
        operand.joins_lines = joins_lines;
        operand.joined_members_pitch = uint32_t(is_flat ? member_pitch : 0);
        operand.transposed = bool(gemmux_operand_is_transposed(&from));
        operand.conjugate = bool(from.flags & GEMMUX_CONJUGATE);
        operand.is_wide = is_wide;
    }
};

/* The least number that cuts `count` into as few parts as `most` does. */
int evened(int count, int most)
{
    return ceil_div(count, ceil_div(count, std::max(most, 1)));
}

/* Tiles are tall rather than square, since whole columns keep B and D in one segment. They start at whole chunks. */
void cut_into_tiles(const gemmux_problem &problem, const Subtile &subtile, int subtiles, Params &params)
{
    const int chunk = CHUNK_BYTES / gemmux_type_size(problem.d.type);
    const int all_m = ceil_div(params.m, subtile.m), all_n = ceil_div(params.n, subtile.n);
    const int tall = int(2 * std::sqrt(float(subtiles * subtile.n) / float(subtile.m)));
    const int down = evened(all_m, std::min(std::max(tall, subtiles / all_n), subtiles));
    const int across = evened(all_n, subtiles / down);
    params.tile_m = std::min(round_up(down * subtile.m, chunk), params.m);
    params.tile_n =
        std::min(round_up(across * subtile.n, gemmux_operand_is_transposed(&problem.b) ? chunk : 1), params.n);
    params.tiles_m = Divisor::of(ceil_div(params.m, params.tile_m));
    params.tiles_n = Divisor::of(ceil_div(params.n, params.tile_n));
    params.subtiles_m = SmallDivisor::of(ceil_div(params.tile_m, subtile.m));
    params.subtiles_n = SmallDivisor::of(ceil_div(params.tile_n, subtile.n));
}

} // namespace

void cut_into_blocks(const gemmux_problem &problem, const Subtile &subtile, int items, Layout &layout)
{
    Params &params = layout.params;
    params.m = int(problem.m), params.n = int(problem.n), params.k = int(problem.k);
    params.batches = int(gemmux_problem_batches(&problem));
    cut_into_tiles(problem, subtile, items / subtile.lanes, params);
    const int member_lanes = int(params.subtiles_m.value * params.subtiles_n.value) * subtile.lanes;
    params.members = evened(params.batches, items / member_lanes);
    params.items = params.members * member_lanes;
    layout.blocks = int64_t(params.tiles_m.value) * params.tiles_n.value * ceil_div(params.batches, params.members);
}

void lay_out(const gemmux_problem &problem, const Subtile &subtile, bool is_strided, Layout &layout)
{
    Params &params = layout.params;
    const int member_lanes = int(params.items) / params.members;

    /* A warp's lanes along m, n and k, as multiply.cuh has them. */
    const bool is_mma = subtile.lanes > 1;
    const int lanes_m = is_mma ? 8 : std::min(int(params.subtiles_m.value), 32), lanes_k = is_mma ? 4 : 1;
    const int lanes_n = is_mma ? 8 : std::min(int(params.subtiles_n.value), ceil_div(32, lanes_m));
    const int size = gemmux_type_size(problem.d.type);
    const float warps = float(member_lanes) / 32;

    uint32_t offset = 0;
    const auto place = [&](Tensor tensor, const gemmux_operand &from, int rows, int columns, const Access &access) {
        const Placer placer(from, rows, columns, params.members, is_strided, access);
        params.operands[tensor] = placer.operand;
        params.operands[tensor].offset = offset;
        offset += placer.traffic.shared_bytes;
        layout.traffic[tensor] = placer.traffic;
        layout.traffic[tensor].bank_cycles = float(placer.cycles) * access.repeats / warps;
    };
    const auto run_of = [&](const gemmux_operand &input) {
        return gemmux_operand_align(&input) == CHUNK_BYTES ? subtile.run : 1;
    };
    const auto reading = [&](const gemmux_operand &input, bool k_major, int lanes, int extent) -> Access {
        const int run = run_of(input);
        const float repeats = warps * float(params.k * extent) / float(is_mma ? 32 : run);
        if (k_major)
            return { size * run, lanes_k, 1, lanes, 1, member_lanes, repeats };
        return { size * run, is_mma && size > 4 ? 32 / size : lanes, run, lanes_k, 1, member_lanes, repeats };
    };
    const bool a_k_major = gemmux_operand_is_transposed(&problem.a),
               b_k_major = !gemmux_operand_is_transposed(&problem.b);
    const Access storing = { size,
                             is_mma && size > 4 ? 32 / size : lanes_m,
                             a_k_major ? 1 : run_of(problem.a),
                             is_mma ? 4 : lanes_n,
                             is_mma      ? 2
                             : b_k_major ? 1
                                         : run_of(problem.b),
                             member_lanes,
                             warps * float(subtile.m * subtile.n / subtile.lanes) };

    place(A, problem.a, params.tile_m, params.k, reading(problem.a, a_k_major, lanes_m, subtile.m));
    place(B, problem.b, params.k, params.tile_n, reading(problem.b, b_k_major, lanes_n, subtile.n));
    place(D, problem.d, params.tile_m, params.tile_n, storing);

    /* Each store writes pieces of a few columns. Those of single threads mostly join up, and are not counted as
     * partial. */
    const int ld = int(params.operands[D].ld), piece = std::min(lanes_m * storing.along_step, params.tile_m) * size;
    const auto misfit = [&](int bytes) {
        return 1 - float(std::gcd(std::gcd(ld, bytes), SECTOR_BYTES)) / SECTOR_BYTES;
    };
    const float pieces = storing.repeats / warps * 32 / float(lanes_m);
    layout.direct_sectors = pieces * (float(piece) / SECTOR_BYTES + misfit(piece));
    layout.partial_sectors = !is_mma                         ? 0
                             : lanes_m * size < SECTOR_BYTES ? layout.direct_sectors
                                                             : 2 * pieces * misfit(SECTOR_BYTES);
}

/* Gives each thread about one slot, and keeps neighbours on consecutive chunks for a whole cache line if it can. */
void assign_slots(Layout &layout, int threads)
{
    constexpr int LEAST_CHUNKS = 8;
    Params &params = layout.params;
    const float a_share = layout.traffic[A].chunks / (layout.traffic[A].chunks + layout.traffic[B].chunks);
    const int a_threads = std::clamp(int(std::lround(a_share * float(threads) / 32)) * 32, 32, threads - 32);
    for (const Tensor tensor : { A, B, D }) {
        Operand &operand = params.operands[tensor];
        const Traffic &traffic = layout.traffic[tensor];
        operand.first_thread = uint16_t(tensor == B ? a_threads : 0);
        operand.threads = uint16_t(tensor == A ? a_threads : threads - operand.first_thread);
        const int members = operand.member_pitch == 0 || operand.joined_members_pitch != 0 ? 1 : params.members;
        const int share = std::max(operand.threads / members, LEAST_CHUNKS);
        int chunks = traffic.segment_chunks, lines = 1;
        if (operand.joins_lines) {
            chunks = std::min(chunks, share);
            operand.global_step = operand.step = chunks * CHUNK_BYTES;
        } else {
            const int period = CHUNK_BYTES / std::gcd<uint32_t>(operand.ld, CHUNK_BYTES); /* of the lines' alignment */
            lines = std::min(std::max(share / chunks / period, 1) * period, traffic.lines);
            operand.global_step = uint64_t(lines) * operand.ld;
            operand.step = lines * operand.pitch;
        }
        operand.slot_chunks = SmallDivisor::of(chunks);
        operand.slot_lines = SmallDivisor::of(lines);
        operand.slots = chunks * lines * members;
    }
}

} // namespace tiny
