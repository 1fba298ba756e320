/* Whether to offload, and to which GPU. */
#include "dispatcher/offload/offload.h"

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/device/device.h"
#include "core/problem/problem.h"
#include "dispatcher/api/call.h"
#include "dispatcher/offload/pipeline.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define START_US 400e3          /* starting the driver, making a context, and loading the first kernel */
#define BLOCK_US 100.0          /* filling and draining the pipeline */
#define BUS_BYTES_PER_US 20e3   /* PCIe 4, or a faster bus behind the host's memory */
#define THREAD_BYTES_PER_US 6e3 /* one thread's copying to or from the ring */

/* In these types C is as wide as the sums, so that cutting k rounds nothing. Batch invariance is missing on purpose:
 * the device, and with it the bits, would depend on n. */
#define STREAMABLE                                                                                                     \
    (GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_TYPE(GEMMUX_F64) | GEMMUX_FEATURE_TYPE(GEMMUX_C32) |             \
     GEMMUX_FEATURE_TYPE(GEMMUX_C64) | GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_CONJUGATE | GEMMUX_FEATURE_BATCH |         \
     GEMMUX_FEATURE_BATCH_MODES)

/* What a context keeps between calls. They take turns, as they would on the bus anyway. */
typedef struct offload_state {
    gemmux_offloader base;
    pid_t process; /* that made the context: a forked child touches none of this */
    pthread_mutex_t turn;
    double forgone_us; /* what calls would have gained since the link was last opened */
    gemmux_link link;
} offload_state;

static void trim(gemmux_offloader *base)
{
    offload_state *offloader = (offload_state *)base;
    if (offloader->process != getpid())
        return;
    pthread_mutex_lock(&offloader->turn);
    if (offloader->link.ring)
        offloader->forgone_us = START_US; /* the driver stays started */
    gemmux_link_close(&offloader->link);
    pthread_mutex_unlock(&offloader->turn);
}

/* The process's number among those of its job on this machine, or -1. MPI's launchers come before Slurm, inside whose
 * step they may run. */
static long local_rank(void)
{
    static const char *const variables[] = { "OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK",
                                             "MPI_LOCALRANKID", "PALS_LOCAL_RANKID", "SLURM_LOCALID" };
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *setting = getenv(variables[i]);
        if (!setting || !*setting)
            continue;
        char *end = NULL;
        const long rank = strtol(setting, &end, 10);
        if (rank >= 0 && *end == '\0')
            return rank;
        gemmux_warn("ignoring %s=%s, which is not a rank", variables[i], setting);
    }
    return -1;
}

static gemmux_status choose_gpu(int *index)
{
    gemmux_status status = gemmux_gpu_current(index);
    const long rank = local_rank();
    int count = 0;
    if (status == GEMMUX_OK && rank >= 0)
        status = gemmux_driver_check(gemmux_cuda.device_count(&count), "counting the GPUs");
    if (count > 0)
        *index = (int)(rank % count);
    return status;
}

/* The copies of panels overlap with the kernels, but those of the block of C do not. */
static double time_on_gpu(const gemmux_pipeline *pipeline, double kernels_us)
{
    const gemmux_problem *problem = pipeline->problem;
    gemmux_device cpu;
    gemmux_device_of_cpu(pipeline->threads, &cpu);
    const double m = (double)problem->m, n = (double)problem->n, k = (double)problem->k;
    const double down = ceil(m / (double)pipeline->tiling.m), across = ceil(n / (double)pipeline->tiling.n);
    const double batches = (double)gemmux_problem_batches(problem);
    const double element_us =
        gemmux_type_size(problem->d.type) / fmin(BUS_BYTES_PER_US, THREAD_BYTES_PER_US * cpu.processors);
    const double panels_us = batches * (m * across + n * down) * k * element_us;
    const double blocks_us =
        batches * (m * n * (problem->beta == GEMMUX_BETA_ZERO ? 1 : 2) * element_us + down * across * BLOCK_US);
    return fmax(panels_us, kernels_us) + blocks_us;
}

static void log_verdict(const gemmux_pipeline *pipeline, double cpu_us, double gpu_us, const char *verdict)
{
    char problem[256];
    if (!gemmux_log_enabled())
        return;
    gemmux_problem_format(pipeline->problem, problem, sizeof problem);
    gemmux_log("offload: %s: estimated %.1f ms on the CPU and %.1f through a GPU: %s", problem, cpu_us / 1000,
               gpu_us / 1000, verdict);
}

/* In the link's context. Sets *taken once the call is the pipeline's to finish, and returns any fault of the GPU. */
static gemmux_status run_if_faster(const gemmux_pipeline *pipeline, double cpu_us, bool *taken, gemmux_status *outcome)
{
    const gemmux_tiling *tiling = &pipeline->tiling;
    double kernels_us = 0;
    gemmux_status fault = gemmux_pipeline_estimate(pipeline, &kernels_us);
    if (fault != GEMMUX_OK)
        return fault;
    const double gpu_us = time_on_gpu(pipeline, kernels_us);
    if (gpu_us >= cpu_us) {
        log_verdict(pipeline, cpu_us, gpu_us, "stays on the CPU");
        return GEMMUX_OK;
    }
    fault = gemmux_link_reserve(pipeline->link, &pipeline->ctx->pool, (uint64_t)gemmux_tiling_bytes(tiling));
    if (fault != GEMMUX_OK)
        return fault;
    char verdict[128];
    snprintf(verdict, sizeof verdict, "runs on GPU %d in panels of %" PRId64 "x%" PRId64 "x%" PRId64,
             pipeline->link->gpu.index, tiling->m, tiling->n, tiling->k);
    log_verdict(pipeline, cpu_us, gpu_us, verdict);
    *taken = true;
    return gemmux_pipeline_run(pipeline, outcome);
}

/* After a fault the link is closed, and is_worth_starting decides when to open it again. */
static bool try_gpu(const gemmux_pipeline *pipeline, double cpu_us, gemmux_status *outcome)
{
    gemmux_link *link = pipeline->link;
    bool taken = false;
    int index = link->gpu.index;
    gemmux_status fault = link->ring ? GEMMUX_OK : choose_gpu(&index);
    if (fault == GEMMUX_OK) {
        const int mode = gemmux_capture_relax();
        fault = gemmux_link_enter(link, index, pipeline->threads, pipeline->ctx->workspace_limit);
        if (fault == GEMMUX_OK)
            fault = run_if_faster(pipeline, cpu_us, &taken, outcome);
        gemmux_gpu_leave(&link->gpu);
        gemmux_capture_restore(mode);
    }
    if (fault != GEMMUX_OK && !taken)
        gemmux_log("offload: staying on the CPU: %s", gemmux_last_error());
    if (fault != GEMMUX_OK)
        gemmux_link_close(link);
    return taken;
}

/* The ski-rental rule: the GPU is started once the gains forgone equal the cost of starting. That loses at most the
 * cost, whether the program makes one call or a million. */
static bool is_worth_starting(offload_state *offloader, double gain_us)
{
    offloader->forgone_us += gain_us;
    if (offloader->forgone_us < START_US)
        return false;
    offloader->forgone_us = 0;
    return true;
}

static bool run(gemmux_context *ctx, int32_t threads, const gemmux_problem *problem, const gemmux_route *on_cpu,
                const gemmux_args *args, gemmux_status *status)
{
    offload_state *offloader = (offload_state *)ctx->offloader;
    gemmux_pipeline pipeline = { ctx, threads, problem, args, on_cpu->kernel->info.name, .link = &offloader->link };
    const double cpu_us = on_cpu->microseconds;
    if (cpu_us <= BLOCK_US || (problem->features & ~STREAMABLE) || problem->a.type != problem->d.type ||
        !gemmux_tiling_choose(problem, ctx->workspace_limit, &pipeline.tiling))
        return false;
    const double copies_us = time_on_gpu(&pipeline, 0);
    if (copies_us >= cpu_us || offloader->process != getpid())
        return false;

    bool taken = false;
    int cancel_state; /* the driver's waits may be cancellation points */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&offloader->turn);
    if (offloader->link.ring || is_worth_starting(offloader, cpu_us - copies_us))
        taken = try_gpu(&pipeline, cpu_us, status);
    else
        log_verdict(&pipeline, cpu_us, copies_us, "not yet worth starting the GPU");
    pthread_mutex_unlock(&offloader->turn);
    pthread_setcancelstate(cancel_state, NULL);
    return taken;
}

static gemmux_offloader *create(void)
{
    offload_state *state = malloc(sizeof *state);
    if (state)
        *state = (offload_state){ { run, trim }, getpid(), .turn = PTHREAD_MUTEX_INITIALIZER };
    return (gemmux_offloader *)state;
}

__attribute__((constructor)) void gemmux_offload_install(void)
{
    if (!gemmux_offloader_create)
        gemmux_offloader_create = create;
}
