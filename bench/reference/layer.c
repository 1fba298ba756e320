#include "bench/reference/layer.h"

#include "bench/reference/operands.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LD_MULTIPLE = 16, INPUT_LAYOUTS = BENCH_WEIGHTS_ACROSS | BENCH_TOKENS_ACROSS | BENCH_ODD_INPUTS };

/* The weights as A, all tokens as B, and the vectors. */
typedef struct inputs {
    bench_operands operands;
    bench_buffer memory;
} inputs;

/* D of some tokens, and its copy on the host. */
typedef struct output {
    bench_operands operands;
    bench_buffer host;
} output;

struct bench_layer {
    gemmux_device_kind device;
    bench_layer_kind kind;
    bench_layer_epilogue epilogue;
    double values[GEMMUX_FIRST_BLOCKED][2][BENCH_PICKS];
    inputs inputs[INPUT_LAYOUTS + 1]; /* made when first needed */
    output recorded, result;
    uint64_t recorded_order;
    const char *recorded_by;
    bench_buffer d, workspace;
};

/* One run of some tokens. */
typedef struct call {
    const bench_batching *batching;
    output *output;
    gemmux_problem problem;
    gemmux_args args;
} call;

bench_layer *bench_layer_create(gemmux_device_kind device, const bench_layer_kind *kind)
{
    bench_layer *layer = bench_allocate(1, sizeof *layer);
    bench_random random = { 1 };
    if (!layer)
        return NULL;
    layer->device = device;
    layer->kind = *kind;
    for (int tensor = 0; tensor < GEMMUX_FIRST_BLOCKED; tensor++) {
        const gemmux_type type = gemmux_tensors[tensor].role != GEMMUX_FACTOR ? kind->out
                                 : tensor < GEMMUX_OPERANDS                   ? kind->in
                                                                              : GEMMUX_F32;
        for (int i = 0; i < 2 * BENCH_PICKS; i++)
            layer->values[tensor][i % 2][i / 2] = bench_number_draw(type, BENCH_NORMAL, &random);
    }
    return layer;
}

void bench_layer_destroy(bench_layer *layer)
{
    if (!layer)
        return;
    for (int i = 0; i <= INPUT_LAYOUTS; i++)
        bench_buffer_destroy(&layer->inputs[i].memory);
    bench_buffer_destroy(&layer->recorded.host);
    bench_buffer_destroy(&layer->result.host);
    bench_buffer_destroy(&layer->d);
    bench_buffer_destroy(&layer->workspace);
    free(layer);
}

static gemmux_operand operand_of(gemmux_type type, int64_t rows, int64_t columns, bool by_rows, bool odd)
{
    const int64_t ld = (int64_t)bench_round_up((size_t)(by_rows ? columns : rows), LD_MULTIPLE) + odd;
    return (gemmux_operand){ type, .align = odd ? gemmux_type_size(type) : 0, .row_stride = by_rows ? ld : 1,
                             .col_stride = by_rows ? 1 : ld };
}

/* The bias has enough values for either axis. */
static bool create_inputs(bench_layer *layer, unsigned layout, inputs *in)
{
    const int64_t m = layer->kind.features, n = layer->kind.tokens, k = layer->kind.k;
    const bool odd = layout & BENCH_ODD_INPUTS;
    const gemmux_problem problem = { sizeof problem,
                                     .device = layer->device,
                                     .math = layer->kind.math,
                                     .m = m,
                                     .n = n,
                                     .k = k,
                                     .a = operand_of(layer->kind.in, m, k, !(layout & BENCH_WEIGHTS_ACROSS), odd),
                                     .b = operand_of(layer->kind.in, k, n, layout & BENCH_TOKENS_ACROSS, odd),
                                     .bias = { .type = gemmux_type_real(layer->kind.out), .axis = GEMMUX_PER_ROW },
                                     .scale_a = { .type = GEMMUX_F32, .axis = GEMMUX_PER_ROW },
                                     .scale_b = { .type = GEMMUX_F32, .axis = GEMMUX_PER_COLUMN },
                                     .flags = GEMMUX_BATCH_INVARIANT };
    /* Neither scalar is a power of two, and results stay where activations bend. */
    const bool integers = layer->kind.out == GEMMUX_I32;
    bench_operands_describe(&in->operands, &problem, (gemmux_scalar){ integers ? 3 : 0.7 / sqrt((double)k), 0 },
                            (gemmux_scalar){ integers ? 5 : 0.3, 0 });
    in->operands.places[GEMMUX_BIAS].rows = m + n;
    bench_operands_place(&in->operands, NULL);

    char *bytes = bench_allocate(in->operands.size, 1);
    for (int tensor = 0; bytes && tensor < GEMMUX_FIRST_BLOCKED; tensor++)
        bench_operands_fill(&in->operands, tensor, bytes, layer->values[tensor], (uint64_t)tensor << 32);
    const bool ok = bytes && bench_buffer_create(&in->memory, layer->device, in->operands.size) &&
                    bench_buffer_write(&in->memory, 0, bytes, in->operands.size, NULL);
    if (!ok)
        bench_buffer_destroy(&in->memory);
    free(bytes);
    return ok;
}

/* Narrows an input to the batching's tokens. A vector of one value has no axis, as in a matmul on views. */
static void take_tokens(call *made, int tensor)
{
    gemmux_problem *p = &made->problem;
    const bool is_operand = tensor < GEMMUX_OPERANDS;
    const gemmux_dim dim = is_operand ? gemmux_tensors[tensor].cols : gemmux_vector_of(p, tensor)->axis;
    const int64_t stride = dim != GEMMUX_DIM_N ? 0 : is_operand ? gemmux_operand_of(p, tensor)->col_stride : 1;
    const int64_t offset = made->batching->first * stride * gemmux_type_size(gemmux_type_of(p, tensor));
    const gemmux_planes all = gemmux_planes_of(&made->args, tensor);
    const gemmux_planes some = { all.real + offset, all.imag ? all.imag + offset : NULL };
    const uintptr_t bits = (uintptr_t)some.real | (uintptr_t)some.imag | GEMMUX_MAX_ALIGN;

    gemmux_planes_set(&made->args, tensor, some);
    gemmux_batch_strides_of(p, tensor)[0] = p->n * stride;
    if (is_operand)
        gemmux_operand_of(p, tensor)->align = (int32_t)(bits & -bits);
    else if (gemmux_dim_size(p, dim) == 1)
        gemmux_vector_of(p, tensor)->axis = GEMMUX_PER_TENSOR;
}

/* Places D by itself, with its old values if the call reads them. */
static bool add_output(bench_layer *layer, call *made)
{
    const bench_batching *batching = made->batching;
    bench_operands *operands = &made->output->operands;
    gemmux_problem *p = &made->problem;

    p->d = operand_of(layer->kind.out, p->m, p->n * batching->batch, batching->layout & BENCH_OUTPUT_ACROSS,
                      batching->layout & BENCH_ODD_OUTPUT);
    p->d.batch_stride[0] = p->n * p->d.col_stride;
    bench_operands_describe(operands, &(gemmux_problem){ .m = p->m, .n = p->n * batching->batch, .d = p->d },
                            made->args.alpha, made->args.beta);
    bench_operands_place(operands, NULL);
    if (!bench_buffer_reserve(&made->output->host, GEMMUX_DEVICE_CPU, operands->size) ||
        !bench_buffer_reserve(&layer->d, layer->device, operands->size))
        return false;
    const gemmux_args bound = bench_operands_bind(operands, NULL, layer->d.data);
    gemmux_planes_set(&made->args, GEMMUX_D, gemmux_planes_of(&bound, GEMMUX_D));
    if (!layer->epilogue.beta)
        return bench_memory_fill(layer->device, layer->d.data, BENCH_POISON, operands->size, NULL);
    bench_operands_fill(operands, GEMMUX_D, made->output->host.data, layer->values[GEMMUX_D],
                        (uint64_t)batching->first);
    return bench_buffer_write(&layer->d, 0, made->output->host.data, operands->size, NULL);
}

static void transpose(call *made)
{
    const call was = *made;

    made->problem.m = was.problem.n;
    made->problem.n = was.problem.m;
    for (int tensor = 0; tensor < GEMMUX_FIRST_BLOCKED; tensor++) {
        const int twin = gemmux_tensors[tensor].twin;
        gemmux_planes_set(&made->args, tensor, gemmux_planes_of(&was.args, twin));
        if (tensor < GEMMUX_OPERANDS) {
            gemmux_operand *operand = gemmux_operand_of(&made->problem, tensor);
            *operand = *gemmux_operand_of(&was.problem, twin);
            operand->row_stride = operand->col_stride;
            operand->col_stride = gemmux_operand_of(&was.problem, twin)->row_stride;
        } else {
            gemmux_vector *vector = gemmux_vector_of(&made->problem, tensor);
            *vector = *gemmux_vector_of(&was.problem, twin);
            if (vector->axis != GEMMUX_PER_TENSOR)
                vector->axis = vector->axis == GEMMUX_PER_ROW ? GEMMUX_PER_COLUMN : GEMMUX_PER_ROW;
        }
    }
}

static bool describe(bench_layer *layer, call *made)
{
    const bench_layer_epilogue *epilogue = &layer->epilogue;
    const bench_batching *batching = made->batching;
    inputs *in = &layer->inputs[batching->layout & INPUT_LAYOUTS];
    gemmux_problem *p = &made->problem;
    if (!in->memory.data && !create_inputs(layer, batching->layout, in))
        return false;

    made->args = bench_operands_bind(&in->operands, NULL, in->memory.data);
    made->args.beta.real *= epilogue->beta;
    *p = in->operands.problem;
    p->n = batching->n;
    p->batch[0] = batching->batch;
    p->beta = epilogue->beta ? GEMMUX_BETA_NONZERO : GEMMUX_BETA_ZERO;
    p->activation = epilogue->activation;
    p->bias.axis = epilogue->bias == BENCH_TOKEN_BIAS ? GEMMUX_PER_COLUMN : GEMMUX_PER_ROW;
    if (!epilogue->bias)
        p->bias = (gemmux_vector){ 0 };
    if (!epilogue->scales)
        p->scale_a = p->scale_b = (gemmux_vector){ 0 };
    for (int tensor = 0; tensor < GEMMUX_FIRST_BLOCKED; tensor++) {
        if (gemmux_is_used(p, tensor))
            take_tokens(made, tensor);
        else
            gemmux_planes_set(&made->args, tensor, (gemmux_planes){ NULL, NULL });
    }
    if (!add_output(layer, made))
        return false;
    if (batching->layout & BENCH_ROW_MAJOR)
        transpose(made);
    return true;
}

static bool run(bench_layer *layer, call *made, const bench_routine *routine)
{
    if (!bench_buffer_reserve(&layer->workspace, layer->device, routine->workspace_size))
        return false;
    made->args.workspace = layer->workspace.data;
    made->args.workspace_size = layer->workspace.size;
    return bench_routine_run(routine, &made->args) &&
           bench_buffer_read(&layer->d, 0, made->output->host.data, made->output->operands.size, NULL);
}

static bool is_as_recorded(const bench_layer *layer, const bench_batching *batching)
{
    const bench_matrix now = bench_operands_matrix(&layer->result.operands, GEMMUX_D, 0);
    const bench_matrix then = bench_operands_matrix(&layer->recorded.operands, GEMMUX_D, 0);
    const int64_t size = gemmux_type_size(layer->kind.out);
    const int64_t features = layer->kind.features, step = now.place->operand.row_stride * size;
    const size_t length = (size_t)((features - 1) * size + now.part_size);

    for (int64_t i = 0; i < now.place->columns * now.parts; i++) {
        const int64_t part = i % now.parts, token = batching->first + i / now.parts;
        const char *got = layer->result.host.data + now.origin[part] + bench_matrix_locate(&now, 0, i / now.parts);
        const char *was = layer->recorded.host.data + then.origin[part] + bench_matrix_locate(&then, 0, token);
        if (step == size && memcmp(got, was, length) == 0)
            continue;
        for (int64_t feature = 0; feature < features; feature++) {
            const char *x = got + feature * step, *y = was + feature * size;
            if (memcmp(x, y, (size_t)now.part_size) != 0)
                return bench_fail("feature %" PRId64 " of token %" PRId64 " is %a, but was %a from %s on all %" PRId64
                                  " tokens",
                                  feature, token, bench_number_load(now.part, x), bench_number_load(now.part, y),
                                  layer->recorded_by, layer->kind.tokens);
        }
    }
    return true;
}

/* Puts the whole call before the message. */
static void blame(const bench_layer *layer, const bench_batching *batching, const bench_choice *choice,
                  const gemmux_explanation *explanation)
{
    static const char *const biases[] = { "", ", bias per feature", ", bias per token" };
    bench_fail("%s%s%s on %s (tokens from %" PRId64 ", layout %#x%s):\n    %s", explanation->kernel,
               choice->params ? " with " : "", choice->params ? choice->params : "", explanation->summary,
               batching->first, batching->layout, biases[layer->epilogue.bias], bench_error());
}

static gemmux_status multiply_as_explained(bench_layer *layer, call *made, const bench_choice *choice,
                                           const gemmux_explanation *explanation, bool records)
{
    bench_routine routine;
    gemmux_status status = bench_routine_create(&routine, choice, &made->problem);
    if (status != GEMMUX_OK)
        return status;
    const uint64_t order = gemmux_summation_order(explanation->summation_order);
    if (records) {
        layer->recorded_order = order;
        layer->recorded_by = explanation->kernel;
    }
    if (order != layer->recorded_order) {
        bench_fail("its summation order is %s", explanation->summation_order);
        status = GEMMUX_ERROR_UNSUPPORTED;
    } else if (!run(layer, made, &routine) || !(records || is_as_recorded(layer, made->batching))) {
        status = GEMMUX_ERROR_PLUGIN;
    }
    if (status != GEMMUX_OK)
        blame(layer, made->batching, choice, explanation);
    bench_routine_destroy(&routine);
    return status;
}

static gemmux_status multiply(bench_layer *layer, const bench_batching *batching, const bench_choice *choice,
                              bool records)
{
    const gemmux_plan_options options = bench_choice_options(choice);
    gemmux_explanation *explanation = NULL;
    call made = { batching, .output = records ? &layer->recorded : &layer->result };
    if (!describe(layer, &made))
        return GEMMUX_ERROR_MEMORY;
    gemmux_status status = gemmux_explain(choice->ctx, &made.problem, &options, NULL, &explanation);
    if (bench_ok(status))
        status = multiply_as_explained(layer, &made, choice, explanation, records);
    gemmux_explanation_destroy(explanation);
    return status;
}

gemmux_status bench_layer_record(bench_layer *layer, const bench_layer_epilogue *epilogue, const bench_choice *choice)
{
    layer->epilogue = *epilogue;
    return multiply(layer, &(bench_batching){ .n = layer->kind.tokens, .batch = 1 }, choice, true);
}

gemmux_status bench_layer_compare(bench_layer *layer, const bench_batching *batching, const bench_choice *choice)
{
    return multiply(layer, batching, choice, false);
}
