#include "cli/commands/commands.h"

#include "bench/support/error.h"
#include "cli/support/quote.h"
#include "cli/support/terminal.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { VALUE_INDENT = 11, REASON_INDENT = 6, USUAL_CANDIDATES = 8 };

static void print_field(const char *name, const char *value)
{
    cli_print_wrapped(stdout, 0, VALUE_INDENT, "%-*s%s", VALUE_INDENT, name, value);
}

static void print_steps(const gemmux_step_info *const *steps)
{
    char time[CLI_FIGURE_SIZE], runs[CLI_FIGURE_SIZE];
    int width = 0;
    for (int i = 0; steps[i]; i++)
        width = cli_widen(width, steps[i]->kernel);
    puts("\nsteps");
    for (int i = 0; steps[i]; i++) {
        const int column = printf("  %*s  %-*s  ", CLI_TIME_WIDTH, cli_time_text(steps[i]->microseconds, time), width,
                                  steps[i]->kernel);
        snprintf(runs, sizeof runs, ", in %" PRId64 " runs", steps[i]->runs);
        cli_print_wrapped(stdout, column, column, "%s%s", steps[i]->action, steps[i]->runs > 1 ? runs : "");
    }
}

/* The winner, then the others by their estimates, then those that refuse, with equal reasons together. */
static int by_rank(const void *one, const void *other)
{
    const gemmux_verdict *x = *(const gemmux_verdict *const *)one, *y = *(const gemmux_verdict *const *)other;
    if (!x->reason != !y->reason)
        return x->reason ? 1 : -1;
    if (x->microseconds != y->microseconds)
        return x->microseconds == 0 || (y->microseconds > 0 && x->microseconds > y->microseconds) ? 1 : -1;
    const int reasons = x->reason ? strcmp(x->reason, y->reason) : 0;
    return reasons ? reasons : strverscmp(x->kernel, y->kernel);
}

static void print_candidates(const gemmux_verdict *const *ranked, int count, bool verbose)
{
    const int shown = verbose || count <= USUAL_CANDIDATES + 1 ? count : USUAL_CANDIDATES;
    char time[CLI_FIGURE_SIZE];
    int width = 0;
    for (int i = 0; i < shown; i++)
        width = cli_widen(width, ranked[i]->kernel);
    for (int i = 0; i < shown; i++) {
        const int column = printf("    %*s  %-*s  ", CLI_TIME_WIDTH, cli_time_text(ranked[i]->microseconds, time),
                                  width, ranked[i]->kernel);
        cli_print_wrapped(stdout, column, column, "%s", ranked[i]->reason ? ranked[i]->reason : "chosen");
    }
    if (shown < count)
        printf("    %*s  and %d more, which --verbose lists\n", CLI_TIME_WIDTH, "", count - shown);
}

static void print_refusals(const gemmux_verdict *const *ranked, int count, bool verbose)
{
    for (int first = 0, next; first < count; first = next) {
        next = first + 1;
        while (!verbose && next < count && strcmp(ranked[next]->reason, ranked[first]->reason) == 0)
            next++;
        if (next - first == 1)
            cli_print_wrapped(stdout, 0, REASON_INDENT, "    %s: %s", ranked[first]->kernel, ranked[first]->reason);
        else
            cli_print_wrapped(stdout, 0, REASON_INDENT, "    %s and %d more: %s", ranked[first]->kernel,
                              next - first - 1, ranked[first]->reason);
    }
}

static bool same_rule(const gemmux_verdict *first, const gemmux_verdict *second)
{
    return first->kernel && second->kernel && strcmp(first->rule, second->rule) == 0 &&
           strcmp(first->source, second->source) == 0;
}

/* Sorts the verdicts of one rule, and prints them. */
static void print_rule(const gemmux_verdict **verdicts, int count, bool verbose)
{
    const gemmux_verdict *first = verdicts[0];
    int candidates = 0;

    const int column = printf("  %s (%s)", first->rule, first->source);
    cli_print_wrapped(stdout, column, REASON_INDENT, "%s%s", first->kernel ? "" : ": ",
                      first->kernel ? "" : first->reason);
    if (!first->kernel)
        return;
    qsort(verdicts, (size_t)count, sizeof(const gemmux_verdict *), by_rank);
    while (candidates < count && (verdicts[candidates]->microseconds > 0 || !verdicts[candidates]->reason))
        candidates++;
    print_candidates(verdicts, candidates, verbose);
    print_refusals(verdicts + candidates, count - candidates, verbose);
}

static bool print_verdicts(const gemmux_verdict *const *verdicts, bool verbose)
{
    int count = 0;
    while (verdicts[count])
        count++;
    const gemmux_verdict **sorted = bench_allocate((size_t)count, sizeof(const gemmux_verdict *));
    if (!sorted)
        return false;
    puts("\nrules, in the order tried");
    for (int first = 0, next; first < count; first = next) {
        for (next = first; next < count && (next == first || same_rule(verdicts[first], verdicts[next])); next++)
            sorted[next] = verdicts[next];
        print_rule(sorted + first, next - first, verbose);
    }
    free(sorted);
    return true;
}

bool cli_explanation_print(const gemmux_explanation *explanation, const gemmux_device *device, bool verbose)
{
    char time[CLI_FIGURE_SIZE];

    print_field("problem", explanation->summary);
    if (device->kind == GEMMUX_DEVICE_CUDA)
        printf("device     %s, SM %d\n", device->name, device->sm);
    else
        print_field("device", device->name);
    if (explanation->summation_order)
        print_field("order", explanation->summation_order);
    if (explanation->kernel)
        print_field("rule", explanation->rule);
    print_field("kernel", explanation->kernel ? explanation->kernel : "none");
    if (explanation->kernel && explanation->steps[0]) {
        print_field("estimate", cli_time_text(explanation->microseconds, time));
        printf("workspace  %" PRIu64 " bytes\n", explanation->workspace_size);
        print_steps(explanation->steps);
    }
    return print_verdicts(explanation->verdicts, verbose);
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
