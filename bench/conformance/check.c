/* Runs the runner in a child process, watches it, and starts another after a kernel has crashed or hung it. */
#include "bench/conformance/check.h"

#include "bench/conformance/runner.h"
#include "bench/support/child.h"
#include "bench/support/clock.h"

#include <stdio.h>
#include <unistd.h>

enum { LOADING_SECONDS = 60 };

/* The memory that both processes see. */
typedef struct progress {
    bench_watch watch;
    atomic_int finished;
    bench_verdict verdicts[];
} progress;

typedef struct session {
    const gemmux_kernel_info *const *kernels;
    int count, reported;
    const bench_check_options *options;
    progress *progress;
} session;

static void report(session *s)
{
    for (; s->reported < s->progress->finished; s->reported++)
        s->options->report(s->options->user, s->kernels[s->reported], &s->progress->verdicts[s->reported]);
    if (s->options->progress)
        s->options->progress(s->options->user, s->reported);
}

/* Goes on from the first kernel without a verdict, for as long as the GPU is usable. */
static void check_kernels(void *user)
{
    session *s = user;
    bench_runner runner = { .options = s->options, .watch = &s->progress->watch };

    for (bool usable = true; usable && s->progress->finished < s->count;) {
        const int index = s->progress->finished;
        usable = bench_runner_check(&runner, s->kernels[index], &s->progress->verdicts[index]);
        s->progress->finished++;
        if (s->options->in_process)
            report(s);
    }
    if (s->options->in_process)
        bench_runner_close(&runner);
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

static void blame(progress *p, const char *fate)
{
    bench_verdict *verdict = &p->verdicts[p->finished];

    *verdict = (bench_verdict){ .status = BENCH_CHECK_FAILED, .case_number = p->watch.case_number };
    snprintf(verdict->text, sizeof verdict->text, "%s    it %s\n", p->watch.activity, fate);
    p->finished++;
}

static bool watch(void *user)
{
    session *s = user;
    const double now = bench_seconds(), deadline = s->progress->watch.deadline;

    report(s);
    return deadline == 0 || now <= deadline;
}

static bool supervise(session *s)
{
    progress *p = s->progress;
    char fate[BENCH_FATE_SIZE];

    p->watch.deadline = 0;
    p->watch.case_number = 0;
    p->watch.activity[0] = '\0';
    if (!bench_child_run(check_kernels, watch, s, fate))
        return false;
    if (*fate && p->finished < s->count)
        blame(p, fate);
    report(s);
    return true;
}

bool bench_check(const gemmux_kernel_info *const *kernels, int count, const bench_check_options *options)
{
    const size_t size = sizeof(progress) + (size_t)count * sizeof(bench_verdict);
    session s = { kernels, count, 0, options, bench_shared_create(size) };
    bool ok = true;

    if (!s.progress)
        return false;
    if (options->in_process) {
        check_kernels(&s);
        ok = s.reported == count || bench_fail("the GPU is lost, so the other kernels were not checked");
    }
    while (ok && s.reported < count)
        ok = supervise(&s);
    bench_shared_destroy(s.progress, size);
    return ok;
}
