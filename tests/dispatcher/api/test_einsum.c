/* Contractions by index labels. tests/python holds thousands of random ones against NumPy. */
#include "tests/core/layout/layouts.h"

#include <gemmux/gemmux.h>

static gemmux_view view_of(const float *data, const char *layout)
{
    const gemmux_layout parsed = test_layout(layout);
    gemmux_view view;
    test_expect_ok(gemmux_view_make(data, GEMMUX_F32, &parsed, &view));
    return view;
}

static const float counting[] = { 1, 2, 3, 4, 5, 6, 7, 8 };

static const struct {
    const char *subscripts, *a, *b, *d;
    float expected[4];
} contractions[] = {
    { "ik,kj->ij", "(2,2):(2,1)", "(2,2):(2,1)", "(2,2):(2,1)", { 7, 10, 15, 22 } },
    { " ik, kj -> ji ", "(2,2):(2,1)", "(2,2):(2,1)", "(2,2):(2,1)", { 7, 15, 10, 22 } },
    { "ikl,lk->i", "(2,2,2):(4,2,1)", "(2,2):(2,1)", "(2):(1)", { 29, 69 } },
    { "bk,bk->b", "(2,2):(2,1)", "(2,2):(2,1)", "(2):(1)", { 5, 25 } },
    { "bk,bk->b", "(1,2):(2,1)", "(2,2):(2,1)", "(2):(1)", { 5, 11 } },
    { "ii,j->ij", "(2,2):(2,1)", "(2):(1)", "(2,2):(2,1)", { 1, 2, 4, 8 } },
    { "is,j->ij", "(2,2):(2,1)", "(2):(1)", "(2,2):(2,1)", { 3, 6, 7, 14 } },
    { "k,k->", "((2,2)):((2,1))", "(4):(1)", "1:0", { 29 } },
    { ",i->i", "1:0", "(3):(2)", "(3):(1)", { 1, 3, 5 } },
};

START_TEST(labels_say_what_is_summed)
{
    float result[4] = { 0 };
    const gemmux_view a = view_of(counting, contractions[_i].a), b = view_of(counting, contractions[_i].b),
                      d = view_of(result, contractions[_i].d);
    test_expect_ok(gemmux_einsum(NULL, contractions[_i].subscripts, &a, &b, &d, NULL, NULL));
    for (int i = 0; i < TEST_COUNT(result); i++)
        ck_assert_float_eq(result[i], contractions[_i].expected[i]);
}
END_TEST

START_TEST(c_has_the_labels_of_d_and_a_bias_follows_the_rows)
{
    float result[4] = { 0 };
    const float per_i[] = { 100, 200 }, expected[] = { 108, 217, 113, 226 };
    const gemmux_view input = view_of(counting, "(2,2):(2,1)"), d = view_of(result, "(2,2):(2,1)"),
                      bias = view_of(per_i, "(2,1):(1,0)"), short_c = view_of(counting, "(2,1):(2,1)");
    gemmux_matmul_options options = gemmux_matmul_defaults();
    options.beta.real = 1;
    options.c = &input;
    options.bias = &bias;
    test_expect_ok(gemmux_einsum(NULL, "ik,kj->ji", &input, &input, &d, &options, NULL));
    for (int i = 0; i < TEST_COUNT(result); i++)
        ck_assert_float_eq(result[i], expected[i]);
    options.c = &short_c;
    ck_assert_int_eq(gemmux_einsum(NULL, "ik,kj->ji", &input, &input, &d, &options, NULL), GEMMUX_ERROR_ARGUMENT);
    test_assert_contains("short c", gemmux_last_error(), "c does not suit");
}
END_TEST

START_TEST(arranged_views_are_matrices_whose_last_label_runs_fastest)
{
    gemmux_view a = view_of(NULL, "(2,3,5,7):(1,10,100,1000)"), b = view_of(NULL, "(7,3,4):(1,10,100)"),
                d = view_of(NULL, "(7,2,5,4):(1,10,100,1000)");
    test_expect_ok(gemmux_einsum_arrange("akbz,zkc->zabc", &a, &b, &d));
    ck_assert_str_eq(test_layout_text(&a.layout), "((5,2),(3),7):((100,1),(10),1000)");
    ck_assert_str_eq(test_layout_text(&b.layout), "((3),(4),7):((10),(100),1)");
    ck_assert_str_eq(test_layout_text(&d.layout), "((5,2),(4),7):((100,10),(1000),1)");
}
END_TEST

/* A is 2 x 3, B is 3 x 2, and D is 2 x 2. */
static const struct {
    const char *subscripts, *blames;
} bad_subscripts[] = {
    { NULL, "subscripts is NULL" },
    { "ik,kj", "must be letters" },
    { "ik,kj,jl->il", "must be letters" },
    { "...k,kj->...j", "must be letters" },
    { "ik,kj->i1", "must be letters" },
    { "ikl,kj->ij", "a has the shape (2,3), but the 3 labels" },
    { "ik,kj->", "d has the shape (2,2), but the 0 labels" },
    { "ik,jk->ij", "the label j has size 3 in b, but 2 in d" },
    { "ik,lk->ii", "d has the label i twice" },
    { "ik,kj->ix", "the label x, which neither" },
    { "ik,ij->jk", "the label k has size 3 in a, but 2 in d" },
    { "ik,ij->ij", "the label i has size 2 in a, but 3 in b" },
    { "ii,kj->ij", "the label i has the shapes 2 and 3 in a" },
};

START_TEST(bad_labels_are_named_and_nothing_is_written)
{
    float result[4] = { 7, 7, 7, 7 };
    const gemmux_view a = view_of(counting, "(2,3):(3,1)"), b = view_of(counting, "(3,2):(2,1)"),
                      d = view_of(result, "(2,2):(2,1)");
    ck_assert_int_eq(gemmux_einsum(NULL, bad_subscripts[_i].subscripts, &a, &b, &d, NULL, NULL), GEMMUX_ERROR_ARGUMENT);
    test_assert_contains("message", gemmux_last_error(), bad_subscripts[_i].blames);
    ck_assert(result[0] == 7 && result[3] == 7);
}
END_TEST

Suite *einsum_suite(void)
{
    Suite *suite = suite_create("einsum");
    TCase *tcase = test_case(suite, "einsum");
    test_add_table(tcase, labels_say_what_is_summed, contractions);
    tcase_add_test(tcase, c_has_the_labels_of_d_and_a_bias_follows_the_rows);
    tcase_add_test(tcase, arranged_views_are_matrices_whose_last_label_runs_fastest);
    test_add_table(tcase, bad_labels_are_named_and_nothing_is_written, bad_subscripts);
    return suite;
}
