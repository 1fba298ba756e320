#include "core/text/text.h"

#include <stdarg.h>
#include <stdio.h>

void gemmux_append(char *text, size_t size, const char *format, ...)
{
    const size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, size - length, format, arguments);
    va_end(arguments);
}

static int fold(char letter)
{
    return letter == '-' || letter == ' ' ? '_' : gemmux_lower_case(letter);
}

bool gemmux_same_name(const char *one, const char *other)
{
    for (; fold(*one) == fold(*other); one++, other++)
        if (*one == '\0')
            return true;
    return false;
}

bool gemmux_is_name(const char *text, size_t most, const char *others)
{
    size_t length = 0;
    for (; text && text[length]; length++) {
        const char letter = gemmux_lower_case(text[length]);
        if (!(letter >= 'a' && letter <= 'z') && !strchr("0123456789_", letter) && !strchr(others, letter))
            return false;
    }
    return length > 0 && length <= most;
}

size_t gemmux_character_length(const char *at)
{
    static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char lead = (unsigned char)*at;
    if (lead < 0x80)
        return 1;
    if (lead < 0xC0 || lead >= 0xF8)
        return 0;
    const size_t length = (size_t)2 + (lead >= 0xE0) + (lead >= 0xF0);
    uint32_t code = lead & (0x7Fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3Fu);
    }
    return code >= least[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

size_t gemmux_printable_length(const char *at)
{
    const unsigned char lead = (unsigned char)*at;
    const bool is_control = lead < ' ' || lead == 0x7F || (lead == 0xC2 && (unsigned char)at[1] < 0xA0);
    return is_control ? 0 : gemmux_character_length(at);
}

size_t gemmux_space_length(const char *at)
{
    static const char *const wide[] = { "\u00A0", "\u2009", "\u200B", "\u202F", "\u3000", "\uFEFF" };
    if ((unsigned char)*at < 0x80)
        return *at == ' ' || (*at >= '\t' && *at <= '\r');
    for (size_t i = 0; i < sizeof wide / sizeof *wide; i++)
        if (gemmux_starts_with(at, wide[i]))
            return strlen(wide[i]);
    return 0;
}

char *gemmux_trim(char *text)
{
    for (size_t space; (space = gemmux_space_length(text));)
        text += space;
    char *end = text;
    for (char *at = text; *at;) {
        const size_t space = gemmux_space_length(at);
        at += space ? space : 1;
        end = space ? end : at;
    }
    *end = '\0';
    return text;
}

void gemmux_make_printable(char *text)
{
    while (*text) {
        const size_t length = gemmux_printable_length(text);
        if (length == 0)
            *text++ = '?';
        text += length;
    }
}
