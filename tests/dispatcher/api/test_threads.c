/* Many callers at once, while rules change, workspace is trimmed and the process forks. */
#include "tests/dispatcher/support/fixtures.h"
#include "tests/dispatcher/support/ledger.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLERS = 300, CALLS = 21, M = 7, K = 9, MOST_N = 40 };

/* A sanitizer makes the kernels a hundred times slower, so it gets smaller products. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SIZE(full) ((full) / 8)
#else
#define SIZE(full) (full)
#endif

static pthread_barrier_t start;
static atomic_int callers, finished, wrong;

/* Unaligned, so that a choosy kernel needs workspace for it. */
static bool multiplies_right(float value, int64_t n)
{
    float a[M * K], b[K * MOST_N], c[M * MOST_N];
    for (int i = 0; i < K * MOST_N; i++) {
        a[i % (M * K)] = value;
        b[i] = 1;
    }
    bool right = gemmux_sgemm(NULL, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, M, n, K, 1, a, M, b, K, 0, c, M,
                              NULL) == GEMMUX_OK;
    for (int i = 0; i < M * n && right; i++)
        right = c[i] == K * value;
    return right;
}

static void *call(void *unused)
{
    const int number = callers++;
    pthread_barrier_wait(&start);
    for (int i = 0; i < CALLS; i++)
        wrong += !multiplies_right((float)number, 1 + (number + i / 3) % MOST_N);
    finished++;
    return unused;
}

static void run_callers(void (*meanwhile)(void))
{
    pthread_t threads[CALLERS];
    pthread_barrier_init(&start, NULL, CALLERS);
    for (int i = 0; i < CALLERS; i++)
        ck_assert(pthread_create(&threads[i], NULL, call, NULL) == 0);
    do
        meanwhile();
    while (finished < CALLERS);
    for (int i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(wrong, 0);
}

START_TEST(all_make_the_first_call_at_once)
{
    static const ledger_shape shape = { GEMMUX_F64, GEMMUX_F64, SIZE(64), SIZE(64), SIZE(128), 1, GEMMUX_DEVICE_CPU };
    static ledger books[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        test_require(ledger_create(&books[i], &shape, i + 1, NULL));
    test_require(ledger_race(books, CALLERS, CALLS));
}
END_TEST

START_TEST(callers_share_the_workers)
{
    static const ledger_shape shape = { GEMMUX_F32, GEMMUX_F32, 192, 192, 96, 1, GEMMUX_DEVICE_CPU };
    gemmux_context *ctx = fixture_context((gemmux_context_options){ .threads = 4 });
    ledger books[3];
    for (int i = 0; i < TEST_COUNT(books); i++) {
        test_require(ledger_create(&books[i], &shape, i + 1, NULL));
        books[i].ctx = ctx;
    }
    test_require(ledger_race(books, TEST_COUNT(books), 2));
}
END_TEST

START_TEST(both_sides_of_a_fork_go_on_with_several_threads)
{
    static const ledger_shape shape = { GEMMUX_F64, GEMMUX_F64, 512, 512, 512, 1, GEMMUX_DEVICE_CPU };
    ledger book;
    int status = -1;
    test_require(ledger_create(&book, &shape, 3, NULL));
    book.ctx = fixture_context((gemmux_context_options){ .threads = 4 });
    test_require(ledger_call(&book));
    const pid_t child = fork();
    const bool right = ledger_call(&book) && ledger_settle(&book);
    if (child == 0)
        _exit(!right);
    test_require(right);
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
}
END_TEST

static const char *config;

static void reload_and_trim(void)
{
    assert_ok(gemmux_context_load_config(NULL, config));
    assert_ok(gemmux_context_trim(NULL));
}

static void fork_and_call(void)
{
    int status = -1;
    const pid_t child = fork();
    if (child == 0)
        _exit(!multiplies_right(2, MOST_N) || gemmux_context_trim(NULL) != GEMMUX_OK);
    ck_assert_msg(waitpid(child, &status, 0) == child && status == 0, "child %d ended with %#x", child, status);
}

enum { RELOADS, FORKS };
static void (*const disturbances[])(void) = { [RELOADS] = reload_and_trim, [FORKS] = fork_and_call };

START_TEST(callers_are_not_disturbed)
{
    void *picky = fixture_plugin("picky");
    config = test_write_file("picky.json", "{\"version\": 1, \"rules\": [{\"use\": \"picky/aligned\"}]}");
    reload_and_trim();
    run_callers(disturbances[_i]);
    ck_assert_int_gt(fixture_counter(picky, "picky_copies"), (intmax_t)CALLERS * CALLS);
}
END_TEST

static void *reload_until_finished(void *path)
{
    while (finished == 0)
        wrong += gemmux_context_load_config(NULL, path) != GEMMUX_OK;
    return NULL;
}

/* Some forks come while the other thread is parsing. */
START_TEST(child_reads_rules_while_its_parent_was_reading_some)
{
    enum { RULES = 256, FORKS_TRIED = 40 };
    const char *rules = "";
    pthread_t thread;
    for (int i = 0; i < RULES; i++)
        rules = test_format("%s{\"use\": \"cpu\"},", rules);
    const char *path = test_write_file("many.json", test_format("{\"rules\": [%s]}", rules));
    ck_assert(pthread_create(&thread, NULL, reload_until_finished, (void *)path) == 0);
    for (int i = 0; i < FORKS_TRIED; i++) {
        int status = -1;
        const pid_t child = fork();
        if (child == 0)
            _exit(gemmux_context_load_config(NULL, path));
        ck_assert(waitpid(child, &status, 0) == child && status == 0);
    }
    finished = 1;
    ck_assert(pthread_join(thread, NULL) == 0 && wrong == 0);
}
END_TEST

Suite *threads_suite(void)
{
    Suite *suite = suite_create("threads");
    TCase *tcase = test_case(suite, "threads"), *forks = test_case_unsanitized(suite, "forks");
    tcase_add_test(tcase, all_make_the_first_call_at_once);
    tcase_add_test(tcase, callers_share_the_workers);
    tcase_add_test(forks, child_reads_rules_while_its_parent_was_reading_some);
    tcase_add_test(forks, both_sides_of_a_fork_go_on_with_several_threads);
    tcase_add_loop_test(tcase, callers_are_not_disturbed, RELOADS, FORKS);
    tcase_add_loop_test(forks, callers_are_not_disturbed, FORKS, FORKS + 1);
    return suite;
}
