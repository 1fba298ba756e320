/* One-shot calls on a real GPU: streams, graphs, threads and fork. */
#include "bench/buffer.h"
#include "bench/gpu.h"
#include "plugins/common/element.h"
#include "tests/dispatcher/fixtures.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define assert_gpu(call) ck_assert_msg(call, "%s: %s", #call, bench_error())

/* bf16 in and f32 out, with A all one value and B all ones. A long k invites a split, and an odd m needs packing: both
 * take workspace. */
typedef struct product {
    int64_t m, n, k;
    bench_buffer a, b, d;
    gemmux_context *ctx;
    void *stream;
} product;

static const int64_t shapes[][3] = { { 64, 64, 65536 }, { 1023, 512, 1024 } };

static void fill(const bench_buffer *buffer, float value, void *stream)
{
    uint16_t *values = malloc(buffer->size);
    for (size_t i = 0; i < buffer->size / sizeof *values; i++)
        values[i] = gemmux_f32_to_bf16(value);
    assert_gpu(bench_buffer_write(buffer, 0, values, buffer->size, stream));
    free(values);
}

static product product_of(const int64_t *shape, float a_value)
{
    product made = { .m = shape[0], .n = shape[1], .k = shape[2] };
    assert_gpu(bench_gpu_open() && bench_stream_create(&made.stream));
    assert_gpu(bench_buffer_create(&made.a, GEMMUX_DEVICE_CUDA, (size_t)(made.m * made.k * 2)));
    assert_gpu(bench_buffer_create(&made.b, GEMMUX_DEVICE_CUDA, (size_t)(made.k * made.n * 2)));
    assert_gpu(bench_buffer_create(&made.d, GEMMUX_DEVICE_CUDA, (size_t)(made.m * made.n * 4)));
    fill(&made.a, a_value, made.stream);
    fill(&made.b, 1, made.stream);
    fill(&made.d, 0, made.stream);
    return made;
}

/* Adds to D, so that every call of many counts. */
static bool enqueue(void *user)
{
    const product *p = user;
    return gemmux_gemm(p->ctx, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, GEMMUX_BF16, GEMMUX_F32, p->m, p->n, p->k, 1,
                       p->a.data, p->m, p->b.data, p->k, 1, p->d.data, p->m, p->stream) == GEMMUX_OK;
}

static void expect(const char *what, const product *p, float times_k)
{
    float *values = fixture_floats(p->m * p->n, 0);
    assert_gpu(bench_buffer_read(&p->d, 0, values, p->d.size, p->stream));
    fixture_expect_all(what, values, p->m * p->n, times_k * (float)p->k);
    free(values);
}

START_TEST(streams_do_not_share_workspace)
{
    enum { STREAMS = 12, CALLS = 20 };
    for (int shape = 0; shape < TEST_COUNT(shapes); shape++) {
        product products[STREAMS];
        for (int s = 0; s < STREAMS; s++)
            products[s] = product_of(shapes[shape], (float)(s + 1));
        for (int call = 0; call < STREAMS * CALLS; call++)
            ck_assert_msg(enqueue(&products[call % STREAMS]), "%s", gemmux_last_error());
        assert_ok(gemmux_context_trim(NULL));
        for (int s = 0; s < STREAMS; s++)
            expect("a stream", &products[s], (float)(CALLS * (s + 1)));
    }
}
END_TEST

START_TEST(first_call_is_captured_and_outlives_its_context)
{
    for (int shape = 0; shape < TEST_COUNT(shapes); shape++) {
        product captured = product_of(shapes[shape], 1), larger = product_of((const int64_t[]){ 255, 256, 65536 }, 1);
        void *graph = NULL;
        captured.ctx = larger.ctx = fixture_context((gemmux_context_options){ 0 });
        ck_assert_msg(bench_graph_capture(captured.stream, enqueue, &captured, &graph), "%s; %s", bench_error(),
                      gemmux_last_error());
        fill(&captured.a, 2, captured.stream);
        for (int replay = 0; replay < 3; replay++) {
            ck_assert_msg(enqueue(&larger), "%s", gemmux_last_error());
            assert_gpu(bench_graph_launch(graph, captured.stream));
        }
        gemmux_context_destroy(captured.ctx);
        assert_gpu(bench_graph_launch(graph, captured.stream));
        expect("the replays", &captured, 8);
        expect("beside the graph", &larger, 3);
        bench_graph_destroy(graph);
        assert_ok(gemmux_context_trim(NULL));
    }
}
END_TEST

/* Each matrix is an allocation of its own. The larger shape reaches the tensor cores through the adapter. */
START_TEST(batch_is_given_by_arrays_of_pointers)
{
    enum { BATCH = 3 };
    static const int64_t sizes[][3] = { { 8, 8, 8 }, { 1023, 512, 1024 }, { 2048, 4, 2048 } };
    for (int shape = 0; shape < TEST_COUNT(sizes); shape++) {
        product products[BATCH];
        void *pointers[3][BATCH];
        bench_buffer arrays;
        for (int i = 0; i < BATCH; i++) {
            products[i] = product_of(sizes[shape], (float)(i + 1));
            products[i].stream = products[0].stream;
            pointers[0][i] = products[i].a.data;
            pointers[1][i] = products[0].b.data;
            pointers[2][i] = products[i].d.data;
        }
        const product *p = &products[0];
        assert_gpu(bench_buffer_create(&arrays, GEMMUX_DEVICE_CUDA, sizeof pointers) &&
                   bench_buffer_write(&arrays, 0, pointers, sizeof pointers, p->stream));
        void *(*on_gpu)[BATCH] = (void *)arrays.data;
        for (int call = 0; call < 2; call++)
            assert_ok(gemmux_gemm_pointers(NULL, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, GEMMUX_BF16, GEMMUX_F32,
                                           p->m, p->n, p->k, 1, (const void **)on_gpu[0], p->m,
                                           (const void **)on_gpu[1], p->k, 1, on_gpu[2], p->m, BATCH, p->stream));
        for (int i = 0; i < BATCH; i++)
            expect("a matrix of the batch", &products[i], (float)(2 * (i + 1)));
    }
}
END_TEST

enum { CALLS_PER_THREAD = 10 };

static void *call_repeatedly(void *user)
{
    for (int call = 0; call < CALLS_PER_THREAD; call++)
        if (!enqueue(user))
            return strdup(gemmux_last_error());
    return NULL;
}

/* The new threads have no current CUDA context, and pairs of them share a stream. */
START_TEST(threads_call_at_once)
{
    enum { THREADS = 8 };
    product products[THREADS];
    pthread_t threads[THREADS];
    for (int t = 0; t < THREADS; t++) {
        products[t] = product_of(shapes[t / 2 % 2], (float)(t + 1));
        products[t].stream = products[t - t % 2].stream;
    }
    for (int t = 0; t < THREADS; t++)
        ck_assert(pthread_create(&threads[t], NULL, call_repeatedly, &products[t]) == 0);
    for (int t = 0; t < THREADS; t++) {
        void *failure = NULL;
        pthread_join(threads[t], &failure);
        ck_assert_msg(!failure, "%s", (char *)failure);
    }
    for (int t = 0; t < THREADS; t++)
        expect("a thread", &products[t], (float)(CALLS_PER_THREAD * (t + 1)));
}
END_TEST

static gemmux_status two_by_three(const float *a, float *c)
{
    static const float b = 3;
    return gemmux_sgemm(NULL, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, 1, 1, 1, 1, a, 1, &b, 1, 0, c, 1, NULL);
}

START_TEST(pointers_decide_the_device)
{
    const product on_gpu = product_of(shapes[0], 1);
    void *pinned = NULL;
    assert_gpu(bench_gpu_allocate_pinned(sizeof(float), &pinned));
    float c = 0;
    *(float *)pinned = 2;
    assert_ok(two_by_three(pinned, &c));
    ck_assert(c == 6);
    assert_refused("mixed", two_by_three((const float *)on_gpu.a.data, &c), GEMMUX_ERROR_ARGUMENT,
                   "b is in host memory, but a is in device memory");
}
END_TEST

static void expect_success_in_child(bool (*body)(void))
{
    int status = -1;
    const pid_t child = fork();
    if (child == 0)
        _exit(!body());
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
}

static bool multiplies_on_the_cpu(void)
{
    float c = 0;
    return two_by_three(&(float){ 2 }, &c) == GEMMUX_OK && c == 6;
}

START_TEST(fork_works_before_and_after_cuda_starts)
{
    ck_assert(multiplies_on_the_cpu());
    expect_success_in_child(bench_gpu_open); /* which it could not if that call had started CUDA */
    product p = product_of(shapes[0], 1);
    ck_assert_msg(enqueue(&p), "%s", gemmux_last_error());
    expect_success_in_child(multiplies_on_the_cpu);
    expect("the parent", &p, 1);
}
END_TEST

static gemmux_context *destroyed_at_exit;

static void destroy_at_exit(void)
{
    gemmux_context_destroy(destroyed_at_exit);
    if (!multiplies_on_the_cpu())
        _exit(1);
}

/* Registered first, the handler runs after CUDA's own. A crash there fails the test. */
START_TEST(context_can_be_destroyed_after_cuda_has_ended)
{
    atexit(destroy_at_exit);
    product p = product_of(shapes[1], 1);
    p.ctx = destroyed_at_exit = fixture_context((gemmux_context_options){ 0 });
    ck_assert_msg(enqueue(&p), "%s", gemmux_last_error());
    expect("before the exit", &p, 1);
}
END_TEST

Suite *gpu_calls_suite(void)
{
    Suite *suite = suite_create("gpu_calls");
    TCase *tcase = test_case(suite, "gpu_calls");
    test_add_gpu(tcase, streams_do_not_share_workspace);
    test_add_gpu(tcase, first_call_is_captured_and_outlives_its_context);
    test_add_gpu(tcase, batch_is_given_by_arrays_of_pointers);
    test_add_gpu(tcase, threads_call_at_once);
    test_add_gpu(tcase, pointers_decide_the_device);
    test_add_gpu(tcase, fork_works_before_and_after_cuda_starts);
    test_add_gpu(tcase, context_can_be_destroyed_after_cuda_has_ended);
    return suite;
}
