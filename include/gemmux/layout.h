/* Layouts: maps from coordinates to offsets, such as (2,(3,4)):(1,(2,6)), and their algebra. */
#ifndef GEMMUX_LAYOUT_H
#define GEMMUX_LAYOUT_H

#include <gemmux/base.h>

#define GEMMUX_MAX_LEAVES 64

/* An integer or a nested tuple of them, kept as it is written: leaf i stands after `opens[i]` opening parentheses
 * and before `closes[i]` closing ones. */
typedef struct gemmux_tuple {
    int32_t leaves;
    int32_t reserved;
    uint8_t opens[GEMMUX_MAX_LEAVES], closes[GEMMUX_MAX_LEAVES];
    int64_t value[GEMMUX_MAX_LEAVES];
} gemmux_tuple;

/* The map i -> swizzle(origin + the sum of i's digits times their strides). A value: copy it freely. */
typedef struct gemmux_layout {
    gemmux_tuple shape;
    int64_t stride[GEMMUX_MAX_LEAVES]; /* one for each leaf of the shape */
    gemmux_swizzle swizzle;
    int64_t origin; /* 0 unless there is a swizzle */
} gemmux_layout;

#endif
