/* The gemmux command: finds the subcommand, and makes sure that its output arrived. */
#include "cli/commands/commands.h"
#include "cli/exec/child.h"
#include "cli/support/options.h"
#include "core/text/spelling.h"

#include <errno.h>
#include <stdio.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    { "info", cli_info, "list the devices, plugins, kernels and configs in force" },
    { "explain", cli_explain, "show which rule and kernel a problem gets, and why" },
    { "run", cli_run, "multiply two NumPy files" },
    { "exec", cli_exec, "run a program with gemmux in front of its cuBLAS and BLAS" },
    { "check", cli_check, "run the conformance cases on every kernel, or on one plugin" },
    { "bench", cli_bench, "check and time a workload beside the vendor library" },
    { "overhead", cli_overhead, "time what a repeated call and a new shape cost the host" },
    { "accuracy", cli_accuracy, "measure the error of each type and math mode beside the vendor library" },
    { "new-plugin", cli_new_plugin, "write a small working plugin, to start your own kernel from" },
    { "tune", cli_tune, "race the kernels on a workload, and write the winners as rules" },
    { "config", cli_config, "check a file of rules" },
    { "layout", cli_layout, "evaluate and draw expressions of the layout algebra" },
};
enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static void print_help(FILE *out)
{
    fputs("usage: gemmux COMMAND [arguments]\n\nMatrix products on NVIDIA GPUs and on the CPU.\n\n", out);
    for (int i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-11s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`gemmux COMMAND --help` describes one command, and `gemmux --version` prints the version.\n", out);
}

static int run_command(int argc, char **argv)
{
    gemmux_spelling spelling = { .typed = argv[0] };
    for (int i = 0; i < COMMAND_COUNT; i++) {
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].run(argc, argv);
        gemmux_spelling_offer(&spelling, commands[i].name);
    }
    return cli_bad_usage("there is no command \"%s\"; the nearest is \"%s\", and `gemmux --help` lists them all",
                         argv[0], spelling.nearest);
}

static int run_arguments(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return CLI_BAD_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("gemmux %s\n", gemmux_version());
        return CLI_OK;
    }
    if (strcmp(argv[1], "help") != 0 && strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0)
        return run_command(argc - 1, argv + 1);
    if (argc > 2)
        return run_command(2, (char *[]){ argv[2], "--help", NULL });
    print_help(stdout);
    return CLI_OK;
}

/* After an earlier failure the stream knows no cause, which one more byte brings to light. */
static int flush_output(int status)
{
    const bool failed_before = ferror(stdout);
    if (failed_before)
        putchar('\n');
    if (fflush(stdout) != 0)
        return cli_fail("cannot write the output: %s", strerror(errno));
    return failed_before ? cli_fail("cannot write the output: some of it was lost") : status;
}

int main(int argc, char **argv)
{
    cli_ignore_sigxfsz();
    return flush_output(run_arguments(argc, argv));
}
