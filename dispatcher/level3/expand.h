/* A symmetric or Hermitian A as a whole square in workspace, which one product then takes. Halving it instead would
 * pass over C once more for each halving. */
#ifndef GEMMUX_DISPATCHER_LEVEL3_EXPAND_H
#define GEMMUX_DISPATCHER_LEVEL3_EXPAND_H

#include "dispatcher/level3/diagonal.h"

/* Returns false, with nothing done, if that does not pay or lacks workspace or a kernel. Otherwise *status is the
 * product's. A rehearsal always returns false, since the workspace may yet be lacking. */
bool gemmux_expanded_run(gemmux_level3_pass *pass, const gemmux_device *device, gemmux_triangle triangle,
                         const gemmux_product *product, gemmux_status *status);

#endif
