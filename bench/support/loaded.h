#ifndef GEMMUX_BENCH_LOADED_H
#define GEMMUX_BENCH_LOADED_H

#include <stdbool.h>

/* Finds a function of a library that a plugin has loaded, by a part of its path, and stores it at `slot`. */
bool bench_find_loaded(const char *stem, const char *name, void *slot);

/* The path of that library, or NULL. */
const char *bench_loaded_path(const char *stem);

#endif
