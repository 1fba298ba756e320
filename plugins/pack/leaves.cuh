/* A copy as one list of leaves, each with a stride on both sides, in the order in which pack/permute walks them. */
#pragma once

#include "plugins/pack/plain.cuh"

#include <numeric>
#include <stdlib.h>

constexpr int MAX_LEAVES = 12, MAX_SIDE = 8;

/* Strides count bytes. */
struct Leaf {
    int64_t extent, from, to;
};

struct Permutation {
    const char *source;
    char *target;
    int squares, digits;
    int64_t from_pitch, to_pitch; /* between the vectors of a square */

    /* The target's leaf is cut in two: the first digit, and the third, which counts such runs. The last may be short.
     */
    int target_extent;
    struct Digit {
        Divisor extent;
        int64_t from, to;
    } digit[MAX_LEAVES + 1];
};

class Leaves
{
    Leaf leaves[MAX_LEAVES];
    int count = 0;

    /* One that continues another on both sides joins it. */
    void add(Leaf leaf)
    {
        for (int i = 0; i < count && leaf.extent > 1; i++) {
            const auto continues = [](const Leaf &outer, const Leaf &inner) {
                return outer.from == inner.from * inner.extent && outer.to == inner.to * inner.extent;
            };
            if (!continues(leaf, leaves[i]) && !continues(leaves[i], leaf))
                continue;
            const Leaf inner = continues(leaf, leaves[i]) ? leaves[i] : leaf,
                       joined{ leaf.extent * leaves[i].extent, inner.from, inner.to };
            leaves[i] = leaves[--count];
            return add(joined);
        }
        are_valid &= leaf.extent == 1 || count < MAX_LEAVES;
        if (are_valid && leaf.extent > 1)
            leaves[count++] = leaf;
    }

    /* Cuts an axis wherever either side's nest does. */
    void add_axis(int64_t extent, int64_t from, const gemmux_nest &from_nest, int64_t to, const gemmux_nest &to_nest,
                  int element_size)
    {
        const auto next_cut = [&](const gemmux_nest &nest, int64_t after) {
            int64_t cut = 1;
            for (int level = 0; level < GEMMUX_NEST_LEVELS && nest.extent[level] != 0 && cut <= after; level++)
                cut *= nest.extent[level];
            return cut > after ? cut : extent;
        };
        for (int64_t step = 1, end; step < extent && are_valid; step = end) {
            end = std::min(next_cut(from_nest, step), next_cut(to_nest, step));
            are_valid = end % step == 0;
            add({ end / step, element_size * gemmux_axis_offset(from, &from_nest, step),
                  element_size * gemmux_axis_offset(to, &to_nest, step) });
        }
    }

    /* The largest power of two up to 16 that divides an address and all strides of its side but that of one leaf. */
    int alignment(int align, int64_t Leaf::*side, int but) const
    {
        for (int i = 0; i < count; i++)
            align = i == but ? align : int(std::gcd(align, leaves[i].*side));
        return align;
    }

    /* Brings the leaf from `first` on with the shortest stride on that side to `first`. */
    void bring_nearest(int first, int64_t Leaf::*side)
    {
        const auto is_nearer = [&](const Leaf &one, const Leaf &other) {
            return llabs(one.*side) < llabs(other.*side);
        };
        if (first < count)
            std::swap(leaves[first], *std::min_element(leaves + first, leaves + count, is_nearer));
    }

  public:
    bool are_valid = true;
    int size, side = 1; /* of an element, which may be several of the problem's; and of a square */

    explicit Leaves(const gemmux_problem &problem) : size(gemmux_type_size(gemmux_type_real(problem.a.type)))
    {
        const gemmux_operand &a = problem.a, &d = problem.d;
        const int element_size = gemmux_type_size(a.type);
        add({ element_size / size, size, size });
        add_axis(problem.m, a.row_stride, a.row_nest, d.row_stride, d.row_nest, element_size);
        add_axis(problem.n, a.col_stride, a.col_nest, d.col_stride, d.col_nest, element_size);
        for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++)
            add({ problem.batch[mode], element_size * a.batch_stride[mode], element_size * d.batch_stride[mode] });

        /* What is contiguous on both sides moves in wider elements. */
        bring_nearest(0, &Leaf::to);
        if (count > 0 && leaves[0].from == size && leaves[0].to == size) {
            const int64_t bytes = leaves[0].extent * size;
            size = int(std::gcd(bytes, std::min(alignment(a.align, &Leaf::from, 0), alignment(d.align, &Leaf::to, 0))));
            leaves[0] = bytes > size ? Leaf{ bytes / size, size, size } : leaves[--count];
        }
        for (int i = 0; i < count; i++)
            bring_nearest(i, i % 2 ? &Leaf::from : &Leaf::to);
        while (count < 2)
            leaves[count++] = { 1, 0, 0 };
        if (leaves[0].to == size && leaves[1].from == size) {
            const int align = std::min(alignment(a.align, &Leaf::from, 1), alignment(d.align, &Leaf::to, 0));
            side = int(std::gcd(std::gcd(leaves[0].extent, leaves[1].extent), std::clamp(align / size, 1, MAX_SIDE)));
        }
    }

    /* The squares side by side along the target's leaf. Where the source shares that, they may as well be all. */
    int64_t run() const
    {
        const int64_t extent = leaves[0].extent / side, wanted = std::max(8, 32 / (size * side));
        return llabs(leaves[0].from) <= size ? extent : ceil_div(extent, std::max<int64_t>(extent / wanted, 1));
    }

    double squares() const
    {
        double all = double(round_up(leaves[0].extent / side, run())) / side;
        for (int i = 1; i < count; i++)
            all *= double(leaves[i].extent);
        return all;
    }

    /* Of the memory's speed. */
    double share() const
    {
        const bool has_neighbours =
            llabs(leaves[0].to) == size && std::min(llabs(leaves[0].from), llabs(leaves[1].from)) <= size;
        return std::min(0.8, 0.1 * size * side) * (has_neighbours ? 1 : 0.5);
    }

    Permutation permutation() const
    {
        const Leaf &first = leaves[0];
        Permutation made{ nullptr,    nullptr,      int(squares()),           count + 1,
                          first.from, leaves[1].to, int(first.extent / side), {} };
        const auto digit_of = [](int64_t extent, const Leaf &leaf, int64_t step) {
            return Permutation::Digit{ Divisor::of(extent), leaf.from * step, leaf.to * step };
        };
        made.digit[0] = digit_of(run(), first, side);
        made.digit[1] = digit_of(leaves[1].extent / side, leaves[1], side);
        made.digit[2] = digit_of(ceil_div(first.extent / side, run()), first, side * run());
        for (int i = 2; i < count; i++)
            made.digit[i + 1] = digit_of(leaves[i].extent, leaves[i], 1);
        return made;
    }
};
