/* Adds up a few splits of a plain product. Unlike the general reduction it needs no shared memory and few registers, so
 * its blocks find room beside tiles of up to 128 x 128, and its launch hides behind their kernel. */
#pragma once

#include "plugins/common/numeric/divisor.cuh"
#include "plugins/common/split_k/reduce.cuh"

namespace hopper
{

class LightReduction
{
  public:
    /* A unit is 16 bytes of a split. */
    struct Call {
        const PartialSums<float> *first;
        void *d;
        int64_t ld, batch_stride;
        Divisor column_units, columns;
        int units, splits, m;
        float alpha;
    };

    static bool takes(const gemmux_problem &problem, const gemmux_partials &partials)
    {
        return partials.splits <= REDUCE_IN_FLIGHT && gemmux_sum_type(&problem) == GEMMUX_F32 &&
               !(problem.features & ~REDUCE_PLAIN_FEATURES);
    }

    gemmux_status prepare(const gemmux_query &query, const gemmux_partials &partials);
    gemmux_status run(const gemmux_args &args) const;

  private:
    void (*kernel)(Call);
    Launch launch;
    Call call;
};

} // namespace hopper
