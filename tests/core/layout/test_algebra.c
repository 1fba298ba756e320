/* The algebra on worked examples. A result that starts with "!" is a refusal, and gives part of its message. */
#include "tests/core/layout/layouts.h"

#define TWO_TO_62 "4611686018427387904"

static void check_result(const char *input, gemmux_status status, const gemmux_layout *result, const char *expected)
{
    if (expected[0] != '!') {
        ck_assert_msg(status == GEMMUX_OK, "%s: %s", input, gemmux_last_error());
        ck_assert_str_eq(test_layout_text(result), expected);
        return;
    }
    ck_assert_msg(status == GEMMUX_ERROR_LAYOUT, "%s: gave %s", input, test_layout_text(result));
    test_assert_contains(input, gemmux_last_error(), expected + 1);
    ck_assert_str_eq(test_layout_text(result), input);
}

static const struct {
    gemmux_status (*operate)(const gemmux_layout *, gemmux_layout *);
    const char *layout, *result;
} unary[] = {
    { gemmux_layout_flatten, "((2,(3)),4):((1,(2)),9)", "(2,3,4):(1,2,9)" },
    { gemmux_layout_flatten, "5:2", "5:2" },
    { gemmux_layout_coalesce, "(2,(1,3),5):(4,(7,8),1)", "(6,5):(4,1)" },
    { gemmux_layout_coalesce, "(3,2):(-1,-3)", "6:-1" },
    { gemmux_layout_coalesce, "(1,(1)):(4,(9))", "1:0" },
    { gemmux_layout_coalesce, "(4,2):(" TWO_TO_62 ",0)", "(4,2):(" TWO_TO_62 ",0)" },
    { gemmux_layout_coalesce, "(" TWO_TO_62 ",2):(0,0)", "!overflows" },
    { gemmux_layout_coalesce, "Sw<1,0,1> o 3 o (2,2):(1,2)", "Sw<1,0,1> o 3 o 4:1" },
    { gemmux_layout_filter, "(2,5,3):(1,0,2)", "6:1" },
    { gemmux_layout_right_inverse, "(3,5):(5,1)", "(5,3):(3,1)" },
    { gemmux_layout_right_inverse, "(3,5):(6,1)", "5:3" },
    { gemmux_layout_right_inverse, "4:2", "1:0" },
    { gemmux_layout_right_inverse, "Sw<1,0,1> o 0 o 4:1", "!without a swizzle" },
    { gemmux_layout_left_inverse, "(1,1):(0,5)", "1:0" },
    { gemmux_layout_left_inverse, "6:0", "1:0" },
    { gemmux_layout_left_inverse, "6:1", "6:1" },
    { gemmux_layout_left_inverse, "6:3", "(3,6):(0,1)" },
    { gemmux_layout_left_inverse, "6:-1", "6:-1" },
    { gemmux_layout_left_inverse, "(3,5):(5,1)", "(5,3):(3,1)" },
    { gemmux_layout_left_inverse, "(8,8):(9,1)", "(9,8):(8,1)" },
    { gemmux_layout_left_inverse, "(3,3):(1,2)", "!overlap" },
    { gemmux_layout_left_inverse, "(2,2):(2,5)", "!no multiple" },
    { gemmux_layout_left_inverse, "(2,2):(1,-2)", "!mixes positive and negative" },
    { gemmux_layout_left_inverse, "2:-9223372036854775808", "!overflows" },
};

START_TEST(operation_on_one_layout)
{
    gemmux_layout layout = test_layout(unary[_i].layout);
    check_result(unary[_i].layout, unary[_i].operate(&layout, &layout), &layout, unary[_i].result);
}
END_TEST

static const struct {
    const char *layout;
    int64_t size;
    const char *result;
} complements[] = {
    { "1:0", 1, "1:0" },
    { "1:7", 5, "5:1" },
    { "3:0", 5, "5:1" },
    { "3:1", 3, "1:0" },
    { "3:1", 10, "4:3" },
    { "3:2", 24, "(2,4):(1,6)" },
    { "(2,2):(6,1)", 24, "(3,2):(2,12)" },
    { "((2,2),3):((1,12),2)", 48, "(2,2):(6,24)" },
    { "(3,4):(1,7)", 28, "2:3" },
    { "2:1", INT64_MAX, TWO_TO_62 ":2" },
    { "3:1", 0, "!at least 1" },
    { "3:-1", 6, "!negative stride" },
    { "(3,2):(2,3)", 12, "!interleave" },
    { "4:" TWO_TO_62, 8, "!overflows" },
};

START_TEST(complement)
{
    gemmux_layout layout = test_layout(complements[_i].layout);
    const gemmux_status status = gemmux_layout_complement(&layout, complements[_i].size, &layout);
    check_result(complements[_i].layout, status, &layout, complements[_i].result);
}
END_TEST

static const struct {
    gemmux_status (*operate)(const gemmux_layout *, const gemmux_layout *, gemmux_layout *);
    const char *a, *b, *result;
} binary[] = {
    { gemmux_layout_compose, "(4,6):(6,1)", "8:1", "(4,2):(6,1)" },
    { gemmux_layout_compose, "(4,6):(6,1)", "(2,(6)):(1,(2))", "(2,((2,3))):(6,((12,1)))" },
    { gemmux_layout_compose, "(8,2):(5,1)", "3:3", "3:15" },
    { gemmux_layout_compose, "(4,6):(6,1)", "4:-2", "(2,2):(-12,-1)" },
    { gemmux_layout_compose, "(4,6):(6,1)", "5:0", "5:0" },
    { gemmux_layout_compose, "(3,1):(1,10)", "6:1", "(3,2):(1,10)" },
    { gemmux_layout_compose, "(3,1):(1,3)", "7:1", "7:1" },
    { gemmux_layout_compose, "8:3", "(2,2):(1,-2)", "(2,2):(3,-6)" },
    { gemmux_layout_compose, "Sw<1,0,2> o 1 o (4,6):(6,1)", "3:4", "Sw<1,0,2> o 1 o 3:1" },
    { gemmux_layout_compose, "(4,6):(6,1)", "6:1", "!unevenly" },
    { gemmux_layout_compose, "(4,6):(6,1)", "4:3", "!unevenly" },
    { gemmux_layout_compose, "(4,6):(6,1)", "(3,3):(1,1)", "!carry" },
    { gemmux_layout_compose, "(4,6):(6,1)", "(2,2):(-1,4)", "!mixes positive and negative" },
    { gemmux_layout_compose, "(3,6):(6,1)", "2:-9223372036854775808", "!unevenly" },
    { gemmux_layout_compose, "2:" TWO_TO_62, "2:2", "!overflows" },
    { gemmux_layout_compose, "4:1", "Sw<1,0,1> o 0 o 4:1", "!without a swizzle" },
    { gemmux_layout_compose_by_mode, "(6,8,3):(1,6,48)", "(3,2):(2,1)", "(3,2):(2,6)" },
    { gemmux_layout_compose_by_mode, "6:1", "(3,2):(1,1)", "!cannot apply 2 modes" },
    { gemmux_layout_logical_divide, "12:2", "3:2", "(3,(2,2)):(4,(2,12))" },
    { gemmux_layout_logical_divide, "10:1", "4:1", "(4,3):(1,4)" },
    { gemmux_layout_logical_divide_by_mode, "(6,8,3):(1,6,48)", "(3,2):(1,1)", "((3,2),(2,4),3):((1,3),(6,12),48)" },
    { gemmux_layout_zipped_divide, "(6,8,3):(1,6,48)", "(3,2):(1,1)", "((3,2),(2,4,3)):((1,6),(3,12,48))" },
    { gemmux_layout_zipped_divide, "Sw<1,0,2> o 0 o 8:1", "(2):(1)", "Sw<1,0,2> o 0 o ((2),(4)):((1),(2))" },
    { gemmux_layout_logical_product, "(2,2):(1,4)", "4:1", "((2,2),(2,2)):((1,4),(2,8))" },
    { gemmux_layout_logical_product, TWO_TO_62 ":1", "2:1", "!overflows" },
    { gemmux_layout_logical_product_by_mode, "(2,3):(1,2)", "(4):(1)", "((2,4),3):((1,2),2)" },
    { gemmux_layout_blocked_product, "(2,3):(3,1)", "(4,5):(1,4)", "((2,4),(3,5)):((3,6),(1,24))" },
    { gemmux_layout_blocked_product, "2:1", "3:1", "((2,3),(1,1)):((1,2),(0,0))" },
};

START_TEST(operation_on_two_layouts)
{
    gemmux_layout a = test_layout(binary[_i].a);
    const gemmux_layout b = test_layout(binary[_i].b);
    check_result(binary[_i].a, binary[_i].operate(&a, &b, &a), &a, binary[_i].result);
}
END_TEST

START_TEST(chain_applies_its_second_part_first_and_has_a_limit)
{
    const gemmux_layout doubling = test_layout("100:2"), swizzled = test_layout("Sw<1,0,1> o 0 o 4:1");
    gemmux_chain outer, chain;
    int64_t number = 0;
    test_expect_ok(gemmux_chain_make(&doubling, &outer));
    test_expect_ok(gemmux_chain_make(&swizzled, &chain));
    for (int stages = 1; stages < GEMMUX_MAX_STAGES; stages++)
        test_expect_ok(gemmux_chain_compose(&outer, &chain, &chain));
    ck_assert_int_eq(gemmux_chain_compose(&outer, &chain, &chain), GEMMUX_ERROR_LAYOUT);
    test_expect_ok(gemmux_chain_size(&chain, &number));
    ck_assert_int_eq(number, 4);
    test_expect_ok(gemmux_chain_at(&chain, 2, &number));
    ck_assert_int_eq(number, 3 << (GEMMUX_MAX_STAGES - 1));
    ck_assert_int_eq(gemmux_chain_at(&chain, INT64_MAX / 4, &number), GEMMUX_ERROR_LAYOUT);
}
END_TEST

Suite *algebra_suite(void)
{
    Suite *suite = suite_create("algebra");
    TCase *tcase = test_case(suite, "algebra");
    test_add_table(tcase, operation_on_one_layout, unary);
    test_add_table(tcase, complement, complements);
    test_add_table(tcase, operation_on_two_layouts, binary);
    tcase_add_test(tcase, chain_applies_its_second_part_first_and_has_a_limit);
    return suite;
}
