/* Files that several processes use. */
#ifndef GEMMUX_CORE_BASE_FILE_H
#define GEMMUX_CORE_BASE_FILE_H

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>

/* Locks one byte. `kind` is F_RDLCK, F_WRLCK or F_UNLCK. False only if another holds the lock: some file systems have
 * none. */
static inline bool gemmux_file_lock(int file, int byte, short kind, bool waits)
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

#endif
