#include "tests/dispatcher/support/ledger.h"

#include "bench/support/gpu.h"
#include "plugins/common/numeric/element.h"
#include "tests/dispatcher/support/fixtures.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

static bool fill(const ledger *book, const bench_buffer *buffer, double value)
{
    char *bytes = bench_allocate(buffer->size, 1);

    if (!bytes)
        return false;
    gemmux_store_f64(book->shape.in, bytes, 0, value);
    for (size_t done = (size_t)gemmux_type_size(book->shape.in); done < buffer->size; done *= 2)
        memcpy(bytes + done, bytes, done < buffer->size - done ? done : buffer->size - done);
    const bool ok = bench_buffer_write(buffer, 0, bytes, buffer->size, book->stream);
    free(bytes);
    return ok;
}

static bool clear(ledger *book)
{
    memset(book->owed, 0, (size_t)book->shape.n * sizeof *book->owed);
    return bench_memory_fill(book->shape.device, book->d.data, 0, book->d.size, book->stream);
}

bool ledger_set_a(ledger *book, double a_value)
{
    book->a_value = a_value;
    return fill(book, &book->a, a_value);
}

bool ledger_create(ledger *made, const ledger_shape *shape, double a_value, void *stream)
{
    const int64_t in = gemmux_type_size(shape->in) * shape->batches,
                  out = gemmux_type_size(shape->out) * shape->batches;

    *made = (ledger){ .columns = shape->n, .alpha = 1, .shape = *shape, .stream = stream };
    made->owed = bench_allocate((size_t)shape->n, sizeof *made->owed);
    return made->owed && bench_buffer_create(&made->a, shape->device, (size_t)(shape->m * shape->k * in)) &&
           bench_buffer_create(&made->b, shape->device, (size_t)(shape->k * shape->n * in)) &&
           bench_buffer_create(&made->d, shape->device, (size_t)(shape->m * shape->n * out)) && clear(made) &&
           fill(made, &made->b, 1) && ledger_set_a(made, a_value);
}

void ledger_destroy(ledger *book)
{
    bench_buffer_destroy(&book->a);
    bench_buffer_destroy(&book->b);
    bench_buffer_destroy(&book->d);
    free(book->owed);
}

static bool enqueue(void *user)
{
    const ledger *book = user;
    const ledger_shape *s = &book->shape;

    return bench_ok(gemmux_gemm_batched(book->ctx, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, s->in, s->out, s->m,
                                        book->columns, s->k, book->alpha, book->a.data, s->m, s->m * s->k, book->b.data,
                                        s->k, s->k * s->n, 1, book->d.data, s->m, s->m * s->n, s->batches,
                                        s->device == GEMMUX_DEVICE_CUDA ? book->stream : NULL));
}

static bool enter(ledger *book)
{
    for (int64_t column = 0; column < book->columns; column++)
        book->owed[column] += book->alpha * book->a_value * (double)book->shape.k;
    return true;
}

bool ledger_call(ledger *book)
{
    return enqueue(book) && enter(book);
}

bool ledger_capture(ledger *book, void **graph)
{
    return bench_graph_capture(book->stream, enqueue, book, graph);
}

bool ledger_replay(ledger *book, void *graph)
{
    return bench_graph_launch(graph, book->stream) && enter(book);
}

bool ledger_settle(ledger *book)
{
    const ledger_shape *s = &book->shape;
    char *d = bench_allocate(book->d.size, 1);
    bool ok = d && bench_buffer_read(&book->d, 0, d, book->d.size, book->stream);

    for (int64_t line = 0; ok && line < s->n * s->batches; line++) {
        const double owed = book->owed[line % s->n];
        for (int64_t i = line * s->m; ok && i < (line + 1) * s->m; i++)
            ok = gemmux_load_f64(s->out, d, i) == owed ||
                 bench_fail("%s %" PRId64 "x%" PRId64 "x%" PRId64 ": element %" PRId64 " is %.17g, not %.17g",
                            gemmux_type_name(s->in), s->m, s->n, s->k, i, gemmux_load_f64(s->out, d, i), owed);
    }
    free(d);
    return ok && clear(book);
}

typedef struct racer {
    pthread_t thread;
    pthread_barrier_t *start;
    ledger *book;
    int calls;
} racer;

static void *race(void *user)
{
    const racer *me = user;

    pthread_barrier_wait(me->start);
    for (int call = 0; call < me->calls; call++)
        if (!ledger_call(me->book))
            return strdup(bench_error());
    return NULL;
}

bool ledger_race(ledger *books, int count, int calls)
{
    racer *racers = bench_allocate((size_t)count, sizeof *racers);
    pthread_barrier_t start;
    bool ok = true;

    pthread_barrier_init(&start, NULL, (unsigned)count);
    for (int i = 0; i < count; i++) {
        if (racers)
            racers[i] = (racer){ .start = &start, .book = &books[i], .calls = calls };
        if (!racers || pthread_create(&racers[i].thread, NULL, race, &racers[i]) != 0)
            abort(); /* the others would wait for ever */
    }
    for (int i = 0; i < count; i++) {
        void *failure = NULL;
        pthread_join(racers[i].thread, &failure);
        ok = ok && (failure ? bench_fail("%s", (char *)failure) : ledger_settle(&books[i]));
    }
    free(racers);
    return ok;
}

void ledger_add_test(TCase *tcase, const TTest *test)
{
    test_add_also_on_gpu(tcase, test, LEDGER_SIMULATED, LEDGER_REAL);
}

const char *ledger_choose_gpu(int which)
{
    if (which == LEDGER_REAL)
        return "[\"tensorop_sm80\", \"simt\"]";
    ck_assert_ptr_nonnull(dlopen(test_build_path("tests/doubles/simulated_gpu.so"), RTLD_NOW));
    setenv("GEMMUX_CONFIG", test_write_file("staged.json", "{ \"rules\": [{ \"use\": \"staged\" }] }"), 1);
    fixture_plugin("staged");
    return "\"staged/one_step\"";
}
