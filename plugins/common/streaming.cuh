/* Which matrices of a call L2 should give up first.
 *
 * A model's weights pass through L2 once in a step, and push out all that is worth keeping there: the activations, and
 * the code of every kernel. An input that is marked to go first only replaces its own kind. But then it is not there
 * for the next call either, so one that comes back soon, as a small solver's matrix does, is left unmarked. */
#pragma once

#include "plugins/common/ptx/eviction.cuh"

#include <gemmux/plugin.h>

#include <algorithm>

class Streaming
{
    static constexpr int64_t LINE_BYTES = 128, LEAST_BYTES = 1 << 20;
    static constexpr int64_t FEW_READERS = 1024;  /* columns of D, whose tiles read a row of A at about the same time */
    static constexpr int64_t FEW_IN_A_GROUP = 64; /* in the mean, since the largest group has many times as many */

    int64_t l2_bytes, d_bytes;
    int64_t a_bytes, b_bytes; /* 0 for an input that stays */

    static int64_t bytes_of(const gemmux_problem &problem, const gemmux_operand &operand, int64_t lines, int64_t length)
    {
        const int64_t matrices = operand.batch_stride[0] ? gemmux_problem_batches(&problem) : 1;
        return matrices * lines * (length * gemmux_type_bits(operand.type) / 8);
    }

    /* `across` is the side of D that the input does not span. An unaligned line is shared by two steps or tiles. */
    static bool is_read_once(const gemmux_problem &problem, const gemmux_operand &input, int64_t across)
    {
        if (gemmux_operand_ld(&input) * gemmux_type_bits(input.type) % (8 * LINE_BYTES) != 0)
            return false;
        if (problem.ragged)
            return problem.ragged == GEMMUX_RAGGED_N && input.batch_stride[0] &&
                   across <= FEW_IN_A_GROUP * problem.batch[0];
        return across * (input.batch_stride[0] ? 1 : gemmux_problem_batches(&problem)) <= FEW_READERS;
    }

    /* Looks back through this thread's last inputs, as far as L2 could hold them all. */
    Eviction eviction_of(const void *input, int64_t bytes) const
    {
        constexpr unsigned KEPT = 64;
        static thread_local struct {
            const void *address;
            int64_t bytes;
        } recent[KEPT];
        static thread_local unsigned newest;
        if (bytes == 0)
            return EVICT_NORMAL;

        bool came_back = false;
        int64_t between = 0;
        for (unsigned age = 0; age < KEPT && !came_back && between + bytes <= l2_bytes; age++) {
            const auto &earlier = recent[(newest - age) % KEPT];
            came_back = earlier.address == input;
            between += earlier.bytes;
        }
        recent[++newest % KEPT] = { input, bytes };
        return came_back ? EVICT_NORMAL : EVICT_FIRST;
    }

  public:
    /* The smaller input is most often the activations, which the next product may want too. In a batch, its readers
     * do not keep step. */
    static Streaming of(const gemmux_query &query)
    {
        const gemmux_problem &problem = *query.problem;
        const int64_t a = bytes_of(problem, problem.a, problem.m, problem.k),
                      b = bytes_of(problem, problem.b, problem.n, problem.k);
        const int64_t larger = std::max(a, b), large = query.device->l2_bytes / 4;
        const int64_t least = std::max(LEAST_BYTES, problem.batch[0] > 1 ? larger : std::min(larger, large));
        Streaming made;
        made.l2_bytes = query.device->l2_bytes;
        made.d_bytes = bytes_of(problem, problem.d, problem.m, problem.n);
        made.a_bytes = a >= least && is_read_once(problem, problem.a, problem.n) ? a : 0;
        made.b_bytes = b >= least && is_read_once(problem, problem.b, problem.m) ? b : 0;
        return made;
    }

    /* Each once in a call. */
    Eviction of_a(const gemmux_args &args) const
    {
        return eviction_of(args.a, a_bytes);
    }
    Eviction of_b(const gemmux_args &args) const
    {
        return eviction_of(args.b, b_bytes);
    }

    /* A D that L2 cannot hold would have left it before anything reads it. */
    Eviction of_d() const
    {
        return d_bytes > l2_bytes ? EVICT_FIRST : EVICT_NORMAL;
    }
};
