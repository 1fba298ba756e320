/* The shipped rules are compiled in, so that the library needs no file to work. */
#include "dispatcher/rules/rules.h"

#define EMBED(name, path)                                                                                              \
    __asm__(".pushsection .rodata\n"                                                                                   \
            ".globl " #name "\n"                                                                                       \
            ".hidden " #name "\n" #name ":\n"                                                                          \
            ".incbin \"" path "\"\n"                                                                                   \
            ".byte 0\n"                                                                                                \
            ".popsection");                                                                                            \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses) */

EMBED(gemmux_shipped_json, "configs/default.json");
EMBED(gemmux_dropin_json, "configs/dropin.json");

static gemmux_status parse(const char *source, const char *text, gemmux_rules **rules)
{
    const gemmux_status status = gemmux_rules_parse(source, text, rules);
    if (status == GEMMUX_OK)
        (*rules)->shipped = true;
    return status;
}

gemmux_status gemmux_rules_shipped(gemmux_rules **rules)
{
    return parse("shipped", gemmux_shipped_json, rules);
}

gemmux_status gemmux_rules_of_dropin(gemmux_rules **rules)
{
    return parse("dropin.json", gemmux_dropin_json, rules);
}
