/* The overlap tests against marking every byte, and on blocks of large matrices. */
#include "core/problem/args.h"
#include "core/problem/problem.h"
#include "tests/dispatcher/support/fixtures.h"

enum { MIDDLE = 4096, TRIALS = 20000 };

static gemmux_operand random_operand(gemmux_type type)
{
    gemmux_operand operand = { type, .align = gemmux_type_size(type), .row_stride = fixture_random(9) - 2,
                               .col_stride = fixture_random(31) - 8, .batch_stride = { fixture_random(61) - 10 } };
    return operand;
}

/* Marks each byte of each element, and returns whether any was marked before. */
static bool mark(const gemmux_problem *p, int tensor, int64_t address, char *bytes)
{
    const gemmux_operand *operand = gemmux_operand_of(p, tensor);
    const int64_t size = gemmux_type_size(operand->type), rows = gemmux_rows_of(p, tensor),
                  cols = gemmux_cols_of(p, tensor);
    bool again = false;
    for (int64_t i = 0; i < rows * cols * p->batch[0] * size; i++) {
        const int64_t element = i / size;
        char *byte = &bytes[address + i % size +
                            size * (element % rows * operand->row_stride + element / rows % cols * operand->col_stride +
                                    element / rows / cols * operand->batch_stride[0])];
        again |= *byte;
        *byte = 1;
    }
    return again;
}

START_TEST(answers_are_those_of_marking_every_byte)
{
    static _Alignas(16) char memory[3 * MIDDLE];
    int refused = 0, interleaved = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        gemmux_problem p = fixture_problem(1 + fixture_random(4), 1 + fixture_random(4), 1 + fixture_random(4));
        const gemmux_type input = fixture_random(2) ? GEMMUX_F16 : GEMMUX_F64;
        p.batch[0] = 1 + fixture_random(3);
        p.a = random_operand(input);
        p.d = random_operand(GEMMUX_F32);
        const int64_t a_at = MIDDLE + (fixture_random(41) - 20) * gemmux_type_size(input);
        char of_d[2 * MIDDLE] = { 0 }, of_a[2 * MIDDLE] = { 0 };
        const bool itself = mark(&p, GEMMUX_D, MIDDLE, of_d);
        bool shared = false;
        mark(&p, GEMMUX_A, a_at, of_a);
        for (int i = 0; i < 2 * MIDDLE; i++)
            shared |= of_a[i] & of_d[i];
        const bool between = memchr(of_a, 1, MIDDLE) && memchr(of_a + MIDDLE, 1, MIDDLE);

        gemmux_args args = { sizeof args, .a = memory + a_at, .b = memory + sizeof memory - 256, .d = memory + MIDDLE };
        gemmux_footprint footprint;
        const bool transposed = gemmux_problem_canonicalize(&p);
        if (transposed)
            gemmux_args_transpose(&args);
        if ((gemmux_footprint_measure(&p, &footprint) != GEMMUX_OK) != itself)
            ck_abort_msg("trial %d: wrong about the output itself", trial);
        if ((gemmux_args_check_tensors(&p, &footprint, transposed, &args) != GEMMUX_OK) != shared)
            ck_abort_msg("trial %d: wrong about A: %s", trial, gemmux_last_error());
        refused += shared;
        interleaved += between && !shared;
    }
    ck_assert_msg(refused > TRIALS / 20 && interleaved > TRIALS / 20, "the trials are one-sided: %d, %d", refused,
                  interleaved);
}
END_TEST

enum { SIDE = 100000 };

/* D is 50000 x 50000 from (64, 64) of one matrix, and A is 50000 x 64. */
static const struct {
    const char *name;
    int64_t a_row, a_column, lda;
    bool overlaps;
} blocks[] = {
    { "the panel of an LU step", 64, 0, SIDE, false },
    { "one column too far", 64, 1, SIDE, true },
    { "between its columns", 50064, 64, SIDE, false },
    { "one row lower", 50065, 64, SIDE, true },
    { "another leading dimension, clear of it", 50064, 64, 2L * SIDE, false },
    { "another leading dimension, drifting into it", 50064, 64, 2L * SIDE - 1, true },
};

START_TEST(blocks_of_one_matrix_are_told_apart)
{
    gemmux_problem p = fixture_problem(50000, 50000, 64);
    p.a.col_stride = blocks[_i].lda;
    p.d.col_stride = SIDE;
    gemmux_problem_canonicalize(&p);
    const int64_t distance = blocks[_i].a_row - 64 + (blocks[_i].a_column - 64) * SIDE;
    ck_assert_msg(gemmux_tensors_overlap(&p, GEMMUX_D, GEMMUX_A, 4 * distance) == blocks[_i].overlaps, "%s",
                  blocks[_i].name);
}
END_TEST

Suite *overlap_suite(void)
{
    Suite *suite = suite_create("overlap");
    TCase *tcase = test_case(suite, "overlap");
    tcase_add_test(tcase, answers_are_those_of_marking_every_byte);
    test_add_table(tcase, blocks_of_one_matrix_are_told_apart, blocks);
    return suite;
}
