/* The routines whose A is given by a triangle: trsm, trmm, symm and hemm. */
#ifndef GEMMUX_DISPATCHER_LEVEL3_TRIANGLE_H
#define GEMMUX_DISPATCHER_LEVEL3_TRIANGLE_H

#include "dispatcher/level3/diagonal.h"

/* The product's A is the triangle. Unless that is mirrored, B is C and beta is zero. */
gemmux_status gemmux_triangle_run(gemmux_level3_pass *pass, gemmux_triangle triangle, const gemmux_product *product);

#endif
