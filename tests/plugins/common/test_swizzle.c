/* The Hopper kernels' shared-memory tiles, stated as layouts from (row, byte) to a byte offset. Every check is
 * exhaustive over the tallest tile that TMA can move. */
#include "plugins/common/numeric/swizzle.h"
#include "tests/core/layout/layouts.h"

#include <inttypes.h>

enum { ROWS = 256, BANKS = 32, BANK_BYTES = 4, UNIT_BYTES = 16 };

static const struct {
    uint32_t span;
    const char *layout;
} tiles[] = {
    { 128, "Sw<3,4,3> o 0 o (256,128):(128,1)" },
    { 64, "Sw<2,4,3> o 0 o (256,64):(64,1)" },
};

START_TEST(function_of_the_kernels_is_the_layout)
{
    const gemmux_layout tile = test_layout(tiles[_i].layout);
    for (uint32_t row = 0; row < ROWS; row++)
        for (uint32_t byte = 0; byte < tiles[_i].span; byte++)
            test_expect(gemmux_swizzled_offset(tiles[_i].span, row, byte) == test_layout_at(&tile, row + ROWS * byte),
                        "%s differs at (%u,%u)", tiles[_i].layout, row, byte);
}
END_TEST

START_TEST(tile_is_one_to_one_and_keeps_each_unit_whole)
{
    const gemmux_layout tile = test_layout(tiles[_i].layout);
    const int64_t size = test_layout_size(&tile);
    gemmux_chain inverse;
    test_expect_ok(gemmux_chain_left_inverse(&tile, &inverse));
    for (int64_t index = 0; index < size; index++) {
        const int64_t offset = test_layout_at(&tile, index), in_unit = index / ROWS % UNIT_BYTES;
        int64_t back = 0;
        test_expect_ok(gemmux_chain_at(&inverse, offset, &back));
        test_expect(back == index && offset >= 0 && offset < size, "%s at %" PRId64, tiles[_i].layout, index);
        test_expect(offset % UNIT_BYTES == in_unit && offset - in_unit == test_layout_at(&tile, index - ROWS * in_unit),
                    "%s tears the unit of %" PRId64, tiles[_i].layout, index);
    }
}
END_TEST

/* An access maps (the 32 words that are served together, which time) to row + 256 * byte. Without the swizzle it
 * would take `unswizzled_ways` passes, which shows that the count can see a conflict. */
static const struct {
    const char *name;
    int tile;
    const char *access;
    int unswizzled_ways;
} accesses[] = {
    { "a unit of 8 rows", 0, "((4,8),(8,32)):((1024,1),(4096,8))", 8 },
    { "a unit of 8 rows", 1, "((4,8),(4,32)):((1024,1),(4096,8))", 4 },
    { "128 bytes in order", 0, "(32,256):(1024,1)", 1 },
    { "128 bytes in order", 1, "((16,2),128):((1024,1),2)", 1 },
    { "transposed f32 sums", 0, "((4,8),(2,4,32)):((2,1024),(1,8192,8))", 4 },
};

static int worst_ways(const gemmux_layout *tile, const gemmux_layout *access)
{
    gemmux_layout words;
    test_expect_ok(gemmux_layout_compose(tile, access, &words));
    ck_assert_int_eq(test_layout_size(&words) * BANK_BYTES, test_layout_size(tile));
    int worst = 0;
    for (int64_t first = 0; first < test_layout_size(&words); first += BANKS) {
        int load[BANKS] = { 0 };
        for (int word = 0; word < BANKS; word++)
            if (++load[test_layout_at(&words, first + word) / BANK_BYTES % BANKS] > worst)
                worst++;
    }
    return worst;
}

START_TEST(access_is_free_of_bank_conflicts)
{
    gemmux_layout tile = test_layout(tiles[accesses[_i].tile].layout);
    const gemmux_layout access = test_layout(accesses[_i].access);
    const int ways = worst_ways(&tile, &access);
    ck_assert_msg(ways == 1, "%s of %s: %d-way conflict", accesses[_i].name, test_layout_text(&tile), ways);
    tile.swizzle = (gemmux_swizzle){ 0 };
    ck_assert_int_eq(worst_ways(&tile, &access), accesses[_i].unswizzled_ways);
}
END_TEST

Suite *swizzle_suite(void)
{
    Suite *suite = suite_create("swizzle");
    TCase *tcase = test_case(suite, "swizzle");
    test_add_table(tcase, function_of_the_kernels_is_the_layout, tiles);
    test_add_table(tcase, tile_is_one_to_one_and_keeps_each_unit_whole, tiles);
    test_add_table(tcase, access_is_free_of_bank_conflicts, accesses);
    return suite;
}
