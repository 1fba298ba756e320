/* A diagonal block of a triangle, as one run of a plugin's kernel. As for a copy no rule is asked: any plugin's kernel
 * serves, and the lowest estimate wins. */
#ifndef GEMMUX_DISPATCHER_LEVEL3_DIAGONAL_H
#define GEMMUX_DISPATCHER_LEVEL3_DIAGONAL_H

#include "dispatcher/level3/step.h"

/* How a product's A is given, and what is done with it. */
typedef struct gemmux_triangle {
    gemmux_operation operation;
    gemmux_fill fill;
    uint32_t flags; /* a problem's solve_flags, without GEMMUX_SOLVE_RIGHT */
} gemmux_triangle;

/* Returns false, with nothing done, if no kernel takes a block of this size. Otherwise *status is the step's. */
bool gemmux_diagonal_run(const gemmux_level3_pass *pass, const gemmux_device *device, gemmux_triangle triangle,
                         const gemmux_product *block, gemmux_status *status);

#endif
