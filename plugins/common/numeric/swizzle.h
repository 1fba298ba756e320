/* Where bytes lie in the swizzled shared-memory tiles of the Hopper kernels. Plain C, so that tests can prove them
 * one-to-one and free of bank conflicts. */
#ifndef GEMMUX_PLUGINS_COMMON_SWIZZLE_H
#define GEMMUX_PLUGINS_COMMON_SWIZZLE_H

#include <gemmux/base.h>

/* The offset of byte `byte` of row `row` in a tile whose rows are `span` bytes long (64 or 128), as TMA and wgmma
 * place it: Sw<3,4,3> for 128, Sw<2,4,3> for 64. The tile is aligned to 1024 bytes.
 *
 * These accesses are free of bank conflicts:
 * - for both spans, the same 16-byte unit of 8 consecutive rows, from a multiple of 8 (wgmma, stmatrix);
 * - for both spans, any aligned 128 bytes of the unswizzled tile (copying out);
 * - for 128, a 4-byte word in each lane, at row 2 * (lane % 4) + r, byte 4 * (lane / 4) + 32 * c, for r < 2 and c < 4
 *   (f32 sums that are stored transposed). */
GEMMUX_INLINE uint32_t gemmux_swizzled_offset(uint32_t span, uint32_t row, uint32_t byte)
{
    const uint32_t offset = row * span + byte;
    return offset ^ ((offset >> 3) & (span - 16));
}

#endif
