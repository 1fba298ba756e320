#include <gemmux/base.h>

#define TEXT(number) #number
#define DOTTED(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

const char *gemmux_version(void)
{
    return DOTTED(GEMMUX_VERSION_MAJOR, GEMMUX_VERSION_MINOR, GEMMUX_VERSION_PATCH);
}
