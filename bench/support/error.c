#include "bench/support/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char message[BENCH_MESSAGE_SIZE];

bool bench_fail(const char *format, ...)
{
    char text[sizeof message];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, sizeof message);
    return false;
}

bool bench_ok(gemmux_status status)
{
    return status == GEMMUX_OK || bench_fail("%s", gemmux_last_error());
}

const char *bench_error(void)
{
    return message;
}

void *bench_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        bench_fail("no room for %.3g bytes on the host", (double)count * (double)size);
    return memory;
}

bool bench_grow(void *array, size_t count, size_t size)
{
    void *things;

    if (count & (count - 1))
        return true;
    memcpy(&things, array, sizeof things);
    things = reallocarray(things, count ? 2 * count : 1, size);
    if (things)
        memcpy(array, &things, sizeof things);
    return things || bench_fail("no room for %zu more bytes on the host", count * size);
}
