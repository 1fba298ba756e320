/* Which kernel wins over m and n, and two ways of drawing it. */
#ifndef GEMMUX_CLI_EXPLAIN_MAP_H
#define GEMMUX_CLI_EXPLAIN_MAP_H

#include <stdint.h>
#include <stdio.h>

/* A map's sides go up to 2^31. Each kernel has a letter or digit; any beyond those share the last. */
enum { CLI_MAP_SIDE = 64, CLI_MAP_KERNELS = 62, CLI_MAP_TITLE_SIZE = 512 };

typedef struct cli_map_axis {
    int count;
    int64_t size[CLI_MAP_SIDE];
} cli_map_axis;

typedef struct cli_map {
    char title[CLI_MAP_TITLE_SIZE];
    cli_map_axis m, n;
    const char *winner[CLI_MAP_SIDE][CLI_MAP_SIDE]; /* by m, then n; NULL where no kernel takes the problem */
} cli_map;

/* The powers of two, and the sizes halfway between them, up to `largest`, which is the last. */
cli_map_axis cli_map_axis_up_to(int64_t largest);

void cli_map_print(const cli_map *map);
void cli_map_write_svg(const cli_map *map, FILE *file);

#endif
