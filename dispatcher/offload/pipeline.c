#include "dispatcher/offload/pipeline.h"

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/problem/tensors.h"
#include "dispatcher/api/call.h"

/* A part of the product: m x n elements of one matrix of C, and k terms of their sums. */
typedef struct part {
    int64_t batch, row, column, term;
    int64_t m, n, k;
} part;

static gemmux_patch patch_of(const gemmux_pipeline *pipeline, const part *at, int tensor)
{
    const gemmux_operand *operand = gemmux_operand_of(pipeline->problem, tensor);
    const gemmux_tensor_spec *spec = &gemmux_tensors[tensor];
    const int64_t row = gemmux_dim_pick(spec->rows, at->row, at->column, at->term);
    const int64_t column = gemmux_dim_pick(spec->cols, at->row, at->column, at->term);
    const int64_t rows = gemmux_dim_pick(spec->rows, at->m, at->n, at->k);
    const int64_t columns = gemmux_dim_pick(spec->cols, at->m, at->n, at->k);
    const int64_t offset = gemmux_batch_offset(pipeline->problem, operand->batch_stride, at->batch) +
                           row * operand->row_stride + column * operand->col_stride;
    const bool by_rows = gemmux_operand_is_transposed(operand);
    const int64_t size = gemmux_type_size(operand->type);
    return (gemmux_patch){
        .type = operand->type,
        .size = size,
        .first = gemmux_planes_of(pipeline->args, tensor).real + offset * size,
        .length = by_rows ? columns : rows,
        .lines = by_rows ? rows : columns,
        .ld = gemmux_operand_ld(operand),
    };
}

/* The part as a problem of its own: where it lies on the host, or as it will lie on the GPU. */
static gemmux_problem problem_of(const gemmux_pipeline *pipeline, const part *at, gemmux_device_kind device)
{
    static const int tensors[] = { GEMMUX_A, GEMMUX_B, GEMMUX_D };
    const gemmux_problem *whole = pipeline->problem;
    gemmux_problem problem = { sizeof problem,      .device = device,
                               .math = whole->math, .beta = at->term == 0 ? whole->beta : GEMMUX_BETA_NONZERO,
                               .m = at->m,          .n = at->n,
                               .k = at->k };
    for (size_t i = 0; i < sizeof tensors / sizeof *tensors; i++) {
        const gemmux_operand *outside = gemmux_operand_of(whole, tensors[i]);
        const gemmux_patch patch = patch_of(pipeline, at, tensors[i]);
        const bool on_host = device == GEMMUX_DEVICE_CPU, by_rows = gemmux_operand_is_transposed(outside);
        const int64_t ld = on_host ? patch.ld : gemmux_patch_device_ld(&patch);
        *gemmux_operand_of(&problem, tensors[i]) = (gemmux_operand){
            .type = outside->type,
            .flags = outside->flags,
            .align = gemmux_alignment(on_host ? (uintptr_t)patch.first : 0, GEMMUX_MAX_ALIGN),
            .row_stride = by_rows ? ld : 1,
            .col_stride = by_rows ? 1 : ld,
        };
    }
    return problem;
}

static int64_t count_blocks(const gemmux_pipeline *pipeline)
{
    const gemmux_problem *problem = pipeline->problem;
    return gemmux_ceil_div(problem->m, pipeline->tiling.m) * gemmux_ceil_div(problem->n, pipeline->tiling.n) *
           gemmux_problem_batches(problem);
}

static part block_at(const gemmux_pipeline *pipeline, int64_t index)
{
    const gemmux_problem *problem = pipeline->problem;
    const gemmux_tiling *tiling = &pipeline->tiling;
    const int64_t down = gemmux_ceil_div(problem->m, tiling->m), across = gemmux_ceil_div(problem->n, tiling->n);
    const int64_t row = index % down * tiling->m, column = index / down % across * tiling->n;
    return (part){ .batch = index / down / across,
                   .row = row,
                   .column = column,
                   .m = gemmux_min(tiling->m, problem->m - row),
                   .n = gemmux_min(tiling->n, problem->n - column),
                   .k = problem->k };
}

static part panel_at(const gemmux_pipeline *pipeline, part block, int64_t index)
{
    block.term = index * pipeline->tiling.k;
    block.k = gemmux_min(pipeline->tiling.k, block.k - block.term);
    return block;
}

gemmux_status gemmux_pipeline_estimate(const gemmux_pipeline *pipeline, double *microseconds)
{
    const part first = panel_at(pipeline, block_at(pipeline, 0), 0);
    gemmux_problem problem = problem_of(pipeline, &first, GEMMUX_DEVICE_CUDA);
    gemmux_offer offer;
    const gemmux_status status = gemmux_call_part_estimate(pipeline->ctx, &pipeline->link->gpu, &problem, &offer);
    *microseconds =
        offer.microseconds * (double)count_blocks(pipeline) * (double)gemmux_ceil_div(pipeline->problem->k, first.k);
    return status;
}

static gemmux_status upload(const gemmux_pipeline *pipeline, const part *at, int tensor, char *to)
{
    const gemmux_patch patch = patch_of(pipeline, at, tensor);
    return gemmux_link_upload(pipeline->link, &patch, to);
}

static gemmux_status record(void *event, void *stream)
{
    return gemmux_driver_check(gemmux_cuda.event_record(event, stream), "recording an event");
}

static gemmux_status follow(void *stream, void *event)
{
    return gemmux_driver_check(gemmux_cuda.stream_follow(stream, event, 0), "making one stream wait for another");
}

/* Enqueues the copies of one pair of panels, and the kernel that adds their product to the block. */
static gemmux_status add_panels(const gemmux_pipeline *pipeline, const part *at, int64_t pair)
{
    const gemmux_link *link = pipeline->link;
    const gemmux_tiling *tiling = &pipeline->tiling;
    char *c = link->memory.memory, *a = c + tiling->c_bytes + pair * (tiling->a_bytes + tiling->b_bytes);
    char *b = a + tiling->a_bytes;
    gemmux_problem problem = problem_of(pipeline, at, GEMMUX_DEVICE_CUDA);
    gemmux_args args = { sizeof args,
                         .a = a,
                         .b = b,
                         .d = c,
                         .alpha = pipeline->args->alpha,
                         .beta = at->term == 0 ? pipeline->args->beta : (gemmux_scalar){ 1, 0 },
                         .stream = link->kernels };

    TRY(follow(link->copies, link->multiplied[pair]));
    TRY(upload(pipeline, at, GEMMUX_A, a));
    TRY(upload(pipeline, at, GEMMUX_B, b));
    TRY(record(link->arrived, link->copies));
    TRY(follow(link->kernels, link->arrived));
    TRY(gemmux_call_part(pipeline->ctx, &link->gpu, &problem, &args));
    return record(link->multiplied[pair], link->kernels);
}

/* Leaves in `block` the columns that are still to be done, which after a success are none. */
static gemmux_status multiply_on_gpu(const gemmux_pipeline *pipeline, part *block)
{
    gemmux_link *link = pipeline->link;
    const int64_t panels = gemmux_ceil_div(block->k, pipeline->tiling.k);
    const gemmux_patch c = patch_of(pipeline, block, GEMMUX_D);
    gemmux_status status = GEMMUX_OK;
    if (pipeline->problem->beta != GEMMUX_BETA_ZERO)
        status = gemmux_link_upload(link, &c, link->memory.memory);
    for (int64_t index = 0; index < panels && status == GEMMUX_OK; index++) {
        const part panel = panel_at(pipeline, *block, index);
        status = add_panels(pipeline, &panel, index % GEMMUX_OFFLOAD_PAIRS);
    }
    int64_t finished = 0;
    if (status == GEMMUX_OK)
        status = follow(link->copies, link->multiplied[(panels - 1) % GEMMUX_OFFLOAD_PAIRS]);
    if (status == GEMMUX_OK)
        status = gemmux_link_download(link, link->memory.memory, &c, &finished);
    block->column += finished;
    block->n -= finished;
    return status;
}

/* The kernel is forced, so that no rule can decline a part of a call whose other parts are done. */
static gemmux_status multiply_on_cpu(const gemmux_pipeline *pipeline, const part *block)
{
    const gemmux_problem problem = problem_of(pipeline, block, GEMMUX_DEVICE_CPU);
    const gemmux_plan_options options = { sizeof options, pipeline->cpu_kernel,
                                          .workspace_limit = GEMMUX_NO_WORKSPACE };
    const gemmux_args args = { sizeof args,
                               .a = patch_of(pipeline, block, GEMMUX_A).first,
                               .b = patch_of(pipeline, block, GEMMUX_B).first,
                               .d = patch_of(pipeline, block, GEMMUX_D).first,
                               .alpha = pipeline->args->alpha,
                               .beta = pipeline->args->beta };
    gemmux_plan *plan = NULL;
    gemmux_status status = gemmux_plan_create_with(pipeline->ctx, &problem, &options, &plan);
    if (status == GEMMUX_OK)
        status = gemmux_plan_run(plan, &args);
    gemmux_plan_destroy(plan);
    if (status != GEMMUX_OK)
        return gemmux_fail(GEMMUX_ERROR_DEVICE, "the GPU failed during the call, and the CPU cannot finish it: %s",
                           gemmux_last_error());
    return GEMMUX_OK;
}

gemmux_status gemmux_pipeline_run(const gemmux_pipeline *pipeline, gemmux_status *outcome)
{
    gemmux_status fault = GEMMUX_OK;
    *outcome = GEMMUX_OK;
    for (int64_t index = 0; index < count_blocks(pipeline) && *outcome == GEMMUX_OK; index++) {
        part block = block_at(pipeline, index);
        if (fault == GEMMUX_OK && (fault = multiply_on_gpu(pipeline, &block)) != GEMMUX_OK)
            gemmux_log("offload: the CPU does the rest: %s", gemmux_last_error());
        if (block.n != 0)
            *outcome = multiply_on_cpu(pipeline, &block);
    }
    return fault;
}
