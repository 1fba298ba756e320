/* Evaluates a layout expression as it reads it.
 *
 *     expression = atom [ ":" atom ]  |  "Sw<" INT "," INT "," INT ">" [ "o" INT "o" expression ]
 *     atom       = INT  |  [ NAME ] "(" expression { "," expression } ")"
 *     INT        = [ "_" ] [ "-" ] DIGITS */
#include "cli/layout/calculator.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 256, NAME_SIZE = 64, CONTEXT = 36 };

typedef struct parser {
    const char *text, *next;
    int nesting;
} parser;

static bool read_expression(parser *in, cli_value *value);

static char peek(parser *in)
{
    while (isspace((unsigned char)*in->next))
        in->next++;
    return *in->next;
}

static bool accept(parser *in, char symbol)
{
    const bool found = peek(in) == symbol;
    in->next += found;
    return found;
}

/* Shows the text around the fault, with a mark under it. */
static bool expected(const parser *in, const char *what)
{
    const int column = (int)(in->next - in->text), before = column < CONTEXT ? column : CONTEXT;
    char excerpt[2 * CONTEXT + 1];
    snprintf(excerpt, sizeof excerpt, "%s", in->next - before);
    for (char *letter = excerpt; *letter; letter++)
        if (iscntrl((unsigned char)*letter))
            *letter = ' ';
    return bench_fail("expected %s at column %d\n    %s\n    %*s^", what, column + 1, excerpt, before, "");
}

static bool expect(parser *in, char symbol)
{
    return accept(in, symbol) || expected(in, (char[]){ '\'', symbol, '\'', '\0' });
}

static bool read_integer(parser *in, const char *wanted, int64_t *value)
{
    const bool is_static = peek(in) == '_'; /* as CuTe prints a number that is known when compiling */
    const char *number = in->next + is_static;
    if (!isdigit((unsigned char)number[*number == '-']))
        return expected(in, wanted);
    char *end;
    errno = 0;
    *value = strtoll(number, &end, 10);
    if (errno == ERANGE)
        return expected(in, "an integer that fits 64 bits");
    in->next = end;
    return true;
}

static bool read_field(parser *in, int64_t *value, char closer)
{
    return read_integer(in, "an integer", value) && expect(in, closer);
}

/* What follows "(": a call's arguments if there is a name, else a tuple's entries. */
static bool read_list(parser *in, const char *name, cli_value *value)
{
    cli_value *entries = NULL;
    int count = 0;
    bool ok = true;
    do
        ok = bench_grow(&entries, (size_t)count, sizeof *entries) && read_expression(in, &entries[count++]);
    while (ok && count < GEMMUX_MAX_LEAVES && accept(in, ','));
    if (ok && !accept(in, ')'))
        ok = expected(in, count < GEMMUX_MAX_LEAVES ? "',' or ')'" : "')', since a list has at most 64 entries,");
    if (ok)
        ok = *name ? cli_layout_call(name, entries, count, value) : cli_value_join(entries, count, value);
    free(entries);
    return ok;
}

static bool read_atom(parser *in, cli_value *value)
{
    if (peek(in) != '(' && !isalpha((unsigned char)*in->next)) {
        int64_t integer = 0;
        if (!read_integer(in, "an integer, a tuple or a function", &integer))
            return false;
        value->kind = CLI_INTEGER;
        value->tuple = gemmux_tuple_integer(integer);
        return true;
    }
    char name[NAME_SIZE] = "";
    for (size_t length = 0; isalnum((unsigned char)*in->next) || *in->next == '_'; in->next++)
        if (length < sizeof name - 1)
            name[length++] = *in->next;
    return expect(in, '(') && read_list(in, name, value);
}

static bool check_half(const char *half, const cli_value *value)
{
    return (value->kind & CLI_INTEGERS) ||
           bench_fail("a %s is an integer or a tuple of them, not %s", half, cli_value_kind_name(value));
}

/* What follows ":", with the shape in `value`. */
static bool read_stride(parser *in, cli_value *value)
{
    if (!check_half("shape", value))
        return false;
    const gemmux_tuple shape = value->tuple;
    if (!read_atom(in, value) || !check_half("stride", value))
        return false;
    value->kind = CLI_LAYOUT;
    return bench_ok(gemmux_layout_make(&shape, &value->tuple, &value->layout));
}

/* What follows "Sw". */
static bool read_swizzle(parser *in, cli_value *value)
{
    int64_t bits = 0, base = 0, shift = 0, origin = 0;
    gemmux_swizzle swizzle;
    if (!expect(in, '<') || !read_field(in, &bits, ',') || !read_field(in, &base, ',') ||
        !read_field(in, &shift, '>') || !bench_ok(gemmux_swizzle_make(bits, base, shift, &swizzle)))
        return false;
    if (accept(in, 'o'))
        return read_field(in, &origin, 'o') && read_expression(in, value) && cli_value_swizzle(swizzle, origin, value);
    value->kind = CLI_SWIZZLE;
    value->swizzle = swizzle;
    return true;
}

static bool read_expression(parser *in, cli_value *value)
{
    if (in->nesting == MAX_NESTING)
        return bench_fail("an expression has at most %d levels of nesting", MAX_NESTING);
    bool ok;
    in->nesting++;
    if (peek(in) == 'S' && in->next[1] == 'w') {
        in->next += strlen("Sw");
        ok = read_swizzle(in, value);
    } else {
        ok = read_atom(in, value) && (!accept(in, ':') || read_stride(in, value));
    }
    in->nesting--;
    return ok;
}

bool cli_layout_evaluate(const char *expression, cli_value *value)
{
    parser in = { .text = expression, .next = expression };
    return read_expression(&in, value) && (peek(&in) == '\0' || expected(&in, "the end"));
}
