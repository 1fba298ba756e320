#include "bench/reference/layer.h"

#include "bench/reference/number.h"
#include "bench/support/random.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { POOL_SIZE = 1024, POISON = 0xFF, LD_MULTIPLE = 16 };

/* The values of a matrix: for each plane, lines of `length` elements. A line belongs to one feature or one token. */
typedef struct table {
    gemmux_type type;
    int64_t lines, length;
    char *values;
    bench_buffer stored[2][2]; /* on the device, once needed: [across][odd] */
} table;

enum { WEIGHTS, TOKENS, OLD_OUTPUT, BIAS, FEATURE_SCALES, TOKEN_SCALES, TABLES };

struct bench_layer {
    gemmux_device_kind device;
    bench_layer_kind kind;
    bench_layer_epilogue epilogue;
    table tables[TABLES];
    table recorded, result;
    uint64_t recorded_order;
    const char *recorded_by;
    bench_buffer output, workspace;
    char *staged; /* the output on the host */
};

/* Where a table's elements lie in a buffer, counted in elements. */
typedef struct placement {
    int64_t start, line_stride, step, plane;
} placement;

static int planes_of(const table *t)
{
    return 1 + gemmux_type_is_planar(t->type);
}

static placement place(const table *t, bool across, bool odd)
{
    const int64_t ld = (int64_t)bench_round_up((size_t)(across ? t->lines : t->length), LD_MULTIPLE) + odd;
    return (placement){ odd, across ? 1 : ld, across ? ld : 1, ld * (across ? t->length : t->lines) };
}

static size_t bytes_of(const table *t, placement where)
{
    return (size_t)((where.start + planes_of(t) * where.plane) * gemmux_type_size(t->type));
}

static char *line_of(const table *t, int plane, int64_t line)
{
    return t->values + (plane * t->lines + line) * t->length * gemmux_type_size(t->type);
}

/* Copies `count` lines, from number `first` on, to the start of a placement or back. */
static void transfer(const table *t, int64_t first, int64_t count, placement where, char *placed, bool back)
{
    const int64_t size = gemmux_type_size(t->type), run = where.step == 1 ? t->length : 1;
    for (int plane = 0; plane < planes_of(t); plane++) {
        for (int64_t line = 0; line < count; line++) {
            char *here = line_of(t, plane, first + line);
            char *there = placed + (where.start + plane * where.plane + line * where.line_stride) * size;
            for (int64_t i = 0; i < t->length; i += run, here += size, there += where.step * size)
                memcpy(back ? here : there, back ? there : here, (size_t)(run * size));
        }
    }
}

static bool create_table(table *t, gemmux_type type, int64_t lines, int64_t length)
{
    *t = (table){ .type = type, .lines = lines, .length = length };
    t->values = bench_allocate((size_t)(planes_of(t) * lines * length), (size_t)gemmux_type_size(type));
    return t->values != NULL;
}

/* Drawing from a pool is far quicker than making and rounding each value. */
static void fill_table(table *t, bench_random *random)
{
    const gemmux_type part = gemmux_type_real(t->type);
    const int64_t size = bench_part_size(part), count = t->lines * t->length * (1 + gemmux_type_is_complex(t->type));
    bench_stored pool[POOL_SIZE];
    for (int i = 0; i < POOL_SIZE; i++)
        bench_number_store(part, &pool[i],
                           bench_random_normal(random) * (bench_type_is_integer(part) ? BENCH_INTEGER_DEVIATION : 1));
    for (int64_t i = 0; i < count; i++)
        memcpy(t->values + i * size, &pool[bench_random_next(random) % POOL_SIZE], (size_t)size);
}

bench_layer *bench_layer_create(gemmux_device_kind device, const bench_layer_kind *kind)
{
    const int64_t features = kind->features, tokens = kind->tokens;
    bench_layer *layer = bench_allocate(1, sizeof *layer);
    bench_random random = { 1 };
    if (!layer)
        return NULL;
    *layer = (bench_layer){ .device = device, .kind = *kind };

    table *t = layer->tables;
    const size_t room =
        2 * (size_t)((features + LD_MULTIPLE + 1) * (tokens + LD_MULTIPLE + 1)) * gemmux_type_size(kind->out);
    const bool ok = create_table(&t[WEIGHTS], kind->in, features, kind->k) &&
                    create_table(&t[TOKENS], kind->in, tokens, kind->k) &&
                    create_table(&t[OLD_OUTPUT], kind->out, tokens, features) &&
                    create_table(&t[BIAS], gemmux_type_real(kind->out), 1, features + tokens) &&
                    create_table(&t[FEATURE_SCALES], GEMMUX_F32, 1, features) &&
                    create_table(&t[TOKEN_SCALES], GEMMUX_F32, 1, tokens) &&
                    create_table(&layer->recorded, kind->out, tokens, features) &&
                    create_table(&layer->result, kind->out, tokens, features) &&
                    (layer->staged = bench_allocate(room, 1)) && bench_buffer_create(&layer->output, device, room);
    if (!ok) {
        bench_layer_destroy(layer);
        return NULL;
    }
    for (int i = 0; i < TABLES; i++)
        fill_table(&t[i], &random);
    return layer;
}

void bench_layer_destroy(bench_layer *layer)
{
    if (!layer)
        return;
    for (table *t = layer->tables; t < layer->tables + TABLES; t++) {
        free(t->values);
        for (int i = 0; i < 4; i++)
            bench_buffer_destroy(&t->stored[i / 2][i % 2]);
    }
    free(layer->recorded.values);
    free(layer->result.values);
    free(layer->staged);
    bench_buffer_destroy(&layer->output);
    bench_buffer_destroy(&layer->workspace);
    free(layer);
}

/* The table's buffer on the device. NULL after a failure. */
static char *stored(bench_layer *layer, int which, bool across, bool odd)
{
    table *t = &layer->tables[which];
    bench_buffer *buffer = &t->stored[across][odd];
    if (buffer->data)
        return buffer->data;

    const placement where = place(t, across, odd);
    const size_t size = bytes_of(t, where);
    char *placed = bench_allocate(size, 1);
    if (placed)
        transfer(t, 0, t->lines, where, placed, false);
    if (placed &&
        !(bench_buffer_create(buffer, layer->device, size) && bench_buffer_write(buffer, 0, placed, size, NULL)))
        bench_buffer_destroy(buffer);
    free(placed);
    return buffer->data;
}

/* An operand whose columns are a table's lines, and its addresses. */
typedef struct matrix {
    gemmux_operand operand;
    char *real, *imag;
} matrix;

static matrix matrix_of(const table *t, placement where, char *buffer, int64_t first, int64_t lines_in_batch)
{
    const int64_t size = gemmux_type_size(t->type);
    const int64_t offset = (where.start + first * where.line_stride) * size;
    const int64_t plane = gemmux_type_is_planar(t->type) ? where.plane * size : 0;
    const int64_t bits = offset | plane | GEMMUX_MAX_ALIGN;
    return (matrix){ { .type = t->type,
                       .align = (int32_t)(bits & -bits),
                       .row_stride = where.step,
                       .col_stride = where.line_stride,
                       .batch_stride = { lines_in_batch * where.line_stride } },
                     buffer + offset,
                     plane ? buffer + offset + plane : NULL };
}

static matrix transposed(matrix x)
{
    const int64_t row_stride = x.operand.row_stride;
    x.operand.row_stride = x.operand.col_stride;
    x.operand.col_stride = row_stride;
    return x;
}

/* One run of some tokens. */
typedef struct call {
    const bench_batching *batching;
    placement output;
    gemmux_problem problem;
    gemmux_args args;
} call;

/* A vector of one value has no axis, as in a matmul on views. */
static bool describe_vector(bench_layer *layer, const call *made, int which, bool of_tokens, gemmux_vector *vector,
                            const void **address)
{
    const bench_batching *batching = made->batching;
    const gemmux_type type = layer->tables[which].type;
    const bool by_columns = of_tokens != ((batching->layout & BENCH_ROW_MAJOR) != 0);
    const int64_t count = of_tokens ? batching->n : layer->kind.features;
    const char *values = stored(layer, which, false, false);
    *vector = (gemmux_vector){ type,
                               count == 1   ? GEMMUX_PER_TENSOR
                               : by_columns ? GEMMUX_PER_COLUMN
                                            : GEMMUX_PER_ROW,
                               { of_tokens ? batching->n : 0 } };
    *address = values && of_tokens ? values + batching->first * gemmux_type_size(type) : values;
    return values != NULL;
}

static bool describe_epilogue(bench_layer *layer, call *made)
{
    const bench_layer_epilogue *epilogue = &layer->epilogue;
    const bool row_major = made->batching->layout & BENCH_ROW_MAJOR, integers = layer->kind.out == GEMMUX_I32;
    gemmux_problem *p = &made->problem;
    gemmux_args *args = &made->args;

    /* Neither is a power of two, and results stay where activations bend. */
    args->alpha.real = integers ? 3 : 0.7 / sqrt((double)layer->kind.k);
    args->beta.real = !epilogue->beta ? 0 : integers ? 5 : 0.3;
    p->beta = epilogue->beta ? GEMMUX_BETA_NONZERO : GEMMUX_BETA_ZERO;
    p->activation = epilogue->activation;
    if (epilogue->bias &&
        !describe_vector(layer, made, BIAS, epilogue->bias == BENCH_TOKEN_BIAS, &p->bias, &args->bias))
        return false;
    return !epilogue->scales || (describe_vector(layer, made, row_major ? TOKEN_SCALES : FEATURE_SCALES, row_major,
                                                 &p->scale_a, &args->scale_a) &&
                                 describe_vector(layer, made, row_major ? FEATURE_SCALES : TOKEN_SCALES, !row_major,
                                                 &p->scale_b, &args->scale_b));
}

static bool describe(bench_layer *layer, const bench_batching *batching, call *made)
{
    const table *t = layer->tables;
    const unsigned layout = batching->layout;
    const bool weights_across = layout & BENCH_WEIGHTS_ACROSS, tokens_across = layout & BENCH_TOKENS_ACROSS;
    const bool odd = layout & BENCH_ODD_INPUTS, row_major = layout & BENCH_ROW_MAJOR;
    char *weights = stored(layer, WEIGHTS, weights_across, odd), *tokens = stored(layer, TOKENS, tokens_across, odd);
    if (!weights || !tokens)
        return false;

    const table part = { layer->kind.out, batching->n * batching->batch, .length = layer->kind.features };
    const placement output = place(&part, layout & BENCH_OUTPUT_ACROSS, layout & BENCH_ODD_OUTPUT);
    const matrix w = matrix_of(&t[WEIGHTS], place(&t[WEIGHTS], weights_across, odd), weights, 0, 0);
    const matrix x = matrix_of(&t[TOKENS], place(&t[TOKENS], tokens_across, odd), tokens, batching->first, batching->n);
    const matrix y = matrix_of(&part, output, layer->output.data, 0, batching->n);
    const matrix a = transposed(row_major ? x : w), b = row_major ? w : x, d = row_major ? transposed(y) : y;
    *made = (call){
        batching,
        output,
        { sizeof(gemmux_problem), .device = layer->device, .math = layer->kind.math,
          .m = row_major ? batching->n : layer->kind.features, .n = row_major ? layer->kind.features : batching->n,
          .k = layer->kind.k, .batch = { batching->batch }, .a = a.operand, .b = b.operand, .d = d.operand,
          .flags = GEMMUX_BATCH_INVARIANT },
        { sizeof(gemmux_args), .a = a.real, .a_imag = a.imag, .b = b.real, .b_imag = b.imag, .d = d.real,
          .d_imag = d.imag },
    };
    return describe_epilogue(layer, made);
}

/* Leaves the tokens' results in their lines of `into`. */
static bool run(bench_layer *layer, call *made, const bench_routine *routine, table *into)
{
    const int64_t first = made->batching->first, count = made->batching->n * made->batching->batch;
    const size_t size = bytes_of(into, made->output);
    if (layer->epilogue.beta)
        transfer(&layer->tables[OLD_OUTPUT], first, count, made->output, layer->staged, false);
    if (!(layer->epilogue.beta ? bench_buffer_write(&layer->output, 0, layer->staged, size, NULL)
                               : bench_memory_fill(layer->device, layer->output.data, POISON, size, NULL)) ||
        !bench_buffer_reserve(&layer->workspace, layer->device, routine->workspace_size))
        return false;
    made->args.workspace = layer->workspace.data;
    made->args.workspace_size = layer->workspace.size;
    if (!bench_routine_run(routine, &made->args) || !bench_buffer_read(&layer->output, 0, layer->staged, size, NULL))
        return false;
    transfer(into, first, count, made->output, layer->staged, true);
    return true;
}

static bool is_as_recorded(const bench_layer *layer, const bench_batching *batching)
{
    const gemmux_type part = gemmux_type_real(layer->kind.out);
    const int64_t size = gemmux_type_size(layer->kind.out), part_size = bench_part_size(part);
    for (int plane = 0; plane < planes_of(&layer->result); plane++) {
        for (int64_t token = batching->first; token < batching->first + batching->n * batching->batch; token++) {
            const char *now = line_of(&layer->result, plane, token), *then = line_of(&layer->recorded, plane, token);
            if (memcmp(now, then, (size_t)(layer->kind.features * size)) == 0)
                continue;
            int64_t at = 0;
            while (memcmp(now + at, then + at, (size_t)part_size) == 0)
                at += part_size;
            return bench_fail("feature %" PRId64 " of token %" PRId64 " is %a, but was %a from %s on all %" PRId64
                              " tokens",
                              at / size, token, bench_number_load(part, now + at), bench_number_load(part, then + at),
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
    } else if (!run(layer, made, &routine, records ? &layer->recorded : &layer->result) ||
               !(records || is_as_recorded(layer, made->batching))) {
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
    call made;
    if (!describe(layer, batching, &made))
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
