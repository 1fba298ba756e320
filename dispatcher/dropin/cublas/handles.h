/* The workspace that the program has given to a handle of the classic interface. cuBLAS has no function that tells, so
 * the drop-in also stands in front of those that change it. */
#ifndef GEMMUX_DISPATCHER_DROPIN_CUBLAS_HANDLES_H
#define GEMMUX_DISPATCHER_DROPIN_CUBLAS_HANDLES_H

#include <gemmux/problem.h>

typedef struct gemmux_handle gemmux_handle;

/* Puts it in `args`, whose stream is the handle's. Returns what to give back once the call is enqueued, or NULL if
 * there is no workspace, or if another thread has it. */
gemmux_handle *gemmux_handle_lend(const void *handle, gemmux_args *args);
void gemmux_handle_give_back(gemmux_handle *lender);

#endif
