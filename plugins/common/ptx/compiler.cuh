/* Ways to keep the compiler from moving arithmetic to where time or registers are dearer. */
#pragma once

#include <stdint.h>

/* Computes a value here and now. Left to itself, the compiler works out addresses where they are used: in every lap
 * of a loop, or at the kernel's end. */
__device__ __forceinline__ uint32_t materialize(uint32_t value)
{
    asm volatile("" : "+r"(value));
    return value;
}

template <class T>
__device__ __forceinline__ T materialize_64(T value)
{
    asm volatile("" : "+l"(value));
    return value;
}

template <class T>
__device__ __forceinline__ T *materialize(T *pointer)
{
    return materialize_64(pointer);
}

/* Makes an unrolled loop step one global address along, where the compiler would work each out anew, or keep all. */
template <class T>
__device__ __forceinline__ void materialize_global(T *&address)
{
    address = materialize(address);
    __builtin_assume(__isGlobal(address));
}
