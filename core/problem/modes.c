#include "core/problem/modes.h"

#include "core/base/integer.h"

#include <string.h>

static bool continues(const gemmux_mode *mode, const gemmux_mode *next)
{
    for (int tensor = 0; tensor < GEMMUX_TENSORS; tensor++) {
        int64_t end;
        if (__builtin_mul_overflow(mode->stride[tensor], mode->extent, &end) || end != next->stride[tensor])
            return false;
    }
    return true;
}

int gemmux_modes_coalesce(gemmux_mode *modes, int count)
{
    int kept = 0;
    for (int i = 0; i < count; i++) {
        if (modes[i].extent == 1)
            continue;
        if (kept > 0 && continues(&modes[kept - 1], &modes[i]))
            modes[kept - 1].extent *= modes[i].extent;
        else
            modes[kept++] = modes[i];
    }
    return kept;
}

void gemmux_modes_sort(gemmux_mode *modes, int count, int tensor)
{
    for (int next = 1; next < count; next++) {
        const gemmux_mode mode = modes[next];
        int at = next;
        for (; at > 0 && gemmux_magnitude(modes[at - 1].stride[tensor]) > gemmux_magnitude(mode.stride[tensor]); at--)
            modes[at] = modes[at - 1];
        modes[at] = mode;
    }
}

/* The stride after `steps` steps. It can wrap only in a layout whose offsets overflow, which is refused later. */
static int64_t stride_after(int64_t stride, int64_t steps)
{
    return (int64_t)((uint64_t)stride * (uint64_t)steps);
}

static void split(gemmux_mode *modes, int count, int at, int64_t first_extent)
{
    memmove(&modes[at + 1], &modes[at], (size_t)(count - at) * sizeof *modes);
    modes[at].extent = first_extent;
    modes[at + 1].extent /= first_extent;
    for (int tensor = 0; tensor < GEMMUX_TENSORS; tensor++)
        modes[at + 1].stride[tensor] = stride_after(modes[at].stride[tensor], first_extent);
}

int gemmux_modes_refine(gemmux_mode *modes, int count, const gemmux_mode *leaves, int leaf_count, int tensor)
{
    int at = 0;
    for (int leaf = 0; leaf < leaf_count; leaf++) {
        int64_t stride = leaves[leaf].stride[tensor];
        for (int64_t left = leaves[leaf].extent; left > 1; left /= modes[at++].extent) {
            if (modes[at].extent > left && modes[at].extent % left == 0)
                split(modes, count++, at, left);
            else if (left % modes[at].extent != 0)
                return -1;
            modes[at].stride[tensor] = stride;
            stride = stride_after(stride, modes[at].extent);
        }
    }
    return count;
}
