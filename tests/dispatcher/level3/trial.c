#include "tests/dispatcher/level3/trial.h"

#include "bench/support/buffer.h"
#include "bench/support/gpu.h"
#include "dispatcher/level3/check.h"
#include "plugins/common/numeric/element.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

/* ---- The public functions */

#define FLOAT(name) *(const float *)call->name
#define DOUBLE(name) *(const double *)call->name
#define POINTER(name) (void *)call->name
#define ENUM(name) call->name
#define INTEGER(name) call->name
#define ARGUMENT(kind, name) , kind(name)
#define CALL_IF(its_type, name, LIKE, ALPHA, BETA)                                                                     \
    if (call->type == (its_type))                                                                                      \
        return gemmux_##name(ctx, call->order LIKE(ARGUMENT, ALPHA, BETA), stream);
#define CALL_COMPLEX(name, LIKE)                                                                                       \
    CALL_IF(GEMMUX_C32, c##name, LIKE, POINTER, POINTER) CALL_IF(GEMMUX_C64, z##name, LIKE, POINTER, POINTER) break
#define CALL_ANY(name, LIKE)                                                                                           \
    CALL_IF(GEMMUX_F32, s##name, LIKE, FLOAT, FLOAT)                                                                   \
    CALL_IF(GEMMUX_F64, d##name, LIKE, DOUBLE, DOUBLE) CALL_COMPLEX(name, LIKE)

gemmux_status trial_call(gemmux_context *ctx, const gemmux_routine_call *call, void *stream)
{
    switch (call->routine) { // clang-format off
    case GEMMUX_GEMM: CALL_ANY(gemm, GEMMUX_LIKE_GEMM);
    case GEMMUX_GEMMT: CALL_ANY(gemmt, GEMMUX_LIKE_GEMMT);
    case GEMMUX_SYRK: CALL_ANY(syrk, GEMMUX_LIKE_SYRK);
    case GEMMUX_SYR2K: CALL_ANY(syr2k, GEMMUX_LIKE_SYR2K);
    case GEMMUX_SYMM: CALL_ANY(symm, GEMMUX_LIKE_SYMM);
    case GEMMUX_HEMM: CALL_COMPLEX(hemm, GEMMUX_LIKE_SYMM);
    case GEMMUX_TRMM: CALL_ANY(trmm, GEMMUX_LIKE_TRMM);
    case GEMMUX_TRSM: CALL_ANY(trsm, GEMMUX_LIKE_TRMM);
    case GEMMUX_HERK:
        CALL_IF(GEMMUX_C32, cherk, GEMMUX_LIKE_SYRK, FLOAT, FLOAT)
        CALL_IF(GEMMUX_C64, zherk, GEMMUX_LIKE_SYRK, DOUBLE, DOUBLE)
        break;
    case GEMMUX_HER2K:
        CALL_IF(GEMMUX_C32, cher2k, GEMMUX_LIKE_SYR2K, POINTER, FLOAT)
        CALL_IF(GEMMUX_C64, zher2k, GEMMUX_LIKE_SYR2K, POINTER, DOUBLE)
    } // clang-format on
    ck_abort_msg("the routine lacks that type");
}

/* ---- The definitions, on dense matrices */

typedef struct dense {
    int64_t rows, columns;
    double complex *at;
} dense;

#define AT(matrix, i, j) (matrix).at[(i) + (j) * (matrix).rows]
#define FOR_ELEMENTS(matrix)                                                                                           \
    for (int64_t j = 0; j < (matrix).columns; j++)                                                                     \
        for (int64_t i = 0; i < (matrix).rows; i++)

static dense zeros(int64_t rows, int64_t columns)
{
    return (dense){ rows, columns, calloc((size_t)(rows * columns + 1), sizeof(double complex)) };
}

static dense drawn(gemmux_type type, int64_t rows, int64_t columns)
{
    const dense matrix = zeros(rows, columns);
    FOR_ELEMENTS(matrix)
    AT(matrix, i, j) = CMPLX(fixture_random(7) - 3, gemmux_type_is_complex(type) ? fixture_random(7) - 3 : 0);
    return matrix;
}

static double complex element_of(dense matrix, gemmux_op op, int64_t i, int64_t j)
{
    return op == GEMMUX_OP_N ? AT(matrix, i, j) : op == GEMMUX_OP_T ? AT(matrix, j, i) : conj(AT(matrix, j, i));
}

static void add_product(dense sum, double complex alpha, dense a, gemmux_op op_a, dense b, gemmux_op op_b)
{
    const int64_t depth = op_a == GEMMUX_OP_N ? a.columns : a.rows;
    FOR_ELEMENTS(sum)
    {
        double complex total = 0;
        for (int64_t l = 0; l < depth; l++)
            total += element_of(a, op_a, i, l) * element_of(b, op_b, l, j);
        AT(sum, i, j) += alpha * total;
    }
}

static bool is_in_triangle(const gemmux_routine_call *call, int64_t i, int64_t j)
{
    return call->uplo == GEMMUX_LOWER ? i >= j : i <= j;
}

/* The whole of a triangular, symmetric or Hermitian A. Dividing by these diagonals rounds nothing. */
static dense drawn_triangle(const gemmux_routine_call *call, int64_t order)
{
    static const double complex diagonals[] = { 2, -1, 4, 2 + I, -2 * I, 1 - 2 * I };
    const dense a = drawn(call->type, order, order);
    const bool is_real = !gemmux_type_is_complex(call->type) || call->routine == GEMMUX_HEMM;
    FOR_ELEMENTS(a)
    {
        if (i == j)
            AT(a, i, j) = call->diag == GEMMUX_UNIT ? 1 : diagonals[fixture_random(is_real ? 3 : 6)];
        else if (!is_in_triangle(call, i, j))
            AT(a, i, j) = call->routine == GEMMUX_SYMM   ? AT(a, j, i)
                          : call->routine == GEMMUX_HEMM ? conj(AT(a, j, i))
                                                         : 0;
    }
    return a;
}

typedef struct example {
    dense a, b, before, after; /* the last two are the output */
} example;

static void scale(dense to, double complex factor, dense from)
{
    FOR_ELEMENTS(to)
    AT(to, i, j) = factor * AT(from, i, j);
}

static example example_of_update(const gemmux_routine_call *call, double complex alpha, double complex beta)
{
    const bool is_hermitian = gemmux_routine_is_hermitian(call), is_gemmt = call->routine == GEMMUX_GEMMT;
    const gemmux_op mirror = call->op_a != GEMMUX_OP_N ? GEMMUX_OP_N : is_hermitian ? GEMMUX_OP_C : GEMMUX_OP_T;
    const gemmux_op op_b = is_gemmt ? call->op_b : mirror;
    const int64_t n = call->n, k = call->k;
    const example e = { call->op_a == GEMMUX_OP_N ? drawn(call->type, n, k) : drawn(call->type, k, n),
                        op_b == GEMMUX_OP_N ? drawn(call->type, k, n) : drawn(call->type, n, k),
                        drawn(call->type, n, n), zeros(n, n) };
    for (int64_t i = 0; i < n && is_hermitian; i++)
        AT(e.before, i, i) = creal(AT(e.before, i, i));
    scale(e.after, beta, e.before);
    add_product(e.after, alpha, e.a, call->op_a, GEMMUX_ROUTINE_HAS(call, b) ? e.b : e.a, op_b);
    if (GEMMUX_ROUTINE_HAS(call, b) && !is_gemmt)
        add_product(e.after, is_hermitian ? conj(alpha) : alpha, e.b, call->op_a, e.a, op_b);
    return e;
}

static example example_of_triangle(const gemmux_routine_call *call, double complex alpha, double complex beta)
{
    const bool is_left = call->side == GEMMUX_LEFT, solves = call->routine == GEMMUX_TRSM;
    const gemmux_op op = call->op_a ? call->op_a : GEMMUX_OP_N;
    const int64_t m = call->m, n = call->n;
    const example e = { drawn_triangle(call, is_left ? m : n), drawn(call->type, m, n), drawn(call->type, m, n),
                        zeros(m, n) };
    const dense product = zeros(m, n);
    if (is_left)
        add_product(product, 1, e.a, op, e.b, GEMMUX_OP_N);
    else
        add_product(product, 1, e.b, GEMMUX_OP_N, e.a, op);
    if (gemmux_routine_is_in_place(call)) {
        scale(e.before, 1, solves ? product : e.b);
        scale(e.after, alpha, solves ? e.b : product);
    } else {
        FOR_ELEMENTS(product)
        AT(e.after, i, j) = alpha * AT(product, i, j) + beta * AT(e.before, i, j);
    }
    free(product.at);
    return e;
}

/* ---- Matrices in memory */

enum { GUARD = 37 }; /* real numbers, which leaves a matrix aligned only for those */
#define UNTOUCHED (-1e10)

typedef struct stored {
    gemmux_type type;
    int64_t ld, row_step, column_step, count; /* the last three in real numbers */
    char *host;
    size_t size;
    bench_buffer buffer;
} stored;

static stored stored_for(const trial *t, dense matrix, double filler)
{
    const bool by_columns = t->call.order == GEMMUX_COL_MAJOR;
    const int64_t length = by_columns ? matrix.rows : matrix.columns, parts = 1 + gemmux_type_is_complex(t->call.type);
    const int64_t ld = (length > 1 ? length : 1) + t->padding;
    stored s = { t->call.type, ld, parts * (by_columns ? 1 : ld), parts * (by_columns ? ld : 1),
                 .count = parts * ld * (by_columns ? matrix.columns : matrix.rows) + GUARD + GUARD };
    s.size = (size_t)(s.count * gemmux_type_size(gemmux_type_real(s.type)));
    s.host = malloc(s.size + 1);
    for (int64_t i = 0; i < s.count; i++)
        gemmux_store_f64(gemmux_type_real(s.type), s.host, i, filler);
    return s;
}

static void put(const stored *s, int64_t i, int64_t j, double complex value)
{
    const int64_t at = GUARD + i * s->row_step + j * s->column_step;
    gemmux_store_f64(gemmux_type_real(s->type), s->host, at, creal(value));
    if (gemmux_type_is_complex(s->type))
        gemmux_store_f64(gemmux_type_real(s->type), s->host, at + 1, cimag(value));
}

static const void *upload(const trial *t, stored *s)
{
    test_require(bench_buffer_create(&s->buffer, t->memory, s->size));
    test_require(bench_buffer_write(&s->buffer, 0, s->host, s->size, NULL));
    return s->buffer.data + (ptrdiff_t)GUARD * gemmux_type_size(gemmux_type_real(s->type));
}

/* The buffer must hold what the host's copy does. Both are then freed. */
static void expect_held(const trial *t, const char *name, stored *s, void *stream)
{
    const gemmux_routine_call *call = &t->call;
    char *got = malloc(s->size);
    test_require(bench_buffer_read(&s->buffer, 0, got, s->size, stream));
    for (int64_t i = 0; i < s->count; i++) {
        const double ours = gemmux_load_f64(gemmux_type_real(s->type), got, i);
        const double wanted = gemmux_load_f64(gemmux_type_real(s->type), s->host, i);
        if (ours != wanted && !(isnan(ours) && isnan(wanted)))
            ck_abort_msg("%s %ldx%ldx%ld, order %d side %d uplo %d ops %d %d diag %d, alpha %g beta %g: "
                         "number %ld of %s, whose ld is %ld, is %g and not %g",
                         gemmux_level3_name(call), call->m, call->n, call->k, call->order, call->side, call->uplo,
                         call->op_a, call->op_b, call->diag, t->alpha.real, t->beta.real, i - GUARD, name, s->ld, ours,
                         wanted);
    }
    bench_buffer_destroy(&s->buffer);
    free(s->host);
    free(got);
}

static stored stored_input(const trial *t, dense matrix, bool is_triangle, bool is_read)
{
    const stored s = stored_for(t, matrix, NAN);
    FOR_ELEMENTS(matrix)
    {
        const bool is_diagonal = is_triangle && i == j;
        if (is_read && (!is_triangle || is_in_triangle(&t->call, i, j)) &&
            !(is_diagonal && t->call.diag == GEMMUX_UNIT))
            put(&s, i, j,
                is_diagonal && t->call.routine == GEMMUX_HEMM ? CMPLX(creal(AT(matrix, i, j)), NAN) : AT(matrix, i, j));
    }
    return s;
}

typedef enum { WHOLE, UNREAD, UNREAD_IMAGINARY_DIAGONAL } contents;

static void put_output(const trial *t, const stored *s, dense matrix, contents kind)
{
    FOR_ELEMENTS(matrix)
    {
        const bool hides_imag = kind == UNREAD_IMAGINARY_DIAGONAL && i == j;
        if (t->call.side || is_in_triangle(&t->call, i, j))
            put(s, i, j,
                kind == UNREAD ? CMPLX(NAN, NAN)
                : hides_imag   ? CMPLX(creal(AT(matrix, i, j)), NAN)
                               : AT(matrix, i, j));
    }
}

/* ---- Running */

typedef struct enqueued {
    const trial *trial;
    void *stream;
} enqueued;

static bool enqueue(void *user)
{
    const enqueued *what = user;
    if (trial_call(what->trial->ctx, &what->trial->call, what->stream) != GEMMUX_OK)
        ck_abort_msg("%s: %s", gemmux_level3_name(&what->trial->call), gemmux_last_error());
    return true;
}

static void *call_on_a_stream(const trial *t)
{
    static void *stream, *graph;
    if (t->memory == GEMMUX_DEVICE_CUDA && !stream)
        test_require(bench_stream_create(&stream));
    enqueued what = { t, t->memory == GEMMUX_DEVICE_CUDA ? stream : NULL };
    if (!t->is_captured) {
        enqueue(&what);
        return what.stream;
    }
    test_require(bench_graph_capture(stream, enqueue, &what, &graph) && bench_graph_launch(graph, stream) &&
                 bench_stream_wait(stream));
    bench_graph_destroy(graph);
    return stream;
}

void trial_run(trial t)
{
    gemmux_routine_call *call = &t.call;
    const bool is_in_place = gemmux_routine_is_in_place(call), is_complex = gemmux_type_is_complex(call->type);
    const bool has_real_diagonal = call->routine == GEMMUX_HERK || call->routine == GEMMUX_HER2K;
    const double complex alpha = CMPLX(t.alpha.real, is_complex && call->routine != GEMMUX_HERK ? t.alpha.imag : 0);
    const double complex beta = CMPLX(t.beta.real, is_complex && !has_real_diagonal ? t.beta.imag : 0);
    const float complex narrow[] = { (float complex)alpha, (float complex)beta };
    const bool is_narrow = gemmux_type_real(call->type) == GEMMUX_F32;
    const bool changes_nothing = !is_in_place && beta == 1 && (alpha == 0 || (!call->side && call->k == 0));
    const example e = (call->side ? example_of_triangle : example_of_update)(call, alpha, beta);

    stored a = stored_input(&t, e.a, call->side, alpha != 0), b = stored_input(&t, e.b, false, alpha != 0);
    stored output = stored_for(&t, e.before, UNTOUCHED);
    put_output(&t, &output, e.before,
               (is_in_place ? alpha : beta) == 0 ? UNREAD
               : has_real_diagonal               ? UNREAD_IMAGINARY_DIAGONAL
                                                 : WHOLE);
    call->alpha = is_narrow ? (const void *)&narrow[0] : &alpha;
    call->beta = is_narrow ? (const void *)&narrow[1] : &beta;
    call->a = upload(&t, &a), call->lda = a.ld;
    call->b = upload(&t, &b), call->ldb = b.ld;
    call->c = upload(&t, &output), call->ldc = output.ld;
    if (is_in_place)
        call->b = call->c, call->ldb = call->ldc;

    void *stream = call_on_a_stream(&t);
    if (!changes_nothing)
        put_output(&t, &output, e.after, WHOLE);
    expect_held(&t, "the output", &output, stream);
    expect_held(&t, "A", &a, stream);
    expect_held(&t, "B", &b, stream);
    free(e.a.at), free(e.b.at), free(e.before.at), free(e.after.at);
}

/* Takes the next digit of `form` for an argument that the routine has. */
static int32_t next_value(int *form, bool has, int32_t first, int count)
{
    const int32_t value = has ? first + *form % count : 0;
    *form /= has ? count : 1;
    return value;
}

void trial_run_all_forms(trial t)
{
    gemmux_routine_call *call = &t.call;
    if (gemmux_routine_is_hermitian(call) && !gemmux_type_is_complex(call->type))
        return;
    for (int number = 0;; number++) {
        int form = number;
        call->order = next_value(&form, true, GEMMUX_ROW_MAJOR, 2);
        call->uplo = next_value(&form, true, GEMMUX_UPPER, 2);
        call->side = next_value(&form, GEMMUX_ROUTINE_HAS(call, side), GEMMUX_LEFT, 2);
        call->diag = next_value(&form, GEMMUX_ROUTINE_HAS(call, diag), GEMMUX_NON_UNIT, 2);
        call->op_a = next_value(&form, GEMMUX_ROUTINE_HAS(call, op_a), GEMMUX_OP_N, 3);
        call->op_b = next_value(&form, GEMMUX_ROUTINE_HAS(call, op_b), GEMMUX_OP_N, 3);
        if (form != 0)
            return;
        trial sized = t;
        if (call->side != GEMMUX_LEFT) /* so that the triangle's order is always `m` */
            sized.call.m = call->side ? call->n : 0, sized.call.n = call->m;
        sized.call.k = call->side ? 0 : call->n;
        if (!call->op_a || call->op_a != gemmux_routine_refused_op(call))
            trial_run(sized);
    }
}
