#include "cli/support/options.h"

#include "cli/support/help.h"
#include "core/text/spelling.h"
#include "core/text/text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static __attribute__((format(printf, 1, 0))) void complain(const char *format, va_list arguments)
{
    fflush(stdout);
    fputs("gemmux: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

int cli_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    return CLI_FAILED;
}

int cli_bad_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    return CLI_BAD_USAGE;
}

static int store_integer(const cli_option *option, const char *value)
{
    char *end;
    errno = 0;
    const int64_t number = strtoll(value, &end, 10);
    const int64_t max = option->max ? option->max : INT64_MAX;
    if (end == value || *end)
        return cli_bad_usage("--%s is \"%s\", which is not a whole number", option->name, value);
    if (number < option->min)
        return cli_bad_usage("--%s is %s, but must be at least %" PRId64, option->name, value, option->min);
    if (number > max || errno == ERANGE)
        return cli_bad_usage("--%s is %s, but must be at most %" PRId64, option->name, value, max);
    *option->integer = number;
    return CLI_OK;
}

static int store_real(const cli_option *option, const char *value)
{
    char *end;
    *option->real = strtod(value, &end);
    if (end == value || *end || !isfinite(*option->real))
        return cli_bad_usage("--%s is \"%s\", which is not a finite number", option->name, value);
    return CLI_OK;
}

static int refuse_choice(const cli_option *option, const char *value)
{
    char list[CLI_LIST_SIZE];
    return cli_bad_usage("--%s is \"%s\", but must be one of: %s", option->name, value, cli_choices_list(option, list));
}

static int store_choice(const cli_option *option, const char *value, int32_t *choice)
{
    const char *const *choices = cli_choices_of(option);
    for (int32_t i = 0; choices[i]; i++) {
        if (gemmux_same_name(value, choices[i])) {
            *choice = i;
            return CLI_OK;
        }
    }
    return refuse_choice(option, value);
}

static int store_type(const cli_option *option, const char *value)
{
    *option->type = gemmux_type_parse(value);
    return *option->type != GEMMUX_NO_TYPE ? CLI_OK : refuse_choice(option, value);
}

static int store_value(const cli_option *option, const char *value)
{
    if (option->integer)
        return store_integer(option, value);
    if (option->real)
        return store_real(option, value);
    if (option->type)
        return store_type(option, value);
    if (option->device)
        return store_choice(option, gemmux_same_name(value, "gpu") ? "cuda" : value, option->device);
    if (option->choice)
        return store_choice(option, value, option->choice);
    *option->text = value;
    return CLI_OK;
}

/* Finds the option of "--name", "--name=value", "-x" or "-xvalue", and the value if it is attached. */
static const cli_option *find_option(const cli_option *options, const char *argument, const char **attached)
{
    const bool is_long = argument[1] == '-';
    const char *name = argument + (is_long ? 2 : 1);
    char typed[CLI_LABEL_SIZE];
    const size_t length = strcspn(name, "=");
    snprintf(typed, sizeof typed, "%.*s", (int)length, name);
    gemmux_spelling spelling = { .typed = typed };
    gemmux_spelling_offer(&spelling, "help");

    /* Whole names come first, so that "-output" is not read as "-o utput". */
    for (const cli_option *option = options; option->name; option++) {
        if (strcmp(typed, option->name) == 0) {
            *attached = name[length] ? name + length + 1 : NULL;
            return option;
        }
        gemmux_spelling_offer(&spelling, option->name);
    }
    for (const cli_option *option = options; option->name && !is_long; option++) {
        if (option->letter == name[0]) {
            *attached = name[1] ? name + 1 + (name[1] == '=') : NULL;
            return option;
        }
    }
    cli_bad_usage("there is no option %s%s; the nearest is --%s", is_long ? "--" : "-", typed, spelling.nearest);
    return NULL;
}

static bool is_option(const char *argument)
{
    return argument[0] == '-' && argument[1] != '\0' && !isdigit((unsigned char)argument[1]);
}

/* Reads the option at argv[*at], and moves *at to its value if that stands apart. */
static int read_option(const cli_option *options, int argc, char **argv, int *at, uint64_t *given)
{
    const char *value = NULL;
    const cli_option *option = find_option(options, argv[*at], &value);
    if (!option)
        return CLI_BAD_USAGE;
    const uint64_t bit = UINT64_C(1) << (option - options);
    if (option->flag) {
        *option->flag = true;
        return value ? cli_bad_usage("--%s takes no value", option->name) : CLI_OK;
    }
    if (*given & bit)
        return cli_bad_usage("--%s is given twice", option->name);
    *given |= bit;
    if (!value && *at + 1 < argc && strncmp(argv[*at + 1], "--", 2) != 0)
        value = argv[++*at];
    if (!value || !*value)
        return cli_bad_usage("--%s needs a value: %s", option->name, option->placeholder);
    return store_value(option, value);
}

static int read_arguments(const cli_syntax *syntax, int *argc, char **argv)
{
    const cli_option *options = cli_options_of(syntax);
    uint64_t given = 0;
    int operands = 0;
    bool only_operands = false;
    for (int at = 1; at < *argc; at++) {
        if (only_operands || !is_option(argv[at])) {
            if (operands == syntax->most)
                return cli_bad_usage("\"%s\" is one argument too many", argv[at]);
            argv[operands++] = argv[at];
        } else if (strcmp(argv[at], "--") == 0) {
            only_operands = true;
        } else if (read_option(options, *argc, argv, &at, &given) != CLI_OK) {
            return CLI_BAD_USAGE;
        }
    }
    if (operands < syntax->least)
        return cli_bad_usage("too few arguments: expected %s", syntax->operands);
    for (const cli_option *option = options; option->name; option++)
        if (option->required && !(given >> (option - options) & 1))
            return cli_bad_usage("--%s is required", option->name);
    *argc = operands;
    argv[operands] = NULL;
    return CLI_OK;
}

bool cli_parse(const cli_syntax *syntax, int *argc, char **argv, int *status)
{
    const char *command = argv[0];
    for (int at = 1; at < *argc && strcmp(argv[at], "--") != 0; at++) {
        if (strcmp(argv[at], "--help") == 0 || strcmp(argv[at], "-h") == 0) {
            cli_help_print(command, syntax);
            *status = CLI_OK;
            return false;
        }
    }
    *status = read_arguments(syntax, argc, argv);
    if (*status != CLI_OK) {
        cli_usage_print(stderr, command, syntax);
        fprintf(stderr, "`gemmux %s --help` says more.\n", command);
    }
    return *status == CLI_OK;
}
