/* The functions of layout expressions. A name has one row for each set of argument kinds that it takes. */
#include "cli/layout/calculator.h"
#include "core/text/spelling.h"
#include "core/text/text.h"

enum { MAX_PARAMETERS = 3, WHOLE = CLI_INTEGER | CLI_LAYOUT, BY_MODE = CLI_TUPLE | CLI_TILER };

typedef struct function {
    const char *name;
    unsigned takes[MAX_PARAMETERS];

    /* One of these does the work: a function of the library if it fits as it is, or else `call`. */
    gemmux_status (*compare)(const gemmux_tuple *, const gemmux_tuple *, int *);
    gemmux_status (*dense)(const gemmux_tuple *, gemmux_layout *);
    gemmux_status (*unary)(const gemmux_layout *, gemmux_layout *);
    gemmux_status (*binary)(const gemmux_layout *, const gemmux_layout *, gemmux_layout *);
    gemmux_status (*invert)(const gemmux_layout *, gemmux_chain *);
    bool (*call)(const cli_value *x, cli_value *result);
} function;

static int64_t integer(const cli_value *value)
{
    return value->tuple.value[0];
}

/* Makes the result an integer, and returns the place for its value. */
static int64_t *as_integer(cli_value *result)
{
    result->kind = CLI_INTEGER;
    result->tuple = gemmux_tuple_integer(0);
    return result->tuple.value;
}

static bool give_integer(int64_t value, cli_value *result)
{
    *as_integer(result) = value;
    return true;
}

/* Finishes a result that the library has just written. */
static bool give(gemmux_status status, cli_kind kind, cli_value *result)
{
    if (!bench_ok(status))
        return false;
    result->kind = kind == CLI_TUPLE && gemmux_tuple_depth(&result->tuple) == 0 ? CLI_INTEGER : kind;
    return true;
}

static bool size(const cli_value *x, cli_value *result)
{
    return bench_ok(x->kind == CLI_CHAIN ? gemmux_chain_size(&x->chain, as_integer(result))
                                         : gemmux_tuple_size(&x->tuple, as_integer(result)));
}

static bool rank(const cli_value *x, cli_value *result)
{
    return give_integer(gemmux_tuple_rank(&x->tuple), result);
}

static bool depth(const cli_value *x, cli_value *result)
{
    return give_integer(gemmux_tuple_depth(&x->tuple), result);
}

static bool cosize(const cli_value *x, cli_value *result)
{
    return bench_ok(gemmux_layout_cosize(&x->layout, as_integer(result)));
}

static bool shape(const cli_value *x, cli_value *result)
{
    result->tuple = x->layout.shape;
    return give(GEMMUX_OK, CLI_TUPLE, result);
}

static bool stride(const cli_value *x, cli_value *result)
{
    return give(gemmux_layout_stride(&x->layout, &result->tuple), CLI_TUPLE, result);
}

static bool flatten_tuple(const cli_value *x, cli_value *result)
{
    return give(gemmux_tuple_flatten(&x->tuple, &result->tuple), CLI_TUPLE, result);
}

static bool at_layout(const cli_value *x, cli_value *result)
{
    return bench_ok(gemmux_layout_at_coord(&x[0].layout, &x[1].tuple, as_integer(result)));
}

static bool at_chain(const cli_value *x, cli_value *result)
{
    return bench_ok(gemmux_chain_at(&x[0].chain, integer(&x[1]), as_integer(result)));
}

static bool at_swizzle(const cli_value *x, cli_value *result)
{
    return give_integer(gemmux_swizzle_apply(x[0].swizzle, integer(&x[1])), result);
}

static bool hier_coord(const cli_value *x, cli_value *result)
{
    return give(gemmux_layout_hier_coord(&x[0].layout, integer(&x[1]), &result->tuple), CLI_TUPLE, result);
}

static bool complement(const cli_value *x, cli_value *result)
{
    return give(gemmux_layout_complement(&x[0].layout, integer(&x[1]), &result->layout), CLI_LAYOUT, result);
}

static bool complement_in_cosize(const cli_value *x, cli_value *result)
{
    int64_t limit = 0;
    return bench_ok(gemmux_layout_cosize(&x->layout, &limit)) &&
           give(gemmux_layout_complement(&x->layout, limit, &result->layout), CLI_LAYOUT, result);
}

static bool compose_chains(const cli_value *x, cli_value *result)
{
    gemmux_chain a, b;
    return cli_value_to_chain(&x[0], &a) && cli_value_to_chain(&x[1], &b) &&
           give(gemmux_chain_compose(&a, &b, &result->chain), CLI_CHAIN, result);
}

static bool compose_swizzle(const cli_value *x, cli_value *result)
{
    *result = x[1];
    if (x[1].kind == CLI_INTEGER) {
        result->kind = CLI_LAYOUT;
        if (!cli_value_to_layout(&x[1], &result->layout))
            return false;
    }
    return cli_value_swizzle(x[0].swizzle, 0, result);
}

static bool swizzle(const cli_value *x, cli_value *result)
{
    return give(gemmux_swizzle_make(integer(&x[0]), integer(&x[1]), integer(&x[2]), &result->swizzle), CLI_SWIZZLE,
                result);
}

static bool span_coord(const cli_value *x, cli_value *result)
{
    return give(gemmux_span_coord(&x[0].tuple, integer(&x[1]), &result->tuple), CLI_TUPLE, result);
}

static bool span_index(const cli_value *x, cli_value *result)
{
    return bench_ok(gemmux_span_index(&x[0].tuple, &x[1].tuple, as_integer(result)));
}

static const function functions[] = {
    { "size", { CLI_INTEGERS | CLI_MAPS }, .call = size },
    { "rank", { CLI_INTEGERS | CLI_LAYOUTS }, .call = rank },
    { "depth", { CLI_INTEGERS | CLI_LAYOUTS }, .call = depth },
    { "cosize", { CLI_LAYOUT }, .call = cosize },
    { "shape", { CLI_LAYOUTS }, .call = shape },
    { "stride", { CLI_LAYOUT }, .call = stride },
    { "col_major", { CLI_INTEGERS }, .dense = gemmux_layout_col_major },
    { "row_major", { CLI_INTEGERS }, .dense = gemmux_layout_row_major },
    { "flatten", { CLI_LAYOUT }, .unary = gemmux_layout_flatten },
    { "flatten", { CLI_INTEGERS }, .call = flatten_tuple },
    { "coalesce", { CLI_LAYOUT }, .unary = gemmux_layout_coalesce },
    { "filter", { CLI_LAYOUT }, .unary = gemmux_layout_filter },
    { "at", { CLI_LAYOUTS, CLI_INTEGERS }, .call = at_layout },
    { "at", { CLI_CHAIN, CLI_INTEGER }, .call = at_chain },
    { "at", { CLI_SWIZZLE, CLI_INTEGER }, .call = at_swizzle },
    { "hier_coord", { CLI_LAYOUT, CLI_INTEGER }, .call = hier_coord },
    { "lex_less", { CLI_INTEGERS, CLI_INTEGERS }, .compare = gemmux_tuple_lex_less },
    { "colex_less", { CLI_INTEGERS, CLI_INTEGERS }, .compare = gemmux_tuple_colex_less },
    { "elem_less", { CLI_INTEGERS, CLI_INTEGERS }, .compare = gemmux_tuple_elem_less },
    { "composition", { CLI_LAYOUTS, WHOLE }, .binary = gemmux_layout_compose },
    { "composition", { CLI_LAYOUTS, BY_MODE }, .binary = gemmux_layout_compose_by_mode },
    { "composition", { CLI_MAPS, CLI_MAPS | CLI_INTEGER }, .call = compose_chains },
    { "composition", { CLI_SWIZZLE, CLI_MAPS | CLI_INTEGER }, .call = compose_swizzle },
    { "complement", { CLI_LAYOUT, CLI_INTEGER }, .call = complement },
    { "complement", { CLI_LAYOUT }, .call = complement_in_cosize },
    { "right_inverse", { CLI_LAYOUT }, .unary = gemmux_layout_right_inverse },
    { "right_inverse", { CLI_SWIZZLED }, .invert = gemmux_chain_right_inverse },
    { "left_inverse", { CLI_LAYOUT }, .unary = gemmux_layout_left_inverse },
    { "left_inverse", { CLI_SWIZZLED }, .invert = gemmux_chain_left_inverse },
    { "logical_divide", { CLI_LAYOUTS, WHOLE }, .binary = gemmux_layout_logical_divide },
    { "logical_divide", { CLI_LAYOUTS, BY_MODE }, .binary = gemmux_layout_logical_divide_by_mode },
    { "zipped_divide", { CLI_LAYOUTS, WHOLE }, .binary = gemmux_layout_logical_divide },
    { "zipped_divide", { CLI_LAYOUTS, BY_MODE }, .binary = gemmux_layout_zipped_divide },
    { "logical_product", { CLI_LAYOUT, WHOLE }, .binary = gemmux_layout_logical_product },
    { "logical_product", { CLI_LAYOUT, BY_MODE }, .binary = gemmux_layout_logical_product_by_mode },
    { "blocked_product", { CLI_LAYOUT, CLI_LAYOUT }, .binary = gemmux_layout_blocked_product },
    { "swizzle", { CLI_INTEGER, CLI_INTEGER, CLI_INTEGER }, .call = swizzle },
    { "span_coord", { CLI_TUPLE, CLI_INTEGER }, .call = span_coord },
    { "span_index", { CLI_TUPLE, CLI_TUPLE }, .call = span_index },
};

static bool takes(const function *f, const cli_value *x, int count)
{
    for (int place = 0; place < MAX_PARAMETERS; place++)
        if (place < count ? !(f->takes[place] & x[place].kind) : f->takes[place] != 0)
            return false;
    return count <= MAX_PARAMETERS;
}

static bool apply(const function *f, const cli_value *x, cli_value *result)
{
    if (f->dense)
        return give(f->dense(&x->tuple, &result->layout), CLI_LAYOUT, result);
    if (f->unary)
        return give(f->unary(&x->layout, &result->layout), CLI_LAYOUT, result);
    if (f->invert)
        return give(f->invert(&x->layout, &result->chain), CLI_CHAIN, result);
    if (f->binary) {
        gemmux_layout b;
        return cli_value_to_layout(&x[1], &b) && give(f->binary(&x->layout, &b, &result->layout), x->kind, result);
    }
    if (f->compare) {
        int less = 0;
        return bench_ok(f->compare(&x[0].tuple, &x[1].tuple, &less)) && give_integer(less, result);
    }
    return f->call(x, result);
}

static bool refuse_arguments(const char *name, const cli_value *x, int count)
{
    char kinds[256] = "";
    for (int place = 0; place < count; place++)
        gemmux_append(kinds, sizeof kinds, "%s%s", place ? ", " : "", cli_value_kind_name(&x[place]));
    return bench_fail("%s does not take (%s); `gemmux layout --help` lists the functions", name, kinds);
}

/* The one function with any number of arguments. */
static bool make_layout(const cli_value *x, int count, cli_value *result)
{
    result->layout = (gemmux_layout){ 0 };
    for (int place = 0; place < count; place++) {
        if (count < 2 || x[place].kind != CLI_LAYOUT)
            return refuse_arguments("make_layout", x, count);
        if (!give(gemmux_layout_append(&result->layout, &x[place].layout), CLI_LAYOUT, result))
            return false;
    }
    return true;
}

bool cli_layout_call(const char *name, const cli_value *arguments, int count, cli_value *result)
{
    if (strcmp(name, "make_layout") == 0)
        return make_layout(arguments, count, result);
    gemmux_spelling spelling = { .typed = name };
    gemmux_spelling_offer(&spelling, "make_layout");
    bool known = false;
    for (const function *f = functions; f < functions + sizeof functions / sizeof *functions; f++) {
        const bool named = strcmp(name, f->name) == 0;
        if (named && takes(f, arguments, count))
            return apply(f, arguments, result);
        known |= named;
        gemmux_spelling_offer(&spelling, f->name);
    }
    if (known)
        return refuse_arguments(name, arguments, count);
    return bench_fail("there is no function \"%s\"; the nearest is \"%s\"", name, spelling.nearest);
}
