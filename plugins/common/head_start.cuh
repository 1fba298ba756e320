/* A short kernel spends a third of a microsecond on finding its addresses, and then as long again waiting for memory.
 * To overlap the two, its blocks first ask L2 for the operands as flat runs of bytes, which needs no such arithmetic.
 *
 * The kernels with a ring of stages gain nothing by this, since their first stage queues behind all the rest. */
#pragma once

#include "plugins/common/launch.cuh"
#include "plugins/common/ptx/predicated.cuh"
#include "plugins/common/span.h"

#include <cmath>

/* Only a kernel that loads its whole tile at once gains by fetching C too. */
enum Fetched { A_AND_B = 2, A_B_AND_C = 3 };

/* It stands first in a kernel's params, with the operands' addresses in the same line. */
template <Fetched COUNT>
struct HeadStart {
    static constexpr uint32_t LINE_BYTES = 128;

    /* More would hold up the kernel's own first loads. So a larger batch gets only its first members, and larger single
     * matrices get nothing. */
    static constexpr double MOST_BYTES = 2.5e6, MOST_IF_LOADED_AT_ONCE = 10e6;

    /* Each block takes a `share` of an operand's first `bytes`, and each thread a line of that. */
    struct {
        uint32_t share, bytes;
    } runs[COUNT];

    /* For plain matrices in one strided batch mode, and a C that is D. */
    static HeadStart of(const gemmux_query &query, const Launch &launch)
    {
        const gemmux_problem &problem = *query.problem;
        const gemmux_operand *operands[] = { &problem.a, &problem.b, &problem.d };
        const int64_t batches = problem.batch[0];
        const bool takes_c = COUNT == A_B_AND_C && problem.beta != GEMMUX_BETA_ZERO;
        const double spans[] = { dense_span(problem.a, problem.m, problem.k, batches),
                                 dense_span(problem.b, problem.k, problem.n, batches),
                                 takes_c ? dense_span(problem.d, problem.m, problem.n, batches) : 0 };
        const double total = spans[0] + spans[1] + spans[2];
        const double most = batches == 1 && COUNT == A_B_AND_C ? MOST_IF_LOADED_AT_ONCE : MOST_BYTES;
        const double part = total <= most ? 1 : batches > 1 ? most / total : 0;

        /* In a batch a block takes about what it goes on to load. What many blocks need is left to the first wave. */
        const double blocks = double(launch.grid.x) * launch.grid.y * launch.grid.z;
        const double first_wave = std::min<double>(blocks, query.device->processors);
        HeadStart made;
        for (int i = 0; i < COUNT; i++) {
            const double share = std::ceil(spans[i] / (operands[i]->batch_stride[0] ? blocks : first_wave));
            made.runs[i] = { uint32_t(std::min<double>(share, launch.threads * LINE_BYTES)),
                             uint32_t(spans[i] * part) };
        }
        return made;
    }

    /* By all threads, as the kernel's first act. It reads no value, so it need not follow pdl_wait. */
    DEVICE void take(const void *const (&firsts)[COUNT], uint32_t block = blockIdx.x) const
    {
        const uint32_t own = threadIdx.x * LINE_BYTES;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const uint32_t at = round_up(block * runs[i].share + own, LINE_BYTES);
            prefetch_l2_if((own < runs[i].share) & (at < runs[i].bytes), static_cast<const char *>(firsts[i]) + at);
        }
        keep_loads_above(blockDim.x); /* or ptxas would first wait for the next line of params */
    }

  private:
    /* In bytes, or 0 if much of it is padding. */
    static double dense_span(const gemmux_operand &operand, int64_t rows, int64_t columns, int64_t batches)
    {
        const double span = double(gemmux_span_bytes(&operand, rows, columns, batches));
        const double elements = double(rows) * double(columns) * double(operand.batch_stride[0] ? batches : 1);
        return span <= 1.5 * elements * gemmux_type_size(operand.type) ? span : 0;
    }
};
