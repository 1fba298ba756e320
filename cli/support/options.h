/* Reads a subcommand's arguments from a table, which also gives its --help, and so the man page and the completion.
 *
 *     const cli_option options[] = {
 *         { "output", 'o', "FILE", "where the result goes", .text = &output, .required = true },
 *         { "json", 0, NULL, "print JSON", .flag = &json },
 *         { 0 },
 *     };
 *     const cli_syntax syntax = { .about = "Does this.", .options = options };
 *     int status;
 *     if (!cli_parse(&syntax, &argc, argv, &status))
 *         return status;
 */
#ifndef GEMMUX_CLI_OPTIONS_H
#define GEMMUX_CLI_OPTIONS_H

#include <gemmux/problem.h>
#include <stdbool.h>

/* The exit statuses. */
enum { CLI_OK = 0, CLI_FAILED = 1, CLI_BAD_USAGE = 2 };

typedef struct cli_option {
    const char *name;        /* without its dashes; NULL ends the table */
    char letter;             /* its short form, or 0 */
    const char *placeholder; /* for its value, in the help; NULL for a flag */
    const char *help;

    /* Exactly one of these says what the option is. It is left alone unless the option is given. */
    bool *flag;
    const char **text;
    int64_t *integer; /* at least `min`, and at most `max` unless that is 0 */
    double *real;     /* finite */
    gemmux_type *type;
    gemmux_device_kind *device;
    int32_t *choice; /* an index into `choices` */

    int64_t min, max;
    const char *const *choices; /* a NULL ends the list */
    bool required;
} cli_option;

typedef struct cli_syntax {
    const char *operands; /* as the usage line shows them, or NULL */
    int least, most;      /* how many of them there may be */
    const char *about;
    const cli_option *options; /* at most 64 */
    const char *examples;      /* lines that end the help, or NULL */
} cli_syntax;

/* argv[0] is the subcommand's name. Returns true if the command should go on: its operands are then argv[0] to
 * argv[*argc - 1]. Otherwise the help or an error has been printed, and *status is the exit status. */
bool cli_parse(const cli_syntax *syntax, int *argc, char **argv, int *status);

/* Both print "gemmux: message" on stderr, and return an exit status: CLI_FAILED and CLI_BAD_USAGE. */
int cli_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
int cli_bad_usage(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
