/* Text put together piece by piece in a fixed buffer, and cut short if that is full. */
#ifndef GEMMUX_CORE_TEXT_H
#define GEMMUX_CORE_TEXT_H

#include <stddef.h>

/* Adds to the string in `text`. */
void gemmux_append(char *text, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));

#endif
