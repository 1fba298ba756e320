/* Many callers at once, while rules change, workspace is trimmed and the process forks. */
#include "tests/dispatcher/fixtures.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLERS = 300, CALLS = 21, M = 7, K = 9, MOST_N = 40 };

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
    for (bool done = !meanwhile; !done; done = finished == CALLERS)
        meanwhile();
    for (int i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(wrong, 0);
}

START_TEST(all_make_the_first_call_at_once)
{
    run_callers(NULL);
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
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
}

static void (*const disturbances[])(void) = { reload_and_trim, fork_and_call };

START_TEST(callers_are_not_disturbed)
{
    void *picky = fixture_plugin("picky");
    config = test_write_file("picky.json", "{\"version\": 1, \"rules\": [{\"use\": \"picky/aligned\"}]}");
    reload_and_trim();
    run_callers(disturbances[_i]);
    ck_assert_int_gt(fixture_counter(picky, "picky_copies"), (intmax_t)CALLERS * CALLS);
}
END_TEST

Suite *threads_suite(void)
{
    Suite *suite = suite_create("threads");
    TCase *tcase = test_case(suite, "threads");
    tcase_add_test(tcase, all_make_the_first_call_at_once);
    test_add_table(tcase, callers_are_not_disturbed, disturbances);
    return suite;
}
