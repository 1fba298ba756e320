/* Text, in UTF-8 and the same in every locale. The library and the command each have a copy of this code. */
#ifndef GEMMUX_CORE_TEXT_TEXT_H
#define GEMMUX_CORE_TEXT_TEXT_H

#include <gemmux/base.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Adds to the string in `text`, which is cut short if it is full. */
void gemmux_append(char *text, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));

static inline bool gemmux_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Unlike tolower, this does not make a dotless i of I in Turkish. */
static inline char gemmux_lower_case(char letter)
{
    return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

/* Whether two names are the same in any letter case, with '-' or ' ' taken for '_'. */
bool gemmux_same_name(const char *one, const char *other);

/* Whether `text` is 1 to `most` letters, digits, '_' and characters of `others`. It may be NULL. */
bool gemmux_is_name(const char *text, size_t most, const char *others);

/* The bytes of the character at `at`, or 0 if they are not UTF-8. */
size_t gemmux_character_length(const char *at);

/* The same, but 0 for a control character too, which could break a line or steer a terminal. */
size_t gemmux_printable_length(const char *at);

/* The bytes of the white space at `at`, or 0. Pasted text brings no-break spaces, and joined files byte order marks. */
size_t gemmux_space_length(const char *at);

/* Drops the white space at both ends, in place. */
char *gemmux_trim(char *text);

/* Puts '?' for each byte that is not printable. */
void gemmux_make_printable(char *text);

/* *size bytes in one of iconv's encodings as UTF-8, for the caller to free. *size becomes its length.
 * NULL with errno set, to EILSEQ for bytes that the encoding does not have. */
char *gemmux_text_convert(const char *encoding, const char *bytes, size_t *size);

enum { GEMMUX_TEXT_FAULT_SIZE = 128 };

/* Reads a file or a pipe of UTF-8, UTF-16 or UTF-32 as a string of UTF-8, which the caller frees. Bytes of an older
 * encoding stay as they are. Returns GEMMUX_ERROR_MEMORY or GEMMUX_ERROR_CONFIG with a `fault`, and *text NULL. */
gemmux_status gemmux_text_load(const char *path, int most_mib, char **text, char fault[GEMMUX_TEXT_FAULT_SIZE]);

#endif
