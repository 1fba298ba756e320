/* gemmux config check: the errors in files of rules, and the rules in them that can never apply. */
#include "cli/commands/commands.h"
#include "cli/support/options.h"
#include "core/text/text.h"

#include <gemmux/inspect.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

typedef struct findings {
    const char *path;
    int mistakes;
} findings;

/* A finding reads "path:line: text". A note is no mistake. */
static void print_finding(void *user, const char *finding)
{
    findings *found = user;
    const char *text = strchr(finding + strlen(found->path), ' ');

    puts(finding);
    found->mistakes += !text || !gemmux_starts_with(text, " note: ");
}

static int check(const char *path)
{
    findings found = { path, 0 };
    if (gemmux_config_check(path, print_finding, &found) != GEMMUX_OK)
        return cli_fail("%s", gemmux_last_error());
    if (found.mistakes == 0) {
        printf("%s: ok\n", path);
        return CLI_OK;
    }
    fflush(stdout);
    return cli_fail("%s loads, but has %d mistake%s", path, found.mistakes, found.mistakes == 1 ? "" : "s");
}

int cli_config(int argc, char **argv)
{
    const cli_syntax syntax = {
        .operands = "check FILE...",
        .least = 2,
        .most = INT_MAX,
        .about =
            "Reports the errors in files of rules, the rules that can never apply, and the patterns that match\n"
            "none of the kernels that are installed. Needs no GPU. The exit status is 1 if it finds more than notes.",
        .examples = "gemmux config check rules.json",
    };
    int status = CLI_OK;
    if (!cli_parse(&syntax, &argc, argv, &status))
        return status;
    if (strcmp(argv[0], "check") != 0)
        return cli_bad_usage("there is no command \"config %s\"; there is \"config check FILE\"", argv[0]);
    status = CLI_OK;
    for (int i = 1; i < argc; i++)
        status = check(argv[i]) == CLI_OK ? status : CLI_FAILED;
    return status;
}
