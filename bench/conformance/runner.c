#include "bench/conformance/runner.h"

#include "bench/conformance/case_list.h"
#include "bench/conformance/invariance.h"
#include "bench/conformance/shrink.h"
#include "bench/conformance/verify.h"
#include "bench/support/clock.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first plan may load a large library, so drawing the cases is given longer than any one of them. */
enum { FAILURES_SHOWN = 2, GPU_CASE_SECONDS = 5, CPU_CASE_SECONDS = 60, DRAWING_SECONDS = 120 };

typedef struct exam {
    bench_examiner *examiner;
    bench_subject subject;
    bench_syllabus syllabus;
    char **faults; /* of each case, or NULL */
    int end;
    atomic_int next, ran, failed;
    pthread_mutex_t device; /* held for every use of the rig */
    bool lost;              /* under that lock */
} exam;

typedef struct worker {
    exam *exam;
    bench_tray *before, *after;
    pthread_t thread;
} worker;

/* One run of a case, which is that of the syllabus or a smaller one made from it. */
typedef struct attempt {
    int index;
    const bench_case *test;
    char *fault; /* NULL unless it has failed */
} attempt;

static void describe(const exam *e, const attempt *a, char text[BENCH_MESSAGE_SIZE])
{
    const int used = snprintf(text, BENCH_MESSAGE_SIZE, "  case %d%s:\n", a->index + 1,
                              a->test == &e->syllabus.cases[a->index] ? "" : ", shrunk");
    bench_case_describe(a->test, text + used, (size_t)(BENCH_MESSAGE_SIZE - used));
}

static double case_seconds(const exam *e)
{
    const gemmux_kernel *kernel = e->subject.info->kernel;

    if (e->examiner->options->case_seconds > 0)
        return e->examiner->options->case_seconds;
    if (kernel->flags & GEMMUX_KERNEL_VENDOR)
        return DRAWING_SECONDS;
    return kernel->device == GEMMUX_DEVICE_CUDA ? GPU_CASE_SECONDS : CPU_CASE_SECONDS;
}

static bool reserve_trays(const worker *w, size_t size)
{
    const bench_rig *rig = &w->exam->examiner->rig;

    if (w->before->size >= size && w->after->size >= size)
        return true;
    pthread_mutex_lock(&w->exam->device);
    const bool ok =
        bench_rig_enter(rig) && bench_tray_reserve(w->before, rig, size) && bench_tray_reserve(w->after, rig, size);
    pthread_mutex_unlock(&w->exam->device);
    return ok;
}

static void record_fault(exam *e, attempt *a)
{
    a->fault = strdup(bench_error());
    e->failed++;
}

/* Returns whether there is a result to judge. Once one case has lost the GPU, no other is blamed for that. */
static bool take_turn(const worker *w, attempt *a, const bench_image *image, bool prepared, const char **difference)
{
    exam *e = w->exam;
    bench_rig *rig = &e->examiner->rig;
    bench_watch *watch = e->examiner->watch;
    bool ran = false;

    pthread_mutex_lock(&e->device);
    if (!e->lost) {
        describe(e, a, watch->activity);
        watch->case_number = a->index + 1;
        watch->deadline = bench_seconds() + case_seconds(e);
        ran = prepared && bench_rig_enter(rig) &&
              bench_rig_run(rig, &e->subject, image, w->before->bytes, w->after->bytes, difference);
        if (!ran) {
            record_fault(e, a);
            e->lost = !bench_rig_enter(rig);
        }
        watch->deadline = 0;
        e->ran++;
    }
    pthread_mutex_unlock(&e->device);
    return ran;
}

static void run_case(const worker *w, attempt *a)
{
    exam *e = w->exam;
    const bool vendor = e->subject.info->kernel->flags & GEMMUX_KERNEL_VENDOR;
    const char *difference = NULL;
    bench_image image;
    bench_values values = { 0 };

    bench_image_lay_out(&image, a->test);
    const bool prepared =
        reserve_trays(w, image.size) && bench_values_create(&values, &image, w->before->bytes, vendor);
    if (take_turn(w, a, &image, prepared, &difference)) {
        const bool right = bench_judge(&image, &values, w->before->bytes, w->after->bytes);
        if (difference)
            bench_fail("other bits in the second run, %s%s%s", difference, right ? "" : ":\n    ",
                       right ? "" : bench_error());
        if (difference || !right)
            record_fault(e, a);
    }
    bench_values_destroy(&values);
}

static void *work(void *user)
{
    const worker *w = user;
    exam *e = w->exam;

    for (int index; e->failed < FAILURES_SHOWN && (index = e->next++) < e->end;) {
        attempt a = { index, &e->syllabus.cases[index], NULL };
        run_case(w, &a);
        e->faults[index] = a.fault;
    }
    return NULL;
}

static void run_cases(exam *e)
{
    worker workers[BENCH_MAX_WORKERS];
    cpu_set_t cores;
    const int wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    int started = 1;

    for (int i = 0; i < BENCH_MAX_WORKERS; i++)
        workers[i] = (worker){ e, &e->examiner->trays[i][0], &e->examiner->trays[i][1], 0 };
    while (started < wanted && started < BENCH_MAX_WORKERS &&
           pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
        started++;
    work(&workers[0]);
    for (int i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
}

static void conclude(bench_verdict *verdict, bench_grade grade, const char *text)
{
    verdict->grade = grade;
    snprintf(verdict->text, sizeof verdict->text, "%s", text);
}

/* The search for a smaller case that fails too. */
typedef struct hunt {
    worker worker;
    int index;
    bench_case smallest;
    char *fault; /* of that case; NULL while there is none */
} hunt;

static bool trial_fails(void *user, const bench_case *trial)
{
    hunt *h = user;
    bench_case test = *trial;
    attempt a = { h->index, &test, NULL };
    bench_routine routine;

    if (h->worker.exam->lost || bench_case_plan(&test, &h->worker.exam->subject, &routine) != GEMMUX_OK)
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

static void show(const exam *e, const attempt *a, bench_verdict *verdict)
{
    const size_t used = strlen(verdict->text);
    char description[BENCH_MESSAGE_SIZE];

    describe(e, a, description);
    snprintf(verdict->text + used, sizeof verdict->text - used, "%s    %s\n", description, a->fault);
}

static void show_shrunk(exam *e, int index, bench_verdict *verdict)
{
    hunt h = { { e, &e->examiner->trays[0][0], &e->examiner->trays[0][1], 0 }, .index = index };

    bench_case_shrink(e->syllabus.cases[index], trial_fails, &h);
    if (h.fault)
        show(e, &(attempt){ index, &h.smallest, h.fault }, verdict);
    free(h.fault);
}

static void grade(exam *e, bench_verdict *verdict)
{
    verdict->cases = e->ran;
    conclude(verdict, e->failed ? BENCH_FLUNKED : BENCH_PASSED, e->failed ? "" : e->syllabus.remark);
    for (int index = 0, shown = 0; index < e->syllabus.count; index++) {
        if (e->faults[index] && shown == 0) {
            verdict->case_number = index + 1;
            show_shrunk(e, index, verdict);
        }
        if (e->faults[index] && shown++ < FAILURES_SHOWN)
            show(e, &(attempt){ index, &e->syllabus.cases[index], e->faults[index] }, verdict);
        free(e->faults[index]);
    }
}

static void test_invariance(exam *e, bench_verdict *verdict)
{
    bench_watch *watch = e->examiner->watch;

    snprintf(watch->activity, sizeof watch->activity, "  while it was held to batch invariance\n");
    watch->case_number = 0;
    watch->deadline = bench_seconds() + fmax(DRAWING_SECONDS, case_seconds(e));
    if (!bench_rig_enter(&e->examiner->rig) ||
        !bench_invariance_holds(&e->subject, e->examiner->options->quick, &verdict->cases)) {
        verdict->grade = BENCH_FLUNKED;
        snprintf(verdict->text, sizeof verdict->text, "  batch invariance:\n    %s\n", bench_error());
        e->lost = !bench_rig_enter(&e->examiner->rig);
    }
    watch->deadline = 0;
}

static void sit(exam *e, bench_verdict *verdict)
{
    const bench_check_options *options = e->examiner->options;
    bench_watch *watch = e->examiner->watch;

    snprintf(watch->activity, sizeof watch->activity, "  while it was asked which problems it takes\n");
    watch->case_number = 0;
    watch->deadline = bench_seconds() + fmax(DRAWING_SECONDS, options->case_seconds);
    const bool drawn = bench_syllabus_create(&e->syllabus, &e->subject, options->seed, options->quick);
    watch->deadline = 0;

    e->faults = drawn ? bench_allocate((size_t)e->syllabus.count, sizeof *e->faults) : NULL;
    if (!e->faults) {
        conclude(verdict, BENCH_FLUNKED, bench_error());
    } else if (e->syllabus.count == 0 || options->only_case > e->syllabus.count) {
        conclude(verdict, BENCH_SKIPPED, e->syllabus.count ? "it has no case of that number" : e->syllabus.remark);
    } else {
        e->next = options->only_case ? (int)options->only_case - 1 : 0;
        e->end = options->only_case ? (int)options->only_case : e->syllabus.count;
        run_cases(e);
        grade(e, verdict);
        if (verdict->grade == BENCH_PASSED && !options->only_case &&
            e->subject.info->kernel->features & GEMMUX_FEATURE_BATCH_INVARIANT)
            test_invariance(e, verdict);
    }
    free(e->faults);
    free(e->syllabus.cases);
}

bool bench_examine(bench_examiner *examiner, const gemmux_kernel_info *kernel, bench_verdict *verdict)
{
    bench_rig *rig = &examiner->rig;
    exam e = { .examiner = examiner, .device = PTHREAD_MUTEX_INITIALIZER };
    const double start = bench_seconds();

    *verdict = (bench_verdict){ 0 };
    if (!rig->ctx || rig->device.kind != kernel->kernel->device) {
        bench_examiner_close(examiner);
        if (!bench_rig_open(rig, kernel->kernel->device, examiner->options->quick)) {
            conclude(verdict, BENCH_SKIPPED, bench_error());
            return true;
        }
    }
    e.subject = (bench_subject){ kernel, rig->ctx, &rig->device };
    sit(&e, verdict);
    verdict->seconds = bench_seconds() - start;
    return !e.lost;
}

void bench_examiner_close(bench_examiner *examiner)
{
    for (int i = 0; i < 2 * BENCH_MAX_WORKERS; i++)
        bench_tray_destroy(&examiner->trays[i / 2][i % 2], &examiner->rig);
    bench_rig_close(&examiner->rig);
}
