#include "tests/support/compare.h"

#include "bench/support/gpu.h"
#include "tests/support/support.h"

enum { THREADS = 256, BYTES_PER_THREAD = 16 };

/* In PTX, which the driver compiles, so that the tests that use it are built without nvcc too. */
static const char ptx[] = ".version 7.0\n"
                          ".target sm_50\n"
                          ".address_size 64\n"
                          ".visible .entry compare(.param .u64 first, .param .u64 second, .param .u64 size,\n"
                          "                        .param .u64 mark)\n"
                          "{\n"
                          "    .reg .pred %done, %differ;\n"
                          "    .reg .u32 %block, %blocks, %thread, %threads, %x, %y;\n"
                          "    .reg .u64 %first, %second, %size, %mark, %byte, %step, %address;\n"
                          "    ld.param.u64 %first, [first];\n"
                          "    ld.param.u64 %second, [second];\n"
                          "    ld.param.u64 %size, [size];\n"
                          "    ld.param.u64 %mark, [mark];\n"
                          "    mov.u32 %block, %ctaid.x;\n"
                          "    mov.u32 %blocks, %nctaid.x;\n"
                          "    mov.u32 %thread, %tid.x;\n"
                          "    mov.u32 %threads, %ntid.x;\n"
                          "    cvt.u64.u32 %byte, %thread;\n"
                          "    mad.wide.u32 %byte, %block, %threads, %byte;\n"
                          "    mul.wide.u32 %step, %blocks, %threads;\n"
                          "NEXT:\n"
                          "    setp.ge.u64 %done, %byte, %size;\n"
                          "    @%done ret;\n"
                          "    add.u64 %address, %first, %byte;\n"
                          "    ld.global.u8 %x, [%address];\n"
                          "    add.u64 %address, %second, %byte;\n"
                          "    ld.global.u8 %y, [%address];\n"
                          "    setp.ne.u32 %differ, %x, %y;\n"
                          "    @%differ st.global.u8 [%mark], 1;\n"
                          "    add.u64 %byte, %byte, %step;\n"
                          "    bra NEXT;\n"
                          "}\n";

void test_mark_difference(gemmux_device_kind device, const void *first, const void *second, uint64_t size, char *mark,
                          void *stream)
{
    static void *function;
    void *arguments[] = { &first, &second, &size, &mark };

    if (device == GEMMUX_DEVICE_CPU) {
        if (memcmp(first, second, size) != 0)
            *mark = 1;
        return;
    }
    test_require(function || bench_function_load(ptx, "compare", &function));
    test_require(
        bench_function_launch(function, (unsigned)(size / THREADS / BYTES_PER_THREAD + 1), THREADS, arguments, stream));
}
