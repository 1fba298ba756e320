/* Which tile each cluster of the lean Hopper kernel starts on. */
#include "plugins/tensorop_sm90/lean/placement.cuh"
#include "tests/support/support.h"

using hopper::lean::first_tiles;

constexpr int MOST = 144;

START_TEST(each_tile_goes_to_one_cluster)
{
    for (int clusters = 1; clusters <= MOST; clusters++) {
        auto tiles = first_tiles<MOST>({ 1, 1, _i }, clusters);
        std::sort(tiles.begin(), tiles.begin() + clusters);
        ck_assert_msg(std::adjacent_find(tiles.begin(), tiles.begin() + clusters) == tiles.begin() + clusters &&
                          tiles[clusters - 1] == clusters - 1,
                      "%d clusters of %d", clusters, _i);
    }
}
END_TEST

/* The GPC of each cluster, as seen on an H100. All their rounds are whole. */
static const struct {
    int ways;
    const char *gpcs;
} deals[] = {
    { 1, "--------AAAAABBBBBBBBBCCCCCCCCDDDDDDDDEEEEEEEEFFFFFFFFGGGGGGGGGHHHHHHHHH" },
    { 2, "----EFGHABCDEFGHABCDEFGHABCDEFGHABCD" },
    { 2, "----EFGHABCDEFGHABCDEFGHABCDEFGHABCDEFGHBCDEFGHBCDEFGHBCDEFGHBCD" },
    { 3, "CDEFGHABCDEFGHABCDEFGHBCDEFGHBCDEFGHB" },
};

START_TEST(a_gpc_gets_consecutive_tiles)
{
    const char *gpcs = deals[_i].gpcs;
    const int clusters = int(strlen(gpcs));
    const auto tiles = first_tiles<MOST>({ 1, 1, deals[_i].ways }, clusters);
    char by_tile[MOST + 1] = {};
    for (int cluster = 0; cluster < clusters; cluster++)
        by_tile[tiles[cluster]] = gpcs[cluster];
    const auto runs = std::unique(by_tile, by_tile + clusters) - by_tile;
    ck_assert_int_eq(runs, GPCS + (gpcs[0] == '-'));
}
END_TEST

extern "C" Suite *placement_suite(void)
{
    Suite *suite = suite_create("placement");
    TCase *tcase = test_case(suite, "placement");

    tcase_add_loop_test(tcase, each_tile_goes_to_one_cluster, 1, 9);
    test_add_table(tcase, a_gpc_gets_consecutive_tiles, deals);
    return suite;
}
