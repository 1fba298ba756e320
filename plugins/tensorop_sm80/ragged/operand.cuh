/* A block's rows of A or columns of B: from global memory to a stage, and from there to a warp's fragments. The major
 * order and the alignment are known only at run time, so that one kernel serves them all. */
#pragma once

#include "plugins/common/ampere/types.cuh"
#include "plugins/common/ptx/ldmatrix.cuh"
#include "plugins/tensorop_sm80/ragged/panel.cuh"

namespace ragged
{

/* Up to ROWS rows, and their way into the stages. */
template <int SIZE, class Tile, int ROWS>
class Loader
{
    static constexpr int DEPTH = Tile::step_bytes / SIZE;

  public:
    using KMajor = Panel<SIZE, ROWS, Tile::step_bytes, k_major_pitch(Tile::step_bytes, SIZE), Tile::threads>;
    using MnMajor = Panel<SIZE, DEPTH, ROWS * SIZE, mn_major_pitch(ROWS, SIZE), Tile::threads>;

    const Matrix &matrix;
    const int rows;
    Lines lines;
    const bool overhanging, by_words;
    const bool by_matrices; /* ldmatrix can load the fragments */

    DEVICE Loader(const Params &params, const Matrix &matrix, uint32_t batch, uint32_t row, uint32_t k, int rows,
                  int depth)
        : matrix(matrix), rows(rows), lines(lines_from(batch, row, k)),
          overhanging(SIZE <= 4 && overhangs(lines, count(depth), bytes(depth), matrix.safe_end)),
          by_words(SIZE > 4 ? params.by_words
                            : SIZE == 2 && lines.address_bits() % CHUNK_BYTES == WORD_BYTES && !overhanging),
          by_matrices(SIZE <= (matrix.k_major ? 4 : 2) && (by_words || lines.address_bits() % CHUNK_BYTES == 0)),
          cursor(by_words ? cursor_for<true>(depth) : cursor_for<false>(depth))
    {
    }

    /* Starts to copy the next step, if there is one. `left` is what remains of k from there on. A caller that
     * knows `by_words` at compile time saves the branch. */
    template <bool K_MAJOR>
    DEVICE void copy(uint32_t stage, int left, bool by_words)
    {
        using Layout = std::conditional_t<K_MAJOR, KMajor, MnMajor>;
        bool copies = left > 0;
        if constexpr (SIZE <= 4) {
            if (overhanging && uint32_t(left - 1) < DEPTH + CHUNK_BYTES) {
                Layout::copy_carefully(stage, cursor, matrix.ld, matrix.safe_end);
                copies = false;
            }
        }
        if (SIZE != 4 && by_words)
            Layout::template copy_if<true>(copies, stage, cursor, matrix.ld);
        else
            Layout::template copy_if<false>(copies, stage, cursor, matrix.ld);
        if constexpr (K_MAJOR)
            cursor.from += Tile::step_bytes, cursor.bytes_left -= Tile::step_bytes;
        else
            cursor.from += uint64_t(DEPTH) * matrix.ld, cursor.lines_left -= DEPTH;
    }

    DEVICE void copy(uint32_t stage, int left)
    {
        matrix.k_major ? copy<true>(stage, left, by_words) : copy<false>(stage, left, by_words);
    }

  private:
    Cursor cursor;

    DEVICE int count(int k) const
    {
        return matrix.k_major ? rows : k;
    }

    DEVICE int bytes(int k) const
    {
        return (matrix.k_major ? k : rows) * SIZE;
    }

    DEVICE Lines lines_from(uint32_t batch, uint32_t row, uint32_t k) const
    {
        const uint32_t line = matrix.k_major ? row : k, within = matrix.k_major ? k : row;
        return { matrix.first + batch * matrix.batch_stride + uint64_t(line) * matrix.ld + uint64_t(within) * SIZE,
                 matrix.ld, uint32_t(matrix.k_major ? KMajor::pitch : MnMajor::pitch), 0, 0 };
    }

    /* Completes `lines`. */
    template <bool BY_WORDS>
    DEVICE Cursor cursor_for(int depth)
    {
        constexpr int GRAIN = grain(SIZE, BY_WORDS);
        constexpr int K_LOG2 = KMajor::log2_sharers(GRAIN), MN_LOG2 = MnMajor::log2_sharers(GRAIN);
        lines.skew_mask = SIZE <= 4 && !BY_WORDS ? SECTOR_BYTES - 1 : 0;
        lines.swizzle = by_matrices ? CHUNK_BYTES : 0;
        return { lines,
                 count(depth),
                 bytes(depth),
                 matrix.k_major ? KMajor::width : MnMajor::width,
                 matrix.k_major ? K_LOG2 : MN_LOG2,
                 GRAIN };
    }
};

/* A warp's view of those rows. WARPS warps take them in turn, in the groups of GROUP that one instruction multiplies,
 * so all have equally many groups, whatever the rows are. */
template <class Type, class Tile, int ROWS, int WARPS, int GROUP>
class Reader
{
    static constexpr int SIZE = Type::size, HALF_SLICE = Type::slice / 2, HALVES = GROUP / 8, TURN = GROUP * WARPS;
    static constexpr int PER_WORD = SIZE == 2 ? 2 : 1; /* elements */
    using Source = Loader<SIZE, Tile, ROWS>;
    using Word = typename Type::Word;

  public:
    static constexpr int GROUPS = ROWS / TURN, SLICES = SLAB_BYTES / SIZE / Type::slice;
    using Group = typename Type::Operand[SLICES][HALVES];
    static_assert(ROWS % TURN == 0);

    DEVICE Reader(const Source &source, uint32_t panel, int warp)
        : k_major(source.matrix.k_major), by_matrices(source.by_matrices)
    {
        const uint32_t lane = threadIdx.x % 32;
        uint32_t row = warp * GROUP + lane / 4, k = lane % 4 * PER_WORD;
        if (by_matrices) {
            row = warp * GROUP + lane / 8 % HALVES * 8 + (k_major ? lane % 8 : 0);
            k = lane / 8 / HALVES * HALF_SLICE + (k_major ? 0 : lane % 8);
        }
        const uint32_t line = k_major ? row : k, byte = (k_major ? k : row) * SIZE;
        const uint32_t second_line = k_major ? line + 8 : by_matrices ? line : line + HALF_SLICE;
        own[0] = materialize(panel + source.lines.offset(line, byte));
        own[1] = materialize(panel + source.lines.offset(second_line, byte + (second_line == line ? CHUNK_BYTES : 0)));
        if constexpr (SIZE == 2) {
            own[2] = materialize(panel + source.lines.offset(line + 1, byte));
            own[3] = materialize(panel + source.lines.offset(second_line + 1, byte));
        }
    }

    /* The slab that starts at the stage's `k`. */
    template <bool K_MAJOR>
    DEVICE void load(uint32_t stage, int k, Group (&fragments)[GROUPS]) const
    {
        const uint32_t slab = stage + distance<K_MAJOR>(0, k);
        if constexpr (SIZE <= (K_MAJOR ? 4 : 2)) {
            if (by_matrices) {
#pragma unroll
                for (int i = 0; i < GROUPS; i++)
                    load_matrices<K_MAJOR>(slab, i * TURN, fragments[i]);
                return;
            }
        }
#pragma unroll
        for (int i = 0; i < GROUPS; i++)
            load_elements<K_MAJOR>(slab, i * TURN, fragments[i]);
    }

    DEVICE void load(uint32_t stage, int k, Group (&fragments)[GROUPS]) const
    {
        k_major ? load<true>(stage, k, fragments) : load<false>(stage, k, fragments);
    }

    /* Keeps the first `depth` of a slab's k. */
    static DEVICE void clip(int depth, Group (&fragments)[GROUPS])
    {
#pragma unroll
        for (int word = 0; word < 2 * SLICES; word++) {
            const int left = depth - int(threadIdx.x % 4 * PER_WORD) - (SIZE == 16 ? 0 : word * HALF_SLICE);
#pragma unroll
            for (Group &group : fragments)
#pragma unroll
                for (auto &fragment : group[word / 2]) {
                    Word &value = fragment.words[0][word % 2];
                    if constexpr (SIZE == 2)
                        value &= left > 1 ? ~0U : left > 0 ? 0xFFFF : 0;
                    else
                        value = left > 0 ? value : 0;
                }
        }
    }

  private:
    const bool k_major, by_matrices; /* if so, ldmatrix loads the fragments */
    uint32_t own[2 * PER_WORD];      /* the lane's first element of each skew, or of each half of a sector */

    template <bool K_MAJOR>
    static __host__ __device__ constexpr int distance(int rows, int k)
    {
        return K_MAJOR ? rows * Source::KMajor::pitch + k * SIZE : k * Source::MnMajor::pitch + rows * SIZE;
    }

    /* Of the element that lies `row`, a multiple of 8, and `k` past the lane's first. */
    template <bool K_MAJOR>
    DEVICE uint32_t element(uint32_t slab, int row, int k) const
    {
        if (K_MAJOR)
            return slab + own[row / 8 % 2] + distance<true>(row / 16 * 16, k);
        return slab + own[k / HALF_SLICE % 2 + k % PER_WORD * 2] + distance<false>(row, k / Type::slice * Type::slice);
    }

    template <bool K_MAJOR>
    DEVICE void load_matrices(uint32_t slab, int row, Group &group) const
    {
        const uint32_t first = K_MAJOR ? slab + own[0] + distance<true>(row, 0)
                                       : slab + own[row / 8 % 2] + distance<false>(row / 16 * 16, 0);
#pragma unroll
        for (int slice = 0; slice < HALVES; slice++) {
            auto &x = group[slice][0].words[0], &y = group[HALVES == 2 ? slice : 1][HALVES - 1].words[0];
            ldmatrix_x4<!K_MAJOR>(first + distance<K_MAJOR>(0, slice * Type::slice), x[0], HALVES == 2 ? y[0] : x[1],
                                  HALVES == 2 ? x[1] : y[0], y[1]);
        }
    }

    template <bool K_MAJOR>
    DEVICE void load_elements(uint32_t slab, int row, Group &group) const
    {
#pragma unroll
        for (int i = 0; i < SLICES * HALVES; i++) {
            const int slice = i / HALVES, half = i % HALVES;
            Word(&words)[2] = group[slice][half].words[0];
            const auto at = [&](int k) { return element<K_MAJOR>(slab, row + 8 * half, slice * Type::slice + k); };
            if constexpr (SIZE == 16) {
                ld_shared(at(0), words[0], words[1]);
            } else if constexpr (SIZE == 2) {
                words[0] = __byte_perm(shared_at<uint16_t>(at(0)), shared_at<uint16_t>(at(1)), 0x5410);
                words[1] = __byte_perm(shared_at<uint16_t>(at(8)), shared_at<uint16_t>(at(9)), 0x5410);
            } else {
                ld_shared(at(0), words[0]);
                ld_shared(at(HALF_SLICE), words[1]);
            }
        }
    }
};

} // namespace ragged
