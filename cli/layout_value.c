/* The values of layout expressions: converting and printing them. */
#include "cli/layout.h"
#include "cli/options.h"

#include <inttypes.h>

bool cli_layout_succeeded(gemmux_status status)
{
    if (status != GEMMUX_OK)
        cli_fail("%s", gemmux_last_error());
    return status == GEMMUX_OK;
}

const char *cli_value_kind_name(const cli_value *value)
{
    static const char *const names[] = { "an integer",        "a tuple",   "a tuple with layouts", "a layout",
                                         "a swizzled layout", "a swizzle", "a chain of layouts" };
    return names[__builtin_ctz(value->kind)];
}

static void print_layout(const gemmux_layout *layout)
{
    char text[GEMMUX_LAYOUT_TEXT_SIZE];
    fputs(gemmux_layout_format(layout, text, sizeof text), stdout);
}

static void print_tiler(const cli_value *tiler)
{
    for (int mode = 0; mode < gemmux_layout_rank(&tiler->layout); mode++) {
        gemmux_layout entry;
        gemmux_layout_mode(&tiler->layout, mode, &entry);
        putchar(mode == 0 ? '(' : ',');
        if (tiler->integer_modes >> mode & 1)
            printf("%" PRId64, entry.shape.value[0]);
        else
            print_layout(&entry);
    }
    putchar(')');
}

static void print_chain(const gemmux_chain *chain, int stages)
{
    if (stages == 1) {
        print_layout(&chain->stage[0]);
        return;
    }
    fputs("composition(", stdout);
    print_layout(&chain->stage[stages - 1]);
    putchar(',');
    print_chain(chain, stages - 1);
    putchar(')');
}

void cli_value_print(const cli_value *value)
{
    char text[GEMMUX_LAYOUT_TEXT_SIZE];
    /* The library takes this swizzle for none at all. */
    if (value->kind == CLI_SWIZZLED && !gemmux_layout_is_swizzled(&value->layout))
        fputs("Sw<0,0,0> o 0 o ", stdout);
    if (value->kind & CLI_INTEGERS)
        fputs(gemmux_tuple_format(&value->tuple, text, sizeof text), stdout);
    else if (value->kind & CLI_LAYOUTS)
        print_layout(&value->layout);
    else if (value->kind == CLI_SWIZZLE)
        printf("Sw<%d,%d,%d>", value->swizzle.bits, value->swizzle.base, value->swizzle.shift);
    else if (value->kind == CLI_TILER)
        print_tiler(value);
    else
        print_chain(&value->chain, value->chain.stages);
    putchar('\n');
}

bool cli_value_to_layout(const cli_value *value, gemmux_layout *layout)
{
    if (!(value->kind & CLI_INTEGERS)) {
        *layout = value->layout;
        return true;
    }
    if (gemmux_tuple_depth(&value->tuple) > 1) {
        cli_fail("a tuple that is applied mode by mode holds integers and layouts, not tuples");
        return false;
    }
    gemmux_tuple ones = value->tuple;
    for (int leaf = 0; leaf < ones.leaves; leaf++)
        ones.value[leaf] = 1;
    return cli_layout_succeeded(gemmux_layout_make(&value->tuple, &ones, layout));
}

bool cli_value_to_chain(const cli_value *value, gemmux_chain *chain)
{
    if (value->kind == CLI_CHAIN) {
        *chain = value->chain;
        return true;
    }
    gemmux_layout layout;
    return cli_value_to_layout(value, &layout) && cli_layout_succeeded(gemmux_chain_make(&layout, chain));
}

static bool append_to_tiler(const cli_value *entry, int mode, cli_value *tiler)
{
    if (!(entry->kind & (CLI_INTEGER | CLI_LAYOUT))) {
        cli_fail("a tuple holds integers and tuples, or integers and layouts; entry %d is %s", mode + 1,
                 cli_value_kind_name(entry));
        return false;
    }
    gemmux_layout layout;
    tiler->integer_modes |= (uint64_t)(entry->kind == CLI_INTEGER) << mode;
    return cli_value_to_layout(entry, &layout) && cli_layout_succeeded(gemmux_layout_append(&tiler->layout, &layout));
}

bool cli_value_join(const cli_value *entries, int count, cli_value *result)
{
    *result = (cli_value){ .kind = CLI_TUPLE, .layout = { .origin = 0 } };
    for (int mode = 0; mode < count; mode++)
        if (!(entries[mode].kind & CLI_INTEGERS))
            result->kind = CLI_TILER;
    for (int mode = 0; mode < count; mode++)
        if (result->kind == CLI_TILER
                ? !append_to_tiler(&entries[mode], mode, result)
                : !cli_layout_succeeded(gemmux_tuple_append(&result->tuple, &entries[mode].tuple)))
            return false;
    return true;
}

bool cli_value_swizzle(gemmux_swizzle swizzle, int64_t origin, cli_value *value)
{
    if (!(value->kind & CLI_MAPS)) {
        cli_fail("a swizzle is composed with a layout, not with %s", cli_value_kind_name(value));
        return false;
    }
    if (value->kind == CLI_LAYOUT) {
        value->kind = CLI_SWIZZLED;
        return cli_layout_succeeded(gemmux_layout_swizzle(swizzle, origin, &value->layout, &value->layout));
    }
    gemmux_layout identity;
    gemmux_chain outer, inner;
    if (!cli_value_to_chain(value, &inner) || !cli_layout_succeeded(gemmux_layout_parse("1:1", &identity)) ||
        !cli_layout_succeeded(gemmux_layout_swizzle(swizzle, origin, &identity, &identity)) ||
        !cli_layout_succeeded(gemmux_chain_make(&identity, &outer)))
        return false;
    value->kind = CLI_CHAIN;
    return cli_layout_succeeded(gemmux_chain_compose(&outer, &inner, &value->chain));
}
