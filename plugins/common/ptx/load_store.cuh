/* ld, st and prefetch, where the compiler would choose worse. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"
#include "plugins/common/ptx/eviction.cuh"

DEVICE uint32_t shared_address(const void *pointer)
{
    return uint32_t(__cvta_generic_to_shared(pointer));
}

template <class T>
DEVICE T &shared_at(uint32_t address)
{
    return *static_cast<T *>(__cvta_shared_to_generic(address));
}

DEVICE void ld_shared(uint32_t address, uint32_t &word)
{
    asm volatile("ld.shared.b32 %0, [%1];" : "=r"(word) : "r"(address) : "memory");
}

DEVICE void ld_shared(uint32_t address, double &word)
{
    asm volatile("ld.shared.f64 %0, [%1];" : "=d"(word) : "r"(address) : "memory");
}

DEVICE void ld_shared(uint32_t address, double &first, double &second)
{
    asm volatile("ld.shared.v2.f64 {%0, %1}, [%2];" : "=d"(first), "=d"(second) : "r"(address) : "memory");
}

/* Volatile, so that ptxas keeps the loads of fragments in order, and with them the steps. The largest
 * tiles gain 3%. */
DEVICE void ld_shared_volatile(float *run, uint32_t address)
{
    asm volatile("ld.volatile.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(run[0]), "=f"(run[1]), "=f"(run[2]), "=f"(run[3])
                 : "r"(address)
                 : "memory");
}

DEVICE void ld_shared_volatile(double *run, uint32_t address)
{
    asm volatile("ld.volatile.shared.v2.f64 {%0, %1}, [%2];" : "=d"(run[0]), "=d"(run[1]) : "r"(address) : "memory");
}

/* The compiler would split this into loads of 8 bytes, which meet in the banks. */
DEVICE uint4 ld_shared_16(uint32_t from)
{
    uint4 chunk;
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(chunk.x), "=r"(chunk.y), "=r"(chunk.z), "=r"(chunk.w)
                 : "r"(from)
                 : "memory");
    return chunk;
}

DEVICE void st_shared_16_if(bool wanted, uint32_t to, const uint4 &chunk)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.v4.u32 [%1], {%2, %3, %4, %5}; }" ::"r"(uint32_t(wanted)),
        "r"(to), "r"(chunk.x), "r"(chunk.y), "r"(chunk.z), "r"(chunk.w)
        : "memory");
}

/* A branch around each load would keep the next from starting before its value is used. */
template <class T, int COUNT>
DEVICE void ld_global_if(bool wanted, T (&to)[COUNT], const T *from)
{
#define LOAD(type, kind)                                                                                               \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global." type " %0, [%1]; }"                             \
                 : kind(to[i])                                                                                         \
                 : "l"(from + i), "r"(uint32_t(wanted))                                                                \
                 : "memory")
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        if constexpr (sizeof(T) == 2)
            LOAD("u16", "+h");
        else if constexpr (sizeof(T) == 4)
            LOAD("f32", "+f");
        else
            LOAD("f64", "+d");
    }
#undef LOAD
}

/* The bits of a T of up to 32 bits if it is `wanted`, and else `word`. Nothing waits for them until they are used. */
template <class T>
DEVICE uint32_t ld_global_or(bool wanted, const char *from, uint32_t word)
{
#define LOAD(type)                                                                                                     \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global." type " %0, [%1]; }"                             \
                 : "+r"(word)                                                                                          \
                 : "l"(from), "r"(uint32_t(wanted))                                                                    \
                 : "memory")
    if constexpr (sizeof(T) == 1)
        LOAD("u8");
    else if constexpr (sizeof(T) == 2)
        LOAD("u16");
    else
        LOAD("u32");
#undef LOAD
    return word;
}

#define LOAD_16_OR_ZERO(hints, policy, ...)                                                                            \
    to[0] = to[1] = to[2] = to[3] = 0;                                                                                 \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0; @p ld.global" hints ".v4.u32 {%0, %1, %2, %3}, [%4]" policy    \
                 "; }"                                                                                                 \
                 : "+r"(to[0]), "+r"(to[1]), "+r"(to[2]), "+r"(to[3])                                                  \
                 : "l"(from), "r"(uint32_t(wanted)), ##__VA_ARGS__                                                     \
                 : "memory")

/* Likewise 16 bytes, or zeros. */
DEVICE void ld_global_16_or_zero(bool wanted, uint32_t (&to)[4], const char *from)
{
    LOAD_16_OR_ZERO("", "");
}

/* The same for what a kernel reads once. It passes L1 by, and brings its neighbours into L2. */
DEVICE void ld_global_16_or_zero(bool wanted, uint32_t (&to)[4], const char *from, Eviction eviction)
{
    LOAD_16_OR_ZERO(".L1::no_allocate.L2::cache_hint.L2::256B", ", %6", "l"(uint64_t(eviction)));
}

#undef LOAD_16_OR_ZERO

DEVICE void prefetch_l1(const void *address)
{
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

DEVICE void prefetch_l2(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}
