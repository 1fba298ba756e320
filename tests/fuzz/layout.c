/* The library's notation for layouts, and the command's expressions, which reach all of the algebra. */
#include "cli/layout/calculator.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static char *printed(const cli_value *value)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    cli_value_print(value, file);
    fclose(file);
    return text;
}

static void require_same_value(const char *text, const cli_value *value)
{
    cli_value read;
    FUZZ_REQUIRE(cli_layout_evaluate(text, &read), bench_error());
    char *wanted = printed(value), *got = printed(&read);
    FUZZ_REQUIRE(strcmp(wanted, got) == 0, got);
    free(wanted);
    free(got);
}

/* The two parsers must agree on what both can read. */
static void try_library(const char *text)
{
    cli_value value = { .kind = CLI_TUPLE };
    if (gemmux_tuple_parse(text, &value.tuple) == GEMMUX_OK)
        require_same_value(text, &value);
    if (gemmux_layout_parse(text, &value.layout) == GEMMUX_OK) {
        value.kind = strstr(text, "Sw") ? CLI_SWIZZLED : CLI_LAYOUT;
        require_same_value(text, &value);
    }
}

static void try_last_offset(const cli_value *value)
{
    gemmux_chain chain;
    int64_t size = 0, offset = 0;
    if (cli_value_to_chain(value, &chain) && gemmux_chain_size(&chain, &size) == GEMMUX_OK &&
        gemmux_chain_at(&chain, size - 1, &offset) != GEMMUX_OK)
        FUZZ_REQUIRE(value->kind != CLI_LAYOUT, gemmux_last_error());
}

int fuzz_layout(const uint8_t *bytes, size_t size)
{
    char *text = strndup(size ? (const char *)bytes : "", size);
    cli_value value;

    try_library(text);
    if (cli_layout_evaluate(text, &value)) {
        char *shown = printed(&value);
        require_same_value(shown, &value);
        free(shown);
        if (value.kind & CLI_MAPS)
            try_last_offset(&value);
    }
    free(text);
    return 0;
}
