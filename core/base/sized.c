#include "core/base/sized.h"

#include "core/base/error.h"

#include <inttypes.h>
#include <string.h>

/* A size past this is garbage from a struct that nobody initialised, and not to be read. */
enum { LARGEST_SIZE = 1 << 16 };

static uint64_t size_of(const void *sized)
{
    return *(const uint64_t *)sized;
}

gemmux_status gemmux_sized_check(const char *name, const void *theirs, size_t first_size)
{
    if (!theirs)
        return REFUSE("%s is NULL", name);
    if (size_of(theirs) < first_size || size_of(theirs) > LARGEST_SIZE)
        return REFUSE("%s->struct_size is %" PRIu64 ": set it to the struct's sizeof", name, size_of(theirs));
    return GEMMUX_OK;
}

static void copy_as_size(void *to, uint64_t to_size, const void *from, uint64_t from_size)
{
    const size_t shared = from_size < to_size ? from_size : to_size;
    memcpy(to, from, shared);
    memset((char *)to + shared, 0, to_size - shared);
    *(uint64_t *)to = to_size;
}

void gemmux_sized_copy(void *ours, size_t our_size, const void *theirs)
{
    copy_as_size(ours, our_size, theirs, size_of(theirs));
}

gemmux_status gemmux_sized_read(const char *name, void *ours, size_t our_size, const void *theirs, size_t first_size)
{
    TRY(gemmux_sized_check(name, theirs, first_size));
    gemmux_sized_copy(ours, our_size, theirs);
    for (size_t byte = our_size; byte < size_of(theirs); byte++)
        if (((const char *)theirs)[byte] != 0)
            return REFUSE("%s sets a field at byte %zu, which gemmux %s does not know", name, byte, gemmux_version());
    return GEMMUX_OK;
}

void gemmux_sized_write(void *theirs, const void *ours, size_t our_size)
{
    copy_as_size(theirs, size_of(theirs), ours, our_size);
}
