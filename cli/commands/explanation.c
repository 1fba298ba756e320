#include "cli/commands/commands.h"

#include "cli/support/quote.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static int widen(int width, const char *text)
{
    return text && (int)strlen(text) > width ? (int)strlen(text) : width;
}

static void print_steps(const gemmux_step_info *const *steps)
{
    int kernel_width = 0, action_width = 0;
    for (int i = 0; steps[i]; i++) {
        kernel_width = widen(kernel_width, steps[i]->kernel);
        action_width = widen(action_width, steps[i]->action);
    }
    puts("\nsteps");
    for (int i = 0; steps[i]; i++) {
        printf("  %-*s  %-*s  %10.1f us", action_width, steps[i]->action, kernel_width, steps[i]->kernel,
               steps[i]->microseconds);
        if (steps[i]->runs > 1)
            printf(" in %" PRId64 " runs", steps[i]->runs);
        putchar('\n');
    }
}

static bool same_rule(const gemmux_verdict *first, const gemmux_verdict *second)
{
    return first->kernel && second->kernel && strcmp(first->rule, second->rule) == 0 &&
           strcmp(first->source, second->source) == 0;
}

static void print_verdicts(const gemmux_verdict *const *verdicts)
{
    int width = 0;
    for (int i = 0; verdicts[i]; i++)
        width = widen(width, verdicts[i]->kernel);
    puts("\nrules, in the order tried");
    for (int i = 0; verdicts[i]; i++) {
        const gemmux_verdict *verdict = verdicts[i];
        if (i == 0 || !same_rule(verdicts[i - 1], verdict))
            printf("  %s (%s)%s", verdict->rule, verdict->source, verdict->kernel ? "\n" : ": ");
        if (verdict->kernel)
            printf("    %-*s  ", width, verdict->kernel);
        if (verdict->microseconds > 0)
            printf("%.1f us, ", verdict->microseconds);
        puts(verdict->reason ? verdict->reason : "chosen");
    }
}

void cli_explanation_print(const gemmux_explanation *explanation, const gemmux_device *device)
{
    printf("problem    %s\ndevice     %s", explanation->summary, device->name);
    if (device->kind == GEMMUX_DEVICE_CUDA)
        printf(", SM %d", device->sm);
    if (explanation->summation_order)
        printf("\norder      %s", explanation->summation_order);
    if (explanation->kernel && !explanation->steps[0]) {
        printf("\nrule       %s\nkernel     %s\n", explanation->rule, explanation->kernel);
    } else if (explanation->kernel) {
        printf("\nrule       %s\nkernel     %s\nestimate   %.1f us\nworkspace  %" PRIu64 " bytes\n", explanation->rule,
               explanation->kernel, explanation->microseconds, explanation->workspace_size);
        print_steps(explanation->steps);
    } else {
        puts("\nkernel     none");
    }
    print_verdicts(explanation->verdicts);
}

static void print_string(const char *before, const char *text)
{
    fputs(before, stdout);
    cli_quote_json(text, stdout);
}

void cli_explanation_print_json(const gemmux_explanation *explanation, const gemmux_device *device)
{
    print_string("{\n  \"problem\": ", explanation->summary);
    print_string(",\n  \"device\": ", device->name);
    print_string(",\n  \"summation_order\": ", explanation->summation_order);
    print_string(",\n  \"rule\": ", explanation->rule);
    print_string(",\n  \"kernel\": ", explanation->kernel);
    printf(",\n  \"microseconds\": %.6g,\n  \"workspace_size\": %" PRIu64 ",\n  \"steps\": [",
           explanation->microseconds, explanation->workspace_size);
    for (int i = 0; explanation->steps[i]; i++) {
        const gemmux_step_info *step = explanation->steps[i];
        print_string(i == 0 ? "\n    { \"action\": " : ",\n    { \"action\": ", step->action);
        print_string(", \"kernel\": ", step->kernel);
        printf(", \"runs\": %" PRId64 ", \"microseconds\": %.6g }", step->runs, step->microseconds);
    }
    printf("\n  ],\n  \"verdicts\": [");
    for (int i = 0; explanation->verdicts[i]; i++) {
        const gemmux_verdict *verdict = explanation->verdicts[i];
        print_string(i == 0 ? "\n    { \"rule\": " : ",\n    { \"rule\": ", verdict->rule);
        print_string(", \"source\": ", verdict->source);
        print_string(", \"kernel\": ", verdict->kernel);
        print_string(", \"reason\": ", verdict->reason);
        printf(", \"microseconds\": %.6g }", verdict->microseconds);
    }
    puts("\n  ]\n}");
}
