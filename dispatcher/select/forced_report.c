#include "dispatcher/select/forced_report.h"

#include "core/base/error.h"
#include "core/base/lock.h"
#include "core/problem/problem.h"
#include "dispatcher/rules/config.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { MAX_LINES = 64, TEXT_SIZE = 320 };

/* The calls that one kernel took, or that were passed over for one reason. */
typedef struct line {
    _Atomic uint64_t calls;
    bool taken;
    char text[TEXT_SIZE];    /* the kernel, or the reason */
    char example[TEXT_SIZE]; /* the first such problem */
} line;

/* Lines are added under gemmux_lock, and then only their counters change. */
static line lines[MAX_LINES];
static atomic_int line_count;
static _Atomic uint64_t overflow[2]; /* of calls without a line: those passed over, and those taken */
static char pattern[TEXT_SIZE];

static void start_afresh(void)
{
    for (int i = 0; i < line_count; i++)
        lines[i].calls = 0;
    overflow[false] = overflow[true] = 0;
}

static _Atomic uint64_t *find_or_add(bool taken, const char *text, const gemmux_problem *problem)
{
    for (int i = 0; i < line_count; i++)
        if (lines[i].taken == taken && strncmp(lines[i].text, text, TEXT_SIZE - 1) == 0)
            return &lines[i].calls;
    if (line_count == MAX_LINES)
        return &overflow[taken];
    line *added = &lines[line_count];
    added->taken = taken;
    snprintf(added->text, TEXT_SIZE, "%s", text);
    gemmux_problem_format(problem, added->example, TEXT_SIZE);
    line_count++;
    return &added->calls;
}

_Atomic uint64_t *gemmux_forced_counter(const char *forced, const gemmux_problem *problem, bool taken, const char *text)
{
    gemmux_lock();
    snprintf(pattern, sizeof pattern, "%s", forced);
    _Atomic uint64_t *counter = find_or_add(taken, text, problem);
    gemmux_unlock();
    return counter;
}

static uint64_t total(bool taken)
{
    uint64_t calls = overflow[taken];
    for (int i = 0; i < line_count; i++)
        calls += lines[i].taken == taken ? lines[i].calls : 0;
    return calls;
}

static void print_lines(bool taken, int width)
{
    for (int i = 0; i < line_count; i++) {
        const uint64_t calls = lines[i].taken == taken ? lines[i].calls : 0;
        if (calls != 0 && taken)
            gemmux_warn("  %*" PRIu64 " ran on %s", width, calls, lines[i].text);
        else if (calls != 0)
            gemmux_warn("  %*" PRIu64 " did not, such as %s (%s)", width, calls, lines[i].example, lines[i].text);
    }
    if (overflow[taken] != 0)
        gemmux_warn("  %*" PRIu64 " %s", width, (uint64_t)overflow[taken],
                    taken ? "ran on others of its kernels" : "did not, for other reasons");
}

/* A forked child reports its own calls alone. */
static __attribute__((constructor)) void watch_forks(void)
{
    pthread_atfork(NULL, NULL, start_afresh);
}

/* A destructor comes after the program's exit handlers, which may still multiply. It takes no lock: the thread that
 * exits may hold it. */
static __attribute__((destructor)) void report_at_exit(void)
{
    const uint64_t taken = total(true), all = taken + total(false);
    if (all == 0)
        return;
    gemmux_warn(GEMMUX_KERNEL_VARIABLE "=%s took %" PRIu64 " of %" PRIu64 " call%s", pattern, taken, all,
                all == 1 ? "" : "s");
    const int width = snprintf(NULL, 0, "%" PRIu64, all);
    print_lines(true, width);
    print_lines(false, width);
}
