/* Loads and stores under a predicate. The compiler would branch around each, and so keep the next from starting.
 * A load that is not wanted gives no defined value. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"
#include "plugins/common/ptx/eviction.cuh"

#define IF_WANTED(instruction) "{ .reg .pred p; setp.ne.u32 p, " instruction "; }"

template <class T>
DEVICE T ld_global_if(bool wanted, const T *from)
{
    T x;
    if constexpr (sizeof(T) == 8)
        asm volatile(IF_WANTED("%2, 0; @p ld.global.f64 %0, [%1]") : "=d"(x) : "l"(from), "r"(int(wanted)) : "memory");
    else
        asm volatile(IF_WANTED("%3, 0; @p ld.global.v2.f64 {%0, %1}, [%2]")
                     : "=d"(x.x), "=d"(x.y)
                     : "l"(from), "r"(int(wanted))
                     : "memory");
    return x;
}

DEVICE void ld_global_8_if(bool wanted, uint32_t *words, const void *from)
{
    asm volatile(IF_WANTED("%3, 0; @p ld.global.v2.u32 {%0, %1}, [%2]")
                 : "+r"(words[0]), "+r"(words[1])
                 : "l"(from), "r"(int(wanted))
                 : "memory");
}

template <class T>
DEVICE T ld_shared_if(bool wanted, uint32_t from)
{
    T x;
    if constexpr (sizeof(T) == 2)
        asm volatile(IF_WANTED("%2, 0; @p ld.shared.u16 %0, [%1]") : "=h"(x) : "r"(from), "r"(int(wanted)) : "memory");
    else if constexpr (sizeof(T) == 4)
        asm volatile(IF_WANTED("%2, 0; @p ld.shared.u32 %0, [%1]") : "=r"(x) : "r"(from), "r"(int(wanted)) : "memory");
    else
        asm volatile(IF_WANTED("%5, 0; @p ld.shared.v4.u32 {%0, %1, %2, %3}, [%4]")
                     : "=r"(x.x), "=r"(x.y), "=r"(x.z), "=r"(x.w)
                     : "r"(from), "r"(int(wanted))
                     : "memory");
    return x;
}

template <class T>
DEVICE void st_global_if(bool wanted, T *to, const T &x)
{
#define STORE(operands, ...)                                                                                           \
    asm volatile(IF_WANTED("%0, 0; @p st.global." operands)::"r"(int(wanted)), "l"(to), __VA_ARGS__)
    if constexpr (sizeof(T) == 2)
        STORE("u16 [%1], %2", "h"(x));
    else if constexpr (sizeof(T) == 4)
        STORE("u32 [%1], %2", "r"(x));
    else if constexpr (sizeof(T) == 8)
        STORE("f64 [%1], %2", "d"(x));
    else if constexpr (sizeof x.x == 8)
        STORE("v2.f64 [%1], {%2, %3}", "d"(x.x), "d"(x.y));
    else
        STORE("v4.u32 [%1], {%2, %3, %4, %5}", "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w));
#undef STORE
}

DEVICE void st_global_16_if(bool wanted, void *to, const uint4 &x, Eviction eviction)
{
    asm volatile(IF_WANTED("%0, 0; @p st.global.L2::cache_hint.v4.u32 [%1], {%2, %3, %4, %5}, %6")::"r"(int(wanted)),
                 "l"(to), "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w), "l"(uint64_t(eviction)));
}

DEVICE void prefetch_l2_if(bool wanted, const void *address)
{
    asm volatile(IF_WANTED("%0, 0; @p prefetch.global.L2 [%1]")::"r"(int(wanted)), "l"(address));
}

/* cp.async through L1, which merges the pieces of a sector wherever they go. */
template <int BYTES>
DEVICE void cp_async_cached_if(bool wanted, uint32_t to, const char *from)
{
    asm volatile(IF_WANTED("%2, 0; @p cp.async.ca.shared.global.L2::128B [%0], [%1], %3")
                 :
                 : "r"(to), "l"(from), "r"(int(wanted)), "n"(BYTES)
                 : "memory");
}

#undef IF_WANTED
