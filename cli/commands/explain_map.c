#include "cli/commands/explain_map.h"

#include "cli/support/quote.h"
#include "cli/support/terminal.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TERMINAL_BLACK = 16, TERMINAL_WHITE = 231 };

static const char letters[CLI_MAP_KERNELS + 1] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

/* The kernels that win somewhere, by name. */
typedef struct legend {
    int count;
    const char *kernel[CLI_MAP_KERNELS];
    bool has_gaps;
} legend;

cli_map_axis cli_map_axis_up_to(int64_t largest)
{
    cli_map_axis axis = { 0 };
    for (int64_t power = 1; power < largest; power *= 2) {
        axis.size[axis.count++] = power;
        if (power > 1 && power + power / 2 < largest)
            axis.size[axis.count++] = power + power / 2;
    }
    axis.size[axis.count++] = largest;
    return axis;
}

static int place_in(const legend *key, const char *kernel)
{
    int place = 0;
    while (place < key->count && strcmp(key->kernel[place], kernel) != 0)
        place++;
    return place < CLI_MAP_KERNELS ? place : CLI_MAP_KERNELS - 1;
}

static int by_name(const void *one, const void *other)
{
    return strverscmp(*(const char *const *)one, *(const char *const *)other);
}

static legend legend_of(const cli_map *map)
{
    legend key = { 0 };
    for (int i = 0; i < map->m.count; i++) {
        for (int j = 0; j < map->n.count; j++) {
            const char *kernel = map->winner[i][j];
            key.has_gaps |= !kernel;
            if (kernel && place_in(&key, kernel) == key.count)
                key.kernel[key.count++] = kernel;
        }
    }
    qsort(key.kernel, (size_t)key.count, sizeof *key.kernel, by_name);
    return key;
}

/* Colours that are far apart, as their levels of red, green and blue in the cube that every 256-colour terminal has.
 * With more kernels they repeat, and the letters tell the kernels apart. */
static const unsigned char palette[][3] = {
    { 0, 1, 4 }, { 5, 2, 0 }, { 0, 3, 0 }, { 4, 0, 0 }, { 3, 2, 5 }, { 5, 5, 0 }, { 0, 5, 5 }, { 1, 0, 2 },
    { 5, 4, 4 }, { 2, 1, 0 }, { 3, 5, 2 }, { 5, 0, 4 }, { 0, 2, 2 }, { 0, 0, 0 }, { 3, 4, 5 }, { 2, 2, 2 },
    { 5, 2, 3 }, { 0, 5, 0 }, { 3, 3, 0 }, { 0, 3, 5 }, { 2, 0, 5 }, { 5, 4, 2 }, { 0, 1, 0 }, { 3, 0, 1 },
};

typedef struct colour {
    unsigned index, rgb; /* the terminal's number for it, and 0xRRGGBB */
    bool is_dark;        /* so its letter is white */
} colour;

static colour colour_of(int place)
{
    static const unsigned brightness[] = { 0, 95, 135, 175, 215, 255 };
    const unsigned char *level = palette[(size_t)place % (sizeof palette / sizeof *palette)];
    const unsigned red = brightness[level[0]], green = brightness[level[1]], blue = brightness[level[2]];
    return (colour){ 16U + 36U * level[0] + 6U * level[1] + level[2], red << 16 | green << 8 | blue,
                     0.299 * red + 0.587 * green + 0.114 * blue < 128 };
}

static bool is_power_of_two(int64_t size)
{
    return (size & (size - 1)) == 0;
}

static const char *abridged(int64_t size, char text[24])
{
    const int shift = size % (1 << 20) == 0 ? 20 : size % (1 << 10) == 0 ? 10 : 0;
    snprintf(text, 24, "%" PRId64 "%s", size >> shift, shift == 20 ? "M" : shift == 10 ? "K" : "");
    return text;
}

static void print_cell(const legend *key, const char *kernel, bool in_colour)
{
    const int place = kernel ? place_in(key, kernel) : 0;
    const colour fill = colour_of(place);
    if (kernel && in_colour)
        printf("\033[38;5;%d;48;5;%um%c \033[0m", fill.is_dark ? TERMINAL_WHITE : TERMINAL_BLACK, fill.index,
               letters[place]);
    else
        printf("%c ", kernel ? letters[place] : '.');
}

void cli_map_print(const cli_map *map)
{
    const legend key = legend_of(map);
    const char *terminal = getenv("TERM"), *no_colour = getenv("NO_COLOR");
    const bool in_colour =
        isatty(STDOUT_FILENO) && !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
    char text[24];

    cli_print_wrapped(stdout, 0, 0, "%s", map->title);
    printf("\n%10s\n", "m");
    for (int i = map->m.count - 1; i >= 0; i--) {
        printf("%10" PRId64 "  ", map->m.size[i]);
        for (int j = 0; j < map->n.count; j++)
            print_cell(&key, map->winner[i][j], in_colour);
        putchar('\n');
    }
    printf("%10s  ", "n");
    for (int j = 0, column = 0; j < map->n.count; j++)
        if (is_power_of_two(map->n.size[j]) && column <= 2 * j)
            column += printf("%*s%s ", 2 * j - column, "", abridged(map->n.size[j], text));
    puts("\n");
    for (int place = 0; place < key.count + key.has_gaps; place++) {
        printf("%12s", "");
        print_cell(&key, place < key.count ? key.kernel[place] : NULL, in_colour);
        printf(" %s\n", place < key.count ? key.kernel[place] : "no kernel");
    }
}

enum { CELL = 20, LEFT = 70, TOP = 48, BOTTOM = 56, LEGEND_WIDTH = 300, LETTER_WIDTH = 8 };

static void write_text(FILE *file, int x, int y, const char *anchor, int size, const char *text)
{
    fprintf(file, "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\" font-size=\"%d\">", x, y, anchor, size);
    cli_quote_xml(text, file);
    fputs("</text>\n", file);
}

static void write_cell(FILE *file, int x, int y, const legend *key, const char *kernel)
{
    const int place = kernel ? place_in(key, kernel) : 0;
    const colour fill = kernel ? colour_of(place) : (colour){ .rgb = 0xF0F0F0 };
    fprintf(file, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#%06x\"/>", x, y, CELL - 1, CELL - 1,
            fill.rgb);
    fprintf(file, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\" font-size=\"11\"%s>%c</text>\n", x + CELL / 2,
            y + CELL - 6, fill.is_dark ? " fill=\"#ffffff\"" : "", kernel ? letters[place] : '.');
}

void cli_map_write_svg(const cli_map *map, FILE *file)
{
    const legend key = legend_of(map);
    const int right = LEFT + CELL * map->n.count, base = TOP + CELL * map->m.count;
    const int width = (int)fmax(right + LEGEND_WIDTH, LEFT + LETTER_WIDTH * (double)strlen(map->title));
    const int height = (int)fmax(base + BOTTOM, TOP + CELL * (key.count + 2));
    char text[24];

    fprintf(file,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
            "font-family=\"sans-serif\" fill=\"#1c1c1c\">\n<rect width=\"%d\" height=\"%d\" fill=\"#ffffff\"/>\n",
            width, height, width, height, width, height);
    write_text(file, LEFT, TOP - CELL, "start", 14, map->title);
    write_text(file, CELL, (TOP + base) / 2, "middle", 14, "m");
    write_text(file, (LEFT + right) / 2, base + 2 * CELL, "middle", 14, "n");
    for (int i = 0; i < map->m.count; i++) {
        const int y = base - CELL * (i + 1);
        for (int j = 0; j < map->n.count; j++)
            write_cell(file, LEFT + CELL * j, y, &key, map->winner[i][j]);
        if (is_power_of_two(map->m.size[i]))
            write_text(file, LEFT - 6, y + CELL - 6, "end", 11, abridged(map->m.size[i], text));
    }
    for (int j = 0; j < map->n.count; j++)
        if (is_power_of_two(map->n.size[j]))
            write_text(file, LEFT + CELL * j + CELL / 2, base + CELL - 4, "middle", 11, abridged(map->n.size[j], text));
    for (int place = 0; place < key.count + key.has_gaps; place++) {
        const char *kernel = place < key.count ? key.kernel[place] : NULL;
        write_cell(file, right + CELL, TOP + CELL * place, &key, kernel);
        write_text(file, right + 2 * CELL + 6, TOP + CELL * (place + 1) - 6, "start", 12,
                   kernel ? kernel : "no kernel");
    }
    fputs("</svg>\n", file);
}
