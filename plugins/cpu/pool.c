#include "plugins/cpu/pool.h"

#include "plugins/common/numeric/integer.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

enum {
    POLLS = 400,            /* about 100 us of waiting awake, since the next call is often that near */
    CLAIMS_PER_THREAD = 16, /* enough to even out the load, and few enough to cost nothing */
};

typedef struct job {
    gemmux_cpu_work *work;
    const void *context;
    int64_t tasks, claim;
    int threads, joined;
    fenv_t environment; /* the caller's rounding and flushing, lest bits depend on who takes a task */
    _Atomic int64_t next_task;
    atomic_uint busy_workers;
    struct job *next;
} job;

typedef struct pool {
    pthread_mutex_t lock;
    pthread_cond_t posted, finished;
    job *jobs; /* those whose callers are still at work */
    atomic_uint posts;
    int workers;
    int working; /* callers and busy workers: while there are more than workers, no further worker joins a job */
} pool;

#define EMPTY_POOL                                                                                                     \
    {                                                                                                                  \
        .lock = PTHREAD_MUTEX_INITIALIZER, .posted = PTHREAD_COND_INITIALIZER, .finished = PTHREAD_COND_INITIALIZER    \
    }

static pool shared = EMPTY_POOL;

/* A child of fork has no workers and no other callers, whatever they were doing. */
static void forget_parent(void)
{
    shared = (pool)EMPTY_POOL;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
}

static void take_tasks(job *job, int thread_id)
{
    for (int64_t first; (first = atomic_fetch_add(&job->next_task, job->claim)) < job->tasks;)
        for (int64_t task = first; task < gemmux_min(first + job->claim, job->tasks); task++)
            job->work(job->context, task, thread_id);
}

/* Holders keep the lock for nanoseconds, far less than it costs to sleep on it. */
static void lock(void)
{
    for (int poll = 0; poll < POLLS; poll++)
        if (pthread_mutex_trylock(&shared.lock) == 0)
            return;
    pthread_mutex_lock(&shared.lock);
}

/* Called, and returns, with the lock held. */
static job *await_job(void)
{
    for (;;) {
        for (job *job = shared.jobs; job && shared.working <= shared.workers; job = job->next)
            if (job->joined < job->threads && job->next_task < job->tasks)
                return job;
        const unsigned seen = shared.posts;
        pthread_mutex_unlock(&shared.lock);
        for (int poll = 0; poll < POLLS && shared.posts == seen; poll++)
            sched_yield();
        lock();
        if (shared.posts == seen)
            pthread_cond_wait(&shared.posted, &shared.lock);
    }
}

static void *serve(void *unused)
{
    lock();
    for (job *job; (job = await_job());) {
        const int thread_id = job->joined++;
        job->busy_workers++;
        shared.working++;
        pthread_mutex_unlock(&shared.lock);
        fesetenv(&job->environment);
        take_tasks(job, thread_id);
        lock();
        shared.working--;
        if (--job->busy_workers == 0) /* from here on the job may be gone */
            pthread_cond_broadcast(&shared.finished);
    }
    return unused;
}

/* Workers start with every signal blocked, so that the program's handlers run on its own threads. */
static void start_workers(int wanted)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pthread_t thread; shared.workers < wanted && pthread_create(&thread, NULL, serve, NULL) == 0; shared.workers++)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void post(job *job)
{
    lock();
    if (shared.workers < job->threads - 1)
        start_workers(job->threads - 1);
    job->next = shared.jobs;
    shared.jobs = job;
    shared.working++;
    shared.posts++;
    pthread_mutex_unlock(&shared.lock);
    for (int worker = 1; worker < job->threads; worker++)
        pthread_cond_signal(&shared.posted);
}

static void withdraw(job *done)
{
    lock();
    job **link = &shared.jobs;
    while (*link != done)
        link = &(*link)->next;
    *link = done->next;
    shared.working--;
    if (shared.jobs) { /* a worker may take this caller's place */
        shared.posts++;
        pthread_cond_signal(&shared.posted);
    }
    pthread_mutex_unlock(&shared.lock);

    for (int poll = 0; poll < POLLS && done->busy_workers != 0; poll++)
        sched_yield();
    if (done->busy_workers == 0)
        return;
    int cancel_state; /* workers use this thread's stack, so it must not be cancelled while it waits for them */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    lock();
    while (done->busy_workers != 0)
        pthread_cond_wait(&shared.finished, &shared.lock);
    pthread_mutex_unlock(&shared.lock);
    pthread_setcancelstate(cancel_state, NULL);
}

void gemmux_cpu_pool_run(int threads, int64_t tasks, gemmux_cpu_work *work, const void *context)
{
    if (threads == 1) {
        for (int64_t task = 0; task < tasks; task++)
            work(context, task, 0);
        return;
    }
    job job = {
        .work = work,
        .context = context,
        .tasks = tasks,
        .claim = gemmux_max(1, tasks / threads / CLAIMS_PER_THREAD),
        .threads = threads,
        .joined = 1,
    };
    fegetenv(&job.environment);
    post(&job);
    take_tasks(&job, 0);
    withdraw(&job);
}
