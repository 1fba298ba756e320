/* What a subcommand's table of options says about it. */
#ifndef GEMMUX_CLI_HELP_H
#define GEMMUX_CLI_HELP_H

#include "cli/support/options.h"

#include <stdio.h>

enum { CLI_LABEL_SIZE = 64, CLI_LIST_SIZE = 256 };

/* A table, if only an empty one. */
const cli_option *cli_options_of(const cli_syntax *syntax);

/* The words that an option takes, with a NULL after them, or NULL if it takes no words. */
const char *const *cli_choices_of(const cli_option *option);

/* Those words, separated by commas. Returns `list`. */
const char *cli_choices_list(const cli_option *option, char list[CLI_LIST_SIZE]);

void cli_usage_print(FILE *out, const char *command, const cli_syntax *syntax);
void cli_help_print(const char *command, const cli_syntax *syntax);

#endif
