#include "tests/docs/page.h"

#include "tests/support/support.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_PAGES = 64 };

bool block_is(const page_block *block, const char *language)
{
    return strcmp(block->language, language) == 0;
}

char *next_between(const char **at, const char *open, const char *close)
{
    const char *start = strstr(*at, open), *end = start ? strstr(start + strlen(open), close) : NULL;
    if (!end)
        return NULL;
    start += strlen(open);
    *at = end;
    return test_format("%.*s", (int)(end - start), start);
}

/* Pages are read as the suites are made, where a failed assertion has no test to blame. */
static _Noreturn void give_up(const char *name, const char *why)
{
    fprintf(stderr, "%s: %s\n", name, why);
    abort();
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static void read_marker(const page *read, const char *marker, page_block *block)
{
    const char *value;
    if ((value = after(marker, "save: "))) {
        block->save = value;
    } else if ((value = after(marker, "needs: "))) {
        block->needs = value;
    } else if ((value = after(marker, "not run: "))) {
        block->not_run = value;
    } else if ((value = after(marker, "prints: "))) {
        int used = 0;
        while (block->prints[used])
            used++;
        if (used == BLOCK_MAX_PRINTS)
            give_up(read->name, "a block has too many `prints` markers");
        block->prints[used] = value;
    } else {
        block->quotes = marker;
    }
}

static void find_blocks(page *read)
{
    page_block block = { 0 };
    const char *body = NULL, *end;
    int number = 1;
    for (const char *at = read->text; (end = strchr(at, '\n')); at = end + 1, number++) {
        const char *line = test_format("%.*s", (int)(end - at), at), *language = after(line + strspn(line, " "), "```");
        if (language && body) {
            if (read->block_count == PAGE_MAX_BLOCKS)
                give_up(read->name, "it has too many blocks");
            block.text = test_format("%.*s", (int)(at - body), body);
            read->blocks[read->block_count++] = block;
            block = (page_block){ 0 };
            body = NULL;
        } else if (language) {
            block.line = number;
            block.language = language;
            body = end + 1;
        } else if (!body) {
            const char *marker = after(line, "<!-- ") ? next_between(&line, "<!-- ", " -->") : NULL;
            if (marker)
                read_marker(read, marker, &block);
            else
                block = (page_block){ 0 };
        }
    }
    if (body)
        give_up(read->name, "its last block is not closed");
}

static const char *read_text(const char *path)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *file = fopen(path, "r");
    if (!file || getdelim(&bytes, &size, '\0', file) < 0)
        give_up(path, "cannot be read");
    fclose(file);
    const char *text = test_format("%s", bytes);
    free(bytes);
    return text;
}

const page *manual_pages(int *count)
{
    static page pages[MAX_PAGES];
    static int found;
    if (!found) {
        const char *root = test_source_path("");
        glob_t paths = { 0 };
        glob(test_source_path("{README.md,docs/*.md}"), GLOB_BRACE, NULL, &paths);
        if (paths.gl_pathc > MAX_PAGES)
            give_up(root, "has too many pages");
        for (; found < (int)paths.gl_pathc; found++) {
            pages[found].name = test_format("%s", paths.gl_pathv[found] + strlen(root));
            pages[found].text = read_text(paths.gl_pathv[found]);
            find_blocks(&pages[found]);
        }
        globfree(&paths);
    }
    *count = found;
    return pages;
}
