#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void fuzz_abort(const char *file, int line, const char *condition, const char *detail)
{
    fprintf(stderr, "%s:%d: %s does not hold: %s\n", file, line, condition, detail);
    abort();
}

const char *fuzz_file(const void *bytes, size_t size)
{
    static char path[32];
    static int file;
    if (!*path) {
        file = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    FUZZ_REQUIRE(pwrite(file, bytes, size, 0) == (ssize_t)size && ftruncate(file, (off_t)size) == 0, path);
    return path;
}

bool fuzz_blames(const char *message, const char *path)
{
    for (const char *at = message; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7F')
            return false;
    return strstr(message, path) != NULL;
}
