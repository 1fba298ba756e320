/* The values of layout expressions: converting and printing them. */
#include "cli/layout/calculator.h"

#include <inttypes.h>

const char *cli_value_kind_name(const cli_value *value)
{
    static const char *const names[] = { "an integer",        "a tuple",   "a tuple with layouts", "a layout",
                                         "a swizzled layout", "a swizzle", "a chain of layouts" };
    return names[__builtin_ctz(value->kind)];
}

static void print_layout(const gemmux_layout *layout, FILE *file)
{
    char text[GEMMUX_LAYOUT_TEXT_SIZE];
    fputs(gemmux_layout_format(layout, text, sizeof text), file);
}

static void print_tiler(const cli_value *tiler, FILE *file)
{
    for (int mode = 0; mode < gemmux_layout_rank(&tiler->layout); mode++) {
        gemmux_layout entry;
        gemmux_layout_mode(&tiler->layout, mode, &entry);
        fputc(mode == 0 ? '(' : ',', file);
        if (tiler->integer_modes >> mode & 1)
            fprintf(file, "%" PRId64, entry.shape.value[0]);
        else
            print_layout(&entry, file);
    }
    fputc(')', file);
}

static void print_chain(const gemmux_chain *chain, int stages, FILE *file)
{
    if (stages == 1) {
        print_layout(&chain->stage[0], file);
        return;
    }
    fputs("composition(", file);
    print_layout(&chain->stage[stages - 1], file);
    fputc(',', file);
    print_chain(chain, stages - 1, file);
    fputc(')', file);
}

void cli_value_print(const cli_value *value, FILE *file)
{
    char text[GEMMUX_LAYOUT_TEXT_SIZE];
    /* The library takes this swizzle for none at all. */
    if (value->kind == CLI_SWIZZLED && !gemmux_layout_is_swizzled(&value->layout))
        fputs("Sw<0,0,0> o 0 o ", file);
    if (value->kind & CLI_INTEGERS)
        fputs(gemmux_tuple_format(&value->tuple, text, sizeof text), file);
    else if (value->kind & CLI_LAYOUTS)
        print_layout(&value->layout, file);
    else if (value->kind == CLI_SWIZZLE)
        fprintf(file, "Sw<%d,%d,%d>", value->swizzle.bits, value->swizzle.base, value->swizzle.shift);
    else if (value->kind == CLI_TILER)
        print_tiler(value, file);
    else
        print_chain(&value->chain, value->chain.stages, file);
    fputc('\n', file);
}

bool cli_value_to_layout(const cli_value *value, gemmux_layout *layout)
{
    if (!(value->kind & CLI_INTEGERS)) {
        *layout = value->layout;
        return true;
    }
    if (gemmux_tuple_depth(&value->tuple) > 1)
        return bench_fail("a tuple that is applied mode by mode holds integers and layouts, not tuples");
    gemmux_tuple ones = value->tuple;
    for (int leaf = 0; leaf < ones.leaves; leaf++)
        ones.value[leaf] = 1;
    return bench_ok(gemmux_layout_make(&value->tuple, &ones, layout));
}

bool cli_value_to_chain(const cli_value *value, gemmux_chain *chain)
{
    if (value->kind == CLI_CHAIN) {
        *chain = value->chain;
        return true;
    }
    gemmux_layout layout;
    return cli_value_to_layout(value, &layout) && bench_ok(gemmux_chain_make(&layout, chain));
}

static bool append_to_tiler(const cli_value *entry, int mode, cli_value *tiler)
{
    if (!(entry->kind & (CLI_INTEGER | CLI_LAYOUT)))
        return bench_fail("a tuple holds integers and tuples, or integers and layouts; entry %d is %s", mode + 1,
                          cli_value_kind_name(entry));
    gemmux_layout layout;
    tiler->integer_modes |= (uint64_t)(entry->kind == CLI_INTEGER) << mode;
    return cli_value_to_layout(entry, &layout) && bench_ok(gemmux_layout_append(&tiler->layout, &layout));
}

bool cli_value_join(const cli_value *entries, int count, cli_value *result)
{
    *result = (cli_value){ .kind = CLI_TUPLE, .layout = { .origin = 0 } };
    for (int mode = 0; mode < count; mode++)
        if (!(entries[mode].kind & CLI_INTEGERS))
            result->kind = CLI_TILER;
    for (int mode = 0; mode < count; mode++)
        if (result->kind == CLI_TILER ? !append_to_tiler(&entries[mode], mode, result)
                                      : !bench_ok(gemmux_tuple_append(&result->tuple, &entries[mode].tuple)))
            return false;
    return true;
}

bool cli_value_swizzle(gemmux_swizzle swizzle, int64_t origin, cli_value *value)
{
    if (!(value->kind & CLI_MAPS))
        return bench_fail("a swizzle is composed with a layout, not with %s", cli_value_kind_name(value));
    if (value->kind == CLI_LAYOUT) {
        value->kind = CLI_SWIZZLED;
        return bench_ok(gemmux_layout_swizzle(swizzle, origin, &value->layout, &value->layout));
    }
    gemmux_layout identity;
    gemmux_chain outer, inner;
    if (!cli_value_to_chain(value, &inner) || !bench_ok(gemmux_layout_parse("1:1", &identity)) ||
        !bench_ok(gemmux_layout_swizzle(swizzle, origin, &identity, &identity)) ||
        !bench_ok(gemmux_chain_make(&identity, &outer)))
        return false;
    value->kind = CLI_CHAIN;
    return bench_ok(gemmux_chain_compose(&outer, &inner, &value->chain));
}
