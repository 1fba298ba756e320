/* The shipped rules are compiled in, so that the library needs no file to work. */
#include "dispatcher/rules.h"

__asm__(".pushsection .rodata\n"
        ".globl gemmux_shipped_json\n"
        ".hidden gemmux_shipped_json\n"
        "gemmux_shipped_json:\n"
        ".incbin \"configs/default.json\"\n"
        ".byte 0\n"
        ".popsection");

extern const char gemmux_shipped_json[] __attribute__((visibility("hidden")));

gemmux_status gemmux_rules_shipped(gemmux_rules **rules)
{
    const gemmux_status status = gemmux_rules_parse("shipped", gemmux_shipped_json, rules);
    if (status == GEMMUX_OK)
        (*rules)->shipped = true;
    return status;
}
