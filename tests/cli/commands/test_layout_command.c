/* gemmux layout. The algebra has its own tests; these are of the grammar, the options and the pictures. */
#include "tests/support/support.h"

#include <stdlib.h>

static const struct {
    const char *expression, *value;
} values[] = {
    { "-12", "-12" },
    { "_-9223372036854775808", "-9223372036854775808" },
    { " ( _2 , ((3)) ) ", "(2,((3)))" },
    { "(4,3:2,5:1)", "(4,3:2,5:1)" },
    { "shape(6:1):size((2,(5)))", "6:10" },
    { "(rank(6:1),depth(((6))),cosize(3:-2))", "(1,2,5)" },
    { "stride(make_layout(col_major((2,3)),row_major((2,3)),4:7))", "((1,2),(3,1),7)" },
    { "flatten(((2),(3,4)))", "(2,3,4)" },
    { "make_layout(flatten(((2,2)):((1,2))),coalesce((2,2):(1,2)),filter((2,2):(0,2)))", "((2,2),4,2):((1,2),1,2)" },
    { "at((3,2):(2,1),(2,1))", "5" },
    { "hier_coord((3,2):(2,1),5)", "(2,1)" },
    { "(lex_less((0,1),(1,0)),colex_less((0,1),(1,0)),elem_less((0,1),(1,2)))", "(1,0,1)" },
    { "composition((6,8):(8,1),12)", "(6,2):(8,1)" },
    { "composition((6,8):(8,1),(3,2:4))", "(3,2):(8,4)" },
    { "complement(3:2)", "2:1" },
    { "complement(3:2,12)", "(2,2):(1,6)" },
    { "make_layout(left_inverse(2:3),right_inverse(2:3))", "((3,2),1):((0,1),0)" },
    { "logical_divide((6,8):(8,1),(3))", "((3,2),8):((8,24),1)" },
    { "zipped_divide((6,8):(8,1),(3))", "((3),(2,8)):((8),(24,1))" },
    { "zipped_divide(6:1,3)", "(3,2):(1,3)" },
    { "logical_product(2:1,3)", "(2,3):(1,2)" },
    { "logical_product(2:1,(3))", "((2,3)):((1,2))" },
    { "blocked_product((2,2):(1,2),(2,2):(2,1))", "((2,2),(2,2)):((1,8),(2,4))" },
    { "swizzle(2,1,-3)", "Sw<2,1,-3>" },
    { "at(Sw<1,0,1>,2)", "3" },
    { "Sw<1,0,1>o4ocol_major(4)", "Sw<1,0,1> o 4 o 4:1" },
    { "composition(Sw<0,0,0>,4)", "Sw<0,0,0> o 0 o 4:1" },
    { "logical_divide(Sw<1,0,1> o 0 o 8:1,2)", "Sw<1,0,1> o 0 o (2,4):(1,2)" },
    { "left_inverse(Sw<1,0,1> o 0 o (2,2):(2,1))", "composition((2,2):(2,1),Sw<1,0,1> o 0 o 4:1)" },
    { "at(right_inverse(Sw<1,0,1> o 0 o (2,2):(2,1)),3)", "1" },
    { "size(composition(64:1,Sw<1,0,1> o 0 o 6:1))", "6" },
    { "at(Sw<1,1,-1> o 1 o Sw<1,0,1> o 0 o 4:1,1)", "6" },
    { "span_index(((1,3),(0,2)),span_coord(((0,2),(1,3)),4))", "3" },
};

START_TEST(expression_prints_its_value)
{
    const test_output output = test_gemmux("layout", values[_i].expression);
    ck_assert_msg(output.status == 0, "%s: %s", values[_i].expression, output.err);
    ck_assert_str_eq(output.out, test_format("%s\n", values[_i].value));
}
END_TEST

#define BANKS_HEADER "each lane takes       lanes run        worst conflict\n"

static const struct {
    const char *arguments[3], *out;
} displays[] = {
    { { "--map", "(2,3):(-1,2)" }, "0 -1 2 1 4 3\n" },
    { { "--map", "composition(4:10,Sw<1,0,1> o 0 o 4:1)" }, "0 10 30 20\n" },
    { { "--draw", "((2,1),3):((-10,0),1)" },
      "  |   0   1   2\n"
      "--+------------\n"
      "0 |   0   1   2\n"
      "1 | -10  -9  -8\n" },
    { { "--banks", "4", "(32,32):(32,1)" },
      BANKS_HEADER "one element           down a column    32-way, from (0,0)\n"
                   "one element           along a row      none\n"
                   "16 bytes of a row     down a column    8-way, from (0,0)\n"
                   "16 bytes of a row     along a row      none\n" },
    { { "--banks", "4", "(32,32):(33,1)" },
      BANKS_HEADER "one element           down a column    none\n"
                   "one element           along a row      none\n" },
    { { "--banks", "2", "Sw<3,3,3> o 0 o (64,32):(1,64)" },
      BANKS_HEADER "one element           down a column    none\n"
                   "one element           along a row      4-way, from (0,0)\n"
                   "16 bytes of a column  down a column    none\n"
                   "16 bytes of a column  along a row      none\n" },
    { { "--banks", "8", "(32,32):(0,2)" },
      BANKS_HEADER "one element           down a column    none\n"
                   "one element           along a row      2-way, from (0,0)\n" },
};

START_TEST(option_shows_the_offsets)
{
    const char *const *x = displays[_i].arguments;
    const test_output output = test_gemmux("layout", x[0], x[1], x[2]);
    ck_assert_msg(output.status == 0, "%s", output.err);
    ck_assert_str_eq(output.out, displays[_i].out);
}
END_TEST

static void check_refusal(test_output output, const char *cause)
{
    ck_assert_msg(output.status == 1 || output.status == 2, "%s: status %d", cause, output.status);
    ck_assert_str_eq(output.out, "");
    test_assert_contains("stderr", output.err, cause);
}

static const struct {
    const char *arguments[3], *cause;
} refusals[] = {
    { { "" }, "expected an integer, a tuple or a function at column 1" },
    { { "(2;3)" }, "expected ',' or ')' at column 3\n    (2;3)\n      ^" },
    { { "4:1:1" }, "expected the end" },
    { { "+4" }, "expected an integer" },
    { { "99999999999999999999" }, "fits 64 bits" },
    { { "-4:1" }, "extent below 1" },
    { { "(4:1):(1)" }, "a shape is an integer or a tuple of them" },
    { { "colesce(4:1)" }, "the nearest is \"coalesce\"" },
    { { "cosize(4)" }, "cosize does not take (an integer)" },
    { { "swizzle(1,1,1,1)" }, "swizzle does not take" },
    { { "make_layout(4:1)" }, "make_layout does not take (a layout)" },
    { { "composition((4,4):(1,4),((2,2),2))" }, "not tuples" },
    { { "(Sw<1,0,1>,2)" }, "entry 1 is a swizzle" },
    { { "Sw<1,0,1> o 0 o 4" }, "not with an integer" },
    { { "left_inverse(Sw<1,0,1> o 1 o 4:1)" }, "origin is not 0" },
    { { "right_inverse(Sw<1,0,1> o 0 o 3:1)" }, "does not permute 0..2" },
    { { "--map", "(2,3)" }, "this is a tuple" },
    { { "--map", "3:4611686018427387904" }, "overflows" },
    { { "--map", "1000000000000:1" }, "at most 4194304" },
    { { "--draw", "(1000,1000):(1,1000)" }, "at most 65536" },
    { { "--draw", "(2,2,2):(1,2,4)" }, "has rank 3" },
    { { "--banks", "3", "(2,2):(1,2)" }, "must be 1, 2, 4, 8 or 16" },
    { { "--svg", "missing/tile.svg", "(2,2):(1,2)" }, "missing/tile.svg" },
    { { NULL }, "EXPRESSION" },
};

START_TEST(refusal_has_a_cause_and_prints_no_value)
{
    const char *const *x = refusals[_i].arguments;
    check_refusal(test_gemmux("layout", x[0], x[1], x[2]), refusals[_i].cause);
}
END_TEST

static const struct {
    const char *start, *repeated, *cause;
} endless[] = {
    { "", "(", "at most 256 levels" },
    { "", "size(", "at most 256 levels" },
    { "", "Sw<1,0,1>o0o", "at most 256 levels" },
    { "(", "1,", "at most 64 entries" },
    { "", "9", "fits 64 bits" },
    { "", "x", "expected '('" },
};

START_TEST(endless_expression_is_refused)
{
    enum { LENGTH = 100000 };
    static char expression[LENGTH + 16];
    char *end = stpcpy(expression, endless[_i].start);
    while (end < expression + LENGTH)
        end = stpcpy(end, endless[_i].repeated);
    check_refusal(test_gemmux("layout", expression), endless[_i].cause);
}
END_TEST

/* The colour of the cell that shows this offset. */
static long colour_of(const char *svg, int offset)
{
    const char *cell = strstr(strstr(svg, "</g>"), test_format(">%d</text>", offset));
    ck_assert_msg(cell != NULL, "no cell shows %d", offset);
    while (*cell != '#')
        cell--;
    return strtol(cell + 1, NULL, 16);
}

START_TEST(svg_is_coloured_by_offset_or_by_bank)
{
    ck_assert_int_eq(test_gemmux("layout", "--svg", "tile.svg", "(2,2):(1,32)").status, 0);
    const char *by_offset = test_read_file(test_temp_path("tile.svg"), NULL);
    ck_assert_int_ne(colour_of(by_offset, 1), colour_of(by_offset, 33));

    const char *by_bank = test_gemmux("layout", "--banks", "4", "--svg", "/dev/stdout", "(2,2):(1,32)").out;
    ck_assert_int_eq(colour_of(by_bank, 1), colour_of(by_bank, 33));
    ck_assert_int_ne(colour_of(by_bank, 1), colour_of(by_bank, 32));
    ck_assert_str_eq(strstr(by_bank, "</svg>"), "</svg>\n");

    check_refusal(test_gemmux("layout", "--svg", "tile.svg", "4:1"), "rank 2");
    ck_assert_str_eq(test_read_file(test_temp_path("tile.svg"), NULL), by_offset);
}
END_TEST

/* Runs each "$ gemmux layout" line of the manual, and compares what follows it, or the picture that it names. */
START_TEST(manual_shows_what_the_command_prints)
{
    int commands = 0;
    char *line = test_read_file(test_source_path("docs/layouts.md"), NULL);
    for (; (line = strstr(line, "\n$ gemmux layout ")); commands++) {
        const char *arguments = line + strlen("\n$ gemmux "), *shown = strchr(arguments, '\n') + 1;
        const char *command = test_format("%.*s", (int)(shown - 1 - arguments), arguments);
        for (line = strchr(arguments, '\n'); line[1] != '$' && line[1] != '`';)
            line = strchr(line + 1, '\n');
        const test_output output =
            test_run("sh", "-c", test_format("\"$0\" %s 2>&1", command), test_build_path("bin/gemmux"));
        ck_assert_str_eq(output.out, test_format("%.*s", (int)(line + 1 - shown), shown));
        const char *option = strstr(command, "--svg ");
        if (option) {
            const char *name = option + strlen("--svg ");
            name = test_format("%.*s", (int)strcspn(name, " "), name);
            const char *picture = test_read_file(test_source_path(test_format("docs/images/%s", name)), NULL);
            ck_assert_msg(strcmp(picture, test_read_file(test_temp_path(name), NULL)) == 0, "%s is stale", name);
        }
    }
    ck_assert_int_gt(commands, 0);
}
END_TEST

Suite *layout_command_suite(void)
{
    Suite *suite = suite_create("layout_command");
    TCase *tcase = test_case(suite, "layout_command");
    test_add_table(tcase, expression_prints_its_value, values);
    test_add_table(tcase, option_shows_the_offsets, displays);
    test_add_table(tcase, refusal_has_a_cause_and_prints_no_value, refusals);
    test_add_table(tcase, endless_expression_is_refused, endless);
    tcase_add_test(tcase, svg_is_coloured_by_offset_or_by_bank);
    tcase_add_test(tcase, manual_shows_what_the_command_prints);
    return suite;
}
