/* Runs the examiner in a child process, watches it, and starts another after a kernel that has brought it down. */
#include "bench/conformance/check.h"

#include "bench/conformance/runner.h"
#include "bench/support/child.h"
#include "bench/support/clock.h"

#include <stdio.h>
#include <unistd.h>

enum { LOADING_SECONDS = 60 };

/* The memory that both processes see. */
typedef struct board {
    bench_watch watch;
    atomic_int finished;
    bench_verdict verdicts[];
} board;

typedef struct session {
    const gemmux_kernel_info *const *kernels;
    int count, reported;
    const bench_check_options *options;
    board *board;
} session;

static void report(session *s)
{
    for (; s->reported < s->board->finished; s->reported++)
        s->options->report(s->options->user, s->kernels[s->reported], &s->board->verdicts[s->reported]);
    if (s->options->progress)
        s->options->progress(s->options->user, s->reported);
}

/* Goes on from the first kernel without a verdict, for as long as the GPU is usable. */
static void examine(void *user)
{
    session *s = user;
    bench_examiner examiner = { .options = s->options, .watch = &s->board->watch };

    for (bool usable = true; usable && s->board->finished < s->count;) {
        const int index = s->board->finished;
        usable = bench_examine(&examiner, s->kernels[index], &s->board->verdicts[index]);
        s->board->finished++;
        if (s->options->in_process)
            report(s);
    }
    if (s->options->in_process)
        bench_examiner_close(&examiner);
}

typedef struct loading {
    const char *path;
    double deadline;
} loading;

static void load(void *user)
{
    const loading *what = user;

    close(STDERR_FILENO); /* the caller will load them again, and warn of the same things */
    if (what->path)
        gemmux_plugin_load(what->path, NULL);
    else
        gemmux_plugin_at(0);
}

static bool loads_in_time(void *user)
{
    return bench_seconds() < ((const loading *)user)->deadline;
}

static bool survives_loading(const char *path, double seconds, const char *culprit)
{
    loading what = { path, bench_seconds() + (seconds > 0 ? seconds : LOADING_SECONDS) };
    char fate[BENCH_FATE_SIZE];

    return bench_child_run(load, loads_in_time, &what, fate) &&
           (!*fate || bench_fail("while it was being loaded, %s %s", culprit, fate));
}

bool bench_check_loading(const char *path, double seconds)
{
    return survives_loading(NULL, seconds, "a plugin on the search path") &&
           (!path || survives_loading(path, seconds, path));
}

static void blame(board *b, const char *fate)
{
    bench_verdict *verdict = &b->verdicts[b->finished];

    *verdict = (bench_verdict){ .grade = BENCH_FLUNKED, .case_number = b->watch.case_number };
    snprintf(verdict->text, sizeof verdict->text, "%s    it %s\n", b->watch.activity, fate);
    b->finished++;
}

static bool watch(void *user)
{
    session *s = user;
    const double now = bench_seconds(), deadline = s->board->watch.deadline;

    report(s);
    return deadline == 0 || now <= deadline;
}

static bool supervise(session *s)
{
    board *b = s->board;
    char fate[BENCH_FATE_SIZE];

    b->watch.deadline = 0;
    b->watch.case_number = 0;
    b->watch.activity[0] = '\0';
    if (!bench_child_run(examine, watch, s, fate))
        return false;
    if (*fate && b->finished < s->count)
        blame(b, fate);
    report(s);
    return true;
}

bool bench_check(const gemmux_kernel_info *const *kernels, int count, const bench_check_options *options)
{
    const size_t size = sizeof(board) + (size_t)count * sizeof(bench_verdict);
    session s = { kernels, count, 0, options, bench_shared_create(size) };
    bool ok = true;

    if (!s.board)
        return false;
    if (options->in_process) {
        examine(&s);
        ok = s.reported == count || bench_fail("the GPU is lost, so the other kernels were not checked");
    }
    while (ok && s.reported < count)
        ok = supervise(&s);
    bench_shared_destroy(s.board, size);
    return ok;
}
