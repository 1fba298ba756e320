#include "dispatcher/dropin/serve/findings.h"

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/base/lock.h"
#include "core/problem/problem.h"
#include "dispatcher/dropin/serve/difference.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 1024, SHOWN = 5, TEXT_SIZE = 400 };

typedef struct finding {
    struct finding *next;
    gemmux_problem problem;
    int form;
    bool is_compared;
} finding;

typedef struct line {
    double severity; /* the difference over what rounding explains */
    char text[TEXT_SIZE];
} line;

/* Under gemmux_lock. */
static finding *buckets[BUCKETS];
static struct summary {
    int compared, unexplained, skipped;
    const char *cause; /* of the latest skip */
    line worst[SHOWN];
} summary;

static finding **link_to(const gemmux_problem *problem, int form)
{
    const int64_t sizes[] = { problem->m, problem->n, problem->k, problem->batch[0], problem->d.col_stride };
    finding **link = &buckets[gemmux_hash(sizes, sizeof sizes / sizeof *sizes) % BUCKETS];
    while (*link && ((*link)->form != form || memcmp(&(*link)->problem, problem, sizeof *problem) != 0))
        link = &(*link)->next;
    return link;
}

/* A problem counts as skipped until it is compared. NULL if memory has run out. */
static finding *find_or_add(const gemmux_problem *problem, int form)
{
    finding **link = link_to(problem, form);
    if (!*link) {
        summary.skipped++;
        *link = malloc(sizeof **link);
        if (*link)
            **link = (finding){ .problem = *problem, .form = form };
    }
    return *link;
}

bool gemmux_findings_cover(const gemmux_problem *problem, int form)
{
    gemmux_lock();
    const finding *found = *link_to(problem, form);
    const bool is_compared = found && found->is_compared;
    gemmux_unlock();
    return is_compared;
}

void gemmux_findings_skip(const gemmux_problem *problem, int form, const char *cause)
{
    gemmux_lock();
    find_or_add(problem, form);
    summary.cause = cause;
    gemmux_unlock();
}

static void rank(const line *added)
{
    int place = (int)gemmux_min(summary.compared, SHOWN);
    for (; place > 0 && summary.worst[place - 1].severity < added->severity; place--)
        if (place < SHOWN)
            summary.worst[place] = summary.worst[place - 1];
    if (place < SHOWN)
        summary.worst[place] = *added;
}

void gemmux_findings_add(const gemmux_problem *problem, int form, const char *routine, double difference)
{
    const double expected = gemmux_difference_expected(problem);
    line added = { .severity = difference == 0 ? 0 : difference / expected };
    const int length =
        snprintf(added.text, TEXT_SIZE, "%.1e (rounding explains %.1e) %s, ", difference, expected, routine);
    gemmux_problem_format(problem, added.text + length, TEXT_SIZE - (size_t)length);
    if (added.severity > 1)
        gemmux_warn("verify: differs from the real library by %s", added.text);

    gemmux_lock();
    finding *found = find_or_add(problem, form);
    if (!found || !found->is_compared) { /* threads may race to the same problem */
        rank(&added);
        summary.compared++;
        summary.skipped--;
        summary.unexplained += added.severity > 1;
    }
    if (found)
        found->is_compared = true;
    gemmux_unlock();
}

/* A forked child reports its own comparisons alone. */
static void start_afresh(void)
{
    for (int i = 0; i < BUCKETS; i++)
        for (finding *next; buckets[i]; buckets[i] = next) {
            next = buckets[i]->next;
            free(buckets[i]);
        }
    summary = (struct summary){ 0 };
}

static __attribute__((constructor)) void watch_forks(void)
{
    pthread_atfork(NULL, NULL, start_afresh);
}

/* It takes no lock: the thread that exits may hold it. */
static __attribute__((destructor)) void report(void)
{
    if (summary.compared > 0)
        gemmux_warn("verify: %d problem%s compared with the real library, %d beyond rounding. The worst differences, "
                    "as shares of the largest element:",
                    summary.compared, summary.compared == 1 ? "" : "s", summary.unexplained);
    for (int i = 0; i < summary.compared && i < SHOWN; i++)
        gemmux_warn("verify:   %s", summary.worst[i].text);
    if (summary.skipped > 0)
        gemmux_warn("verify: %d problem%s not compared: %s", summary.skipped, summary.skipped == 1 ? "" : "s",
                    summary.cause);
}
