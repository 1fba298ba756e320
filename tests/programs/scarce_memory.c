/* usage: scarce_memory PLUGINS CONFIG, with the simulated driver as libcuda.so.1
 *
 * Takes the library through its life, from the first call on, in one process for each allocation that this makes. In
 * the nth process the nth allocation fails, whoever asks: the library, a plugin, libc, or the driver, whose device
 * memory is the heap too. A step may then fail, but for want of memory, and must work when it is tried again. All
 * results must be right, and no more blocks may be left than after a life without a failure. */
#include <gemmux/gemmux.h>
#include <gemmux/inspect.h>

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- The heap. These functions run before a sanitizer has started. */

#define UNCHECKED __attribute__((no_sanitize("address", "thread", "undefined")))
#define INTERPOSED __attribute__((visibility("default"))) UNCHECKED

/* The real ones are ASan's if it is there, and else libc's. Looking them up with dlsym would itself allocate. */
#define REAL(name)                                                                                                     \
    extern __typeof__(name) __libc_##name, __interceptor_##name __attribute__((weak));                                 \
    __typeof__(name) *const real = __interceptor_##name ? __interceptor_##name : __libc_##name

static atomic_long asked, doomed, blocks;
static _Thread_local bool armed;

/* The dynamic loader is left out: it keeps what it has got when a later allocation fails. */
static bool is_loader(const void *caller)
{
    return (uintptr_t)caller - getauxval(AT_BASE) < 1 << 18;
}

static UNCHECKED bool fails(const void *caller)
{
    if (!armed || is_loader(caller) || ++asked != doomed)
        return false;
    errno = ENOMEM;
    return true;
}

static UNCHECKED void *counted(void *memory)
{
    blocks += memory != NULL;
    return memory;
}

#define FAILS() fails(__builtin_return_address(0))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
INTERPOSED void *malloc(size_t size)
{
    REAL(malloc);
    return FAILS() ? NULL : counted(real(size));
}

INTERPOSED void *calloc(size_t count, size_t size)
{
    REAL(calloc);
    return FAILS() ? NULL : counted(real(count, size));
}

INTERPOSED void *realloc(void *memory, size_t size)
{
    REAL(realloc);
    return FAILS() ? NULL : memory ? real(memory, size) : counted(real(NULL, size));
}

INTERPOSED void *aligned_alloc(size_t align, size_t size)
{
    REAL(memalign);
    return FAILS() ? NULL : counted(real(align, size));
}

INTERPOSED int posix_memalign(void **memory, size_t align, size_t size)
{
    REAL(memalign);
    void *aligned = FAILS() ? NULL : counted(real(align, size));
    if (aligned)
        *memory = aligned;
    return aligned ? 0 : ENOMEM;
}

INTERPOSED void free(void *memory)
{
    REAL(free);
    blocks -= memory != NULL;
    real(memory);
}

/* A sanitizer's own versions of these two would not come by malloc. */
INTERPOSED char *strndup(const char *text, size_t most)
{
    const size_t length = strnlen(text, most);
    char *copy = calloc(length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

INTERPOSED char *strdup(const char *text)
{
    return strndup(text, strlen(text));
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* ---- The steps */

enum { SIDE = 7, CAPTURED = 8, GROWN = 65, LARGE = 96, STREAMS = 10 };

static const char *plugins, *config;
static gemmux_context *ctx;
static gemmux_plan *plan;
static float *ones, *result; /* on the GPU, which the host can read too */
static float host_ones[LARGE * LARGE], host_result[LARGE * LARGE];
static void *driver, *gpu, *streams[STREAMS];

#define DRIVER(name, ...) ((int (*)())dlsym(driver, #name))(__VA_ARGS__)

/* Any status but that for want of memory is a fault. */
#define WRONG GEMMUX_ERROR_LAYOUT

/* Only the product that is to occupy several threads is deep. */
static int depth_of(int side)
{
    return side == LARGE ? LARGE : 2;
}

static gemmux_status check(gemmux_status status, float *values, int side)
{
    for (int i = 0; i < side * side; i++) {
        if (status == GEMMUX_OK && values[i] != (float)depth_of(side))
            status = WRONG;
        values[i] = 0;
    }
    return status;
}

static gemmux_status multiply(gemmux_context *in, int side, const float *a, float *c, void *stream)
{
    return gemmux_sgemm(in, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, side, side, depth_of(side), 1, a, side, a, side,
                        0, c, side, stream);
}

static gemmux_status first_call(void)
{
    return check(multiply(NULL, LARGE, host_ones, host_result, NULL), host_result, LARGE);
}

static gemmux_status load_plugin(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.so", plugins, name);
    return gemmux_plugin_load(path, NULL);
}

static gemmux_status load_choosy_kernels(void)
{
    return load_plugin("picky");
}

static gemmux_status load_gpu_kernels(void)
{
    return load_plugin("staged");
}

static gemmux_status create_context(void)
{
    const gemmux_context_options options = { sizeof options, .threads = 2, .config = config, .kernel = "staged" };
    return gemmux_context_create(&options, &ctx);
}

static gemmux_status reload_rules(void)
{
    return gemmux_context_load_config(ctx, config);
}

static void ignore(void *user, const char *finding)
{
    (void)user, (void)finding;
}

static gemmux_status review_rules(void)
{
    return gemmux_config_check(config, ignore, NULL);
}

static gemmux_status call_on_threads(void)
{
    return check(multiply(ctx, LARGE, host_ones, host_result, NULL), host_result, LARGE);
}

static gemmux_status call_through_adapter(void)
{
    return check(multiply(ctx, SIDE, host_ones, host_result, NULL), host_result, SIDE);
}

static const gemmux_problem problem = {
    .struct_size = sizeof problem,
    .device = GEMMUX_DEVICE_CPU,
    .beta = GEMMUX_BETA_NONZERO,
    .m = SIDE,
    .n = SIDE,
    .k = 2,
    .a = { GEMMUX_F32, .align = 4, .row_stride = 1, .col_stride = SIDE },
    .b = { GEMMUX_F32, .align = 4, .row_stride = 1, .col_stride = SIDE },
    .d = { GEMMUX_F32, .align = 4, .row_stride = 1, .col_stride = SIDE },
};

static gemmux_status explain(void)
{
    gemmux_explanation *explanation;
    gemmux_status status = gemmux_explain(ctx, &problem, NULL, NULL, &explanation);
    if (status == GEMMUX_OK && !(explanation->kernel && explanation->steps[0] && explanation->verdicts[0]))
        status = WRONG;
    gemmux_explanation_destroy(explanation);
    return status;
}

static gemmux_status create_plan(void)
{
    return gemmux_plan_create(ctx, &problem, &plan);
}

static gemmux_status run_plan(void)
{
    static _Alignas(256) char workspace[1 << 16];
    const gemmux_args args = { sizeof args,
                               .a = host_ones,
                               .b = host_ones,
                               .d = host_result,
                               .alpha = { 1, 0 },
                               .workspace = workspace,
                               .workspace_size = sizeof workspace };
    return check(gemmux_plan_run(plan, &args), host_result, SIDE);
}

/* So many that the last ones mark their work with events. */
static gemmux_status call_on_streams(void)
{
    gemmux_status status = GEMMUX_OK;
    for (int i = 0; i < STREAMS && status == GEMMUX_OK; i++) {
        status = multiply(ctx, SIDE, ones, result, streams[i]);
        DRIVER(cuStreamSynchronize, streams[i]);
        status = check(status, result, SIDE);
    }
    return status;
}

static gemmux_status grow_workspace(void)
{
    const gemmux_status status = multiply(ctx, GROWN, ones, result, streams[0]);
    DRIVER(cuStreamSynchronize, streams[0]);
    return check(status, result, GROWN);
}

static gemmux_status capture_and_replay(void)
{
    void *graph = NULL;
    armed = false;
    DRIVER(cuStreamBeginCapture_v2, streams[0], 0);
    armed = true;
    const gemmux_status status = multiply(ctx, CAPTURED, ones, result, streams[0]);
    armed = false;
    DRIVER(cuStreamEndCapture, streams[0], &graph);
    DRIVER(cuGraphLaunch, graph, streams[0]);
    DRIVER(cuStreamSynchronize, streams[0]);
    DRIVER(cuGraphDestroy, graph);
    armed = true;
    return check(status, result, CAPTURED);
}

/* What is kept for good, such as the shipped rules and the rows of a trace, must not depend on which fallbacks ran. */
static gemmux_status take_every_fallback(void)
{
    const gemmux_context_options options = { sizeof options, .kernel = "staged/one_step" };
    gemmux_context *frugal = NULL;
    armed = false;
    gemmux_config_at(NULL, 99);
    gemmux_status status = gemmux_context_create(&options, &frugal);
    for (const int *side = (const int[]){ SIDE, CAPTURED, GROWN, 0 }; *side && status == GEMMUX_OK; side++)
        status = multiply(frugal, *side, ones, result, streams[0]);
    DRIVER(cuStreamSynchronize, streams[0]);
    gemmux_context_destroy(frugal);
    return status;
}

static gemmux_status trim_and_destroy(void)
{
    const gemmux_status status = gemmux_context_trim(ctx);
    gemmux_plan_destroy(plan);
    gemmux_context_destroy(ctx);
    return status == GEMMUX_OK ? gemmux_context_trim(NULL) : WRONG;
}

#define STEP(name)                                                                                                     \
    {                                                                                                                  \
#name, name                                                                                                    \
    }

static const struct {
    const char *name;
    gemmux_status (*take)(void);
} steps[] = {
    STEP(first_call),       STEP(load_choosy_kernels), STEP(load_gpu_kernels), STEP(create_context),
    STEP(reload_rules),     STEP(review_rules),        STEP(call_on_threads),  STEP(call_through_adapter),
    STEP(explain),          STEP(create_plan),         STEP(run_plan),         STEP(call_on_streams),
    STEP(grow_workspace),   STEP(capture_and_replay),  STEP(first_call),       STEP(take_every_fallback),
    STEP(trim_and_destroy),
};

/* ---- The lives */

static struct report {
    long asked, blocks;
    int errors;
    const char *step; /* in which the allocation failed */
} * report;

static void *take_steps(void *unused)
{
    DRIVER(cuCtxSetCurrent, gpu);
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        if (asked < doomed)
            report->step = steps[i].name;
        armed = true;
        gemmux_status status = steps[i].take();
        const bool is_excused =
            status == GEMMUX_ERROR_MEMORY && report->step == steps[i].name && strstr(gemmux_last_error(), "memory");
        report->errors += is_excused;
        if (is_excused)
            status = steps[i].take();
        armed = false;
        if (status != GEMMUX_OK) {
            printf("%s%s: status %d: %s\n", steps[i].name, is_excused ? ", again" : "", status, gemmux_last_error());
            _exit(1);
        }
    }
    return unused;
}

/* The steps have a thread of their own, whose caches end with it. */
static bool live(long failing)
{
    int status = -1;
    const pid_t child = fork();
    if (child == 0) {
        pthread_t thread;
        doomed = failing;
        if (pthread_create(&thread, NULL, take_steps, NULL) != 0 || pthread_join(thread, NULL) != 0)
            _exit(1);
        report->asked = asked;
        report->blocks = blocks;
        _exit(0);
    }
    return waitpid(child, &status, 0) == child && status == 0;
}

static bool set_up(void)
{
    report = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (report == MAP_FAILED || !driver || !dlsym(driver, "simulated_launch") || DRIVER(cuInit, 0) ||
        DRIVER(cuDevicePrimaryCtxRetain, &gpu, 0) || DRIVER(cuCtxSetCurrent, gpu) ||
        DRIVER(cuMemAlloc_v2, &ones, sizeof host_ones) || DRIVER(cuMemAlloc_v2, &result, sizeof host_result))
        return false;
    for (int i = 0; i < LARGE * LARGE; i++)
        ones[i] = host_ones[i] = 1;
    for (int i = 0; i < STREAMS; i++)
        if (DRIVER(cuStreamCreate, &streams[i], 0))
            return false;
    return true;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    if (argc != 3)
        return 2;
    plugins = argv[1];
    config = argv[2];
    if (!set_up() || !live(0))
        return 2;
    const struct report usual = *report;
    int faults = 0;
    for (long failing = 1; failing <= usual.asked; failing++) {
        const bool survived = live(failing);
        if (!survived || report->blocks > usual.blocks) {
            printf("allocation %ld, in %s: %s\n", failing, report->step, survived ? "a leak" : "a failure");
            faults++;
        }
    }
    printf("%ld allocations failed in turn: %d errors, %d faults\n", usual.asked, report->errors, faults);
    return faults > 0 || report->errors == 0;
}
