/* From a file's bytes to UTF-8 text. */
#include "core/error.h"
#include "dispatcher/json_text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Reads to the end without asking for the size, since the file may be a pipe. */
static gemmux_status read_bytes(const char *path, FILE *file, char **bytes, size_t *size)
{
    const size_t limit = (size_t)GEMMUX_JSON_MAX_MIB << 20;
    for (size_t capacity = 4096;; capacity *= 2) {
        capacity = capacity > limit ? limit + 1 : capacity;
        char *grown = realloc(*bytes, capacity + 1);
        if (!grown)
            return gemmux_json_no_memory(path);
        *bytes = grown;
        *size += fread(grown + *size, 1, capacity - *size, file);
        grown[*size] = '\0';
        if (ferror(file))
            return gemmux_fail(GEMMUX_ERROR_CONFIG, "%s: %s", path, strerror(errno));
        if (*size > limit)
            return gemmux_fail(GEMMUX_ERROR_CONFIG, "%s: the file is larger than %d MiB", path, GEMMUX_JSON_MAX_MIB);
        if (*size < capacity)
            return GEMMUX_OK;
    }
}

static size_t put_utf8(char *out, uint32_t code)
{
    static const unsigned char leads[] = { 0x00, 0xC0, 0xE0, 0xF0 };
    const size_t extra = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = extra; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3F));
    out[0] = (char)(leads[extra] | code);
    return extra + 1;
}

static uint32_t utf16_unit(const unsigned char *bytes, bool big_endian)
{
    return (uint32_t)bytes[!big_endian] << 8 | bytes[big_endian];
}

/* A lone surrogate becomes bytes that are not UTF-8, and is refused later as such. */
static gemmux_status decode_utf16(const char *path, bool big_endian, char **text, size_t *size)
{
    if (*size % 2 != 0)
        return gemmux_fail(GEMMUX_ERROR_CONFIG, "%s: the file starts as UTF-16, but ends in half a character", path);
    const unsigned char *bytes = (const unsigned char *)*text;
    char *utf8 = malloc(*size / 2 * 3 + 1);
    if (!utf8)
        return gemmux_json_no_memory(path);
    size_t length = 0;
    for (size_t at = 0; at < *size; at += 2) {
        uint32_t code = utf16_unit(bytes + at, big_endian);
        const uint32_t next = at + 2 < *size ? utf16_unit(bytes + at + 2, big_endian) : 0;
        if ((code & 0xFC00) == 0xD800 && (next & 0xFC00) == 0xDC00) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (next & 0x3FF));
            at += 2;
        }
        length += put_utf8(utf8 + length, code);
    }
    utf8[length] = '\0';
    free(*text);
    *text = utf8;
    *size = length;
    return GEMMUX_OK;
}

/* Without a byte order mark, UTF-16 shows in its first character, which in JSON is ASCII. */
static gemmux_status decode(const char *path, char **text, size_t *size)
{
    if (*size < 2)
        return GEMMUX_OK;
    if (memcmp(*text, "\xFE\xFF", 2) == 0 || (*text)[0] == '\0')
        return decode_utf16(path, true, text, size);
    if (memcmp(*text, "\xFF\xFE", 2) == 0 || (*text)[1] == '\0')
        return decode_utf16(path, false, text, size);
    return GEMMUX_OK;
}

gemmux_status gemmux_json_read_text(const char *path, char **text)
{
    size_t size = 0;
    *text = NULL;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return gemmux_fail(errno == ENOMEM ? GEMMUX_ERROR_MEMORY : GEMMUX_ERROR_CONFIG, "%s: %s", path,
                           strerror(errno));
    gemmux_status status = read_bytes(path, file, text, &size);
    fclose(file);
    if (status == GEMMUX_OK)
        status = decode(path, text, &size);
    if (status == GEMMUX_OK && strlen(*text) != size)
        return gemmux_fail(GEMMUX_ERROR_CONFIG, "%s:%d: a NUL byte: this is not UTF-8 or UTF-16 text", path,
                           gemmux_json_line_at(*text, *text + strlen(*text)));
    return status;
}
