/* Which tiles end up in one GPC. L2 serves a GPC's blocks with one read where they want the same line at about the same
 * time, so they should cover a compact patch of D, as a run of consecutive tiles in a band does.
 *
 * An idle H100 gives each GPC consecutive blocks. But it deals clusters out in rounds, beginning at any GPC. With a
 * letter for each GPC, clusters of two may go to
 *
 *     - - - -   E F G H A B C D   (four such rounds)   E F G H B C D   E F G H B C D   E F B C D
 *
 * where the first four get the lone TPCs, and A is the small GPC. */
#pragma once

#include "plugins/common/gpc.cuh"

#include <array>
#include <numeric>
#include <stdint.h>

namespace hopper::lean
{

/* Its blocks along each axis. It shares loads or splits k, but not both. */
struct Cluster {
    int x, y, k;

    int sharers() const
    {
        return x * y;
    }
    int blocks() const
    {
        return sharers() * k;
    }

    /* Whether a GPC gets a run of tiles. Clusters that multicast, or that are larger, gain nothing by it. */
    bool has_runs() const
    {
        return sharers() == 1 && k <= 3;
    }
};

/* The first tile of each of up to MOST `clusters`. A GPC has about the same place in every round, so it gets a run if
 * the tiles go to the clusters in the order of those places. Only clusters that split k are reordered. They have one
 * tile each, so Block::tile_of, which finds the later ones, need not know. */
template <int MOST>
std::array<uint8_t, MOST> first_tiles(const Cluster &shape, int clusters)
{
    static_assert(MOST <= 256);
    std::array<uint8_t, MOST> tiles;
    std::iota(tiles.begin(), tiles.end(), 0);
    if (shape.k == 1 || !shape.has_runs())
        return tiles;

    std::array<std::pair<float, int>, MOST> places;
    int cluster = 0;
    for (; shape.k == 2 && cluster < std::min(LONE_TPCS, clusters); cluster++)
        places[cluster] = { 0, cluster };
    for (int round = 0; cluster < clusters; round++) {
        const bool small_gpc_is_full = round >= SMALL_GPC_PROCESSORS / shape.k;
        const int turns = std::min(GPCS - small_gpc_is_full, clusters - cluster);
        for (int turn = 0; turn < turns; turn++, cluster++)
            places[cluster] = { (float(turn) + 0.5F) / float(turns), cluster };
    }
    std::sort(places.begin(), places.begin() + clusters);
    for (int tile = 0; tile < clusters; tile++)
        tiles[places[tile].second] = uint8_t(tile);
    return tiles;
}

/* How many tiles along x and y a GPC's `count` tiles touch, in the mean, of the `across` by `down` of D. */
struct Patch {
    double x, y;

    static Patch of_run(double count, int64_t band, int64_t across, int64_t down)
    {
        const double bands = 1 + (count - 1) / double(band * down), along_y = 1 + (count - 1) / double(band);
        return { std::min({ double(across), count, double(band) * bands }), std::min(double(down), along_y) };
    }

    /* Without runs, a GPC gets every eighth tile of bands that are eight wide. */
    static Patch of_rounds(double count, int64_t across, int64_t down)
    {
        const double period = double(across >= GPCS ? 1 : across / (across & -across)); /* after which x repeats */
        const double x = std::min(std::max(period, count / double(down)), count);
        return { x, across <= GPCS ? count : std::max(count / x, count / double(across)) };
    }
};

} // namespace hopper::lean
