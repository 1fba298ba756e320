/* Reading and writing CuTe's notation. */
#include "core/layout/internal.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct reader {
    const char *text, *next;
} reader;

static void skip_space(reader *in)
{
    in->next += strspn(in->next, " \t\n\v\f\r");
}

static bool accept(reader *in, const char *token)
{
    skip_space(in);
    if (strncmp(in->next, token, strlen(token)) != 0)
        return false;
    in->next += strlen(token);
    return true;
}

static gemmux_status expected(const reader *in, const char *what)
{
    return REFUSE_LAYOUT("expected %s at column %td of \"%.*s\"", what, in->next - in->text + 1, QUOTE_SIZE, in->text);
}

static gemmux_status read_integer(reader *in, int64_t *value)
{
    accept(in, "_");
    const int sign = *in->next == '-' ? -1 : 1;
    const char *digits = in->next + (sign < 0);
    const size_t count = strspn(digits, "0123456789");
    if (count == 0)
        return expected(in, "an integer");
    *value = 0;
    for (size_t place = 0; place < count; place++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, sign * (digits[place] - '0'), value))
            return expected(in, "an integer that fits 64 bits");
    in->next = digits + count;
    return GEMMUX_OK;
}

static gemmux_status read_tuple(reader *in, gemmux_tuple *tuple)
{
    *tuple = (gemmux_tuple){ 0 };
    int level = 0;
    do {
        if (tuple->leaves == GEMMUX_MAX_LEAVES)
            return REFUSE_LAYOUT("a tuple has at most %d leaves", GEMMUX_MAX_LEAVES);
        const int leaf = tuple->leaves++;
        for (; accept(in, "("); tuple->opens[leaf]++)
            if (++level > GEMMUX_MAX_DEPTH)
                return REFUSE_LAYOUT("a tuple has at most %d levels of nesting", GEMMUX_MAX_DEPTH);
        TRY(read_integer(in, &tuple->value[leaf]));
        for (; level > 0 && accept(in, ")"); level--)
            tuple->closes[leaf]++;
    } while (level > 0 && accept(in, ","));
    return level == 0 ? GEMMUX_OK : expected(in, "',' or ')'");
}

static gemmux_status read_end(reader *in)
{
    skip_space(in);
    return *in->next == '\0' ? GEMMUX_OK : expected(in, "the end");
}

gemmux_status gemmux_tuple_parse(const char *text, gemmux_tuple *tuple)
{
    reader in = { text, text };
    gemmux_tuple parsed;
    TRY(require(text, "text"));
    TRY(read_tuple(&in, &parsed));
    TRY(read_end(&in));
    return DELIVER(tuple, parsed);
}

static gemmux_status read_symbol(reader *in, char symbol)
{
    const char token[] = { symbol, '\0' }, quoted[] = { '\'', symbol, '\'', '\0' };
    return accept(in, token) ? GEMMUX_OK : expected(in, quoted);
}

/* What follows "Sw<", up to the layout. */
static gemmux_status read_swizzle(reader *in, gemmux_swizzle *swizzle, int64_t *origin)
{
    int64_t field[3] = { 0 };
    for (int place = 0; place < 3; place++) {
        TRY(read_integer(in, &field[place]));
        TRY(read_symbol(in, place < 2 ? ',' : '>'));
    }
    TRY(read_symbol(in, 'o'));
    TRY(read_integer(in, origin));
    TRY(read_symbol(in, 'o'));
    return gemmux_swizzle_make(field[0], field[1], field[2], swizzle);
}

gemmux_status gemmux_layout_parse(const char *text, gemmux_layout *layout)
{
    reader in = { text, text };
    gemmux_swizzle swizzle = { 0 };
    int64_t origin = 0;
    gemmux_tuple shape, stride;
    gemmux_layout linear;
    TRY(require(text, "text"));
    if (accept(&in, "Sw<"))
        TRY(read_swizzle(&in, &swizzle, &origin));
    TRY(read_tuple(&in, &shape));
    TRY(read_symbol(&in, ':'));
    TRY(read_tuple(&in, &stride));
    TRY(read_end(&in));
    TRY(gemmux_layout_make(&shape, &stride, &linear));
    return gemmux_layout_swizzle(swizzle, origin, &linear, layout);
}

typedef struct writer {
    char *text;
    size_t size, length; /* the length runs past the size once the text is cut off */
} writer;

static __attribute__((format(printf, 2, 3))) void put(writer *out, const char *format, ...)
{
    if (out->length >= out->size)
        return;
    va_list arguments;
    va_start(arguments, format);
    out->length += (size_t)vsnprintf(out->text + out->length, out->size - out->length, format, arguments);
    va_end(arguments);
    if (out->length >= out->size && out->size >= sizeof "...")
        memcpy(out->text + out->size - sizeof "...", "...", sizeof "...");
}

static void put_tuple(writer *out, const gemmux_tuple *nesting, const int64_t *values)
{
    for (int leaf = 0; leaf < nesting->leaves; leaf++) {
        if (leaf > 0)
            put(out, ",");
        for (int level = 0; level < nesting->opens[leaf]; level++)
            put(out, "(");
        put(out, "%" PRId64, values[leaf]);
        for (int level = 0; level < nesting->closes[leaf]; level++)
            put(out, ")");
    }
}

const char *gemmux_tuple_format(const gemmux_tuple *tuple, char *text, size_t size)
{
    writer out = { .text = text, .size = text ? size : 0 };
    if (gemmux_tuple_check(tuple) == GEMMUX_OK)
        put_tuple(&out, tuple, tuple->value);
    else
        put(&out, "<malformed>");
    return text;
}

const char *gemmux_layout_format(const gemmux_layout *layout, char *text, size_t size)
{
    writer out = { .text = text, .size = text ? size : 0 };
    if (gemmux_layout_check(layout) != GEMMUX_OK) {
        put(&out, "<malformed>");
        return text;
    }
    if (gemmux_layout_is_swizzled(layout))
        put(&out, "Sw<%d,%d,%d> o %" PRId64 " o ", layout->swizzle.bits, layout->swizzle.base, layout->swizzle.shift,
            layout->origin);
    put_tuple(&out, &layout->shape, layout->shape.value);
    put(&out, ":");
    put_tuple(&out, &layout->shape, layout->stride);
    return text;
}
