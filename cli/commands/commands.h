/* The subcommands. Each gets the arguments from its own name on, and returns the exit status. */
#ifndef GEMMUX_CLI_COMMANDS_H
#define GEMMUX_CLI_COMMANDS_H

#include "cli/support/options.h"

#include <gemmux/inspect.h>

int cli_info(int argc, char **argv);
int cli_explain(int argc, char **argv);
int cli_run(int argc, char **argv);
int cli_exec(int argc, char **argv);
int cli_check(int argc, char **argv);
int cli_bench(int argc, char **argv);
int cli_overhead(int argc, char **argv);
int cli_accuracy(int argc, char **argv);
int cli_new_plugin(int argc, char **argv);
int cli_tune(int argc, char **argv);
int cli_config(int argc, char **argv);
int cli_layout(int argc, char **argv);

/* On stdout, for people or as JSON. The first can run out of memory, and then sets bench_error. */
bool cli_explanation_print(const gemmux_explanation *explanation, const gemmux_device *device, bool verbose);
void cli_explanation_print_json(const gemmux_explanation *explanation, const gemmux_device *device);

/* Prints which types run on which family of kernels, as the context's rules answer for the CPU and the usual GPUs. */
void cli_families_print(gemmux_context *ctx);

#endif
