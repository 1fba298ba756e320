/* Finds the word that a misspelt one was meant to be. */
#ifndef GEMMUX_CORE_TEXT_SPELLING_H
#define GEMMUX_CORE_TEXT_SPELLING_H

#include <ctype.h>
#include <string.h>

enum { GEMMUX_SPELLING_LENGTH = 32 };

/* Start from { .typed = word }, offer each known word, and read `nearest`, which is NULL if none was offered. */
typedef struct gemmux_spelling {
    const char *typed;
    const char *nearest;
    size_t edits;
} gemmux_spelling;

/* The insertions, deletions, replacements and swaps of neighbours that turn one word's start into the other's. */
static inline size_t gemmux_spelling_edits(const char *from, const char *to)
{
    const size_t rows = strnlen(from, GEMMUX_SPELLING_LENGTH), columns = strnlen(to, GEMMUX_SPELLING_LENGTH);
    size_t edits[GEMMUX_SPELLING_LENGTH + 1][GEMMUX_SPELLING_LENGTH + 1] = { { 0 } };
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                best = edits[i - 1][j - 1] + (tolower((unsigned char)from[i - 1]) != tolower((unsigned char)to[j - 1]));
                best = edits[i - 1][j] + 1 < best ? edits[i - 1][j] + 1 : best;
                best = edits[i][j - 1] + 1 < best ? edits[i][j - 1] + 1 : best;
            }
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1] &&
                edits[i - 2][j - 2] + 1 < best)
                best = edits[i - 2][j - 2] + 1;
            edits[i][j] = best;
        }
    }
    return edits[rows][columns];
}

static inline void gemmux_spelling_offer(gemmux_spelling *spelling, const char *known)
{
    const size_t edits = gemmux_spelling_edits(spelling->typed, known);
    if (!spelling->nearest || edits < spelling->edits) {
        spelling->nearest = known;
        spelling->edits = edits;
    }
}

/* The nearest word if about two thirds of the letters agree, and else NULL. */
static inline const char *gemmux_spelling_guess(const gemmux_spelling *spelling)
{
    return spelling->edits <= (strlen(spelling->typed) + 1) / 3 ? spelling->nearest : NULL;
}

#endif
