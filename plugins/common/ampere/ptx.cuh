/* Ampere's instructions for moving operands. Shared memory goes by its 32-bit addresses throughout. */
#pragma once

#include <stdint.h>

#define DEVICE __device__ __forceinline__

namespace ampere
{

constexpr int CHUNK_BYTES = 16; /* what one thread copies at a time */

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

/* The predicate saves a branch between tensor core instructions. */
DEVICE void cp_async_16_if(bool copies, uint32_t to, const char *from)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.cg.shared.global.L2::256B [%0], [%1], 16; }" ::"r"(to),
        "l"(from), "r"(uint32_t(copies))
        : "memory");
}

/* Reads only the first `bytes` of the chunk, and writes zeros for the rest. */
DEVICE void cp_async_16_zfill(uint32_t to, const char *from, int bytes)
{
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes) : "memory");
}

/* Likewise, but byte by byte, and finished on return. */
DEVICE void copy_16_zfill(uint32_t to, const char *from, int bytes)
{
#pragma unroll 1
    for (int i = 0; i < CHUNK_BYTES; i++)
        asm volatile("st.shared.u8 [%0], %1;" ::"r"(to + i), "r"(i < bytes ? int(from[i]) : 0) : "memory");
}

/* Copies 8 bytes, or writes as many zeros. */
DEVICE void cp_async_8_zfill(uint32_t to, const char *from, bool reads)
{
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %2, 0; cp.async.ca.shared.global [%0], [%1], 8, p; }" ::"r"(to),
                 "l"(from), "r"(uint32_t(reads))
                 : "memory");
}

DEVICE void cp_async_commit()
{
    asm volatile("cp.async.commit_group;" ::: "memory");
}

/* Waits until all but this thread's last PENDING commits have landed. */
template <int PENDING>
DEVICE void cp_async_wait()
{
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

/* Loads four 8 x 8 matrices of 16-bit values. Lane l gives the address of row l % 8 of matrix l / 8. */
template <bool TRANSPOSED>
DEVICE void ldmatrix_x4(uint32_t row, uint32_t &first, uint32_t &second, uint32_t &third, uint32_t &fourth)
{
#define LDMATRIX(form)                                                                                                 \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"                            \
                 : "=r"(first), "=r"(second), "=r"(third), "=r"(fourth)                                                \
                 : "r"(row)                                                                                            \
                 : "memory")
    if constexpr (TRANSPOSED)
        LDMATRIX(".trans");
    else
        LDMATRIX("");
#undef LDMATRIX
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

} // namespace ampere
