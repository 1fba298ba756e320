#include "tests/dispatcher/support/fixtures.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

void *fixture_plugin(const char *name)
{
    const char *path = test_build_path(test_format("tests/doubles/%s.so", name));
    void *handle = dlopen(path, RTLD_NOW); /* first, so that a fake driver is there before any CUDA plugin */
    assert_ok(gemmux_plugin_load(path, NULL));
    return handle;
}

int fixture_counter(void *plugin, const char *name)
{
    atomic_int *counter = dlsym(plugin, name);
    ck_assert_ptr_nonnull(counter);
    return *counter;
}

gemmux_problem fixture_problem(int64_t m, int64_t n, int64_t k)
{
    return (gemmux_problem){
        .struct_size = sizeof(gemmux_problem),
        .device = GEMMUX_DEVICE_CPU,
        .m = m,
        .n = n,
        .k = k,
        .a = { .type = GEMMUX_F32, .row_stride = 1, .col_stride = m },
        .b = { .type = GEMMUX_F32, .row_stride = 1, .col_stride = k },
        .d = { .type = GEMMUX_F32, .row_stride = 1, .col_stride = m },
    };
}

gemmux_context *fixture_context(gemmux_context_options options)
{
    gemmux_context *ctx = NULL;
    options.struct_size = sizeof options;
    assert_ok(gemmux_context_create(&options, &ctx));
    return ctx;
}

float *fixture_floats(int64_t count, float value)
{
    void *memory = NULL;
    ck_assert(posix_memalign(&memory, 256, (size_t)count * sizeof(float)) == 0);
    float *values = memory;
    for (int64_t i = 0; i < count; i++)
        values[i] = value;
    return values;
}

void fixture_expect_all(const char *row, const float *values, int64_t count, float value)
{
    int64_t i = 0;
    while (i < count && values[i] == value)
        i++;
    ck_assert_msg(i == count, "%s: element %lld is %g, not %g", row, (long long)i, values[i], value);
}

int64_t fixture_random(int64_t bound)
{
    static unsigned short state[3] = { 1, 2, 3 };
    return (nrand48(state) >> 4) % bound;
}

void fixture_watch_stderr(void)
{
    const int file = open(test_temp_path("stderr"), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    ck_assert(file >= 0 && dup2(file, STDERR_FILENO) >= 0);
    close(file);
}

const char *fixture_stderr(void)
{
    return test_read_file(test_temp_path("stderr"), NULL);
}
