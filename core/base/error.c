#include "core/base/error.h"

#include "core/base/setting.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_SIZE = 2048 };

static _Thread_local char last_error[MESSAGE_SIZE];
_Thread_local bool gemmux_has_new_error;

const char *gemmux_last_error(void)
{
    return last_error;
}

gemmux_status gemmux_fail(gemmux_status status, const char *format, ...)
{
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
    gemmux_has_new_error = true;
    return status;
}

/* One write, so that threads do not mix their lines. */
static __attribute__((format(printf, 1, 0))) void print_line(const char *format, va_list arguments)
{
    char message[MESSAGE_SIZE];
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "gemmux: %s\n", message);
}

void gemmux_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

bool gemmux_log_enabled(void)
{
    return gemmux_switch_parse(getenv("GEMMUX_LOG")) != 0;
}

void gemmux_log(const char *format, ...)
{
    if (!gemmux_log_enabled())
        return;
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}
