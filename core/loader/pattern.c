/* Which kernels a pattern selects. */
#include "core/text/text.h"

#include <gemmux/inspect.h>

/* On a mismatch only the latest star need take one more character, so the time is at most quadratic. */
static bool glob_matches(const char *pattern, const char *text)
{
    const char *after_star = NULL, *star_end = NULL;
    while (*text) {
        if (*pattern == '*') {
            if (pattern[1] == '\0')
                return true;
            after_star = ++pattern;
            star_end = text;
        } else if (*pattern == *text || *pattern == '?' || gemmux_lower_case(*pattern) == gemmux_lower_case(*text)) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++star_end;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

int32_t gemmux_kernel_matches(const gemmux_kernel_info *kernel, const char *pattern)
{
    if (!kernel || !pattern)
        return false;
    if ((kernel->kernel->flags & GEMMUX_KERNEL_VENDOR) && strcspn(pattern, "*?") < strcspn(pattern, "/"))
        return false;
    return glob_matches(pattern, kernel->name) ||
           (!strchr(pattern, '/') && glob_matches(pattern, kernel->plugin->name));
}
