/* From a file's bytes to UTF-8 text. */
#include "core/text/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* A NUL follows the bytes. */
typedef struct contents {
    char *bytes;
    size_t size;
    char *fault;
} contents;

static gemmux_status refuse(const contents *file, const char *cause)
{
    snprintf(file->fault, GEMMUX_TEXT_FAULT_SIZE, "%s", cause);
    return GEMMUX_ERROR_CONFIG;
}

static gemmux_status refuse_with(const contents *file, int error)
{
    refuse(file, error == ENOMEM ? "out of memory" : strerror(error));
    return error == ENOMEM ? GEMMUX_ERROR_MEMORY : GEMMUX_ERROR_CONFIG;
}

/* Reads to the end without asking for the size, since the file may be a pipe. */
static gemmux_status read_bytes(FILE *stream, int most_mib, contents *file)
{
    const size_t limit = (size_t)most_mib << 20;
    for (size_t capacity = 4096; file->size <= limit; capacity *= 2) {
        capacity = capacity >= limit ? limit + 1 : capacity;
        char *grown = realloc(file->bytes, capacity + 1);
        if (!grown)
            return refuse_with(file, ENOMEM);
        file->bytes = grown;
        file->size += fread(grown + file->size, 1, capacity - file->size, stream);
        grown[file->size] = '\0';
        if (ferror(stream))
            return refuse_with(file, errno);
        if (file->size < capacity)
            return GEMMUX_OK;
    }
    snprintf(file->fault, GEMMUX_TEXT_FAULT_SIZE, "it is larger than the limit of %d MiB", most_mib);
    return GEMMUX_ERROR_CONFIG;
}

static gemmux_status refuse_other_formats(const contents *file)
{
    static const struct {
        const char *start, *cause;
    } formats[] = {
        { "PK\3\4", "it is a zip archive, as .xlsx and .ods files are; save it as text, such as CSV" },
        { "\xD0\xCF\x11\xE0", "it is an office document, such as .xls; save it as text, such as CSV" },
        { "{\\rtf", "it is rich text; save it as plain text" },
        { "\x1F\x8B", "it is compressed; unpack it with gunzip" },
        { "\x93NUMPY", "it is a NumPy array, not text" },
    };
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (gemmux_starts_with(file->bytes, formats[i].start))
            return refuse(file, formats[i].cause);
    return GEMMUX_OK;
}

typedef struct encoding {
    size_t width;
    bool big_endian;
} encoding;

/* 0 past the end. */
static uint32_t unit_at(const contents *file, encoding form, size_t at)
{
    uint32_t unit = 0;
    for (size_t i = 0; i < form.width && at + form.width <= file->size; i++)
        unit = unit << 8 | (unsigned char)file->bytes[at + (form.big_endian ? i : form.width - 1 - i)];
    return unit;
}

static gemmux_status convert(contents *file, encoding form)
{
    char *utf8 = malloc(file->size / 2 * 3 + 1);
    if (!utf8)
        return refuse_with(file, ENOMEM);
    size_t length = 0, at = 0;
    for (; at + form.width <= file->size; at += form.width) {
        uint32_t code = unit_at(file, form, at);
        const uint32_t next = unit_at(file, form, at + form.width);
        if (code >> 10 == 0xD800 >> 10 && next >> 10 == 0xDC00 >> 10) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (next & 0x3FF));
            at += form.width;
        }
        if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
            break;
        length += gemmux_character_put(utf8 + length, code);
    }
    utf8[length] = '\0';
    const bool is_whole = at == file->size;
    free(file->bytes);
    *file = (contents){ utf8, length, file->fault };
    return is_whole ? GEMMUX_OK : refuse(file, "it starts as UTF-16 or UTF-32, but has a broken or cut-off character");
}

/* A wide encoding shows in its first character: a byte order mark, or else one of ASCII. */
static gemmux_status decode(contents *file)
{
    static const encoding wide[] = { { 4, false }, { 4, true }, { 2, false }, { 2, true } };
    for (size_t i = 0; i < sizeof wide / sizeof *wide; i++) {
        const uint32_t first = unit_at(file, wide[i], 0);
        if (first == 0xFEFF || (first > 0 && first < 0x80))
            return convert(file, wide[i]);
    }
    return refuse_other_formats(file);
}

gemmux_status gemmux_text_load(const char *path, int most_mib, char **text, char fault[GEMMUX_TEXT_FAULT_SIZE])
{
    static const char mark[] = "\uFEFF";
    contents file = { .fault = fault };
    *text = NULL;
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return refuse_with(&file, errno);
    gemmux_status status = read_bytes(stream, most_mib, &file);
    fclose(stream);
    if (status == GEMMUX_OK)
        status = decode(&file);
    if (status == GEMMUX_OK && strlen(file.bytes) != file.size)
        status = refuse(&file, "it has a NUL byte, so it is not text");
    if (status != GEMMUX_OK) {
        free(file.bytes);
        return status;
    }
    if (gemmux_starts_with(file.bytes, mark))
        memmove(file.bytes, file.bytes + strlen(mark), file.size - strlen(mark) + 1);
    *text = file.bytes;
    return GEMMUX_OK;
}
