/* Ways to keep the compiler from moving arithmetic to where time or registers are dearer. Every header of this folder
 * includes this one, and takes shared memory by its 32-bit addresses. */
#pragma once

#include <stdint.h>

#define DEVICE __device__ __forceinline__

/* Hides from the compiler where a value comes from. It would otherwise work out every address or predicate of an
 * unrolled loop beforehand, and run out of registers. */
template <class T>
DEVICE T opaque(T value)
{
    if constexpr (sizeof(T) == 8)
        asm("" : "+l"(value));
    else
        asm("" : "+r"(value));
    return value;
}

template <class T>
DEVICE T *in_global(T *pointer)
{
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

template <class T>
DEVICE T materialize_64(T value)
{
    asm volatile("" : "+l"(value));
    return value;
}

/* Computes a value here and now. Left to itself, the compiler works out addresses where they are used: in every
 * iteration of a loop, or at the kernel's end. */
DEVICE uint32_t materialize(uint32_t value)
{
    asm volatile("" : "+r"(value));
    return value;
}

template <class T>
DEVICE T *materialize(T *pointer)
{
    return materialize_64(pointer);
}

/* Issues all loads before this point, ahead of anything after it. ptxas orders instructions freely within a stretch
 * without branches, and may wait for one load before it starts the next. So here is a loop that never repeats. */
DEVICE void keep_loads_above(uint32_t nonzero)
{
    do
        __syncwarp();
    while (materialize(nonzero) == 0);
}

/* Makes an unrolled loop step one global address along, where the compiler would work each out anew, or keep all. */
template <class T>
DEVICE void materialize_global(T *&address)
{
    address = materialize(address);
    __builtin_assume(__isGlobal(address));
}
