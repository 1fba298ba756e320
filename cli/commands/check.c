/* gemmux check: runs the conformance suite on every kernel, or on some. */
#include "bench/conformance/check.h"
#include "bench/support/clock.h"
#include "cli/commands/commands.h"
#include "cli/support/options.h"
#include "cli/support/progress.h"
#include "cli/support/quote.h"
#include "core/problem/names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct session {
    const bench_check_options *options;
    const char *plugin_path; /* as it was given, or NULL */
    const gemmux_kernel_info **kernels;
    int count, cases;
    int counts[BENCH_CHECK_FAILED + 1];
    cli_progress progress;
} session;

/* Gives every option on which the cases or the verdict depend. */
static void print_repeat_command(const session *s, const gemmux_kernel_info *kernel, int case_number)
{
    fputs("  to repeat: ", stdout);
    cli_quote_shell(program_invocation_name, stdout);
    fputs(" check", stdout);
    if (s->plugin_path) {
        fputs(" --plugin ", stdout);
        cli_quote_shell(s->plugin_path, stdout);
    }
    printf(" --kernel %s%s", kernel->name, s->options->quick ? " --quick" : "");
    if (s->options->seed)
        printf(" --seed %" PRIu64, s->options->seed);
    if (s->options->case_seconds > 0)
        printf(" --timeout %.0f", s->options->case_seconds);
    if (case_number)
        printf(" --case %d", case_number);
    putchar('\n');
}

static void report(void *user, const gemmux_kernel_info *kernel, const bench_verdict *verdict)
{
    session *s = user;

    s->counts[verdict->status]++;
    s->cases += verdict->cases;
    cli_progress_clear(&s->progress);
    printf("%-36s ", kernel->name);
    if (verdict->status == BENCH_CHECK_SKIPPED)
        printf("skipped: %s\n", verdict->text);
    else if (verdict->status == BENCH_CHECK_FAILED)
        printf("FAILED\n%s", verdict->text);
    else
        printf("passed %4d cases in %.1f s%s%s\n", verdict->cases, verdict->seconds,
               *verdict->text ? "; it never accepted " : "", verdict->text);
    const uint64_t unknown = kernel->kernel->features & ~gemmux_features_known(kernel->kernel->struct_size);
    if (unknown)
        printf("  its feature bits %#" PRIx64 " are unknown at its struct_size, and are ignored\n", unknown);
    if (verdict->status == BENCH_CHECK_FAILED)
        print_repeat_command(s, kernel, verdict->case_number);
    fflush(stdout);
}

static void show_progress(void *user, int finished)
{
    session *s = user;

    if (finished < s->count)
        cli_progress_update(&s->progress, finished, s->kernels[finished]->name);
}

static bool select_kernels(session *s, const char *patterns, const gemmux_plugin_info *plugin,
                           gemmux_device_kind device)
{
    const gemmux_kernel_info *info;

    s->kernels = bench_allocate(bench_kernel_count(), sizeof(gemmux_kernel_info *));
    for (int32_t i = 0; s->kernels && (info = gemmux_kernel_at(i)); i++) {
        if ((!plugin || info->plugin == plugin) && (!device || info->kernel->device == device) &&
            ((plugin && !patterns) || bench_kernel_is_selected(info, patterns)))
            s->kernels[s->count++] = info;
    }
    return s->kernels && (s->count > 0 || bench_fail("no kernel matches \"%s\"%s; `gemmux info` lists them",
                                                     patterns ? patterns : "*", device ? " on that device" : ""));
}

static int run_session(session *s)
{
    const double start = bench_seconds();

    s->progress = cli_progress_start(s->count);
    const bool ran = bench_check(s->kernels, s->count, s->options);
    cli_progress_clear(&s->progress);
    printf("\n%d passed, %d failed, %d skipped; %d cases in %.1f s\n", s->counts[BENCH_CHECK_PASSED],
           s->counts[BENCH_CHECK_FAILED], s->counts[BENCH_CHECK_SKIPPED], s->cases, bench_seconds() - start);
    fflush(stdout);
    if (!ran)
        return cli_fail("%s", bench_error());
    if (s->counts[BENCH_CHECK_FAILED])
        return CLI_FAILED;
    return s->counts[BENCH_CHECK_PASSED] ? CLI_OK : cli_fail("no kernel could be checked");
}

int cli_check(int argc, char **argv)
{
    session s = { 0 };
    bench_check_options check = { .report = report, .progress = show_progress, .user = &s };
    const char *patterns = NULL, *path = NULL;
    gemmux_device_kind device = GEMMUX_DEVICE_AUTO;
    int64_t seed = 0, timeout = 0;
    const cli_option options[] = {
        { "kernel", 0, "PATTERNS", "only these kernels, separated by commas; vendors' only if named",
          .text = &patterns },
        { "plugin", 0, "FILE", "load this plugin, and check only its kernels", .text = &path },
        { "device", 0, "DEVICE", "only the kernels of cpu or of cuda", .device = &device },
        { "quick", 0, NULL, "far fewer cases, laid out for a memory checker", .flag = &check.quick },
        { "seed", 0, "N", "draw other cases", .integer = &seed },
        { "case", 0, "N", "only the case of this number", .integer = &check.only_case, .min = 1 },
        { "timeout", 0, "SECONDS", "when a case has hung; 5 on a GPU, 60 on the CPU", .integer = &timeout, .min = 1 },
        { "no-fork", 0, NULL, "stay in one process, for debuggers; nothing then stops a hang",
          .flag = &check.in_process },
        { 0 },
    };
    const cli_syntax syntax = {
        .about = "Forces each kernel over every kind of problem that it claims, and checks every element of every\n"
                 "result. A kernel that crashes or hangs is reported, and the others still run.",
        .options = options,
        .examples = "gemmux check --plugin ./mine.so\n"
                    "compute-sanitizer gemmux check --quick --no-fork --kernel 'tensorop_sm90/*'",
    };
    const gemmux_plugin_info *plugin = NULL;
    int status;

    if (!cli_parse(&syntax, &argc, argv, &status))
        return status;
    if (!check.in_process && !bench_check_loading(path, (double)timeout))
        return cli_fail("%s", bench_error());
    if (path && gemmux_plugin_load(path, &plugin) != GEMMUX_OK)
        return cli_fail("%s", gemmux_last_error());
    s.options = &check;
    s.plugin_path = path;
    check.seed = (uint64_t)seed;
    check.case_seconds = (double)timeout;
    status = select_kernels(&s, patterns, plugin, device) ? run_session(&s) : cli_fail("%s", bench_error());
    free(s.kernels);
    return status;
}
