/* The laws of the algebra, on random layouts. A test's row is its seed. Where an operation may refuse, the test also
 * counts its successes, so that refusing everything does not pass. */
#include "tests/core/layout/layouts.h"

#include <stdlib.h>

enum { SEEDS = 4, TRIALS = 500 };

static int64_t chain_at(const gemmux_chain *chain, int64_t index)
{
    test_expect_ok(gemmux_chain_at(chain, index, &index));
    return index;
}

/* Whether the offsets are 0..size-1 in some order. */
static bool is_permutation(const gemmux_layout *layout)
{
    const int64_t size = test_layout_size(layout);
    bool *seen = calloc((size_t)size, sizeof *seen);
    int64_t index = 0;
    for (; index < size; index++) {
        const int64_t offset = test_layout_at(layout, index);
        if (offset < 0 || offset >= size || seen[offset])
            break;
        seen[offset] = true;
    }
    free(seen);
    return index == size;
}

static gemmux_layout random_regular(uint64_t *state, bool padded)
{
    const gemmux_tuple shape = test_random_shape(state);
    return test_random_regular_layout(state, &shape, padded);
}

START_TEST(coalescing_keeps_the_function_and_leaves_nothing_to_merge)
{
    uint64_t state = (uint64_t)_i;
    for (int trial = 0; trial < TRIALS; trial++) {
        const gemmux_layout layout = test_random_layout(&state);
        gemmux_layout simple;
        test_expect_ok(gemmux_layout_coalesce(&layout, &simple));
        bool right = test_layout_size(&simple) == test_layout_size(&layout) && gemmux_layout_depth(&simple) <= 1;
        for (int64_t i = 0; i < test_layout_size(&layout); i++)
            right &= test_layout_at(&simple, i) == test_layout_at(&layout, i);
        for (int leaf = 1; leaf < simple.shape.leaves; leaf++)
            right &= simple.shape.value[leaf] > 1 &&
                     simple.stride[leaf] != simple.shape.value[leaf - 1] * simple.stride[leaf - 1];
        test_expect(right, "%s became %s", test_layout_text(&layout), test_layout_text(&simple));
    }
}
END_TEST

START_TEST(composition_is_function_composition)
{
    uint64_t state = (uint64_t)_i;
    int composed = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const gemmux_layout a = test_random_layout(&state), b = test_random_layout(&state);
        gemmux_layout result;
        if (gemmux_layout_compose(&a, &b, &result) != GEMMUX_OK)
            continue;
        composed++;
        bool right = test_layout_size(&result) == test_layout_size(&b);
        for (int64_t i = 0; i < test_layout_size(&b); i++)
            right &= test_layout_at(&result, i) == test_layout_at(&a, test_layout_at(&b, i));
        test_expect(right, "%s o %s gave %s", test_layout_text(&a), test_layout_text(&b), test_layout_text(&result));
    }
    ck_assert_int_gt(composed, TRIALS / 2);
}
END_TEST

START_TEST(complement_is_ordered_and_disjoint)
{
    uint64_t state = (uint64_t)_i;
    int found = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const gemmux_layout layout = test_random_layout(&state);
        gemmux_layout rest;
        if (gemmux_layout_complement(&layout, 1 + test_pick(&state, 500), &rest) != GEMMUX_OK)
            continue;
        found++;
        bool right = true;
        for (int64_t i = 1; i < test_layout_size(&rest); i++) {
            const int64_t offset = test_layout_at(&rest, i);
            right &= offset > test_layout_at(&rest, i - 1);
            for (int64_t j = test_layout_size(&layout) - 1; j >= 0; j--)
                right &= offset != test_layout_at(&layout, j);
        }
        test_expect(right, "%s gave %s", test_layout_text(&layout), test_layout_text(&rest));
    }
    ck_assert_int_gt(found, TRIALS / 2);
}
END_TEST

START_TEST(regular_layout_and_its_complement_fill_the_size)
{
    uint64_t state = (uint64_t)_i;
    for (int trial = 0; trial < TRIALS; trial++) {
        const gemmux_layout layout = random_regular(&state, true);
        const int64_t size = 1 + test_pick(&state, 1000);
        gemmux_layout rest, both = { 0 };
        test_expect_ok(gemmux_layout_complement(&layout, size, &rest));
        test_expect_ok(gemmux_layout_append(&both, &layout));
        test_expect_ok(gemmux_layout_append(&both, &rest));
        test_expect(test_layout_size(&both) >= size && is_permutation(&both), "%s", test_layout_text(&both));
    }
}
END_TEST

START_TEST(layout_undoes_its_right_inverse)
{
    uint64_t state = (uint64_t)_i;
    for (int trial = 0; trial < TRIALS; trial++) {
        const gemmux_layout layout = test_random_layout(&state);
        gemmux_layout inverse;
        test_expect_ok(gemmux_layout_right_inverse(&layout, &inverse));
        bool right = !is_permutation(&layout) || test_layout_size(&inverse) == test_layout_size(&layout);
        for (int64_t i = 0; i < test_layout_size(&inverse); i++)
            right &= test_layout_at(&layout, test_layout_at(&inverse, i)) == i;
        test_expect(right, "%s gave %s", test_layout_text(&layout), test_layout_text(&inverse));
    }
}
END_TEST

START_TEST(left_inverse_undoes_its_layout)
{
    uint64_t state = (uint64_t)_i;
    for (int trial = 0; trial < TRIALS; trial++) {
        const bool regular = trial % 2;
        const gemmux_layout layout = regular ? random_regular(&state, true) : test_random_layout(&state);
        gemmux_layout inverse, identity;
        if (gemmux_layout_left_inverse(&layout, &inverse) != GEMMUX_OK) {
            test_expect(!regular, "%s", gemmux_last_error());
            continue;
        }
        test_expect_ok(gemmux_layout_compose(&inverse, &layout, &identity));
        bool right = true;
        for (int64_t i = 0; i < test_layout_size(&layout); i++) {
            const int64_t offset = test_layout_at(&layout, i), index = test_layout_at(&inverse, offset);
            right &= test_layout_at(&layout, index) == offset && test_layout_at(&identity, i) == index;
        }
        test_expect(right, "%s gave %s", test_layout_text(&layout), test_layout_text(&inverse));
    }
}
END_TEST

static gemmux_layout swizzle_randomly(uint64_t *state, gemmux_layout layout)
{
    gemmux_swizzle swizzle;
    const int64_t bits = test_pick(state, 3), base = test_pick(state, 3), shift = bits + test_pick(state, 2);
    test_expect_ok(gemmux_swizzle_make(bits, base, test_pick(state, 2) ? shift : -shift, &swizzle));
    test_expect_ok(gemmux_layout_swizzle(swizzle, 0, &layout, &layout));
    return layout;
}

START_TEST(left_inverse_undoes_a_swizzled_layout)
{
    uint64_t state = (uint64_t)_i;
    for (int trial = 0; trial < TRIALS; trial++) {
        const gemmux_layout layout = swizzle_randomly(&state, random_regular(&state, true));
        gemmux_chain inverse;
        test_expect_ok(gemmux_chain_left_inverse(&layout, &inverse));
        for (int64_t i = 0; i < test_layout_size(&layout); i++)
            test_expect(chain_at(&inverse, test_layout_at(&layout, i)) == i, "%s", test_layout_text(&layout));
    }
}
END_TEST

START_TEST(swizzled_dense_layout_has_a_right_inverse_exactly_if_it_permutes)
{
    uint64_t state = (uint64_t)_i;
    for (int trial = 0; trial < 4 * TRIALS; trial++) {
        const gemmux_layout layout = swizzle_randomly(&state, random_regular(&state, false));
        gemmux_chain inverse;
        const bool inverted = gemmux_chain_right_inverse(&layout, &inverse) == GEMMUX_OK;
        test_expect(inverted == is_permutation(&layout), "%s", test_layout_text(&layout));
        for (int64_t i = 0; inverted && i < test_layout_size(&layout); i++)
            test_expect(test_layout_at(&layout, chain_at(&inverse, i)) == i, "%s", test_layout_text(&layout));
    }
}
END_TEST

START_TEST(products_and_divides_of_permutations_are_permutations)
{
    uint64_t state = (uint64_t)_i;
    for (int trial = 0; trial < TRIALS / 5; trial++) {
        const gemmux_layout block = random_regular(&state, false), pattern = random_regular(&state, false);
        gemmux_layout product, blocked, whole, divided;
        test_expect_ok(gemmux_layout_logical_product(&block, &pattern, &product));
        test_expect_ok(gemmux_layout_blocked_product(&block, &pattern, &blocked));
        const gemmux_tuple size = gemmux_tuple_integer(test_layout_size(&block) * test_layout_size(&pattern));
        test_expect_ok(gemmux_layout_col_major(&size, &whole));
        test_expect_ok(gemmux_layout_logical_divide(&whole, &block, &divided));
        const gemmux_layout results[] = { product, blocked, divided };
        for (int which = 0; which < TEST_COUNT(results); which++)
            test_expect(test_layout_size(&results[which]) == size.value[0] && is_permutation(&results[which]), "%s",
                        test_layout_text(&results[which]));
    }
}
END_TEST

Suite *laws_suite(void)
{
    Suite *suite = suite_create("laws");
    TCase *tcase = test_case(suite, "laws");
    tcase_add_loop_test(tcase, coalescing_keeps_the_function_and_leaves_nothing_to_merge, 0, SEEDS);
    tcase_add_loop_test(tcase, composition_is_function_composition, 0, SEEDS);
    tcase_add_loop_test(tcase, complement_is_ordered_and_disjoint, 0, SEEDS);
    tcase_add_loop_test(tcase, regular_layout_and_its_complement_fill_the_size, 0, SEEDS);
    tcase_add_loop_test(tcase, layout_undoes_its_right_inverse, 0, SEEDS);
    tcase_add_loop_test(tcase, left_inverse_undoes_its_layout, 0, SEEDS);
    tcase_add_loop_test(tcase, left_inverse_undoes_a_swizzled_layout, 0, SEEDS);
    tcase_add_loop_test(tcase, swizzled_dense_layout_has_a_right_inverse_exactly_if_it_permutes, 0, SEEDS);
    tcase_add_loop_test(tcase, products_and_divides_of_permutations_are_permutations, 0, SEEDS);
    return suite;
}
