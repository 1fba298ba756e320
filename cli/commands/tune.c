/* gemmux tune: races the kernels on a workload, and writes the winners as rules. */
#include "bench/support/kernel.h"
#include "cli/commands/commands.h"
#include "cli/commands/workload.h"
#include "cli/support/options.h"
#include "cli/support/output.h"
#include "cli/tune/rules_output.h"
#include "cli/tune/session.h"

#include <stdlib.h>

static bool load_workloads(int count, char **paths, bench_workload *workload)
{
    for (int i = 0; i < count; i++) {
        bench_workload next;
        if (!cli_workload_load(paths[i], &next) || !bench_workload_join(workload, &next))
            return false;
    }
    return true;
}

static bool selects_a_kernel(const char *patterns, bool allow_vendor)
{
    const gemmux_kernel_info *info;

    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++)
        if (bench_kernel_is_selected(info, patterns) && (allow_vendor || !(info->kernel->flags & GEMMUX_KERNEL_VENDOR)))
            return true;
    return false;
}

int cli_tune(int argc, char **argv)
{
    bench_tune_options given = { .budget = CLI_TUNE_BUDGET };
    const char *output = NULL, *config = NULL;
    bool verbose = false;
    const cli_option options[] = {
        { "output", 'o', "FILE", "the rules; those already in it stay", .text = &output, .required = true },
        { "budget", 0, "SECONDS", "the time that tuning may take (default 60)", .real = &given.budget },
        { "kernel", 0, "PATTERNS", "race only these kernels, separated by commas", .text = &given.kernels },
        { "allow-vendor", 0, NULL, "race cuBLAS or OpenBLAS too", .flag = &given.allow_vendor },
        { "chained", 0, NULL, "time calls back to back, with no other kernel between them", .flag = &given.chained },
        { "config", 0, "FILE", "further rules in force, in place of GEMMUX_CONFIG", .text = &config },
        { "device", 0, "DEVICE", "cpu or cuda; by default the trace's, or else the GPU if there is one",
          .device = &given.device },
        { "verbose", 'v', NULL, "also show how many candidates ran, the params, and the kernel before",
          .flag = &verbose },
        { 0 },
    };
    const cli_syntax syntax = {
        .operands = "WORKLOAD.csv...",
        .least = 1,
        .most = INT_MAX,
        .about =
            "Races the kernels and their params on each problem, those with the most total time first, and writes a\n"
            "rule wherever one beats the choice in force. Each rule is saved as soon as it is found.",
        .options = options,
        .examples = "GEMMUX_TRACE=trace.csv ./program\n"
                    "gemmux tune trace.csv -o rules.json\n"
                    "GEMMUX_CONFIG=rules.json ./program",
    };
    int status;

    if (!cli_parse(&syntax, &argc, argv, &status))
        return status;
    if (given.budget <= 0)
        return cli_bad_usage("--budget is %g, but must be above 0", given.budget);
    if (given.kernels && !selects_a_kernel(given.kernels, given.allow_vendor))
        return cli_bad_usage("--kernel: no kernel matches \"%s\"%s", given.kernels,
                             selects_a_kernel(given.kernels, true) ? " without --allow-vendor" : "");
    /* Left over from the program's run, the first would overwrite the trace, and the second outrank any rule. */
    unsetenv("GEMMUX_TRACE");
    unsetenv("GEMMUX_KERNEL");
    if (config && !cli_is_valid_config(config))
        return cli_fail("%s", bench_error());
    if (config)
        setenv("GEMMUX_CONFIG", config, 1);

    char *existing = NULL;
    const bool can_save = cli_rules_read(output, &existing) && cli_output_is_possible(output);
    given.config = existing ? output : NULL;
    free(existing);
    if (!can_save)
        return CLI_FAILED;

    bench_workload workload = { 0 };
    if (load_workloads(argc, argv, &workload)) {
        given.device = bench_workload_settle_device(&workload, given.device);
        status = cli_tune_session(&workload, given, output, cli_output_is_stdout(output) ? stderr : stdout, verbose);
    } else {
        status = cli_fail("%s", bench_error());
    }
    bench_workload_destroy(&workload);
    return status;
}
