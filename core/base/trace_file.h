/* What the library and `gemmux exec` agree on about a trace's file. Under exec all processes append to one file, which
 * it has emptied, and whose equal rows it adds up at the end. */
#ifndef GEMMUX_CORE_BASE_TRACE_FILE_H
#define GEMMUX_CORE_BASE_TRACE_FILE_H

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Holds the path of GEMMUX_TRACE if that file is so shared. */
#define GEMMUX_SHARED_TRACE_VARIABLE "GEMMUX_EXEC_TRACE"

/* Each lock is one byte of the file. */
enum {
    GEMMUX_TRACE_IN_USE,    /* held by all who share the file, and alone by whoever empties or rewrites it */
    GEMMUX_TRACE_APPENDING, /* held while a row is added */
};

/* `kind` is F_RDLCK, F_WRLCK or F_UNLCK. False only if another holds the lock: some file systems have none. */
static inline bool gemmux_trace_lock(int file, int byte, short kind, bool waits)
{
    struct flock range = { .l_type = kind, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1 };
    while (fcntl(file, waits ? F_OFD_SETLKW : F_OFD_SETLK, &range) != 0)
        if (errno != EINTR)
            return errno != EAGAIN && errno != EACCES;
    return true;
}

static inline bool gemmux_is_same_file(int file, const struct stat *other)
{
    struct stat facts;
    return fstat(file, &facts) == 0 && facts.st_dev == other->st_dev && facts.st_ino == other->st_ino;
}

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
