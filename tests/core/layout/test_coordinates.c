/* Coordinates: evaluating, slicing, finding and ordering them, and spans. */
#include "tests/core/layout/layouts.h"

#include <inttypes.h>

static const struct {
    const char *layout, *coord;
    int64_t offset;
} evaluations[] = {
    { "(3,(2,4)):(8,(4,1))", "(2,(1,3))", 23 },
    { "(3,(2,4)):(8,(4,1))", "(2,7)", 23 },
    { "(3,(2,4)):(8,(4,1))", "23", 23 },
    { "(3,2):(1,10)", "7", 21 },
    { "(3,2):(1,10)", "-7", -21 },
    { "(3,1):(1,10)", "4", 11 },
    { "(4,4):(-1,0)", "(3,2)", -3 },
    { "(100000,100000):(100000,1)", "(99999,5)", 9999900005 },
    { "Sw<2,0,2> o 0 o (4,4):(4,1)", "(3,1)", 14 },
    { "Sw<2,0,-2> o 2 o 8:1", "1", 15 },
};

START_TEST(coordinate_has_its_offset)
{
    const gemmux_layout layout = test_layout(evaluations[_i].layout);
    const gemmux_tuple coord = test_tuple(evaluations[_i].coord);
    int64_t offset = 0;
    test_expect_ok(gemmux_layout_at_coord(&layout, &coord, &offset));
    ck_assert_int_eq(offset, evaluations[_i].offset);
}
END_TEST

#define ALL "-9223372036854775808"

static const struct {
    const char *layout, *coord, *sliced;
    int64_t offset;
} slices[] = {
    { "(3,(2,4)):(8,(4,1))", "(2," ALL ")", "((2,4)):((4,1))", 16 },
    { "(3,(2,4)):(8,(4,1))", "(" ALL ",(1," ALL "))", "(3,4):(8,1)", 4 },
    { "(3,(2,4)):(8,(4,1))", "(1,3)", "1:0", 13 },
    { "Sw<2,0,2> o 1 o (4,4):(4,1)", "(" ALL ",2)", "Sw<2,0,2> o 3 o (4):(4)", 0 },
};

START_TEST(slice_keeps_the_marked_entries)
{
    gemmux_layout layout = test_layout(slices[_i].layout);
    const gemmux_tuple coord = test_tuple(slices[_i].coord);
    int64_t offset = -1;
    test_expect_ok(gemmux_layout_slice(&layout, &coord, &offset, &layout));
    ck_assert_str_eq(test_layout_text(&layout), slices[_i].sliced);
    ck_assert_int_eq(offset, slices[_i].offset);
}
END_TEST

static const char *const strangers[] = { "(3,0)", "(0,-1)", "(0,(2,0))", "24", "(0,0,0)", "((0),0)" };

START_TEST(coordinate_outside_the_shape_is_refused)
{
    gemmux_layout layout = test_layout("(3,(2,4)):(8,(4,1))");
    const gemmux_tuple coord = test_tuple(strangers[_i]);
    int64_t number = 0;
    ck_assert_int_eq(gemmux_shape_index(&layout.shape, &coord, &number), GEMMUX_ERROR_LAYOUT);
    ck_assert_int_eq(gemmux_layout_slice(&layout, &coord, &number, &layout), GEMMUX_ERROR_LAYOUT);
}
END_TEST

START_TEST(offset_without_a_coordinate_is_refused)
{
    const gemmux_layout layout = test_layout("(2,3):(1,4)");
    const int64_t missing[] = { -1, 2, 7, 10, INT64_MAX, INT64_MIN };
    gemmux_tuple coord;
    for (int row = 0; row < TEST_COUNT(missing); row++)
        ck_assert_int_eq(gemmux_layout_hier_coord(&layout, missing[row], &coord), GEMMUX_ERROR_LAYOUT);
    ck_assert_int_eq(gemmux_shape_coord(&layout.shape, 6, &coord), GEMMUX_ERROR_LAYOUT);
    ck_assert_int_eq(gemmux_shape_coord(&layout.shape, -1, &coord), GEMMUX_ERROR_LAYOUT);
}
END_TEST

enum { REFUSED = -1 };

static const struct {
    const char *a, *b;
    int lex, colex, elem;
} comparisons[] = {
    { "1", "2", 1, 1, 1 },
    { "2", "2", 0, 0, 0 },
    { "(1,5)", "(2,3)", 1, 0, 0 },
    { "(2,3)", "(1,5)", 0, 1, 0 },
    { "(1,(2,3))", "(2,(3,4))", 1, 1, 1 },
    { "(1,(2,9))", "(1,(3,0))", 1, 0, 0 },
    { "(7)", "(7,7)", 1, 1, 0 },
    { "(1)", "(2,0)", 1, 0, 1 },
    { "(1,1)", "(2)", 1, 1, 0 },
    { "1", "(1)", REFUSED, REFUSED, REFUSED },
    { "(0,(1),0)", "(5,1,5)", REFUSED, REFUSED, REFUSED },
};

typedef gemmux_status comparison(const gemmux_tuple *a, const gemmux_tuple *b, int *less);

static int compare(comparison *is_less, const gemmux_tuple *a, const gemmux_tuple *b)
{
    int less = 0;
    return is_less(a, b, &less) == GEMMUX_OK ? less : REFUSED;
}

START_TEST(tuples_have_three_orders)
{
    const gemmux_tuple a = test_tuple(comparisons[_i].a), b = test_tuple(comparisons[_i].b);
    ck_assert_int_eq(compare(gemmux_tuple_lex_less, &a, &b), comparisons[_i].lex);
    ck_assert_int_eq(compare(gemmux_tuple_colex_less, &a, &b), comparisons[_i].colex);
    ck_assert_int_eq(compare(gemmux_tuple_elem_less, &a, &b), comparisons[_i].elem);
}
END_TEST

static void check_order(const gemmux_layout *dense, comparison *is_less)
{
    const int64_t size = test_layout_size(dense);
    for (int64_t i = 0; i < size; i++) {
        gemmux_tuple a, b;
        test_expect_ok(gemmux_layout_hier_coord(dense, i, &a));
        test_expect(compare(gemmux_tuple_elem_less, &a, &dense->shape) == 1, "%s is outside", test_tuple_text(&a));
        for (int64_t j = 0; j < size; j++) {
            test_expect_ok(gemmux_layout_hier_coord(dense, j, &b));
            test_expect(compare(is_less, &a, &b) == (i < j), "%s: %s and %s are out of order", test_layout_text(dense),
                        test_tuple_text(&a), test_tuple_text(&b));
        }
    }
}

START_TEST(column_major_counts_in_colex_order_and_row_major_in_lex_order)
{
    uint64_t state = (uint64_t)_i;
    for (int trial = 0; trial < 10; trial++) {
        const gemmux_tuple shape = test_random_shape(&state);
        gemmux_layout dense;
        test_expect_ok(gemmux_layout_col_major(&shape, &dense));
        check_order(&dense, gemmux_tuple_colex_less);
        test_expect_ok(gemmux_layout_row_major(&shape, &dense));
        check_order(&dense, gemmux_tuple_lex_less);
    }
}
END_TEST

START_TEST(index_coordinate_and_offset_round_trip)
{
    uint64_t state = (uint64_t)_i;
    for (int trial = 0; trial < 200; trial++) {
        const gemmux_tuple shape = test_random_shape(&state);
        gemmux_layout layout = test_random_regular_layout(&state, &shape, true);
        for (int leaf = 0; leaf < shape.leaves; leaf++)
            layout.stride[leaf] *= test_pick(&state, 4) == 0 ? -1 : 1;
        if (trial % 4 == 0)
            test_expect_ok(gemmux_layout_swizzle((gemmux_swizzle){ 2, 1, 2, 0 }, trial, &layout, &layout));
        for (int64_t index = 0; index < test_layout_size(&layout); index++) {
            gemmux_tuple coord, found;
            int64_t offset = 0, back = 0;
            test_expect_ok(gemmux_shape_coord(&shape, index, &coord));
            test_expect_ok(gemmux_layout_at_coord(&layout, &coord, &offset));
            test_expect_ok(gemmux_layout_hier_coord(&layout, offset, &found));
            test_expect_ok(gemmux_shape_index(&shape, &found, &back));
            test_expect(offset == test_layout_at(&layout, index) && back == index, "%s at %" PRId64,
                        test_layout_text(&layout), index);
        }
    }
}
END_TEST

static const struct {
    const char *spans;
    int64_t size, index;
    const char *coord;
} spans[] = {
    { "((0,5))", 5, 3, "(3)" },
    { "((0,3),(1,4))", 12, 7, "(1,3)" },
    { "((1,3),(0,4))", 12, 7, "(3,1)" },
    { "((0,4),(1,2),(0,8))", 64, 45, "(21,1)" },
    { "((1,2),(0,3),(1,2),(0,2))", 24, 19, "(3,3)" },
    { "((2,4),(0,1))", 4, 3, "(0,0,3)" },
};

START_TEST(span_index_and_coordinate_round_trip)
{
    const gemmux_tuple list = test_tuple(spans[_i].spans);
    gemmux_tuple coord;
    test_expect_ok(gemmux_span_coord(&list, spans[_i].index, &coord));
    ck_assert_str_eq(test_tuple_text(&coord), spans[_i].coord);
    int64_t back = 0;
    for (int64_t index = 0; index < spans[_i].size; index++) {
        test_expect_ok(gemmux_span_coord(&list, index, &coord));
        test_expect_ok(gemmux_span_index(&list, &coord, &back));
        ck_assert_int_eq(back, index);
    }
    coord.value[0]++;
    ck_assert_int_eq(gemmux_span_index(&list, &coord, &back), GEMMUX_ERROR_LAYOUT);
    ck_assert_int_eq(gemmux_span_coord(&list, spans[_i].size, &coord), GEMMUX_ERROR_LAYOUT);
    ck_assert_int_eq(gemmux_span_coord(&list, -1, &coord), GEMMUX_ERROR_LAYOUT);
}
END_TEST

static const struct {
    const char *spans, *coord, *cause;
} bad_spans[] = {
    { "(0,4)", "(0)", "a span is (dimension,extent)" },
    { "((0,4,1))", "(0)", "a span is (dimension,extent)" },
    { "((-1,4))", "(0)", "a dimension from 0" },
    { "((64,4))", "(0)", "a dimension from 0" },
    { "((0,0))", "(0)", "an extent of at least 1" },
    { "((0,4294967296),(1,4294967296))", "(0,0)", "overflows" },
    { "((0,2),(1,2))", "(0)", "of rank 2" },
    { "((0,2),(1,2))", "(0,-1)", "outside" },
    { "((1,2))", "(1,0)", "outside" },
};

START_TEST(bad_span_is_refused_with_its_cause)
{
    const gemmux_tuple list = test_tuple(bad_spans[_i].spans), coord = test_tuple(bad_spans[_i].coord);
    int64_t index = 0;
    ck_assert_int_eq(gemmux_span_index(&list, &coord, &index), GEMMUX_ERROR_LAYOUT);
    test_assert_contains(bad_spans[_i].spans, gemmux_last_error(), bad_spans[_i].cause);
}
END_TEST

Suite *coordinates_suite(void)
{
    Suite *suite = suite_create("coordinates");
    TCase *tcase = test_case(suite, "coordinates");
    test_add_table(tcase, coordinate_has_its_offset, evaluations);
    test_add_table(tcase, slice_keeps_the_marked_entries, slices);
    test_add_table(tcase, coordinate_outside_the_shape_is_refused, strangers);
    tcase_add_test(tcase, offset_without_a_coordinate_is_refused);
    test_add_table(tcase, tuples_have_three_orders, comparisons);
    tcase_add_loop_test(tcase, column_major_counts_in_colex_order_and_row_major_in_lex_order, 0, 4);
    tcase_add_loop_test(tcase, index_coordinate_and_offset_round_trip, 0, 4);
    test_add_table(tcase, span_index_and_coordinate_round_trip, spans);
    test_add_table(tcase, bad_span_is_refused_with_its_cause, bad_spans);
    return suite;
}
