/* Products of which one triangle is wanted: gemmt, and the symmetric and Hermitian rank updates. */
#ifndef GEMMUX_DISPATCHER_LEVEL3_UPDATE_H
#define GEMMUX_DISPATCHER_LEVEL3_UPDATE_H

#include "dispatcher/level3/step.h"

/* The product is square, with a `fill` and a column-major C. */
gemmux_status gemmux_update(gemmux_level3_pass *pass, const gemmux_product *product);

/* Zeroes the imaginary parts of the diagonal of that product's C. */
gemmux_status gemmux_update_make_diagonal_real(const gemmux_level3_pass *pass, const gemmux_product *product);

#endif
