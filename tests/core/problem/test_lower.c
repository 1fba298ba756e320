/* What problems views come down to. */
#include "core/problem/problem.h"
#include "tests/dispatcher/support/fixtures.h"

enum { ROOM = 4096 };

static gemmux_view view_of(const char *text, const float *data)
{
    gemmux_layout layout;
    gemmux_view view;
    assert_ok(gemmux_layout_parse(text, &layout));
    assert_ok(gemmux_view_make(data, GEMMUX_F32, &layout, &view));
    return view;
}

static const struct {
    const char *name, *a, *b, *d, *bias;
    gemmux_status status;
    const char *outcome; /* the canonical problem, or the fault */
} products[] = {
    { "C arrays", "(4,8):(8,1)", "(8,12):(12,1)", "(4,12):(12,1)", NULL, GEMMUX_OK, "cpu f32 NN 12x4x8" },
    { "a vector", "(4,8):(1,4)", "8:1", "4:1", NULL, GEMMUX_OK, "cpu f32 NN 4x1x8" },
    { "runs that join", "((2,2),(4,2)):((1,2),(4,16))", "(8,4):(1,8)", "(4,4):(1,4)", NULL, GEMMUX_OK,
      "cpu f32 NN 4x4x8" },
    { "runs that join in another order", "((3,5),8):((40,8),1)", "(8,4):(1,8)", "((3,5),4):((20,4),1)", "(1,4):(0,1)",
      GEMMUX_OK, "cpu f32 TN 4x15x8, bias" },
    { "a bias pins the order", "((3,5),8):((40,8),1)", "(8,4):(1,8)", "((3,5),4):((20,4),1)", "15:1", GEMMUX_OK,
      "cpu f32 TN 4x15x8, general strides, nested axes, bias" },
    /* Q and K are slices of (batch 2, token 4, 6 + 2 + 2 heads, size 8), and three heads share a key. */
    { "attention", "(4,8,6,2):(80,1,8,320)", "(8,4,(3,2),2):(1,80,(0,8),320)", "(4,4,6,2):(4,1,16,96)", NULL, GEMMUX_OK,
      "cpu f32 TN 4x4x8, batch 3x2x2" },
    { "batch modes that join", "(4,4,2,3,2,2):(1,4,192,64,32,16)", "(4,4):(1,4)", "(4,4,2,3,2,2):(1,4,192,64,32,16)",
      NULL, GEMMUX_OK, "cpu f32 NN 4x4x4, batch 24" },
    { "k differs", "(4,8):(1,4)", "(7,4):(1,8)", "(4,4):(1,4)", NULL, GEMMUX_ERROR_ARGUMENT,
      "b has 7 rows, but a has 8 columns" },
    { "m differs", "(5,8):(1,5)", "(8,4):(1,8)", "(4,4):(1,4)", NULL, GEMMUX_ERROR_ARGUMENT,
      "a has 5 rows, but d has 4 rows" },
    { "D lacks a batch", "(4,4,2):(1,4,16)", "(4,4):(1,4)", "(4,4):(1,4)", NULL, GEMMUX_ERROR_ARGUMENT,
      "mode 2 of a has size 2" },
    { "D is broadcast", "(4,4):(1,4)", "(4,4):(1,4)", "(4,4,2):(1,4,0)", NULL, GEMMUX_ERROR_ARGUMENT,
      "overlaps itself" },
    { "a strided bias", "(4,4):(1,4)", "(4,4):(1,4)", "(4,4):(1,4)", "4:2", GEMMUX_ERROR_ARGUMENT,
      "consecutive values" },
    { "a short bias", "(4,4):(1,4)", "(4,4):(1,4)", "(4,4):(1,4)", "3:1", GEMMUX_ERROR_ARGUMENT, "bias has 3 rows" },
    { "four batch modes", "(4,4,2,1,2,1):(1,4,16,0,32,0)", "(4,4):(1,4)", "(4,4,2,2,2,2):(1,4,16,32,64,128)", NULL,
      GEMMUX_ERROR_UNSUPPORTED, "gemmux_matmul takes them" },
};

START_TEST(views_come_down_to_a_problem)
{
    const float *data = fixture_floats(ROOM, 0);
    const gemmux_view a = view_of(products[_i].a, data), b = view_of(products[_i].b, data),
                      d = view_of(products[_i].d, data);
    const gemmux_view bias = view_of(products[_i].bias ? products[_i].bias : "1:0", data);
    gemmux_matmul_options options = gemmux_matmul_defaults();
    gemmux_problem problem = { .struct_size = sizeof problem };
    gemmux_args args = { .struct_size = sizeof args };
    options.bias = products[_i].bias ? &bias : NULL;
    options.c = &d;
    const gemmux_status status = gemmux_matmul_describe(&a, &b, &d, &options, &problem, &args);
    if (products[_i].status != GEMMUX_OK) {
        assert_refused(products[_i].name, status, products[_i].status, products[_i].outcome);
        return;
    }
    char text[256];
    assert_ok(status);
    ck_assert_int_eq(problem.c.type, GEMMUX_NO_TYPE);
    gemmux_problem_canonicalize(&problem);
    gemmux_problem_format(&problem, text, sizeof text);
    ck_assert_str_eq(text, products[_i].outcome);
}
END_TEST

/* Scalars, so that D is A with its elements in another order. */
static const struct {
    const char *a, *d;
    int64_t size;
} reorderings[] = {
    { "(1,1,2,3,2,2,2):(0,0,24,8,4,2,1)", "(1,1,2,3,2,2,2):(0,0,1,2,6,12,24)", 48 },
    { "(1,1,(2,3),2):(0,0,(3,1),6)", "(1,1,(3,2),2):(0,0,(4,2),1)", 12 },
};

START_TEST(batches_that_no_problem_holds_are_looped_over)
{
    float *from = fixture_floats(ROOM, 0), *to = fixture_floats(ROOM, -1);
    for (int i = 0; i < ROOM; i++)
        from[i] = (float)i;
    const gemmux_view a = view_of(reorderings[_i].a, from), b = view_of("1:0", fixture_floats(1, 2)),
                      d = view_of(reorderings[_i].d, to);
    const gemmux_view last_of_d = view_of("1:0", to + reorderings[_i].size - 1);
    assert_refused("late overlap", gemmux_matmul(NULL, &a, &last_of_d, &d, NULL, NULL), GEMMUX_ERROR_ARGUMENT,
                   "overlaps b");
    fixture_expect_all("after a refusal", to, ROOM, -1);

    assert_ok(gemmux_matmul(NULL, &a, &b, &d, NULL, NULL));
    for (int64_t i = 0; i < reorderings[_i].size; i++) {
        int64_t source = 0, target = 0;
        assert_ok(gemmux_layout_at(&a.layout, i, &source));
        assert_ok(gemmux_layout_at(&d.layout, i, &target));
        ck_assert(to[target] == 2 * from[source]);
    }
}
END_TEST

START_TEST(empty_batch_touches_nothing)
{
    gemmux_view a, d;
    assert_ok(gemmux_view_strided(NULL, GEMMUX_F32, 2, (const int64_t[]){ 4, 4 }, NULL, &a));
    assert_ok(gemmux_view_strided(NULL, GEMMUX_F32, 4, (const int64_t[]){ 4, 4, 3, 0 }, NULL, &d));
    assert_ok(gemmux_matmul(NULL, &a, &a, &d, NULL, NULL));
}
END_TEST

Suite *lower_suite(void)
{
    Suite *suite = suite_create("lower");
    TCase *tcase = test_case(suite, "lower");
    test_add_table(tcase, views_come_down_to_a_problem, products);
    test_add_table(tcase, batches_that_no_problem_holds_are_looped_over, reorderings);
    tcase_add_test(tcase, empty_batch_touches_nothing);
    return suite;
}
