/* Warp specialisation: elect, named barriers and setmaxnreg. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"

/* True in one lane of the warp, always the same. Unlike a test of the lane, this tells ptxas that one thread runs. */
DEVICE bool elect_one()
{
    uint32_t elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
    return elected;
}

/* Takes a value that the whole warp shares. ptxas then knows it to be uniform, and keeps it in a register instead of
 * recomputing it in each round of a loop. */
DEVICE uint32_t pinned(uint32_t value)
{
    return __shfl_sync(~0U, value, 0);
}

template <class T>
DEVICE T *pinned(T *pointer)
{
    return reinterpret_cast<T *>(__shfl_sync(~0U, reinterpret_cast<uint64_t>(pointer), 0));
}

/* In the block, and known to be uniform. */
DEVICE int warp_index()
{
    return pinned(threadIdx.x / 32);
}

DEVICE void exit_if(bool ends)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p exit; }" ::"r"(uint32_t(ends)) : "memory");
}

DEVICE void bar_sync(int barrier, int threads)
{
    asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

DEVICE void bar_arrive_if(bool signals, int barrier, int threads)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p bar.arrive %0, %1; }" ::"r"(barrier), "r"(threads),
                 "r"(uint32_t(signals))
                 : "memory");
}

/* For a whole block whose warps get there at different places in the code, which `bar` does not permit. */
DEVICE void barrier_sync(int barrier, int threads)
{
    asm volatile("barrier.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

DEVICE void barrier_arrive(int barrier, int threads)
{
    asm volatile("barrier.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

template <int COUNT>
DEVICE void setmaxnreg_dec()
{
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
}

template <int COUNT>
DEVICE void setmaxnreg_inc()
{
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
}
