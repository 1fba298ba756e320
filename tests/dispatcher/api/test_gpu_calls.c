/* One-shot calls on a GPU, simulated and real: streams, graphs, contexts, threads, fork and exit. */
#include "bench/support/gpu.h"
#include "core/device/driver.h"
#include "tests/dispatcher/support/fixtures.h"
#include "tests/dispatcher/support/ledger.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define ON_GPU(in, out, m, n, k)                                                                                       \
    {                                                                                                                  \
        GEMMUX_##in, GEMMUX_##out, m, n, k, 1, GEMMUX_DEVICE_CUDA                                                      \
    }

/* A long k invites a split, and an odd m needs packing: both take workspace. So does all on the simulated GPU. */
enum { DEEP, ODD, DEEP_F16, DEEPER, SQUARE };
static const ledger_shape shapes[][5] = {
    [LEDGER_SIMULATED] = { ON_GPU(BF16, F32, 4, 4, 8), ON_GPU(BF16, F32, 7, 3, 4), ON_GPU(F16, F32, 4, 4, 8),
                           ON_GPU(F16, F32, 128, 64, 2), ON_GPU(BF16, F32, 8, 8, 8) },
    [LEDGER_REAL] = { ON_GPU(BF16, F32, 64, 64, 65536), ON_GPU(BF16, F32, 1023, 512, 1024),
                      ON_GPU(F16, F32, 64, 64, 65536), ON_GPU(F16, F32, 256, 256, 262144),
                      ON_GPU(BF16, F32, 2048, 2048, 2048) },
};

static void open_gpu(int which)
{
    ledger_choose_gpu(which);
    test_require(bench_gpu_open());
}

static ledger on_own_stream(const ledger_shape *shape, double a_value)
{
    ledger made;
    void *stream;
    test_require(bench_stream_create(&stream) && ledger_create(&made, shape, a_value, stream));
    return made;
}

START_TEST(streams_do_not_share_workspace)
{
    enum { STREAMS = 12, CALLS = 200 };
    open_gpu(_i);
    for (int shape = DEEP; shape <= ODD; shape++) {
        ledger books[STREAMS];
        for (int s = 0; s < STREAMS; s++)
            books[s] = on_own_stream(&shapes[_i][shape], s + 1);
        for (int call = 0; call < STREAMS * CALLS; call++)
            test_require(ledger_call(&books[call % STREAMS]));
        assert_ok(gemmux_context_trim(NULL));
        for (int s = 0; s < STREAMS; s++)
            test_require(ledger_settle(&books[s]));
    }
}
END_TEST

START_TEST(first_call_is_captured_and_outlives_its_context)
{
    open_gpu(_i);
    ledger larger = on_own_stream(&shapes[_i][DEEPER], 1);
    for (int shape = ODD; shape <= DEEP_F16; shape++) {
        ledger captured = on_own_stream(&shapes[_i][shape], 1);
        void *graph = NULL;
        captured.ctx = larger.ctx = fixture_context((gemmux_context_options){ 0 });
        test_require(ledger_capture(&captured, &graph));
        for (int replay = 0; replay < 3; replay++)
            test_require(ledger_call(&larger) && ledger_set_a(&captured, replay + 2) &&
                         ledger_replay(&captured, graph));
        gemmux_context_destroy(captured.ctx);
        test_require(ledger_replay(&captured, graph) && ledger_settle(&captured) && ledger_settle(&larger));
        bench_graph_destroy(graph);
        assert_ok(gemmux_context_trim(NULL));
    }
}
END_TEST

static void *driver_function(const char *name)
{
    void *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    ck_assert_msg(function, "the driver has no %s", name);
    return function;
}

/* That of a second GPU, or else a second one on the first, whose kernels and memory are as much its own. */
static void *other_context(void)
{
    int (*count_devices)(int *) = driver_function("cuDeviceGetCount");
    int count = 0;
    void *context = NULL;

    ck_assert_int_eq(count_devices(&count), 0);
    if (count > 1)
        ck_assert_int_eq(((int (*)(void **, int))driver_function("cuDevicePrimaryCtxRetain"))(&context, 1), 0);
    else
        ck_assert_int_eq(((int (*)(void **, unsigned, int))driver_function("cuCtxCreate_v2"))(&context, 0, 0), 0);
    return context;
}

START_TEST(one_thread_goes_from_context_to_context)
{
    void *contexts[2], *after = NULL;

    open_gpu(_i);
    int (*get_current)(void **) = driver_function("cuCtxGetCurrent");
    int (*set_current)(void *) = driver_function("cuCtxSetCurrent");
    get_current(&contexts[0]);
    contexts[1] = other_context();
    for (int visit = 0; visit < 3; visit++) {
        ck_assert_int_eq(set_current(contexts[visit % 2]), 0);
        ledger square, deep; /* on the default stream, whose handle is the same in both */
        test_require(ledger_create(&square, &shapes[_i][SQUARE], visit + 1, NULL) &&
                     ledger_create(&deep, &shapes[_i][DEEP], visit + 1, NULL));
        test_require(ledger_call(&square) && ledger_call(&deep) && ledger_settle(&square) && ledger_settle(&deep));
        ck_assert(get_current(&after) == 0 && after == contexts[visit % 2]);
    }
    assert_ok(gemmux_context_trim(NULL));
    ck_assert(get_current(&after) == 0 && after == contexts[0]);
}
END_TEST

static int refusals;

static int refuse_memory(void **memory, size_t size)
{
    (void)memory, (void)size;
    refusals++;
    return GEMMUX_CU_OUT_OF_MEMORY;
}

START_TEST(full_gpu_gets_a_kernel_without_workspace)
{
    open_gpu(_i);
    assert_ok(gemmux_driver_start());
    int (*const allocate)(void **, size_t) = gemmux_cuda.allocate;
    for (int shape = DEEP; shape <= DEEPER; shape++) {
        ledger book = on_own_stream(&shapes[_i][shape], 2);
        void *graph = NULL;
        gemmux_cuda.allocate = refuse_memory;
        test_require(ledger_call(&book) && ledger_capture(&book, &graph) && ledger_replay(&book, graph));
        gemmux_cuda.allocate = allocate;
        test_require(ledger_call(&book) && ledger_settle(&book));
    }
    ck_assert_int_gt(refusals, 0);
}
END_TEST

/* Each matrix is an allocation of its own. The larger shape reaches the tensor cores through the adapter. */
START_TEST(batch_is_given_by_arrays_of_pointers)
{
    enum { BATCH = 3 };
    static const ledger_shape sizes[] = { ON_GPU(BF16, F32, 8, 8, 8), ON_GPU(BF16, F32, 1023, 512, 1024),
                                          ON_GPU(BF16, F32, 2048, 4, 2048) };
    open_gpu(LEDGER_REAL);
    for (const ledger_shape *s = sizes; s < sizes + TEST_COUNT(sizes); s++) {
        ledger books[BATCH];
        void *pointers[3][BATCH];
        bench_buffer arrays;
        for (int i = 0; i < BATCH; i++) {
            test_require(ledger_create(&books[i], s, i + 1, NULL));
            pointers[0][i] = books[i].a.data;
            pointers[1][i] = books[0].b.data;
            pointers[2][i] = books[i].d.data;
            for (int64_t column = 0; column < s->n; column++)
                books[i].owed[column] = (double)(2 * s->k * (i + 1));
        }
        test_require(bench_buffer_create(&arrays, GEMMUX_DEVICE_CUDA, sizeof pointers) &&
                     bench_buffer_write(&arrays, 0, pointers, sizeof pointers, NULL));
        void *(*on_gpu)[BATCH] = (void *)arrays.data;
        for (int call = 0; call < 2; call++)
            assert_ok(gemmux_gemm_pointers(NULL, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, s->in, s->out, s->m, s->n,
                                           s->k, 1, (const void **)on_gpu[0], s->m, (const void **)on_gpu[1], s->k, 1,
                                           on_gpu[2], s->m, BATCH, NULL));
        for (int i = 0; i < BATCH; i++)
            test_require(ledger_settle(&books[i]));
    }
}
END_TEST

/* The threads have no current CUDA context, and pairs of them share a stream. Some need workspace. */
START_TEST(threads_make_the_first_call_at_once)
{
    enum { CALLERS = 300 };
    static const ledger_shape usual[] = { ON_GPU(F64, F64, 4, 4, 2), ON_GPU(F64, F64, 64, 64, 128) };
    static ledger books[CALLERS];
    void *stream = NULL;

    open_gpu(_i);
    for (int t = 0; t < CALLERS; t++)
        test_require((t % 2 || bench_stream_create(&stream)) &&
                     ledger_create(&books[t], t < 8 ? &shapes[_i][t / 2 % 2] : &usual[_i], t + 1, stream));
    test_require(ledger_race(books, CALLERS, 21));
}
END_TEST

START_TEST(stale_tuning_costs_a_warning_and_no_accuracy)
{
    static const char *const rules[] = {
        "\"when\": { \"gpu\": \"Other GPU\" }, \"use\": \"*\", \"tuned\": { \"on\": \"Other GPU\", \"with\": \"0.0.1\" "
        "}",
        "\"use\": \"gone/kernel\"",
    };
    static const ledger_shape cubes[] = { ON_GPU(F32, F32, 4, 4, 4), ON_GPU(F32, F32, 256, 256, 256) };

    open_gpu(_i);
    ledger book = on_own_stream(&cubes[_i], 1);
    for (int i = 0; i < TEST_COUNT(rules); i++) {
        fixture_watch_stderr();
        assert_ok(gemmux_context_load_config(
            NULL, test_write_file("stale.json", test_format("{ \"rules\": [{ %s }] }", rules[i]))));
        test_require(ledger_call(&book) && ledger_settle(&book));
        test_assert_contains(rules[i], fixture_stderr(), "stale.json");
    }
}
END_TEST

static gemmux_status times_three(const float *a, float *c)
{
    static const float b = 3;
    return gemmux_sgemm(NULL, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, 1, 1, 1, 1, a, 1, &b, 1, 0, c, 1, NULL);
}

START_TEST(pointers_decide_the_device)
{
    void *pinned = NULL, *on_gpu = NULL;
    float c = 0;

    open_gpu(_i);
    test_require(bench_gpu_allocate_pinned(sizeof(float), &pinned) && bench_gpu_allocate(sizeof(float), &on_gpu));
    *(float *)pinned = 2;
    assert_ok(times_three(pinned, &c));
    ck_assert(c == 6);
    assert_refused("mixed", times_three(on_gpu, &c), GEMMUX_ERROR_ARGUMENT,
                   "b is in host memory, but a is in device memory");
}
END_TEST

/* Row-major f64 calls of 2 x 3 x 4. Those that are not refused have no product, or add one of all 4. */
static const struct {
    const char *blames;
    gemmux_op op_a;
    int64_t lda, ldb, ldc, stride_c, batch;
} row_major_calls[] = {
    { NULL, GEMMUX_OP_N, 4, 3, 3, 6, 1 },
    { NULL, GEMMUX_OP_T, 2, 3, 3, 6, 1 },
    { NULL, GEMMUX_OP_N, 4, 3, 3, 6, 0 },
    { "lda is 3", GEMMUX_OP_N, 3, 3, 3, 6, 1 },
    { "ldb is 2", GEMMUX_OP_N, 4, 2, 3, 6, 1 },
    { "ldc is 2", GEMMUX_OP_N, 4, 3, 2, 6, 1 },
    { "stride_c is 0", GEMMUX_OP_N, 4, 3, 3, 0, 2 },
};

START_TEST(refused_or_empty_call_leaves_c_alone)
{
    static const ledger_shape transposed = ON_GPU(F64, F64, 3, 2, 4);
    ledger book;

    open_gpu(_i);
    test_require(ledger_create(&book, &transposed, 1, NULL));
    for (int i = 0; i < TEST_COUNT(row_major_calls); i++) {
        const __typeof__(*row_major_calls) *row = &row_major_calls[i];
        const gemmux_status status =
            gemmux_dgemm_batched(NULL, GEMMUX_ROW_MAJOR, row->op_a, GEMMUX_OP_N, 2, 3, 4, 1,
                                 (const double *)book.b.data, row->lda, 0, (const double *)book.a.data, row->ldb, 0, 1,
                                 (double *)book.d.data, row->ldc, row->stride_c, row->batch, NULL);
        if (row->blames)
            assert_refused(row->blames, status, GEMMUX_ERROR_ARGUMENT, row->blames);
        else
            assert_ok(status);
        book.owed[0] = book.owed[1] = row->blames ? 0 : (double)(4 * row->batch);
        test_require(ledger_settle(&book));
    }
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
    static const ledger_shape shape = { GEMMUX_F32, GEMMUX_F32, 256, 256, 256, 1, GEMMUX_DEVICE_CPU };
    ledger book;
    const bool right = ledger_create(&book, &shape, 2, NULL) && ledger_call(&book) && ledger_settle(&book);
    ledger_destroy(&book);
    return right;
}

START_TEST(fork_works_before_and_after_cuda_starts)
{
    ledger_choose_gpu(_i);
    test_require(multiplies_on_the_cpu());
    expect_success_in_child(bench_gpu_open); /* which it could not if that call had started CUDA */
    test_require(bench_gpu_open());
    ledger book = on_own_stream(&shapes[_i][DEEP], 1);
    test_require(ledger_call(&book));
    expect_success_in_child(multiplies_on_the_cpu);
    test_require(ledger_settle(&book));
}
END_TEST

static pthread_barrier_t meeting;
static ledger held_up;

/* The library calls this with a stream's workspace locked. */
static void *allocate_after_fork(void *user, uint64_t size, void *stream)
{
    void *memory = NULL;
    (void)user, (void)stream;
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return bench_gpu_allocate(size, &memory) ? memory : NULL;
}

static void release(void *user, void *memory)
{
    (void)user;
    bench_gpu_free(memory);
}

static void *call_and_settle(void *book)
{
    return bench_gpu_open() && ledger_call(book) && ledger_settle(book) ? book : NULL;
}

static bool trims_and_destroys(void)
{
    alarm(20);
    const bool trimmed = gemmux_context_trim(held_up.ctx) == GEMMUX_OK;
    gemmux_context_destroy(held_up.ctx);
    return trimmed;
}

START_TEST(child_does_not_wait_for_a_call_that_its_parent_was_making)
{
    pthread_t thread;
    void *settled = NULL;

    open_gpu(_i);
    held_up = on_own_stream(&shapes[_i][ODD], 1);
    held_up.ctx = fixture_context((gemmux_context_options){ .allocate = allocate_after_fork, .release = release });
    pthread_barrier_init(&meeting, NULL, 2);
    ck_assert(pthread_create(&thread, NULL, call_and_settle, &held_up) == 0);
    pthread_barrier_wait(&meeting);
    expect_success_in_child(trims_and_destroys);
    pthread_barrier_wait(&meeting);
    ck_assert(pthread_join(thread, &settled) == 0 && settled);
}
END_TEST

static gemmux_context *context_at_exit;
static gemmux_plan *plan_at_exit;

static void clean_up_at_exit(void)
{
    gemmux_plan_destroy(plan_at_exit);
    gemmux_context_destroy(context_at_exit);
    if (!multiplies_on_the_cpu() || lseek(STDERR_FILENO, 0, SEEK_END) != 0)
        _exit(1);
}

/* Registered first, the handler runs after CUDA's own. A crash there, or a word on stderr, fails the test. */
START_TEST(handles_can_be_destroyed_after_cuda_has_ended)
{
    gemmux_problem problem = fixture_problem(256, 256, 256);

    atexit(clean_up_at_exit);
    fixture_watch_stderr();
    open_gpu(_i);
    ledger book = on_own_stream(&shapes[_i][ODD], 1);
    book.ctx = context_at_exit = fixture_context((gemmux_context_options){ 0 });
    problem.device = GEMMUX_DEVICE_CUDA;
    assert_ok(gemmux_plan_create(book.ctx, &problem, &plan_at_exit));
    test_require(ledger_call(&book) && ledger_settle(&book));
}
END_TEST

static void *call_until_exit(void *book)
{
    for (bench_gpu_open();;)
        ledger_call(book);
    return NULL;
}

START_TEST(process_exits_while_threads_are_calling)
{
    static ledger books[4];
    pthread_t thread;
    setenv("STAGED_SLOW_EXIT", "1", 1);
    open_gpu(_i);
    for (int i = 0; i < TEST_COUNT(books); i++) {
        books[i] = on_own_stream(&shapes[_i][i % 2 ? ODD : DEEP], 1);
        test_require(ledger_call(&books[i]));
        ck_assert_int_eq(pthread_create(&thread, NULL, call_until_exit, &books[i]), 0);
    }
    usleep(20000);
}
END_TEST

typedef struct captured_product {
    void *stream;
    float *a, *d;
} captured_product;

enum { SIDE = 64, SIDE_BYTES = sizeof(float) * SIDE * SIDE };

/* D = (A A) A, with the first product in memory that the graph allocates. */
static bool enqueue_through_graph_memory(void *user)
{
    const captured_product *made = user;
    float *square = NULL;
    return ((int (*)(float **, size_t, void *))driver_function("cuMemAllocAsync"))(&square, SIDE_BYTES, made->stream) ==
               0 &&
           bench_ok(gemmux_sgemm(NULL, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, SIDE, SIDE, SIDE, 1, made->a, SIDE,
                                 made->a, SIDE, 0, square, SIDE, made->stream)) &&
           bench_ok(gemmux_sgemm(NULL, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, SIDE, SIDE, SIDE, 1, square, SIDE,
                                 made->a, SIDE, 0, made->d, SIDE, made->stream)) &&
           ((int (*)(float *, void *))driver_function("cuMemFreeAsync"))(square, made->stream) == 0;
}

START_TEST(memory_that_a_graph_allocates_is_an_operand)
{
    captured_product made;
    void *graph = NULL;
    float *values = fixture_floats((int64_t)SIDE * SIDE, 1);
    open_gpu(LEDGER_REAL);
    test_require(bench_stream_create(&made.stream) && bench_gpu_allocate(SIDE_BYTES, (void **)&made.a) &&
                 bench_gpu_allocate(SIDE_BYTES, (void **)&made.d) &&
                 bench_gpu_copy(made.a, values, SIDE_BYTES, made.stream));
    test_require(bench_graph_capture(made.stream, enqueue_through_graph_memory, &made, &graph) &&
                 bench_graph_launch(graph, made.stream) && bench_gpu_copy(values, made.d, SIDE_BYTES, made.stream) &&
                 bench_stream_wait(made.stream));
    fixture_expect_all("cube", values, (int64_t)SIDE * SIDE, SIDE * SIDE);
}
END_TEST

START_TEST(few_multiprocessors_give_the_same_results)
{
    static const int counts[] = { 1, 3, 16, 32 };
    open_gpu(_i);
    for (int shape = DEEP; shape <= SQUARE; shape++) {
        ledger book = on_own_stream(&shapes[_i][shape], 1);
        for (int i = 0; i < TEST_COUNT(counts); i++) {
            book.ctx = fixture_context((gemmux_context_options){ .multiprocessors = counts[i] });
            test_require(ledger_call(&book) && ledger_settle(&book));
            gemmux_context_destroy(book.ctx);
        }
        ledger_destroy(&book);
    }
}
END_TEST

Suite *gpu_calls_suite(void)
{
    Suite *suite = suite_create("gpu_calls");
    TCase *tcase = test_case(suite, "gpu_calls");
    ledger_add_test(tcase, streams_do_not_share_workspace);
    ledger_add_test(tcase, first_call_is_captured_and_outlives_its_context);
    ledger_add_test(tcase, one_thread_goes_from_context_to_context);
    ledger_add_test(tcase, full_gpu_gets_a_kernel_without_workspace);
    test_add_gpu(tcase, batch_is_given_by_arrays_of_pointers);
    ledger_add_test(test_case(suite, "threads"), threads_make_the_first_call_at_once);
    ledger_add_test(tcase, stale_tuning_costs_a_warning_and_no_accuracy);
    ledger_add_test(tcase, pointers_decide_the_device);
    ledger_add_test(tcase, refused_or_empty_call_leaves_c_alone);
    ledger_add_test(test_case_unsanitized(suite, "exit"), process_exits_while_threads_are_calling);
    test_add_gpu(tcase, memory_that_a_graph_allocates_is_an_operand);
    ledger_add_test(tcase, few_multiprocessors_give_the_same_results);
    TCase *forks = test_case_unsanitized(suite, "forks");
    tcase_add_loop_test(forks, child_does_not_wait_for_a_call_that_its_parent_was_making, LEDGER_SIMULATED,
                        LEDGER_SIMULATED + 1);
    ledger_add_test(forks, fork_works_before_and_after_cuda_starts);
    ledger_add_test(tcase, handles_can_be_destroyed_after_cuda_has_ended);
    return suite;
}
