/* griddepcontrol: with programmatic dependent launch (PDL), a kernel starts while the one before it still runs. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"

/* Lets the next kernel start. This affects speed alone: its own wait lasts until this kernel has ended. */
DEVICE void pdl_launch_dependents()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/* A kernel launched with PDL touches no global memory before this. The next kernel may start from here on. */
DEVICE void pdl_wait()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
    pdl_launch_dependents();
}

/* The same, once `ready` is known. ptxas would move the wait above all the arithmetic and the reads of params that lead
 * to it, which are free while the last kernel runs. */
DEVICE void pdl_wait(uint32_t ready)
{
#if __CUDA_ARCH__ >= 900
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %0, 1; @p griddepcontrol.wait; }" ::"r"(ready) : "memory");
#endif
    pdl_wait();
}
