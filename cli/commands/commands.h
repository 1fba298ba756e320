/* The subcommands. Each gets the arguments from its own name on, and returns the exit status. */
#ifndef GEMMUX_CLI_COMMANDS_H
#define GEMMUX_CLI_COMMANDS_H

enum { CLI_OK = 0, CLI_FAILED = 1, CLI_BAD_USAGE = 2 };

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

#endif
