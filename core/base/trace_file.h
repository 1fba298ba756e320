/* What the library and `gemmux exec` agree on about a trace's file. Under exec all processes append to one file, which
 * it has emptied, and whose equal rows it adds up at the end. */
#ifndef GEMMUX_CORE_BASE_TRACE_FILE_H
#define GEMMUX_CORE_BASE_TRACE_FILE_H

#include "core/base/file.h"

#include <stdlib.h>
#include <string.h>

/* Holds the path of GEMMUX_TRACE if that file is so shared. */
#define GEMMUX_SHARED_TRACE_VARIABLE "GEMMUX_EXEC_TRACE"

/* Each lock is one byte of the file. */
enum {
    GEMMUX_TRACE_IN_USE,    /* held by all who share the file, and alone by whoever empties or rewrites it */
    GEMMUX_TRACE_APPENDING, /* held while a row is added */
};

/* The descriptor through which the program itself writes to `path`, as to /dev/stdout, or -1. */
static inline int gemmux_trace_descriptor(const char *path)
{
    const char *number = strstr(path, "/fd/");
    const int candidates[] = { number ? (int)strtol(number + strlen("/fd/"), NULL, 10) : 1, 1, 2 };
    struct stat facts;
    for (size_t i = 0; i < sizeof candidates / sizeof *candidates && stat(path, &facts) == 0; i++)
        if (gemmux_is_same_file(candidates[i], &facts))
            return candidates[i];
    return -1;
}

#endif
