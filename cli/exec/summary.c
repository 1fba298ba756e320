#include "cli/exec/summary.h"

#include "cli/support/options.h"
#include "core/base/counters.h"
#include "core/text/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static gemmux_counters counters;

/* Every byte is written: a hole that a full disk cannot fill would end the program with SIGBUS. */
bool cli_summary_start(const char *path)
{
    FILE *file = fopen(path, "wbxe");
    if (!file)
        return false;
    counters.magic = GEMMUX_COUNTERS_MAGIC;
    const bool is_written = fwrite(&counters, sizeof counters, 1, file) == 1;
    return fclose(file) == 0 && is_written && setenv(GEMMUX_COUNTERS_VARIABLE, path, 1) == 0;
}

/* Returns whether the library had any calls. */
static bool print_library(int library, const char *name, const char *if_declined)
{
    static const char *const fates[GEMMUX_FATES] = { "taken", "declined", "not understood" };
    uint64_t calls[GEMMUX_FATES] = { 0 }, all_calls = 0;
    double microseconds[GEMMUX_FATES] = { 0 }, all_microseconds = 1e-9;
    char line[256] = "";
    for (int fate = 0; fate < GEMMUX_FATES; fate++) {
        for (int slot = 0; slot < GEMMUX_COUNTER_SLOTS; slot++) {
            calls[fate] += counters.slots[slot].of[library][fate].calls;
            microseconds[fate] += counters.slots[slot].of[library][fate].microseconds;
        }
        all_calls += calls[fate];
        all_microseconds += microseconds[fate];
    }
    if (all_calls == 0)
        return false;
    for (int fate = 0; fate < GEMMUX_FATES; fate++)
        gemmux_append(line, sizeof line, "%s %" PRIu64 " %s (%.0f%%%s)", fate ? "," : "", calls[fate], fates[fate],
                      100 * microseconds[fate] / all_microseconds, fate ? "" : " of the estimated time");
    cli_fail("%s calls:%s", name, line);
    if (if_declined && 2 * microseconds[GEMMUX_FATE_DECLINED] > all_microseconds)
        cli_fail("  %s", if_declined);
    if (2 * microseconds[GEMMUX_FATE_NOT_UNDERSTOOD] > all_microseconds)
        cli_fail("  GEMMUX_LOG=1 says what is not understood.");
    return true;
}

bool cli_summary_read(const char *path)
{
    FILE *file = fopen(path, "rbe");
    const bool is_read = file && fread(&counters, sizeof counters, 1, file) == 1;
    if (file)
        fclose(file);
    counters.cublas[sizeof counters.cublas - 1] = '\0';
    return is_read;
}

const char *cli_summary_cublas(void)
{
    return counters.cublas;
}

void cli_summary_print(bool is_tuning)
{
    const bool has_cublas = print_library(
        1, "cuBLAS", is_tuning ? NULL : "With --tune, gemmux finds out which of them it does faster on this GPU.");
    const bool has_blas =
        print_library(0, "BLAS", "A tuned BLAS keeps its calls, but for --offload and your own rules.");
    if (!has_cublas && !has_blas)
        cli_fail("no call reached gemmux. The program may multiply no matrices, use other routines than GEMM, have its "
                 "library linked in, or open it with dlopen.");
}
