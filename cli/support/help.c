#include "cli/support/help.h"

#include "core/problem/names.h"
#include "core/text/text.h"

enum { MAX_TYPES = 64 };

const cli_option *cli_options_of(const cli_syntax *syntax)
{
    static const cli_option none[] = { { 0 } };
    return syntax->options ? syntax->options : none;
}

void cli_usage_print(FILE *out, const char *command, const cli_syntax *syntax)
{
    bool optional = false;
    fprintf(out, "usage: gemmux %s", command);
    if (syntax->operands)
        fprintf(out, " %s", syntax->operands);
    for (const cli_option *option = cli_options_of(syntax); option->name; option++) {
        if (!option->required)
            optional = true;
        else if (option->letter)
            fprintf(out, " -%c %s", option->letter, option->placeholder);
        else
            fprintf(out, " --%s %s", option->name, option->placeholder);
    }
    fputs(optional ? " [options]\n" : "\n", out);
}

static int write_label(char label[CLI_LABEL_SIZE], const cli_option *option)
{
    const char short_form[] = { '-', option->letter, ',', '\0' };
    return snprintf(label, CLI_LABEL_SIZE, "%3s --%s %s", option->letter ? short_form : "", option->name,
                    option->placeholder ? option->placeholder : "");
}

const char *const *cli_choices_of(const cli_option *option)
{
    static const char *types[MAX_TYPES + 1];
    for (int i = 0; option->type && i < MAX_TYPES; i++)
        types[i] = gemmux_type_name(GEMMUX_F16 + i);
    return option->type ? types : option->device ? gemmux_device_names : option->choices;
}

const char *cli_choices_list(const cli_option *option, char list[CLI_LIST_SIZE])
{
    *list = '\0';
    for (const char *const *word = cli_choices_of(option); *word; word++)
        gemmux_append(list, CLI_LIST_SIZE, "%s%s", *list ? ", " : "", *word);
    return list;
}

/* The shell completion reads these lines. */
static void print_choices(const cli_option *options)
{
    char list[CLI_LIST_SIZE];
    const char *gap = "\n";
    for (const cli_option *option = options; option->name; option++) {
        const cli_option *first = options;
        while (first < option && cli_choices_of(first) != cli_choices_of(option))
            first++;
        if (cli_choices_of(option) && first == option) {
            printf("%s%s is one of: %s\n", gap, option->placeholder, cli_choices_list(option, list));
            gap = "";
        }
    }
}

void cli_help_print(const char *command, const cli_syntax *syntax)
{
    char label[CLI_LABEL_SIZE];
    int width = (int)strlen("-h, --help");
    for (const cli_option *option = cli_options_of(syntax); option->name; option++) {
        const int length = write_label(label, option);
        width = length > width ? length : width;
    }
    cli_usage_print(stdout, command, syntax);
    printf("\n%s\n\n", syntax->about);
    for (const cli_option *option = cli_options_of(syntax); option->name; option++) {
        write_label(label, option);
        printf("  %-*s  %s\n", width, label, option->help);
    }
    printf("  %-*s  print this help\n", width, "-h, --help");
    print_choices(cli_options_of(syntax));
    if (syntax->examples)
        printf("\n%s%s", syntax->examples, syntax->examples[strlen(syntax->examples) - 1] == '\n' ? "" : "\n");
}
