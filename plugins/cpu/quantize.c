/* Quantises by cells and dequantises by segments, several to a task. */
#include "plugins/cpu/quantize.h"

#include "plugins/common/numeric/quantize.h"
#include "plugins/cpu/pool.h"

enum { SEGMENT = 256, TASK_ELEMENTS = 1 << 14 };

#define NANOSECONDS_PER_ELEMENT 3.0

typedef struct plan {
    int64_t pieces, pieces_per_task, tasks_per_matrix;
    int threads;
} plan;

typedef struct job {
    const gemmux_kernel *kernel;
    const plan *plan;
    const gemmux_problem *problem;
    const gemmux_args *args;
} job;

static plan make_plan(const gemmux_kernel *self, const gemmux_query *query)
{
    const gemmux_problem *problem = query->problem;
    plan made = { .pieces = self->operation == GEMMUX_OPERATION_QUANTIZE ? gemmux_cell_count(problem)
                                                                         : gemmux_segment_count(problem, SEGMENT) };
    made.pieces_per_task = gemmux_divide_up(TASK_ELEMENTS, gemmux_divide_up(problem->m * problem->n, made.pieces));
    made.tasks_per_matrix = gemmux_divide_up(made.pieces, made.pieces_per_task);
    made.threads =
        (int)gemmux_min(query->device->processors,
                        gemmux_divide_up(problem->m * problem->n * gemmux_problem_batches(problem), TASK_ELEMENTS));
    return made;
}

static const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_problem *problem = query->problem;
    const double elements = (double)problem->m * (double)problem->n * (double)gemmux_problem_batches(problem);
    offer->microseconds = 1e-3 * NANOSECONDS_PER_ELEMENT * elements / make_plan(self, query).threads;
    return NULL;
}

static gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    *(plan *)state = make_plan(self, query);
    return GEMMUX_OK;
}

__attribute__((flatten)) static void run_task(const void *context, int64_t task, int thread_id)
{
    const job *job = context;
    const plan *plan = job->plan;
    const gemmux_coding coding = gemmux_coding_at(job->problem, job->args, task / plan->tasks_per_matrix);
    const int64_t first = task % plan->tasks_per_matrix * plan->pieces_per_task;
    float decoded[SEGMENT];
    (void)thread_id;

    for (int64_t piece = first; piece < gemmux_min(first + plan->pieces_per_task, plan->pieces); piece++) {
        if (job->kernel->operation == GEMMUX_OPERATION_QUANTIZE)
            gemmux_cell_quantize(&coding, piece, 0);
        else
            gemmux_segment_dequantize(&coding, piece, SEGMENT, decoded);
    }
}

static gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state,
                         const gemmux_args *args)
{
    const plan *plan = state;
    gemmux_cpu_pool_run(plan->threads, plan->tasks_per_matrix * gemmux_problem_batches(problem), run_task,
                        &(job){ self, plan, problem, args });
    return GEMMUX_OK;
}

#define KERNEL(its_name, its_summary, its_operation)                                                                   \
    {                                                                                                                  \
        .struct_size = sizeof(gemmux_kernel), .name = (its_name), .summary = (its_summary),                            \
        .device = GEMMUX_DEVICE_CPU, .operation = (its_operation), .features = GEMMUX_CODING_FEATURES,                 \
        .state_size = sizeof(plan), .supports = supports, .prepare = prepare, .run = run                               \
    }

const gemmux_kernel gemmux_cpu_quantize =
    KERNEL("quantize", "rounds any view to codes and block scales", GEMMUX_OPERATION_QUANTIZE);
const gemmux_kernel gemmux_cpu_dequantize =
    KERNEL("dequantize", "turns codes back into values", GEMMUX_OPERATION_DEQUANTIZE);
