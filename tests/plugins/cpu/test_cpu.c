/* What conformance does not reach: sizes past the cache blocks, the count of threads, and the life of the process. */
#include "plugins/common/numeric/element.h"
#include "tests/support/support.h"

#include <gemmux/gemmux.h>
#include <gemmux/inspect.h>

#include <fenv.h>
#include <glob.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const kernels[] = { "cpu/avx512", "cpu/avx2", "cpu/portable" };

typedef struct shape {
    const char *name;
    gemmux_type type;
    gemmux_op op_a, op_b;
    int64_t m, n, k;
} shape;

#define N GEMMUX_OP_N
#define T GEMMUX_OP_T

static const shape shapes[] = {
    { "several slices of A and of k", GEMMUX_F32, N, N, 1001, 37, 530 },
    { "both transposed", GEMMUX_F64, T, T, 301, 53, 530 },
    { "several blocks of B", GEMMUX_F32, N, T, 21, 4200, 70 },
    { "B in place with few threads only", GEMMUX_F64, N, N, 200, 100, 300 },
    { "complex", GEMMUX_C32, T, N, 260, 41, 270 },
    { "double complex", GEMMUX_C64, N, T, 130, 41, 270 },
    { "several blocks of sums", GEMMUX_BF16, N, N, 790, 780, 9 },
    { "sums kept over slices of k", GEMMUX_F16, T, N, 500, 30, 530 },
    { "a long column", GEMMUX_F32, N, N, 4201, 1, 131 },
    { "a deep column", GEMMUX_F64, T, N, 75, 1, 8301 },
    { "a long row", GEMMUX_F32, N, N, 1, 4201, 131 },
    { "a deep row", GEMMUX_F32, T, T, 1, 75, 8301 },
    { "a complex column", GEMMUX_C64, N, N, 1101, 1, 77 },
    { "a complex column by rows", GEMMUX_C32, T, N, 75, 1, 4203 },
    { "a shallow column", GEMMUX_F64, N, N, 5003, 1, 11 },
    { "a shallow column by rows", GEMMUX_F32, T, N, 5003, 1, 3 },
    { "tiny", GEMMUX_F64, N, N, 3, 3, 3 },
    { "tiny and transposed", GEMMUX_F32, N, T, 11, 10, 12 },
    { "one element", GEMMUX_F32, N, N, 1, 1, 1 },
    { "small", GEMMUX_F64, N, T, 7, 13, 5 },
    { "small and transposed", GEMMUX_F32, T, N, 50, 10, 50 },
    { "both in place", GEMMUX_F32, N, N, 16, 7, 5 },
};

static int parts_of(const shape *shape)
{
    return 1 + gemmux_type_is_complex(shape->type);
}

/* Multiples of `unit` from -2 to 2 times it, which end where an unmapped page starts. */
static void *make_matrix(const shape *shape, int64_t elements, double unit, unsigned seed)
{
    const size_t page = sysconf(_SC_PAGESIZE), bytes = elements * gemmux_type_size(shape->type);
    const size_t mapped = (bytes + page - 1) / page * page;
    char *memory = mmap(NULL, mapped + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    ck_assert(memory != MAP_FAILED && mprotect(memory + mapped, page, PROT_NONE) == 0);
    memory += mapped - bytes;
    for (int64_t i = 0; i < elements * parts_of(shape); i++)
        gemmux_store_f64(gemmux_type_real(shape->type), memory, i, (rand_r(&seed) % 5 - 2) * unit);
    return memory;
}

static gemmux_context *make_context(const char *kernel, int threads)
{
    const gemmux_context_options options = {
        .struct_size = sizeof options, .device = GEMMUX_DEVICE_CPU, .threads = threads, .kernel = kernel
    };
    gemmux_context *ctx;
    ck_assert_msg(gemmux_context_create(&options, &ctx) == GEMMUX_OK, "%s", gemmux_last_error());
    return ctx;
}

/* A B + 2 C, for the C of seed 3. */
static void *multiply(const shape *shape, const char *kernel, int threads, const void *a, const void *b)
{
    gemmux_context *ctx = make_context(kernel, threads);
    void *c = make_matrix(shape, shape->m * shape->n, 1, 3);
    const gemmux_status status = gemmux_gemm(ctx, GEMMUX_COL_MAJOR, shape->op_a, shape->op_b, shape->type, shape->type,
                                             shape->m, shape->n, shape->k, 1, a, shape->op_a == N ? shape->m : shape->k,
                                             b, shape->op_b == N ? shape->k : shape->n, 2, c, shape->m, NULL);
    ck_assert_msg(status == GEMMUX_OK, "%s: %s", shape->name, gemmux_last_error());
    gemmux_context_destroy(ctx);
    return c;
}

static bool runs_here(const char *kernel)
{
    const gemmux_operand one = { .type = GEMMUX_F32 };
    const gemmux_problem problem = {
        .struct_size = sizeof problem, .device = GEMMUX_DEVICE_CPU, .m = 1, .n = 1, .k = 1, .a = one, .b = one, .d = one
    };
    const gemmux_plan_options options = { .struct_size = sizeof options, .kernel = kernel };
    gemmux_plan *plan;
    const bool runs = gemmux_plan_create_with(NULL, &problem, &options, &plan) == GEMMUX_OK;
    gemmux_plan_destroy(plan);
    ck_assert_msg(runs || strcmp(kernel, "cpu/portable") != 0, "%s", gemmux_last_error());
    return runs;
}

static gemmux_scalar element(const shape *shape, const void *matrix, int64_t index)
{
    const gemmux_type part = gemmux_type_real(shape->type);
    if (parts_of(shape) == 1)
        return (gemmux_scalar){ gemmux_load_f64(part, matrix, index), 0 };
    return (gemmux_scalar){ gemmux_load_f64(part, matrix, 2 * index), gemmux_load_f64(part, matrix, 2 * index + 1) };
}

static void *multiply_slowly(const shape *shape, const void *a, const void *b)
{
    void *c = make_matrix(shape, shape->m * shape->n, 1, 3);
    for (int64_t index = 0; index < shape->m * shape->n; index++) {
        const int64_t i = index % shape->m, j = index / shape->m;
        double sum[] = { 2 * element(shape, c, index).real, 2 * element(shape, c, index).imag };
        for (int64_t p = 0; p < shape->k; p++) {
            const gemmux_scalar x = element(shape, a, shape->op_a == N ? i + p * shape->m : p + i * shape->k);
            const gemmux_scalar y = element(shape, b, shape->op_b == N ? p + j * shape->k : j + p * shape->n);
            sum[0] += x.real * y.real - x.imag * y.imag;
            sum[1] += x.real * y.imag + x.imag * y.real;
        }
        for (int part = 0; part < parts_of(shape); part++)
            gemmux_store_f64(gemmux_type_real(shape->type), c, index * parts_of(shape) + part, sum[part]);
    }
    return c;
}

static bool same_bits(const shape *shape, const void *x, const void *y)
{
    return memcmp(x, y, shape->m * shape->n * gemmux_type_size(shape->type)) == 0;
}

START_TEST(is_exact_and_stays_inside_its_operands)
{
    const shape *shape = &shapes[_i];
    const void *a = make_matrix(shape, shape->m * shape->k, 1, 1), *b = make_matrix(shape, shape->k * shape->n, 1, 2);
    const void *want = multiply_slowly(shape, a, b);

    for (int i = 0; i < TEST_COUNT(kernels); i++)
        if (runs_here(kernels[i]))
            ck_assert_msg(same_bits(shape, multiply(shape, kernels[i], 1, a, b), want), "%s: %s", shape->name,
                          kernels[i]);
}
END_TEST

START_TEST(bits_do_not_depend_on_the_count_of_threads)
{
    static const int counts[] = { 2, 3, 16 };
    const shape *shape = &shapes[_i];
    const void *a = make_matrix(shape, shape->m * shape->k, 0.3, 1),
               *b = make_matrix(shape, shape->k * shape->n, 0.7, 2);

    for (int i = 0; i < TEST_COUNT(kernels); i++) {
        if (!runs_here(kernels[i]))
            continue;
        const void *alone = multiply(shape, kernels[i], 1, a, b);
        for (int j = 0; j < TEST_COUNT(counts); j++)
            ck_assert_msg(same_bits(shape, multiply(shape, kernels[i], counts[j], a, b), alone), "%s: %s on %d threads",
                          shape->name, kernels[i], counts[j]);
    }
}
END_TEST

/* With positive numbers and infinities no sum is invalid, but a zero in a lane past the edge would be. */
START_TEST(lanes_past_an_edge_raise_no_exception)
{
    static const int64_t sizes[][3] = { { 5, 5, 5 },    { 5, 1, 70 }, { 1, 5, 70 },
                                        { 51, 9, 300 }, { 3, 3, 3 },  { 37, 1, 3 } };
    static double a[300 * 51], b[300 * 9], c[51 * 9];
    gemmux_context *ctx = runs_here(kernels[_i]) ? make_context(kernels[_i], 1) : NULL;

    for (int row = 0; ctx && row < 8 * TEST_COUNT(sizes); row++) {
        const int64_t m = sizes[row / 8][0], n = sizes[row / 8][1], k = sizes[row / 8][2];
        const gemmux_op op_a = row & 1 ? T : N, op_b = row & 2 ? T : N;
        const gemmux_type type = row & 4 ? GEMMUX_F32 : GEMMUX_F64;
        for (int i = 0; i < TEST_COUNT(a); i++) {
            gemmux_store_f64(type, a, i, i == 1 ? INFINITY : 1);
            gemmux_store_f64(type, b, i % TEST_COUNT(b), i % TEST_COUNT(b) == 1 ? INFINITY : 1);
            gemmux_store_f64(type, c, i % TEST_COUNT(c), 1);
        }
        feclearexcept(FE_ALL_EXCEPT);
        const gemmux_status status = gemmux_gemm(ctx, GEMMUX_COL_MAJOR, op_a, op_b, type, type, m, n, k, INFINITY, a,
                                                 op_a == N ? m : k, b, op_b == N ? k : n, INFINITY, c, m, NULL);
        const int raised = fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT);
        ck_assert_msg(status == GEMMUX_OK && !raised, "%s, row %d: status %d, flags %#x", kernels[_i], row, status,
                      raised);
    }
}
END_TEST

/* Two products of -128 make the one sum that 16 bits cannot hold. */
START_TEST(int8_is_exact_on_its_whole_range)
{
    enum { ROWS = 53, COLUMNS = 11, DEPTH = 1031 };
    static int8_t a[ROWS * DEPTH], b[DEPTH * COLUMNS];
    static int32_t c[ROWS * COLUMNS];
    gemmux_context *ctx = runs_here(kernels[_i]) ? make_context(kernels[_i], 1) : NULL;
    unsigned seed = 1;

    for (int i = 0; i < TEST_COUNT(a); i++) {
        a[i] = (int8_t)(rand_r(&seed) % 2 ? INT8_MIN : rand_r(&seed));
        b[i % TEST_COUNT(b)] = (int8_t)(rand_r(&seed) % 2 ? INT8_MIN : rand_r(&seed));
    }
    for (int ops = 0; ctx && ops < 4; ops++) {
        const bool a_by_rows = ops & 1, b_by_rows = ops & 2;
        int wrong = gemmux_gemm(ctx, GEMMUX_COL_MAJOR, a_by_rows ? T : N, b_by_rows ? T : N, GEMMUX_I8, GEMMUX_I32,
                                ROWS, COLUMNS, DEPTH, 1, a, a_by_rows ? DEPTH : ROWS, b, b_by_rows ? COLUMNS : DEPTH, 0,
                                c, ROWS, NULL) != GEMMUX_OK;
        for (int index = 0; index < TEST_COUNT(c); index++) {
            const int i = index % ROWS, j = index / ROWS;
            int32_t sum = 0;
            for (int p = 0; p < DEPTH; p++)
                sum += a[a_by_rows ? p + i * DEPTH : i + p * ROWS] * b[b_by_rows ? j + p * COLUMNS : p + j * DEPTH];
            wrong += c[index] != sum;
        }
        ck_assert_msg(wrong == 0, "%s, ops %d: %d wrong", kernels[_i], ops, wrong);
    }
}
END_TEST

START_TEST(workers_round_as_their_caller_does)
{
    const shape square = { "square", GEMMUX_F32, N, N, 600, 600, 600 };
    const void *a = make_matrix(&square, square.m * square.k, 0.3, 1);
    const void *nearest = multiply(&square, "cpu/*", 4, a, a);

    fesetround(FE_UPWARD);
    const void *upward = multiply(&square, "cpu/*", 1, a, a);
    ck_assert(!same_bits(&square, upward, nearest));
    ck_assert(same_bits(&square, multiply(&square, "cpu/*", 4, a, a), upward));
}
END_TEST

START_TEST(the_widest_instructions_are_chosen_for_any_count_of_threads)
{
    int widest = 0;
    while (!runs_here(kernels[widest]))
        widest++;
    for (int threads = 1; threads <= 64; threads *= 4) {
        gemmux_context *ctx = make_context(NULL, threads);
        for (int64_t size = 2; size < 3000; size += size / 2) {
            const gemmux_operand square = { .type = GEMMUX_F32, .row_stride = 1, .col_stride = size };
            const gemmux_problem problem = {
                .struct_size = sizeof problem, .m = size, .n = size, .k = size, .a = square, .b = square, .d = square
            };
            gemmux_plan *plan;
            ck_assert_int_eq(gemmux_plan_create(ctx, &problem, &plan), GEMMUX_OK);
            ck_assert_str_eq(gemmux_plan_kernel(plan), kernels[widest]);
            gemmux_plan_destroy(plan);
        }
        gemmux_context_destroy(ctx);
    }
}
END_TEST

static bool has_avx512(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512f");
#else
    return false;
#endif
}

/* Where it is skipped, the tests above have left that kernel out too. */
START_TEST(the_avx512_kernel_is_among_those_tested)
{
    ck_assert(runs_here("cpu/avx512"));
}
END_TEST

enum { SIDE = 160, CALLERS = 8 };

static gemmux_context *threaded;

/* Asserts nothing, since it runs where Check cannot listen. */
static bool threaded_product_is_right(double value)
{
    const size_t count = (size_t)SIDE * SIDE;
    double *a = malloc(2 * count * sizeof *a), *c = a + count;
    if (!a)
        return false;
    for (size_t i = 0; i < count; i++)
        a[i] = value;
    bool right = gemmux_dgemm(threaded, GEMMUX_COL_MAJOR, N, N, SIDE, SIDE, SIDE, 1, a, SIDE, a, SIDE, 0, c, SIDE,
                              NULL) == GEMMUX_OK;
    for (size_t i = 0; i < count && right; i++)
        right = c[i] == value * value * SIDE;
    free(a);
    return right;
}

typedef struct caller {
    pthread_t thread;
    double value;
    int faults;
} caller;

static void *call_repeatedly(void *argument)
{
    caller *caller = argument;
    for (int i = 0; i < 40; i++)
        caller->faults += !threaded_product_is_right(caller->value);
    return NULL;
}

static int exit_status(pid_t child)
{
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status;
}

START_TEST(concurrent_callers_share_the_workers_and_may_fork_meanwhile)
{
    caller callers[CALLERS];

    threaded = make_context("cpu/*", 4);
    ck_assert(threaded_product_is_right(1));
    for (int i = 0; i < CALLERS; i++) {
        callers[i] = (caller){ .value = i + 2 };
        ck_assert_int_eq(pthread_create(&callers[i].thread, NULL, call_repeatedly, &callers[i]), 0);
    }
    for (int i = 0; i < 10; i++) {
        const pid_t child = fork();
        if (child == 0)
            _exit(!threaded_product_is_right(-3));
        ck_assert_int_eq(exit_status(child), 0);
    }
    for (int i = 0; i < CALLERS; i++) {
        pthread_join(callers[i].thread, NULL);
        ck_assert_int_eq(callers[i].faults, 0);
    }
}
END_TEST

static int count_threads(void)
{
    glob_t threads;
    if (glob("/proc/self/task/*", 0, NULL, &threads) != 0)
        return 0;
    const int count = (int)threads.gl_pathc;
    globfree(&threads);
    return count;
}

/* A child that counted on its parent's workers would still be right, but on one thread. */
START_TEST(a_child_of_fork_starts_its_own_workers)
{
    threaded = make_context("cpu/*", 4);
    ck_assert(threaded_product_is_right(1));
    const pid_t child = fork();
    if (child == 0)
        _exit(threaded_product_is_right(2) ? count_threads() : 0);
    const int status = exit_status(child);
    ck_assert(WIFEXITED(status));
    ck_assert_int_gt(WEXITSTATUS(status), 1);
}
END_TEST

static void multiply_at_exit(void)
{
    _exit(!threaded_product_is_right(5));
}

START_TEST(an_exit_handler_may_multiply)
{
    const pid_t child = fork();
    if (child == 0) {
        atexit(multiply_at_exit);
        threaded = make_context("cpu/*", 4);
        threaded_product_is_right(1);
        exit(2);
    }
    ck_assert_int_eq(exit_status(child), 0);
}
END_TEST

Suite *cpu_suite(void)
{
    Suite *suite = suite_create("cpu");
    TCase *tcase = test_case(suite, "cpu");
    test_add_table(tcase, is_exact_and_stays_inside_its_operands, shapes);
    test_add_table(tcase, bits_do_not_depend_on_the_count_of_threads, shapes);
    test_add_if(has_avx512(), "AVX-512", tcase, the_avx512_kernel_is_among_those_tested, 1);
    test_add_table(tcase, lanes_past_an_edge_raise_no_exception, kernels);
    test_add_table(tcase, int8_is_exact_on_its_whole_range, kernels);
    tcase_add_test(tcase, workers_round_as_their_caller_does);
    tcase_add_test(tcase, the_widest_instructions_are_chosen_for_any_count_of_threads);
    TCase *forks = test_case_unsanitized(suite, "forks");
    tcase_add_test(forks, a_child_of_fork_starts_its_own_workers);
    tcase_add_test(forks, concurrent_callers_share_the_workers_and_may_fork_meanwhile);
    tcase_add_test(tcase, an_exit_handler_may_multiply);
    return suite;
}
