/* Lists that are separated by commas, as options give them. */
#ifndef GEMMUX_BENCH_LIST_H
#define GEMMUX_BENCH_LIST_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { BENCH_NAME_SIZE = 256 };

/* Takes the next entry off `*list`, which may be NULL. False once there is none. */
static inline bool bench_list_next(const char **list, char entry[BENCH_NAME_SIZE])
{
    if (!*list || !**list)
        return false;
    const size_t length = strcspn(*list, ",");
    snprintf(entry, BENCH_NAME_SIZE, "%.*s", (int)length, *list);
    *list += length + ((*list)[length] == ',');
    return true;
}

#endif
