/* Layouts as values: their notation, their measures and their limits. */
#include "tests/core/layout/layouts.h"

static const struct {
    const char *text, *printed;
    int rank, depth;
    int64_t size, cosize; /* a cosize of 0 does not exist */
} layouts[] = {
    { "6:3", "6:3", 1, 0, 6, 16 },
    { "(6):(3)", "(6):(3)", 1, 1, 6, 16 },
    { "((6),2):((0),-5)", "((6),2):((0),-5)", 2, 2, 12, 6 },
    { " ( _2 ,\t(3, _4) ) : ( _-1,(2,6))\n", "(2,(3,4)):(-1,(2,6))", 2, 2, 24, 24 },
    { "1:-9223372036854775808", "1:-9223372036854775808", 1, 0, 1, 1 },
    { "(100000,100000):(1,100000)", "(100000,100000):(1,100000)", 2, 1, 10000000000, 10000000000 },
    { "Sw<2,4,-3>o_16o(8,8):(8,1)", "Sw<2,4,-3> o 16 o (8,8):(8,1)", 2, 1, 64, 0 },
    { "3:9223372036854775807", "3:9223372036854775807", 1, 0, 3, 0 },
};

START_TEST(layout_is_read_printed_and_measured)
{
    const gemmux_layout layout = test_layout(layouts[_i].text);
    ck_assert_str_eq(test_layout_text(&layout), layouts[_i].printed);
    ck_assert_int_eq(gemmux_layout_rank(&layout), layouts[_i].rank);
    ck_assert_int_eq(gemmux_layout_depth(&layout), layouts[_i].depth);
    ck_assert_int_eq(test_layout_size(&layout), layouts[_i].size);
    int64_t cosize = 0;
    ck_assert_int_eq(gemmux_layout_cosize(&layout, &cosize), layouts[_i].cosize ? GEMMUX_OK : GEMMUX_ERROR_LAYOUT);
    ck_assert_int_eq(cosize, layouts[_i].cosize);
}
END_TEST

static const struct {
    const char *text, *cause;
} bad_texts[] = {
    { "", "expected an integer at column 1" },
    { "(4,2)", "expected ':' at column 6" },
    { "(4,2:(1,4)", "expected ',' or ')' at column 5" },
    { "4:1)", "expected the end" },
    { "():()", "expected an integer" },
    { "4:- 1", "expected an integer" },
    { "4:9223372036854775808", "fits 64 bits" },
    { "(4,2):(1,(4))", "not nested alike" },
    { "(4):1", "not nested alike" },
    { "(4,0):(1,4)", "extent below 1" },
    { "(((((((((((((((((1))))))))))))))))):1", "at most 16 levels" },
    { "Sw<2,0,1> o 0 o 4:1", "|shift| >= bits" },
    { "Sw<2,60,2> o 0 o 4:1", "past the 63 bits" },
    { "Sw<0,0,-9223372036854775808> o 0 o 4:1", "past the 63 bits" },
    { "Sw<1,0,1> o 4:1", "expected 'o'" },
};

START_TEST(bad_text_is_refused_with_its_cause)
{
    gemmux_layout layout = test_layout("7:7");
    ck_assert_int_eq(gemmux_layout_parse(bad_texts[_i].text, &layout), GEMMUX_ERROR_LAYOUT);
    test_assert_contains(bad_texts[_i].text, gemmux_last_error(), bad_texts[_i].cause);
    ck_assert_str_eq(test_layout_text(&layout), "7:7");
}
END_TEST

static const struct {
    const char *shape, *col_major, *row_major;
} shapes[] = {
    { "5", "5:1", "5:1" },
    { "(2,(3,4))", "(2,(3,4)):(1,(2,6))", "(2,(3,4)):(12,(4,1))" },
    { "(1,3,1,2)", "(1,3,1,2):(0,1,0,3)", "(1,3,1,2):(0,2,0,1)" },
};

START_TEST(dense_layouts_follow_the_nesting)
{
    const gemmux_tuple shape = test_tuple(shapes[_i].shape);
    gemmux_layout layout;
    test_expect_ok(gemmux_layout_col_major(&shape, &layout));
    ck_assert_str_eq(test_layout_text(&layout), shapes[_i].col_major);
    test_expect_ok(gemmux_layout_row_major(&shape, &layout));
    ck_assert_str_eq(test_layout_text(&layout), shapes[_i].row_major);
}
END_TEST

START_TEST(layout_is_rebuilt_from_its_modes_its_halves_and_its_text)
{
    uint64_t state = 1;
    for (int trial = 0; trial < 200; trial++) {
        const gemmux_layout layout = test_random_layout(&state);
        const char *text = test_layout_text(&layout);
        gemmux_layout mode, rebuilt = { 0 };
        gemmux_tuple stride, mode_shape;
        const int rank = gemmux_layout_rank(&layout);
        for (int place = 0; place < rank; place++) {
            test_expect_ok(gemmux_layout_mode(&layout, place, &mode));
            test_expect_ok(gemmux_tuple_mode(&layout.shape, place, &mode_shape));
            ck_assert_str_eq(test_tuple_text(&mode_shape), test_tuple_text(&mode.shape));
            test_expect_ok(gemmux_layout_append(&rebuilt, &mode));
        }
        ck_assert_str_eq(test_layout_text(gemmux_layout_depth(&layout) ? &rebuilt : &mode), text);
        ck_assert_int_eq(gemmux_layout_mode(&layout, rank, &mode), GEMMUX_ERROR_LAYOUT);
        test_expect_ok(gemmux_layout_stride(&layout, &stride));
        test_expect_ok(gemmux_layout_make(&layout.shape, &stride, &rebuilt));
        ck_assert_str_eq(test_layout_text(&rebuilt), text);
        rebuilt = test_layout(text);
        ck_assert_str_eq(test_layout_text(&rebuilt), text);
    }
}
END_TEST

START_TEST(largest_layout_fits_its_text_and_cannot_grow)
{
    const gemmux_layout deep = test_layout("(((((((((((((((9223372036854775807))))))))))))))):"
                                           "(((((((((((((((-9223372036854775808)))))))))))))))");
    gemmux_layout layout = { 0 }, deeper = { 0 };
    for (int leaf = 0; leaf < GEMMUX_MAX_LEAVES; leaf++)
        test_expect_ok(gemmux_layout_append(&layout, &deep));
    const gemmux_layout reread = test_layout(test_layout_text(&layout));
    ck_assert_mem_eq(&reread, &layout, sizeof layout);
    ck_assert_int_eq(gemmux_layout_append(&layout, &deep), GEMMUX_ERROR_LAYOUT);
    test_assert_contains("leaves", gemmux_last_error(), "1 to 64 leaves");
    ck_assert_int_eq(gemmux_layout_append(&deeper, &layout), GEMMUX_ERROR_LAYOUT);
    test_assert_contains("depth", gemmux_last_error(), "16 levels");
    int64_t size = 0;
    ck_assert_int_eq(gemmux_layout_size(&layout, &size), GEMMUX_ERROR_LAYOUT);
    test_assert_contains("size", gemmux_last_error(), "overflows");
}
END_TEST

START_TEST(text_that_does_not_fit_is_cut_off_visibly)
{
    const gemmux_layout layout = test_layout("(10,20):(1,10)");
    char text[] = "################";
    ck_assert_str_eq(gemmux_layout_format(&layout, text, 0), "################");
    ck_assert_str_eq(gemmux_layout_format(&layout, text, 14), "(10,20):(1...");
    ck_assert_int_eq(text[14], '#');
    ck_assert_str_eq(gemmux_layout_format(&layout, text, 15), "(10,20):(1,10)");
}
END_TEST

static const gemmux_layout malformed[] = {
    { .shape = { .leaves = 0 } },
    { .shape = { .leaves = GEMMUX_MAX_LEAVES + 1 } },
    { .shape = { .leaves = 2, .value = { 2, 2 } } },
    { .shape = { .leaves = 1, .opens = { 1 }, .value = { 2 } } },
    { .shape = { .leaves = 2, .opens = { 1, 1 }, .closes = { 1, 1 }, .value = { 2, 2 } } },
    { .shape = { .leaves = 1, .value = { -2 } } },
    { .shape = { .leaves = 1, .value = { 2 } }, .swizzle = { .bits = 70, .shift = 70 } },
    { .shape = { .leaves = 1, .value = { 2 } }, .reserved = { 1 } },
};

START_TEST(layout_filled_in_wrongly_is_refused)
{
    const gemmux_layout *bad = &malformed[_i], good = test_layout("4:1");
    gemmux_layout result;
    int64_t offset = 0;
    ck_assert_int_eq(gemmux_layout_rank(bad), -1);
    ck_assert_str_eq(test_layout_text(bad), "<malformed>");
    ck_assert_int_eq(gemmux_layout_at(bad, 0, &offset), GEMMUX_ERROR_LAYOUT);
    ck_assert_int_eq(gemmux_layout_coalesce(bad, &result), GEMMUX_ERROR_LAYOUT);
    ck_assert_int_eq(gemmux_layout_compose(bad, &good, &result), GEMMUX_ERROR_LAYOUT);
    ck_assert_int_eq(gemmux_layout_zipped_divide(&good, bad, &result), GEMMUX_ERROR_LAYOUT);
}
END_TEST

START_TEST(null_is_refused)
{
    gemmux_layout layout = test_layout("4:1");
    ck_assert_int_eq(gemmux_layout_parse(NULL, &layout), GEMMUX_ERROR_ARGUMENT);
    ck_assert_int_eq(gemmux_layout_compose(&layout, NULL, &layout), GEMMUX_ERROR_ARGUMENT);
    ck_assert_int_eq(gemmux_layout_size(&layout, NULL), GEMMUX_ERROR_ARGUMENT);
    ck_assert_str_eq(gemmux_last_error(), "size is NULL");
}
END_TEST

Suite *layout_suite(void)
{
    Suite *suite = suite_create("layout");
    TCase *tcase = test_case(suite, "layout");
    test_add_table(tcase, layout_is_read_printed_and_measured, layouts);
    test_add_table(tcase, bad_text_is_refused_with_its_cause, bad_texts);
    test_add_table(tcase, dense_layouts_follow_the_nesting, shapes);
    tcase_add_test(tcase, layout_is_rebuilt_from_its_modes_its_halves_and_its_text);
    tcase_add_test(tcase, largest_layout_fits_its_text_and_cannot_grow);
    tcase_add_test(tcase, text_that_does_not_fit_is_cut_off_visibly);
    test_add_table(tcase, layout_filled_in_wrongly_is_refused, malformed);
    tcase_add_test(tcase, null_is_refused);
    return suite;
}
