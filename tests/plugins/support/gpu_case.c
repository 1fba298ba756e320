#include "tests/plugins/support/gpu_case.h"

#include "bench/conformance/verify.h"
#include "bench/support/gpu.h"
#include "tests/dispatcher/support/fixtures.h"

#include <stdlib.h>

gemmux_context *test_small_gpu(int processors, gemmux_device *device)
{
    const gemmux_context_options options = { sizeof options, .multiprocessors = processors };
    gemmux_context *ctx;

    test_require(bench_gpu_open());
    *device = (gemmux_device){ .struct_size = sizeof *device };
    assert_ok(gemmux_device_describe(GEMMUX_DEVICE_CUDA, 0, device));
    assert_ok(gemmux_context_create(&options, &ctx));
    device->processors = processors;
    return ctx;
}

static bool is_right(const bench_case *test, const bench_routine *routine)
{
    bench_image image;
    bench_values values;
    bench_buffer memory = { 0 };

    bench_image_lay_out(&image, test);
    const size_t size = image.operands.size;
    const size_t workspace_start = (size / BENCH_BUFFER_ALIGN + 1) * BENCH_BUFFER_ALIGN;
    char *before = bench_allocate(size, 2);
    test_require(before && bench_values_create(&values, &image, before, false) &&
                 bench_buffer_create(&memory, GEMMUX_DEVICE_CUDA, workspace_start + routine->workspace_size) &&
                 bench_buffer_write(&memory, 0, before, size, NULL));
    gemmux_args args = bench_operands_bind(&image.operands, before, memory.data);
    args.workspace_size = routine->workspace_size;
    args.workspace = (char *)memory.data + workspace_start;
    const bool right = bench_routine_run(routine, &args) && bench_buffer_read(&memory, 0, before + size, size, NULL) &&
                       bench_verify(&image, &values, before, before + size);
    bench_values_destroy(&values);
    bench_buffer_destroy(&memory);
    free(before);
    return right;
}

bool test_check_case(const bench_tested_kernel *tested, const bench_case *test)
{
    char description[BENCH_MESSAGE_SIZE];
    bench_routine routine;

    if (bench_case_plan(test, tested, &routine) != GEMMUX_OK)
        return false;
    bench_case_describe(test, description, sizeof description);
    ck_assert_msg(is_right(test, &routine), "%s: %s\n%s", tested->info->name, bench_error(), description);
    bench_routine_destroy(&routine);
    return true;
}
