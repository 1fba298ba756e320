#include "bench/reference/accuracy.h"

#include "bench/reference/number.h"
#include "bench/support/buffer.h"
#include "bench/support/random.h"

#include <stdlib.h>

/* Each row of A and each column of B is a window on a pool of random values, which is quick to fill. */
enum { WINDOWS = 1 << 16, SAMPLED_LINES = 32, WIDEST_EXPONENT = 60 };

typedef struct input {
    gemmux_type type;
    int64_t lines, k, samples;
    bench_buffer buffer;
    double *sampled[2]; /* the parts of the sampled lines, k values each; the second is NULL if they are real */
} input;

/* The exact value of a sampled element, and the magnitude against which its error counts. */
typedef struct truth {
    long double part[2], scale;
} truth;

static int64_t sampled_line(const input *x, int64_t sample)
{
    return x->samples == 1 ? 0 : sample * (x->lines - 1) / (x->samples - 1);
}

static double draw(bench_data data, bench_random *random)
{
    const double uniform = (double)(bench_random_next(random) >> 11) * 0x1p-53;
    if (data == BENCH_WIDE)
        return ldexp(bench_random_chance(random, 50) ? 1 + uniform : -1 - uniform,
                     (int)bench_random_between(random, -WIDEST_EXPONENT, WIDEST_EXPONENT - 1));
    return data == BENCH_POSITIVE ? uniform : bench_random_normal(random);
}

static void keep_sample(input *x, int64_t sample, int plane, const char *window)
{
    const gemmux_type part = gemmux_type_real(x->type);
    const int parts = 1 + gemmux_type_is_interleaved(x->type);
    for (int64_t i = 0; i < x->k * parts; i++)
        x->sampled[plane + i % parts][sample * x->k + i / parts] =
            bench_number_load(part, window + i * bench_part_size(part));
}

static bool fill_plane(input *x, int plane, bench_data data, bench_random *random)
{
    const gemmux_type part = gemmux_type_real(x->type);
    const int64_t size = gemmux_type_size(x->type), line_bytes = x->k * size, pool_bytes = line_bytes + WINDOWS * size;
    char *values = bench_allocate((size_t)pool_bytes, 1);
    bench_buffer pool = { 0 };

    for (int64_t at = 0; values && at < pool_bytes; at += bench_part_size(part))
        bench_number_store(part, values + at, draw(data, random) * (part == GEMMUX_I8 ? BENCH_INTEGER_DEVIATION : 1));
    bool ok = values && bench_buffer_create(&pool, x->buffer.device, (size_t)pool_bytes) &&
              bench_buffer_write(&pool, 0, values, pool.size, NULL);
    for (int64_t line = 0, sample = 0; ok && line < x->lines; line++) {
        const int64_t window = bench_random_between(random, 0, WINDOWS) * size;
        if (line == sampled_line(x, sample))
            keep_sample(x, sample++, plane, values + window);
        ok = bench_memory_copy(pool.device, x->buffer.data + (plane * x->lines + line) * line_bytes, pool.data + window,
                               (size_t)line_bytes, NULL);
    }
    ok = ok && bench_buffer_read(&pool, 0, values, 1, NULL); /* which waits for the copies */
    bench_buffer_destroy(&pool);
    free(values);
    return ok;
}

static bool create_input(input *x, const bench_experiment *experiment, int64_t lines, bench_random *random)
{
    const int planes = 1 + gemmux_type_is_planar(experiment->in);
    *x = (input){ experiment->in, lines, experiment->k, .samples = lines < SAMPLED_LINES ? lines : SAMPLED_LINES };
    bool ok = bench_buffer_create(&x->buffer, experiment->device,
                                  (size_t)(planes * lines * x->k * gemmux_type_size(x->type)));
    for (int part = 0; ok && part <= gemmux_type_is_complex(x->type); part++)
        ok = (x->sampled[part] = bench_allocate((size_t)(x->samples * x->k), sizeof(double))) != NULL;
    for (int plane = 0; ok && plane < planes; plane++)
        ok = fill_plane(x, plane, experiment->data, random);
    return ok;
}

static void destroy_input(input *x)
{
    bench_buffer_destroy(&x->buffer);
    free(x->sampled[0]);
    free(x->sampled[1]);
}

/* Adds in long double and in short runs, which leaves an error far below that of any sum in f64. */
static long double dot(const double *x, const double *y, int64_t k, long double *squares)
{
    enum { RUN = 256 };
    long double sum = 0;
    for (int64_t first = 0; first < k; first += RUN) {
        long double run = 0, run_squares = 0;
        for (int64_t i = first; i < first + RUN && i < k; i++) {
            const long double product = (long double)x[i] * y[i];
            run += product;
            run_squares += product * product;
        }
        sum += run;
        *squares += run_squares;
    }
    return sum;
}

/* A sum that has cancelled by chance is measured against the size that it would usually have. */
static truth truth_of(const input *a, const input *b, int64_t row, int64_t column)
{
    const int parts = 1 + gemmux_type_is_complex(a->type);
    truth exact = { 0 };
    long double squares = 0;
    for (int of_a = 0; of_a < parts; of_a++)
        for (int of_b = 0; of_b < parts; of_b++)
            exact.part[of_a ^ of_b] += (of_a && of_b ? -1 : 1) * dot(a->sampled[of_a] + row * a->k,
                                                                     b->sampled[of_b] + column * a->k, a->k, &squares);
    exact.scale = fmaxl(hypotl(exact.part[0], exact.part[1]), sqrtl(squares));
    return exact;
}

static gemmux_type type_of_sums(gemmux_type in)
{
    if (gemmux_type_real(in) == GEMMUX_F64)
        return in;
    if (gemmux_type_is_complex(in))
        return gemmux_type_is_planar(in) ? GEMMUX_PLANAR_F32 : GEMMUX_C32;
    return in == GEMMUX_I8 ? GEMMUX_I32 : GEMMUX_F32;
}

typedef struct field {
    input a, b;
    gemmux_problem problem;
    bench_buffer d;
    char *result;
    truth truths[SAMPLED_LINES][SAMPLED_LINES];
} field;

static void grade(const field *f, bench_attempt *attempt)
{
    const gemmux_type type = f->problem.d.type, part = gemmux_type_real(type);
    const int64_t to_imag = gemmux_type_is_planar(type) ? (int64_t)f->d.size / 2 : bench_part_size(type);
    double squares = 0;
    attempt->worst = 0;
    for (int64_t i = 0; i < f->a.samples; i++) {
        for (int64_t j = 0; j < f->b.samples; j++) {
            const truth *exact = &f->truths[i][j];
            const char *real =
                f->result + (sampled_line(&f->a, i) + sampled_line(&f->b, j) * f->problem.m) * gemmux_type_size(type);
            const double imag = gemmux_type_is_complex(type) ? bench_number_load(part, real + to_imag) : 0;
            const long double distance = hypotl(bench_number_load(part, real) - exact->part[0], imag - exact->part[1]);
            const double error = distance == 0 ? 0 : (double)(distance / exact->scale);
            squares += error * error;
            attempt->worst = isnan(error) || error > attempt->worst ? error : attempt->worst;
        }
    }
    attempt->rms = sqrt(squares / (double)(f->a.samples * f->b.samples));
}

static char *imag_of(gemmux_type type, const bench_buffer *buffer)
{
    return gemmux_type_is_planar(type) ? buffer->data + buffer->size / 2 : NULL;
}

static bool compete(field *f, bench_attempt *attempt)
{
    enum { POISON = 0xFF };
    bench_routine routine;
    bench_buffer workspace = { 0 };
    f->problem.flags = attempt->flags;
    const gemmux_status status = bench_routine_create(&routine, &attempt->choice, &f->problem);
    attempt->kernel = routine.name;
    if (status != GEMMUX_OK)
        return status == GEMMUX_ERROR_UNSUPPORTED || attempt->choice.is_peer; /* whose library may be missing */

    bool ok = bench_buffer_create(&workspace, f->d.device, routine.workspace_size);
    const gemmux_args args = { sizeof args,
                               .a = f->a.buffer.data,
                               .b = f->b.buffer.data,
                               .d = f->d.data,
                               .a_imag = imag_of(f->a.type, &f->a.buffer),
                               .b_imag = imag_of(f->b.type, &f->b.buffer),
                               .d_imag = imag_of(f->problem.d.type, &f->d),
                               .alpha = { 1, 0 },
                               .workspace = workspace.data,
                               .workspace_size = workspace.size };
    ok = ok && bench_memory_fill(f->d.device, f->d.data, POISON, f->d.size, NULL) &&
         bench_routine_run(&routine, &args) && bench_buffer_read(&f->d, 0, f->result, f->d.size, NULL);
    if (ok)
        grade(f, attempt);
    bench_buffer_destroy(&workspace);
    bench_routine_destroy(&routine);
    return ok;
}

/* The second plane starts where the first ends. */
static gemmux_operand operand_of(gemmux_type type, int64_t rows, int64_t columns, bool by_rows)
{
    const int64_t bits = (gemmux_type_is_planar(type) ? rows * columns * gemmux_type_size(type) : 0) | GEMMUX_MAX_ALIGN;
    return (gemmux_operand){ .type = type,
                             .align = (int32_t)(bits & -bits),
                             .row_stride = by_rows ? columns : 1,
                             .col_stride = by_rows ? 1 : rows };
}

bool bench_experiment_run(const bench_experiment *experiment, bench_attempt *attempts, int count)
{
    const int64_t m = experiment->m, n = experiment->n, k = experiment->k;
    const gemmux_type out = type_of_sums(experiment->in);
    const size_t result_size = (size_t)(m * n * gemmux_type_size(out) << gemmux_type_is_planar(out));
    bench_random random = { 1 };
    field *f = bench_allocate(1, sizeof *f);
    if (!f)
        return false;
    f->problem = (gemmux_problem){ sizeof f->problem,
                                   .device = experiment->device,
                                   .math = experiment->math,
                                   .m = m,
                                   .n = n,
                                   .k = k,
                                   .a = operand_of(experiment->in, m, k, true),
                                   .b = operand_of(experiment->in, k, n, false),
                                   .d = operand_of(out, m, n, false) };

    bool ok = create_input(&f->a, experiment, m, &random) && create_input(&f->b, experiment, n, &random) &&
              bench_buffer_create(&f->d, experiment->device, result_size) &&
              (f->result = bench_allocate(result_size, 1));
    for (int64_t i = 0; ok && i < f->a.samples; i++)
        for (int64_t j = 0; j < f->b.samples; j++)
            f->truths[i][j] = truth_of(&f->a, &f->b, i, j);
    for (int i = 0; ok && i < count; i++)
        ok = compete(f, &attempts[i]);
    destroy_input(&f->a);
    destroy_input(&f->b);
    bench_buffer_destroy(&f->d);
    free(f->result);
    free(f);
    return ok;
}
