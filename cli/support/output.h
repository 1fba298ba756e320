/* Writes a file so that it is either whole or as it was: beside its place first, then renamed into it.
 * What is no regular file, such as /dev/stdout, is written directly. Failures are printed, and return false. */
#ifndef GEMMUX_CLI_OUTPUT_H
#define GEMMUX_CLI_OUTPUT_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct cli_output {
    FILE *file; /* write here; cli_output_commit notices any error */
    const char *path;
    char target[PATH_MAX], temporary[PATH_MAX];
} cli_output;

/* For long work: ask first, and open only at the end, so that an interrupt leaves nothing behind. */
bool cli_output_is_possible(const char *path);

/* After a success, call one of the next two. */
bool cli_output_open(cli_output *output, const char *path);
bool cli_output_commit(cli_output *output);
void cli_output_abandon(cli_output *output);

/* Whether `path` is where stdout goes, so that nothing else may be printed there. */
bool cli_output_is_stdout(const char *path);

#endif
