/* The summation orders of the shipped kernels: see gemmux_offer and docs/numerics.md. Whoever changes the bits of one
 * kernel of an order changes them in all the others, or gives it an order of its own. */
#ifndef GEMMUX_COMMON_ORDERS_H
#define GEMMUX_COMMON_ORDERS_H

#include <gemmux/plugin.h>

#define GEMMUX_ORDER_CPU gemmux_summation_order("cpu")     /* blocks of k of one length, each summed in turn */
#define GEMMUX_ORDER_SIMT gemmux_summation_order("simt")   /* one fused multiply-add for each k in turn */
#define GEMMUX_ORDER_MMA gemmux_summation_order("mma")     /* one chain of mma.sync over all of k */
#define GEMMUX_ORDER_WGMMA gemmux_summation_order("wgmma") /* one chain of wgmma over all of k */

/* If so, a kernel may not split k, nor vary its arithmetic in any other way. */
GEMMUX_INLINE int gemmux_is_batch_invariant(const gemmux_problem *problem)
{
    return (problem->features & GEMMUX_FEATURE_BATCH_INVARIANT) != 0;
}

#endif
