#include "bench/conformance/runner.h"

#include "bench/conformance/case_list.h"
#include "bench/conformance/invariance.h"
#include "bench/conformance/verify.h"
#include "bench/support/clock.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first plan may load a large library, so drawing the cases is given longer than any one of them. */
enum { FAILURES_SHOWN = 2, GPU_CASE_SECONDS = 5, CPU_CASE_SECONDS = 60, DRAWING_SECONDS = 120 };

typedef struct kernel_check {
    bench_runner *runner;
    bench_tested_kernel tested;
    bench_case_list list;
    char **faults; /* of each case, or NULL */
    int end;
    atomic_int next, ran, failed;
    pthread_mutex_t device; /* held for every use of the device runner */
    bool lost;              /* under that lock */
} kernel_check;

typedef struct worker {
    kernel_check *check;
    bench_host_buffer *before, *after;
    pthread_t thread;
} worker;

/* One run of a case, which is that of the list or a smaller one made from it. */
typedef struct attempt {
    int index;
    const bench_case *test;
    char *fault; /* NULL unless it has failed */
} attempt;

static void describe(const kernel_check *c, const attempt *a, char text[BENCH_MESSAGE_SIZE])
{
    const int used = snprintf(text, BENCH_MESSAGE_SIZE, "  case %d%s:\n", a->index + 1,
                              a->test == &c->list.cases[a->index] ? "" : ", shrunk");
    bench_case_describe(a->test, text + used, (size_t)(BENCH_MESSAGE_SIZE - used));
}

static double case_seconds(const kernel_check *c)
{
    const gemmux_kernel *kernel = c->tested.info->kernel;

    if (c->runner->options->case_seconds > 0)
        return c->runner->options->case_seconds;
    if (kernel->flags & GEMMUX_KERNEL_VENDOR)
        return DRAWING_SECONDS;
    return kernel->device == GEMMUX_DEVICE_CUDA ? GPU_CASE_SECONDS : CPU_CASE_SECONDS;
}

static bool reserve_host_buffers(const worker *w, size_t size)
{
    const bench_device_runner *device_runner = &w->check->runner->device_runner;

    if (w->before->size >= size && w->after->size >= size)
        return true;
    pthread_mutex_lock(&w->check->device);
    const bool ok = bench_device_runner_enter(device_runner) &&
                    bench_host_buffer_reserve(w->before, device_runner, size) &&
                    bench_host_buffer_reserve(w->after, device_runner, size);
    pthread_mutex_unlock(&w->check->device);
    return ok;
}

static void record_fault(kernel_check *c, attempt *a)
{
    a->fault = strdup(bench_error());
    c->failed++;
}

/* Returns whether there is a result to verify. Once one case has lost the GPU, no other is blamed for that. */
static bool run_on_device(const worker *w, attempt *a, const bench_image *image, bool prepared, const char **difference)
{
    kernel_check *c = w->check;
    bench_device_runner *device_runner = &c->runner->device_runner;
    bench_watch *watch = c->runner->watch;
    bool ran = false;

    pthread_mutex_lock(&c->device);
    if (!c->lost) {
        describe(c, a, watch->activity);
        watch->case_number = a->index + 1;
        watch->deadline = bench_seconds() + case_seconds(c);
        ran = prepared && bench_device_runner_enter(device_runner) &&
              bench_device_runner_run(device_runner, &c->tested, image, w->before->bytes, w->after->bytes, difference);
        if (!ran) {
            record_fault(c, a);
            c->lost = !bench_device_runner_enter(device_runner);
        }
        watch->deadline = 0;
        c->ran++;
    }
    pthread_mutex_unlock(&c->device);
    return ran;
}

static void run_case(const worker *w, attempt *a)
{
    kernel_check *c = w->check;
    const bool vendor = c->tested.info->kernel->flags & GEMMUX_KERNEL_VENDOR;
    const char *difference = NULL;
    bench_image image;
    bench_values values = { 0 };

    bench_image_lay_out(&image, a->test);
    const bool prepared =
        reserve_host_buffers(w, image.operands.size) && bench_values_create(&values, &image, w->before->bytes, vendor);
    if (run_on_device(w, a, &image, prepared, &difference)) {
        const bool right = bench_verify(&image, &values, w->before->bytes, w->after->bytes);
        if (difference)
            bench_fail("other bits in the second run, %s%s%s", difference, right ? "" : ":\n    ",
                       right ? "" : bench_error());
        if (difference || !right)
            record_fault(c, a);
    }
    bench_values_destroy(&values);
}

static void *work(void *user)
{
    const worker *w = user;
    kernel_check *c = w->check;

    for (int index; c->failed < FAILURES_SHOWN && (index = c->next++) < c->end;) {
        attempt a = { index, &c->list.cases[index], NULL };
        run_case(w, &a);
        c->faults[index] = a.fault;
    }
    return NULL;
}

static void run_cases(kernel_check *c)
{
    worker workers[BENCH_MAX_WORKERS];
    cpu_set_t cores;
    const int wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    int started = 1;

    for (int i = 0; i < BENCH_MAX_WORKERS; i++)
        workers[i] = (worker){ c, &c->runner->host_buffers[i][0], &c->runner->host_buffers[i][1], 0 };
    while (started < wanted && started < BENCH_MAX_WORKERS &&
           pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
        started++;
    work(&workers[0]);
    for (int i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
}

static void conclude(bench_verdict *verdict, bench_check_status status, const char *text)
{
    verdict->status = status;
    snprintf(verdict->text, sizeof verdict->text, "%s", text);
}

/* The search for a smaller case that fails too. */
typedef struct shrinker {
    worker worker;
    int index;
    bench_case smallest;
    char *fault; /* of that case; NULL while there is none */
} shrinker;

static bool trial_fails(void *user, const bench_case *trial)
{
    shrinker *h = user;
    bench_case test = *trial;
    attempt a = { h->index, &test, NULL };
    bench_routine routine;

    if (h->worker.check->lost || bench_case_plan(&test, &h->worker.check->tested, &routine) != GEMMUX_OK)
        return false;
    test.workspace_size = routine.workspace_size;
    bench_routine_destroy(&routine);
    run_case(&h->worker, &a);
    if (!a.fault)
        return false;
    free(h->fault);
    h->smallest = test;
    h->fault = a.fault;
    return true;
}

static void show(const kernel_check *c, const attempt *a, bench_verdict *verdict)
{
    const size_t used = strlen(verdict->text);
    char description[BENCH_MESSAGE_SIZE];

    describe(c, a, description);
    snprintf(verdict->text + used, sizeof verdict->text - used, "%s    %s\n", description, a->fault);
}

static void show_shrunk(kernel_check *c, int index, bench_verdict *verdict)
{
    shrinker h = { { c, &c->runner->host_buffers[0][0], &c->runner->host_buffers[0][1], 0 }, .index = index };

    bench_case_shrink(c->list.cases[index], trial_fails, &h);
    if (h.fault)
        show(c, &(attempt){ index, &h.smallest, h.fault }, verdict);
    free(h.fault);
}

static void report_cases(kernel_check *c, bench_verdict *verdict)
{
    verdict->cases = c->ran;
    conclude(verdict, c->failed ? BENCH_CHECK_FAILED : BENCH_CHECK_PASSED, c->failed ? "" : c->list.remark);
    for (int index = 0, shown = 0; index < c->list.count; index++) {
        if (c->faults[index] && shown == 0) {
            verdict->case_number = index + 1;
            show_shrunk(c, index, verdict);
        }
        if (c->faults[index] && shown++ < FAILURES_SHOWN)
            show(c, &(attempt){ index, &c->list.cases[index], c->faults[index] }, verdict);
        free(c->faults[index]);
    }
}

static void test_invariance(kernel_check *c, bench_verdict *verdict)
{
    bench_watch *watch = c->runner->watch;

    snprintf(watch->activity, sizeof watch->activity, "  while it was held to batch invariance\n");
    watch->case_number = 0;
    watch->deadline = bench_seconds() + fmax(DRAWING_SECONDS, case_seconds(c));
    if (!bench_device_runner_enter(&c->runner->device_runner) ||
        !bench_invariance_holds(&c->tested, c->runner->options->quick, &verdict->cases)) {
        verdict->status = BENCH_CHECK_FAILED;
        snprintf(verdict->text, sizeof verdict->text, "  batch invariance:\n    %s\n", bench_error());
        c->lost = !bench_device_runner_enter(&c->runner->device_runner);
    }
    watch->deadline = 0;
}

static void check_kernel(kernel_check *c, bench_verdict *verdict)
{
    const bench_check_options *options = c->runner->options;
    bench_watch *watch = c->runner->watch;

    snprintf(watch->activity, sizeof watch->activity, "  while it was asked which problems it takes\n");
    watch->case_number = 0;
    watch->deadline = bench_seconds() + fmax(DRAWING_SECONDS, options->case_seconds);
    const bool drawn = bench_case_list_create(&c->list, &c->tested, options->seed, options->quick);
    watch->deadline = 0;

    c->faults = drawn ? bench_allocate((size_t)c->list.count, sizeof *c->faults) : NULL;
    if (!c->faults) {
        conclude(verdict, BENCH_CHECK_FAILED, bench_error());
    } else if (c->list.count == 0 || options->only_case > c->list.count) {
        conclude(verdict, BENCH_CHECK_SKIPPED, c->list.count ? "it has no case of that number" : c->list.remark);
    } else {
        c->next = options->only_case ? (int)options->only_case - 1 : 0;
        c->end = options->only_case ? (int)options->only_case : c->list.count;
        run_cases(c);
        report_cases(c, verdict);
        if (verdict->status == BENCH_CHECK_PASSED && !options->only_case &&
            c->tested.info->kernel->features & GEMMUX_FEATURE_BATCH_INVARIANT)
            test_invariance(c, verdict);
    }
    free(c->faults);
    free(c->list.cases);
}

bool bench_runner_check(bench_runner *runner, const gemmux_kernel_info *kernel, bench_verdict *verdict)
{
    bench_device_runner *device_runner = &runner->device_runner;
    kernel_check c = { .runner = runner, .device = PTHREAD_MUTEX_INITIALIZER };
    const double start = bench_seconds();

    *verdict = (bench_verdict){ 0 };
    if (!device_runner->ctx || device_runner->device.kind != kernel->kernel->device) {
        bench_runner_close(runner);
        if (!bench_device_runner_open(device_runner, kernel->kernel->device, runner->options->quick)) {
            conclude(verdict, BENCH_CHECK_SKIPPED, bench_error());
            return true;
        }
    }
    c.tested = (bench_tested_kernel){ kernel, device_runner->ctx, &device_runner->device };
    check_kernel(&c, verdict);
    verdict->seconds = bench_seconds() - start;
    return !c.lost;
}

void bench_runner_close(bench_runner *runner)
{
    for (int i = 0; i < 2 * BENCH_MAX_WORKERS; i++)
        bench_host_buffer_destroy(&runner->host_buffers[i / 2][i % 2], &runner->device_runner);
    bench_device_runner_close(&runner->device_runner);
}
