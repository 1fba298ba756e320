/* From a file's bytes to UTF-8 text. */
#include "core/text/text.h"

#include <errno.h>
#include <iconv.h>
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

char *gemmux_text_convert(const char *encoding, const char *bytes, size_t *size)
{
    size_t room = 3 * *size;
    char *utf8 = calloc(room + 1, 1), *end = utf8;
    iconv_t converter = iconv_open("UTF-8", encoding);
    const bool is_open = (intptr_t)converter != -1;
    const bool converted = utf8 && is_open && iconv(converter, (char **)&bytes, size, &end, &room) != (size_t)-1;
    const int error = !utf8 ? ENOMEM : is_open ? EILSEQ : errno == ENOMEM ? ENOMEM : ENOTSUP;
    if (is_open)
        iconv_close(converter);
    if (converted) {
        *size = (size_t)(end - utf8);
        return utf8;
    }
    free(utf8);
    errno = error;
    return NULL;
}

/* UTF-16 and UTF-32 show in the first character, which is a byte order mark or else ASCII. */
static gemmux_status decode(contents *file)
{
    static const struct {
        const char *name;
        size_t width, is_big_endian;
    } wide[] = { { "UTF-32LE", 4, 0 }, { "UTF-32BE", 4, 1 }, { "UTF-16LE", 2, 0 }, { "UTF-16BE", 2, 1 } };
    for (size_t i = 0; i < sizeof wide / sizeof *wide; i++) {
        uint32_t first = 0;
        for (size_t at = 0; at < wide[i].width && wide[i].width <= file->size; at++)
            first = first << 8 | (unsigned char)file->bytes[wide[i].is_big_endian ? at : wide[i].width - 1 - at];
        if (first != 0xFEFF && (first == 0 || first >= 0x80))
            continue;
        char *utf8 = gemmux_text_convert(wide[i].name, file->bytes, &file->size);
        if (!utf8)
            return errno != EILSEQ
                       ? refuse_with(file, errno)
                       : refuse(file, "it starts as UTF-16 or UTF-32, but has a broken or cut-off character");
        free(file->bytes);
        file->bytes = utf8;
        return GEMMUX_OK;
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
