/* Views of views: each must show the right elements of the same memory. */
#include "tests/core/layout/layouts.h"

#include <gemmux/view.h>
#include <inttypes.h>

static float real_plane[4096], imag_plane[4096];

typedef enum { TRANSPOSE, PERMUTE, GROUP, SPLIT, TILE, SLICE, SELECT, BROADCAST } operation;

static gemmux_status apply(operation which, const int64_t *x, gemmux_view *view)
{
    switch (which) {
    case TRANSPOSE:
        return gemmux_view_transpose(view, view);
    case PERMUTE:
        return gemmux_view_permute(view, 3, (int[]){ (int)x[0], (int)x[1], (int)x[2] }, view);
    case GROUP:
        return gemmux_view_group(view, (int)x[0], (int)x[1], view);
    case SPLIT:
        return gemmux_view_split(view, (int)x[0], x[1], view);
    case TILE:
        return gemmux_view_tile(view, x[0], x[1], view);
    case SLICE:
        return gemmux_view_slice(view, (int)x[0], x[1], x[2], x[3], view);
    case SELECT:
        return gemmux_view_select(view, (int)x[0], x[1], view);
    default:
        return gemmux_view_broadcast(view, (int)x[0], x[1], view);
    }
}

static gemmux_view planar_view(const gemmux_layout *layout)
{
    gemmux_view view;
    test_expect_ok(gemmux_view_make(real_plane, GEMMUX_F32, layout, &view));
    test_expect_ok(gemmux_view_planar(&view, imag_plane, &view));
    return view;
}

#define CUBE "(4,6,2):(12,2,1)"
#define GROUPED "((4,3),2):((1,10),50)"

static const struct {
    const char *layout;
    operation which;
    int64_t arguments[4];
    const char *result;
    int64_t offset;
} changes[] = {
    { CUBE, TRANSPOSE, { 0 }, "(6,4,2):(2,12,1)", 0 },
    { "5:2", TRANSPOSE, { 0 }, "(1,5):(0,2)", 0 },
    { CUBE, PERMUTE, { 2, 0, 1 }, "(2,4,6):(1,12,2)", 0 },
    { CUBE, GROUP, { 1, 2 }, "(4,(6,2)):(12,(2,1))", 0 },
    { CUBE, SPLIT, { 1, 3 }, "(4,3,2,2):(12,2,6,1)", 0 },
    { GROUPED, SPLIT, { 0, 2 }, "(2,(2,3),2):(1,(2,10),50)", 0 },
    { CUBE, TILE, { 2, 3 }, "(2,3,2,2,2):(12,2,24,6,1)", 0 },
    { CUBE, SLICE, { 1, 1, 3, 2 }, "(4,3,2):(12,4,1)", 2 },
    { CUBE, SLICE, { 0, 3, 4, -1 }, "(4,6,2):(-12,2,1)", 36 },
    { CUBE, SLICE, { 0, 2, 1, INT64_MIN }, "(1,6,2):(0,2,1)", 24 },
    { CUBE, SLICE, { 0, 4, 0, 1 }, "(0,6,2):(0,2,1)", 0 },
    { GROUPED, SLICE, { 0, 4, 8, 1 }, "((4,2),2):((1,10),50)", 10 },
    { GROUPED, SLICE, { 0, 5, 3, 1 }, "(3,2):(1,50)", 11 },
    { GROUPED, SLICE, { 0, 11, 12, -1 }, "((4,3),2):((-1,-10),50)", 23 },
    { "Sw<2,0,3> o 0 o (4,8):(8,1)", SLICE, { 0, 1, 2, 1 }, "Sw<2,0,3> o 8 o (2,8):(8,1)", 0 },
    { CUBE, SELECT, { 1, 5 }, "(4,2):(12,1)", 10 },
    { GROUPED, SELECT, { 0, 6 }, "(2):(50)", 12 },
    { "5:2", SELECT, { 0, 3 }, "1:0", 6 },
    { CUBE, BROADCAST, { 0, 7 }, "(7,4,6,2):(0,12,2,1)", 0 },
    { CUBE, BROADCAST, { 3, 7 }, "(4,6,2,7):(12,2,1,0)", 0 },
};

START_TEST(derived_view_has_the_right_layout_and_planes)
{
    const gemmux_layout layout = test_layout(changes[_i].layout);
    gemmux_view view = planar_view(&layout);
    test_expect_ok(gemmux_view_conjugate(&view, &view));
    test_expect_ok(apply(changes[_i].which, changes[_i].arguments, &view));
    ck_assert_str_eq(test_layout_text(&view.layout), changes[_i].result);
    ck_assert_ptr_eq(view.data, real_plane + changes[_i].offset);
    ck_assert_ptr_eq(view.imag, imag_plane + changes[_i].offset);
    ck_assert_int_eq(view.type, GEMMUX_PLANAR_F32);
    ck_assert_uint_eq(view.flags, GEMMUX_CONJUGATE);
}
END_TEST

static const struct {
    const char *layout;
    operation which;
    int64_t arguments[4];
    const char *cause;
} refusals[] = {
    { CUBE, PERMUTE, { 0, 1, 1 }, "order[2] is 1" },
    { CUBE, PERMUTE, { 0, 3, 1 }, "order[1] is 3" },
    { GROUPED, PERMUTE, { 0, 1, 2 }, "rank is 3" },
    { CUBE, GROUP, { 2, 2 }, "count is 2" },
    { CUBE, SPLIT, { 1, 4 }, "no whole number of runs of 4" },
    { CUBE, SPLIT, { 1, 0 }, "no whole number of runs of 0" },
    { GROUPED, SPLIT, { 0, 6 }, "unevenly" },
    { CUBE, TILE, { 3, 3 }, "4 elements of mode 0" },
    { CUBE, SLICE, { 3, 0, 1, 1 }, "mode is 3" },
    { CUBE, SLICE, { 0, 2, 3, 1 }, "mode 0 has 4 elements" },
    { CUBE, SLICE, { 0, 1, 3, -1 }, "mode 0 has 4 elements" },
    { CUBE, SLICE, { 0, 0, 3, INT64_MAX }, "mode 0 has 4 elements" },
    { CUBE, SLICE, { 0, 0, 2, 0 }, "step is 0" },
    { CUBE, SLICE, { 0, 0, -1, 1 }, "count is -1" },
    { GROUPED, SLICE, { 0, 3, 3, 1 }, "unevenly" },
    { CUBE, SELECT, { 2, 2 }, "index is 2" },
    { CUBE, SELECT, { -1, 0 }, "mode is -1" },
    { CUBE, BROADCAST, { 4, 2 }, "mode is 4" },
    { CUBE, BROADCAST, { 0, -2 }, "extent is -2" },
    { CUBE, BROADCAST, { 0, INT64_MAX }, "overflows" },
};

START_TEST(refusal_has_a_cause_and_leaves_the_result_alone)
{
    const gemmux_layout layout = test_layout(refusals[_i].layout);
    const gemmux_view before = planar_view(&layout);
    gemmux_view view = before;
    ck_assert_int_ne(apply(refusals[_i].which, refusals[_i].arguments, &view), GEMMUX_OK);
    test_assert_contains(refusals[_i].layout, gemmux_last_error(), refusals[_i].cause);
    ck_assert_mem_eq(&view, &before, sizeof view);
}
END_TEST

START_TEST(slice_of_a_grouped_mode_is_right_or_refused)
{
    uint64_t state = 1;
    int sliced = 0;
    for (int trial = 0; trial < 4000; trial++) {
        const gemmux_layout mode = test_random_layout(&state);
        gemmux_layout layout = { 0 };
        test_expect_ok(gemmux_layout_append(&layout, &mode));
        const int64_t size = test_layout_size(&mode), start = test_pick(&state, size);
        const int64_t step = (1 + test_pick(&state, 4)) * (test_pick(&state, 2) ? 1 : -1);
        const int64_t count = 1 + test_pick(&state, 1 + (step > 0 ? size - 1 - start : -start) / step);
        gemmux_view view;
        test_expect_ok(gemmux_view_make(real_plane + 2048, GEMMUX_I8, &layout, &view));
        if (gemmux_view_slice(&view, 0, start, count, step, &view) != GEMMUX_OK)
            continue;
        sliced += count > 1;
        const int64_t moved = (char *)view.data - (char *)(real_plane + 2048);
        for (int64_t i = 0; i < count; i++)
            test_expect(moved + test_layout_at(&view.layout, i) == test_layout_at(&mode, start + i * step),
                        "%s from %" PRId64 " by %" PRId64, test_layout_text(&mode), start, step);
    }
    ck_assert_int_gt(sliced, 400);
}
END_TEST

START_TEST(strided_view_is_a_c_array_by_default_and_may_be_empty)
{
    gemmux_view view;
    test_expect_ok(gemmux_view_strided(real_plane, GEMMUX_F32, 3, (int64_t[]){ 2, 3, 4 }, NULL, &view));
    ck_assert_str_eq(test_layout_text(&view.layout), "(2,3,4):(12,4,1)");
    test_expect_ok(gemmux_view_strided(real_plane, GEMMUX_F32, 0, NULL, NULL, &view));
    ck_assert_str_eq(test_layout_text(&view.layout), "1:0");
    test_expect_ok(gemmux_view_strided(NULL, GEMMUX_F32, 2, (int64_t[]){ 0, 6 }, (int64_t[]){ 1, -8 }, &view));
    test_expect_ok(gemmux_view_slice(&view, 1, 2, 4, 1, &view));
    test_expect_ok(gemmux_view_tile(&view, 3, 2, &view));
    ck_assert_str_eq(test_layout_text(&view.layout), "(3,2,0,2):(0,-8,0,-16)");
    ck_assert_ptr_null(view.data);
}
END_TEST

START_TEST(conjugating_twice_or_a_real_view_changes_nothing)
{
    gemmux_view view;
    test_expect_ok(gemmux_view_strided(real_plane, GEMMUX_F32, 0, NULL, NULL, &view));
    test_expect_ok(gemmux_view_conjugate(&view, &view));
    ck_assert_uint_eq(view.flags, 0);
    view.type = GEMMUX_C32;
    test_expect_ok(gemmux_view_conjugate(&view, &view));
    test_expect_ok(gemmux_view_conjugate(&view, &view));
    ck_assert_uint_eq(view.flags, 0);
}
END_TEST

static const struct {
    gemmux_type type;
    int rank;
    int64_t extents[2], strides[2];
    const char *cause;
} bad_views[] = {
    { GEMMUX_NO_TYPE, 1, { 2 }, { 1 }, "type is 0" },
    { GEMMUX_PLANAR_F32, 1, { 2 }, { 1 }, "needs an imaginary plane" },
    { GEMMUX_F32, -1, { 2 }, { 1 }, "rank is -1" },
    { GEMMUX_F32, 2, { 2, -3 }, { 1, 2 }, "negative extent" },
    { GEMMUX_F32, 1, { 2 }, { INT64_MAX / 2 }, "byte offsets" },
    { GEMMUX_F32, 2, { INT64_MAX, 2 }, { 0, 0 }, "overflows" },
};

START_TEST(bad_view_is_refused_with_its_cause)
{
    gemmux_view view;
    ck_assert_int_ne(gemmux_view_strided(real_plane, bad_views[_i].type, bad_views[_i].rank, bad_views[_i].extents,
                                         bad_views[_i].strides, &view),
                     GEMMUX_OK);
    test_assert_contains("view", gemmux_last_error(), bad_views[_i].cause);
}
END_TEST

Suite *view_suite(void)
{
    Suite *suite = suite_create("view");
    TCase *tcase = test_case(suite, "view");
    test_add_table(tcase, derived_view_has_the_right_layout_and_planes, changes);
    test_add_table(tcase, refusal_has_a_cause_and_leaves_the_result_alone, refusals);
    tcase_add_test(tcase, slice_of_a_grouped_mode_is_right_or_refused);
    tcase_add_test(tcase, strided_view_is_a_c_array_by_default_and_may_be_empty);
    tcase_add_test(tcase, conjugating_twice_or_a_real_view_changes_nothing);
    test_add_table(tcase, bad_view_is_refused_with_its_cause, bad_views);
    return suite;
}
