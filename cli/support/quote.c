#include "cli/support/quote.h"

#include "core/text/text.h"

static const char replacement[] = "\uFFFD";

void cli_quote_shell(const char *word, FILE *file)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./";

    if (*word && !word[strspn(word, plain)]) {
        fputs(word, file);
        return;
    }
    fputc('\'', file);
    for (; *word; word++)
        fprintf(file, *word == '\'' ? "'\\%c'" : "%c", *word);
    fputc('\'', file);
}

/* Returns the next character's place. */
static const char *put_character(const char *at, size_t length, FILE *file)
{
    if (length == 0)
        fputs(replacement, file);
    fwrite(at, 1, length, file);
    return at + (length ? length : 1);
}

void cli_quote_json(const char *text, FILE *file)
{
    if (!text) {
        fputs("null", file);
        return;
    }
    fputc('"', file);
    while (*text) {
        if ((unsigned char)*text < ' ')
            fprintf(file, "\\u%04x", *text++);
        else if (*text == '"' || *text == '\\')
            fprintf(file, "\\%c", *text++);
        else
            text = put_character(text, gemmux_character_length(text), file);
    }
    fputc('"', file);
}

void cli_quote_xml(const char *text, FILE *file)
{
    while (*text) {
        if (strchr("<>&\"'", *text))
            fprintf(file, "&#%d;", *text++);
        else
            text = put_character(text, gemmux_printable_length(text), file);
    }
}
