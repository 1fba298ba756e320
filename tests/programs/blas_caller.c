/* blas_caller SCENARIO LIBRARY...: a program that uses the BLAS, and fails if a product is wrong. The libraries are
 * opened in order and into the global scope, as a preload is; those after a "--" are opened as Python's modules are. */
#include <gemmux/gemmux.h>

#include <complex.h>
#include <dirent.h>
#include <dlfcn.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))
#define CBLAS_GEMM(name, scalar)                                                                                       \
    ((void (*)(int, int, int, int, int, int, scalar, const void *, int, const void *, int, scalar, void *, int))dlsym( \
        RTLD_DEFAULT, name))

enum { ROWS = GEMMUX_ROW_MAJOR, COLUMNS = GEMMUX_COL_MAJOR, N = GEMMUX_OP_N, T = GEMMUX_OP_T, C = GEMMUX_OP_C };

typedef void fortran_gemm(const char *, const char *, const int *, const int *, const int *, const void *, const void *,
                          const int *, const void *, const int *, const void *, void *, const int *);

static fortran_gemm *dgemm_, *zgemm_;

static void dgemm(const char *ops, int m, int n, int k, double alpha, const double *a, int lda, const double *b,
                  int ldb, double beta, double *c, int ldc)
{
    dgemm_(ops, ops + 1, &m, &n, &k, &alpha, a, &lda, b, &ldb, &beta, c, &ldc);
}

static void letters(void)
{
    const double complex a[] = { 1 + I, 2, 3 * I, 4 }, identity[] = { 1, 0, 0, 1 }, one = 1, zero = 0;
    const double complex second[] = { a[1], a[2], conj(a[2]) };
    const char *const spellings[] = { "no", "transpose", "conjugate" };
    const int two = 2;
    double complex c[4];
    for (int op = 0; op < 3; op++) {
        zgemm_(spellings[op], "n", &two, &two, &two, &one, a, &two, identity, &two, &zero, c, &two);
        REQUIRE(c[1] == second[op]);
        zgemm_("t", spellings[op], &two, &two, &two, &one, identity, &two, a, &two, &zero, c, &two);
        REQUIRE(c[1] == second[op]);
    }
}

static void unread(void)
{
    const double three = 3, nan = NAN;
    double c = NAN;
    dgemm("NN", 1, 1, 1, 2, &three, 1, &three, 1, 0, &c, 1);
    REQUIRE(c == 18);
    dgemm("NN", 1, 1, 1, 0, &nan, 1, &nan, 1, 2, &c, 1);
    REQUIRE(c == 36);
    dgemm("NN", 1, 1, 0, 1, NULL, 1, NULL, 1, 0.5, &c, 1);
    REQUIRE(c == 18);
    c = NAN;
    dgemm("NN", 1, 1, 1, 0, NULL, 1, NULL, 1, 0, &c, 1);
    REQUIRE(c == 0);
    dgemm("NN", 0, 1, 1, 1, NULL, 1, NULL, 1, 0, NULL, 1);
}

/* Blocked and threaded. With A(i, l) = i + l and B(l, j) = j + 1, C has a closed form. */
static void multiply(int m, int n, int k)
{
    double *a = malloc(sizeof *a * m * k), *b = malloc(sizeof *b * k * n), *c = calloc((size_t)m * n, sizeof *c);
    REQUIRE(a && b && c);
    for (int l = 0; l < k; l++) {
        for (int i = 0; i < m; i++)
            a[i + l * m] = i + l;
        for (int j = 0; j < n; j++)
            b[j + l * n] = j + 1;
    }
    dgemm("NT", m, n, k, 2, a, m, b, n, 0, c, m);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++)
            REQUIRE(c[i + j * m] == (2.0 * i + k - 1) * k * (j + 1));
    free(a);
    free(b);
    free(c);
}

/* NumPy turns these flags into warnings, and Fortran programs may trap on them. */
static void large(void)
{
    feclearexcept(FE_ALL_EXCEPT);
    multiply(531, 277, 601);
    multiply(301, 1, 99);
    multiply(3, 5, 7);
    REQUIRE(!fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW));
}

static atomic_bool has_forked;

static void *multiply_until_forked(void *unused)
{
    for (int i = 0; i < 3 || !has_forked; i++)
        multiply(100 + i % 50, 90, 80);
    return unused;
}

/* Threads race for the first call, and children are forked in the middle of later ones. */
static void race(int forks)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        REQUIRE(pthread_create(&threads[i], NULL, multiply_until_forked, NULL) == 0);
    for (int i = 0; i < forks; i++) {
        multiply(200, 100, 100);
        int status = -1;
        const pid_t child = fork();
        if (child == 0) {
            multiply(201, 200, 200);
            _exit(0);
        }
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    has_forked = true;
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void threads_alone(void)
{
    race(0);
}

static void threads_and_forks(void)
{
    race(5);
}

static int count_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    REQUIRE(tasks && closedir(tasks) == 0);
    return count;
}

static void workers(void)
{
    const int before = count_threads();
    multiply(300, 300, 300);
    printf("%s\n", count_threads() > before ? "workers" : "no workers");
}

static void pinned_workers(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    workers();
}

static void bad_arguments(void)
{
    double c = 7;
    dgemm("NX", -1, 1, 1, 1, &c, 1, &c, 1, 0, &c, 1);
    dgemm("NN", 0, 0, 0, 1, &c, 1, &c, 1, 0, &c, 0);
    CBLAS_GEMM("cblas_dgemm", double)(ROWS, N, N, 1, 1, 2, 1, &c, 1, &c, 0, 0, &c, 1);
    REQUIRE(c == 7);
}

/* The reference refuses these, and OpenBLAS takes them. */
static void empty_matrices(void)
{
    double c[6] = { 7, 7, 7, 7, 7, 7 };
    CBLAS_GEMM("cblas_dgemm", double)(COLUMNS, N, N, 0, 3, 1, 1, c, 0, c, 1, 0, c, 1);
    REQUIRE(c[0] == 7);
    dgemm("NN", 2, 3, 0, 1, c, 2, c, 0, 0, c, 2);
    printf("%g\n", c[5]);
}

/* The second column of A lies 16 GiB after the first, in memory that is reserved but never touched. */
static void wide_integers(void)
{
    typedef void wide_gemm(const char *, const char *, const int64_t *, const int64_t *, const int64_t *, const void *,
                           const void *, const int64_t *, const void *, const int64_t *, const void *, void *,
                           const int64_t *);
    const int64_t one = 1, two = 2, lda = (INT64_C(1) << 32) + 16;
    const float b[] = { 1, 1 }, zero = 0;
    float c = 0, *a = mmap(NULL, (lda + 1) * sizeof *a, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(a != MAP_FAILED && !mprotect(a, 1, PROT_READ | PROT_WRITE) &&
            !mprotect(a + lda - 16, 1, PROT_READ | PROT_WRITE));
    a[0] = 1;
    a[lda] = 2;
    ((wide_gemm *)dlsym(RTLD_DEFAULT, "sgemm_"))("N", "N", &one, &one, &two, b, a, &lda, b, &two, &zero, &c, &one);
    printf("%g\n", c);
}

static double *ones(int64_t count)
{
    double *values = malloc(sizeof *values * count);
    REQUIRE(values);
    for (int64_t i = 0; i < count; i++)
        values[i] = 1;
    return values;
}

/* Prints the first element of a square product of ones, made as NumPy's wheel makes it, and returns whether it was
 * computed. */
static bool multiply_as_numpy(int64_t size)
{
    double *a = ones(size * size), *c = calloc((size_t)(size * size), sizeof *c);
    REQUIRE(c);
    ((void (*)(int, int, int, int64_t, int64_t, int64_t, double, const void *, int64_t, const void *, int64_t, double,
               void *, int64_t))dlsym(RTLD_DEFAULT, "scipy_cblas_dgemm64_"))(ROWS, N, N, size, size, size, 1, a, size,
                                                                             a, size, 0, c, size);
    printf("%g\n", c[0]);
    const bool is_done = c[0] != 0;
    free(a);
    free(c);
    return is_done;
}

static void wheel(void)
{
    multiply_as_numpy(3);
    multiply_as_numpy(3);
    multiply_as_numpy(200);
}

static void busy_wheel(void)
{
    for (int i = 0; i < 5000 && !multiply_as_numpy(400); i++)
        continue;
    multiply_as_numpy(3);
}

/* The limit is set, and lifted, while the program runs. */
static void limited_workers(void)
{
    void (*limit)(int) = (void (*)(int))dlsym(RTLD_DEFAULT, "openblas_set_num_threads");
    const int before = count_threads();
    for (int threads = 1; threads <= 2; threads++) {
        limit(threads);
        multiply_as_numpy(300);
        printf("%d workers\n", count_threads() - before);
    }
}

/* Every argument differs from the others. */
static void distinct_arguments(void)
{
    static double a[64] = { 10 }, b[64] = { 11 }, c[64] = { 12 };
    static float narrow_a[64] = { 10 }, narrow_b[64] = { 11 }, narrow_c[64] = { 12 };
    const double alpha[] = { 8, 0 }, beta[] = { 9, 0 };
    dgemm("tn", 2, 3, 4, 8, a, 5, b, 6, 9, c, 7);
    CBLAS_GEMM("cblas_sgemm", float)(ROWS, N, T, 2, 3, 4, 8, narrow_a, 5, narrow_b, 6, 9, narrow_c, 7);
    CBLAS_GEMM("cblas_zgemm", const void *)(COLUMNS, C, N, 2, 3, 4, alpha, a, 5, b, 6, beta, c, 7);
    CBLAS_GEMM("cblas_dgemm", double)(COLUMNS, N, N, 2, 3, 4, 8, a, 5, b, 6, 9, c, 7);
}

static void caught_and_native(void)
{
    const double complex a = 2, b = 3, one = 1;
    const int size = 1;
    double complex c = 4;
    zgemm_("N", "N", &size, &size, &size, &one, &a, &size, &b, &size, &one, &c, &size);
    REQUIRE(gemmux_zgemm(NULL, COLUMNS, N, N, 1, 1, 1, &one, &a, 1, &b, 1, &one, &c, 1, NULL) == GEMMUX_OK);
}

/* ---- The rest of level 3 */

/* Takes as many arguments as the routine has. */
#define FORTRAN(name, ...) ((void (*)())dlsym(RTLD_DEFAULT, name))(__VA_ARGS__)
#define AT(integer) (&(int){ integer })
#define CBLAS(name, ...) ((void (*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, name))

static void level3_letters(void)
{
    const double complex a[] = { NAN, NAN, 2 * I, NAN }, one = 1;
    double complex b[] = { 1, 5 }, c[] = { 1 + 5 * I, 7, NAN, 1 };
    FORTRAN("ztrsm_", "left", "upper", "conjugate", "unit", AT(2), AT(1), &one, a, AT(2), b, AT(2));
    REQUIRE(b[0] == 1 && b[1] == 5 + 2 * I);
    FORTRAN("zherk_", "l", "n", AT(2), AT(1), &(double){ 1 }, b, AT(2), &(double){ 2 }, c, AT(2));
    REQUIRE(c[0] == 3 && c[1] == 19 + 2 * I && isnan(creal(c[2])) && c[3] == 31);
    FORTRAN("zgemmtr_", "U", "N", "T", AT(2), AT(1), &one, b, AT(2), b, AT(2), &(double complex){ 0 }, c, AT(2));
    REQUIRE(c[0] == 1 && c[1] == 19 + 2 * I && c[2] == b[1] && c[3] == 21 + 20 * I);
}

static void level3_distinct_arguments(void)
{
    static double a[64] = { 10 }, b[64] = { 11 };
    static float narrow_a[64] = { 10 }, narrow_b[64] = { 11 }, narrow_c[64] = { 12 };
    FORTRAN("dtrsm_", "r", "l", "t", "u", AT(2), AT(3), &(double){ 8 }, a, AT(5), b, AT(6));
    CBLAS("cblas_cher2k", int, int, int, int, int, void *, void *, int, void *, int, float, void *, int)
    (ROWS, GEMMUX_LOWER, C, 2, 3, (float[]){ 8, 1 }, narrow_a, 5, narrow_b, 6, 9, narrow_c, 7);
}

static void level3_bad_arguments(void)
{
    double x[] = { 7, 7 };
    FORTRAN("zsyrk_", "U", "C", AT(1), AT(1), x, x, AT(1), x, x, AT(1));
    FORTRAN("zherk_", "U", "N", AT(2), AT(0), x, x, AT(2), x, x, AT(1));
    FORTRAN("dsyr2k_", "L", "T", AT(0), AT(2), x, x, AT(2), x, AT(1), x, x, AT(1));
    FORTRAN("dsymm_", "R", "U", AT(0), AT(2), x, x, AT(1), x, AT(1), x, x, AT(1));
    FORTRAN("dtrmm_", "L", "U", "N", "X", AT(1), AT(1), x, x, AT(1), x, AT(1));
    FORTRAN("dgemmtr_", "U", "N", "N", AT(1), AT(-1), x, x, AT(1), x, AT(1), x, x, AT(1));
    CBLAS("cblas_dtrsm", int, int, int, int, int, int, int, double, void *, int, void *, int)
    (ROWS, GEMMUX_LEFT, GEMMUX_LOWER, N, GEMMUX_UNIT, 1, 2, 1, x, 1, x, 1);
    REQUIRE(x[0] == 7 && x[1] == 7);
}

/* Two routines that one GEMM stands for, and an update whose other triangle is huge. */
static void level3_alike(void)
{
    double a[] = { 2, 1, 1e300, 4 }, b[] = { 4, 10 };
    FORTRAN("dtrsm_", "L", "L", "N", "N", AT(2), AT(1), &(double){ 1 }, a, AT(2), b, AT(2));
    FORTRAN("dtrmm_", "L", "L", "N", "N", AT(2), AT(1), &(double){ 1 }, a, AT(2), b, AT(2));
    FORTRAN("dsyrk_", "L", "N", AT(2), AT(1), &(double){ 1 }, b, AT(2), &(double){ 1 }, a, AT(2));
    REQUIRE(a[0] == 18 && a[1] == 41 && a[2] == 1e300 && a[3] == 104);
}

/* NumPy's x.T @ x. Prints an element of each triangle, and returns whether the call was computed. */
static bool gram_as_numpy(int64_t size)
{
    double *x = ones(size * size), *c = ones(size * size);
    CBLAS("scipy_cblas_dsyrk64_", int, int, int, int64_t, int64_t, double, void *, int64_t, double, void *, int64_t)
    (ROWS, GEMMUX_UPPER, T, size, size, 1, x, size, 0, c, size);
    printf("%g %g\n", c[1], c[size]);
    const bool is_done = c[1] != 1;
    free(x);
    free(c);
    return is_done;
}

/* Prints the last unknown, which is 0 if the call was computed. */
static void solve_in_wheel(int64_t size)
{
    double *a = ones(size * size), *b = ones(size * size);
    CBLAS("scipy_cblas_dtrsm64_", int, int, int, int, int, int64_t, int64_t, double, void *, int64_t, void *, int64_t)
    (COLUMNS, GEMMUX_LEFT, GEMMUX_LOWER, N, GEMMUX_UNIT, size, size, 1, a, size, b, size);
    printf("%g\n", b[size * size - 1]);
    free(a);
    free(b);
}

static void level3_wheel(void)
{
    gram_as_numpy(3);
    solve_in_wheel(3);
    gram_as_numpy(200);
    solve_in_wheel(200);
}

static void level3_busy_wheel(void)
{
    solve_in_wheel(896);
    for (int i = 0; i < 9000 && !gram_as_numpy(400); i++)
        continue;
    solve_in_wheel(200);
    solve_in_wheel(896);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenarios[] = {
        { "letters", letters },
        { "unread", unread },
        { "large", large },
        { "threads_alone", threads_alone },
        { "threads_and_forks", threads_and_forks },
        { "workers", workers },
        { "pinned_workers", pinned_workers },
        { "empty_matrices", empty_matrices },
        { "wide_integers", wide_integers },
        { "wheel", wheel },
        { "busy_wheel", busy_wheel },
        { "limited_workers", limited_workers },
        { "bad_arguments", bad_arguments },
        { "distinct_arguments", distinct_arguments },
        { "caught_and_native", caught_and_native },
        { "level3_letters", level3_letters },
        { "level3_distinct_arguments", level3_distinct_arguments },
        { "level3_bad_arguments", level3_bad_arguments },
        { "level3_alike", level3_alike },
        { "level3_wheel", level3_wheel },
        { "level3_busy_wheel", level3_busy_wheel },
    };
    for (int i = 2, scope = RTLD_GLOBAL; i < argc; i++) {
        if (strcmp(argv[i], "--") == 0)
            scope = RTLD_LOCAL;
        else
            REQUIRE(dlopen(argv[i], RTLD_NOW | scope));
    }
    dgemm_ = (fortran_gemm *)dlsym(RTLD_DEFAULT, "dgemm_");
    zgemm_ = (fortran_gemm *)dlsym(RTLD_DEFAULT, "zgemm_");
    for (size_t i = 0; dgemm_ && zgemm_ && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].play();
            return 0;
        }
    }
    return 2;
}
