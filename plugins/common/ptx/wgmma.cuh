/* wgmma: a warpgroup multiplies 64 rows of X by N rows of Y, both in shared memory, over 32 bytes of k.
 * Accumulator i of lane l in warp w is at row 16 w + l / 4 + 8 (i / 2 % 2) and column 8 (i / 4) + 2 (l % 4) + i % 2.
 * They are kept as bits, so that the same registers serve f32 and i32. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"

namespace hopper
{

/* The instruction's types. Only the 16-bit ones can read an MN-major operand, and i8 cannot negate. */
struct F16 {
    static constexpr char name[] = "k16.f32.f16.f16";
    static constexpr int modifiers = 4;
};
struct Bf16 {
    static constexpr char name[] = "k16.f32.bf16.bf16";
    static constexpr int modifiers = 4;
};
struct Tf32 {
    static constexpr char name[] = "k8.f32.tf32.tf32";
    static constexpr int modifiers = 2;
};
struct I8 {
    static constexpr char name[] = "k32.s32.s8.s8";
    static constexpr int modifiers = 0;
};
template <bool X_E5M2, bool Y_E5M2>
struct Fp8 {
    static constexpr char name[] = { 'k',          '3', '2',          '.', 'f', '3',          '2', '.',          'e',
                                     '4' + X_E5M2, 'm', '3' - X_E5M2, '.', 'e', '4' + Y_E5M2, 'm', '3' - Y_E5M2, 0 };
    static constexpr int modifiers = 2;
};

/* The instruction's last operands, as many as its type takes: the signs of X and Y, then their majors. */
template <int COUNT, bool NEGATE, bool X_MN, bool Y_MN>
struct Modifiers {
    static constexpr char text[] = { ',', NEGATE ? '-' : ' ', '1', ',', '1', ',', '0' + X_MN, ',', '0' + Y_MN, 0 };
};
template <>
struct Modifiers<2, false, false, false> {
    static constexpr char text[] = ", 1, 1";
};
template <>
struct Modifiers<0, false, false, false> {
    static constexpr char text[] = " ";
};

/* clang-format off */
#define WGMMA_4(i) "+r"(acc[i]), "+r"(acc[i + 1]), "+r"(acc[i + 2]), "+r"(acc[i + 3])
#define WGMMA_16(i) WGMMA_4(i), WGMMA_4(i + 4), WGMMA_4(i + 8), WGMMA_4(i + 12)
#define WGMMA_NAMES_32 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define WGMMA_NAMES_64 WGMMA_NAMES_32 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define WGMMA_NAMES_96 WGMMA_NAMES_64 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define WGMMA_NAMES_128 WGMMA_NAMES_96 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define WGMMA_NAMES_160 WGMMA_NAMES_128 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"
#define WGMMA_NAMES_192 WGMMA_NAMES_160 ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define WGMMA_NAMES_224 WGMMA_NAMES_192 ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111"
#define WGMMA_NAMES_256 WGMMA_NAMES_224 ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define WGMMA_ACC_32 WGMMA_16(0)
#define WGMMA_ACC_64 WGMMA_ACC_32, WGMMA_16(16)
#define WGMMA_ACC_96 WGMMA_ACC_64, WGMMA_16(32)
#define WGMMA_ACC_128 WGMMA_ACC_96, WGMMA_16(48)
#define WGMMA_ACC_160 WGMMA_ACC_128, WGMMA_16(64)
#define WGMMA_ACC_192 WGMMA_ACC_160, WGMMA_16(80)
#define WGMMA_ACC_224 WGMMA_ACC_192, WGMMA_16(96)
#define WGMMA_ACC_256 WGMMA_ACC_224, WGMMA_16(112)
/* Each width, and the numbers of the operands that follow its accumulators. */
#define WGMMA_WIDTHS(CASE)                  \
    CASE(32, 16, 17, 18, 19, 20, 21)        \
    CASE(64, 32, 33, 34, 35, 36, 37)        \
    CASE(96, 48, 49, 50, 51, 52, 53)        \
    CASE(128, 64, 65, 66, 67, 68, 69)       \
    CASE(160, 80, 81, 82, 83, 84, 85)       \
    CASE(192, 96, 97, 98, 99, 100, 101)     \
    CASE(224, 112, 113, 114, 115, 116, 117) \
    CASE(256, 128, 129, 130, 131, 132, 133)
#define WGMMA_HEAD(n, adds) "{ .reg .pred adds; setp.ne.u32 adds, %" #adds ", 0; wgmma.mma_async.sync.aligned.m64n" #n

/* acc = (adds ? acc : 0) + X Y, or - X Y. Asynchronous. */
template <class Type, int N, bool X_MN = false, bool Y_MN = false, bool NEGATE = false>
DEVICE void wgmma(uint32_t *acc, uint64_t x, uint64_t y, bool adds)
{
    static_assert(N % 32 == 0 && N >= 32 && N <= 256);
    using Tail = Modifiers<Type::modifiers, NEGATE, X_MN, Y_MN>;
#define WGMMA_CASE(n, X, Y, ADDS, TYPE, TAIL, ...)                                                               \
    if constexpr (N == n)                                                                                        \
        asm volatile(WGMMA_HEAD(n, ADDS) "%" #TYPE " {" WGMMA_NAMES_##n "}, %" #X ", %" #Y ", adds%" #TAIL "; }" \
                     : WGMMA_ACC_##n                                                                            \
                     : "l"(x), "l"(y), "r"(uint32_t(adds)), "C"(Type::name), "C"(Tail::text));
    WGMMA_WIDTHS(WGMMA_CASE)
#undef WGMMA_CASE
}

/* The same in TF32, with X in registers that must not change until it is done. Value i of lane l in warp w is at
 * row 16 w + l / 4 + 8 (i % 2) and at k = l % 4 + 4 (i / 2). */
template <int N>
DEVICE void wgmma_tf32(uint32_t *acc, const uint32_t (&x)[4], uint64_t y, bool adds)
{
#define WGMMA_CASE(n, X0, X1, X2, X3, Y, ADDS)                                                  \
    if constexpr (N == n)                                                                       \
        asm volatile(WGMMA_HEAD(n, ADDS) "k8.f32.tf32.tf32 {" WGMMA_NAMES_##n "},"              \
                     " {%" #X0 ", %" #X1 ", %" #X2 ", %" #X3 "}, %" #Y ", adds, 1, 1; }"        \
                     : WGMMA_ACC_##n                                                           \
                     : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "l"(y), "r"(uint32_t(adds)));
    WGMMA_WIDTHS(WGMMA_CASE)
#undef WGMMA_CASE
}
/* clang-format on */

DEVICE void wgmma_fence()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

DEVICE void wgmma_commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int PENDING>
DEVICE void wgmma_wait()
{
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

} // namespace hopper
