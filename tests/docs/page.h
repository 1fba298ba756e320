/* The fenced blocks of a page of the manual. docs/contributing.md describes the markers that stand above them. */
#ifndef GEMMUX_TESTS_PAGE_H
#define GEMMUX_TESTS_PAGE_H

#include <stdbool.h>

enum { PAGE_MAX_BLOCKS = 64, BLOCK_MAX_PRINTS = 8 };

typedef struct page_block {
    int line; /* of its opening fence */
    const char *language, *text;
    const char *quotes, *save, *needs, *not_run; /* its markers, or NULL */
    const char *prints[BLOCK_MAX_PRINTS + 1];    /* a NULL ends them */
} page_block;

typedef struct page {
    const char *name; /* from the root of the source */
    const char *text;
    page_block blocks[PAGE_MAX_BLOCKS];
    int block_count;
} page;

/* README.md and all pages in docs/. They are read once. */
const page *manual_pages(int *count);

bool block_is(const page_block *block, const char *language);

/* The next stretch between `open` and `close` from *at on, or NULL. *at moves to its end. */
char *next_between(const char **at, const char *open, const char *close);

#endif
