/* Runs the examiner in a child process, watches it, and starts another after a kernel that has brought it down. */
#include "bench/conformance/check.h"

#include "bench/clock.h"
#include "bench/conformance/examiner.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MICROSECONDS = 5000, LOADING_SECONDS = 60 };

/* The memory that both processes see. */
typedef struct board {
    bench_watch watch;
    atomic_int finished;
    atomic_bool retired; /* the child has chosen to end */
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
static void examine(session *s)
{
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

static const char *fate(bool hung, int status)
{
    return hung ? "hung" : WIFSIGNALED(status) ? "crashed: " : "ended the process";
}

static const char *cause(bool hung, int status)
{
    return !hung && WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "";
}

static bool survives_loading(const char *path, double seconds, const char *culprit)
{
    enum { SURVIVED = 77 }; /* not 0, with which a plugin might exit */
    int status = 0;

    fflush(NULL);
    const pid_t child = fork();
    if (child < 0)
        return bench_fail("cannot start a process: %s", strerror(errno));
    if (child == 0) {
        alarm(seconds > 0 ? (unsigned)seconds : LOADING_SECONDS);
        close(STDERR_FILENO); /* the caller will load them again, and warn of the same things */
        if (path)
            gemmux_plugin_load(path, NULL);
        else
            gemmux_plugin_at(0);
        _exit(SURVIVED);
    }
    waitpid(child, &status, 0);
    const bool hung = WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM;
    return (WIFEXITED(status) && WEXITSTATUS(status) == SURVIVED) ||
           bench_fail("while it was being loaded, %s %s%s", culprit, fate(hung, status), cause(hung, status));
}

bool bench_check_loading(const char *path, double seconds)
{
    return survives_loading(NULL, seconds, "a plugin on the search path") &&
           (!path || survives_loading(path, seconds, path));
}

static void blame(board *b, bool hung, int status)
{
    bench_verdict *verdict = &b->verdicts[b->finished];

    *verdict = (bench_verdict){ .grade = BENCH_FLUNKED, .case_number = b->watch.case_number };
    snprintf(verdict->text, sizeof verdict->text, "%s    it %s%s\n", b->watch.activity, fate(hung, status),
             cause(hung, status));
    b->finished++;
}

static bool supervise(session *s)
{
    board *b = s->board;
    bool hung = false;
    int status = 0;

    b->watch.deadline = 0;
    b->watch.case_number = 0;
    b->watch.activity[0] = '\0';
    b->retired = false;
    fflush(NULL);
    const pid_t child = fork();
    if (child < 0)
        return bench_fail("cannot start a process: %s", strerror(errno));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        examine(s);
        b->retired = true;
        _exit(0);
    }
    while (waitpid(child, &status, WNOHANG) == 0) {
        const double now = bench_seconds(), deadline = b->watch.deadline;
        if (!hung && deadline != 0 && now > deadline) {
            hung = true;
            kill(child, SIGKILL);
        }
        report(s);
        usleep(POLL_MICROSECONDS);
    }
    if (!b->retired && b->finished < s->count)
        blame(b, hung, status);
    report(s);
    return true;
}

bool bench_check(const gemmux_kernel_info *const *kernels, int count, const bench_check_options *options)
{
    const size_t size = sizeof(board) + (size_t)count * sizeof(bench_verdict);
    session s = { kernels, count, 0, options,
                  mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) };
    bool ok = true;

    if (s.board == MAP_FAILED)
        return bench_fail("out of host memory");
    if (options->in_process) {
        examine(&s);
        ok = s.reported == count || bench_fail("the GPU is lost, so the other kernels were not checked");
    }
    while (ok && s.reported < count)
        ok = supervise(&s);
    munmap(s.board, size);
    return ok;
}
