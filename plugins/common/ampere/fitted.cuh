/* The constants of the Ampere kernels' estimates. bench/scripts/fit/tensorop_sm80.py fits them to races, and rewrites
 * every number here. */
#pragma once

namespace ampere
{

/* Blocks take turns at a multiprocessor's tensor cores, while the waits of those that are resident together, a round,
 * overlap. */
struct Costs {
    float slowdown;                  /* of a step, against the tensor cores' rate */
    float block_cycles, c_cycles;    /* for each block, if its tile is full; what reading C adds */
    float round_cycles, step_cycles; /* for each round, and for each of its steps */
};

/* A reduction reads the splits at the memory's rate, and costs this much besides. */
struct ReduceCosts {
    float us, cycles_per_sum;
};

} // namespace ampere

struct AmpereCosts {
    float start_us = 2.57F;
    float contention = 0.342F; /* what memory and multiplying add to each other when they take equally long */
    float memory_slowdown = 1.26F, half_sector_slowdown = 1.07F, tf32_slowdown = 1.36F, i32_c_slowdown = 4.0F;
    float d_weight = 1.04F; /* what a byte of C or D costs the memory, against one of A or B */
    float word_byte_cycles = 0.017F, half_sector_byte_cycles = 0.0127F; /* what such copies add */
    float lone_step_cycles = 28.9F; /* what a step waits longer in a block that has its multiprocessor to itself */
    ampere::ReduceCosts plain_reduce = { 0.363F, 0.552F }, general_reduce = { 4.68F, 2.06F };
    ampere::Costs narrow_128x256 = { 1.01F, 7450.0F, 8960.0F, 5960.0F, 49.6F };
    ampere::Costs narrow_128x128 = { 1.22F, 2620.0F, 4380.0F, 4910.0F, 123.0F };
    ampere::Costs narrow_64x64 = { 1.28F, 460.0F, 813.0F, 3410.0F, 235.0F };
    ampere::Costs fp8_128x64 = { 1.89F, 2100.0F, 1000.0F, 3600.0F, 60.0F };
    ampere::Costs fp8_64x64 = { 1.76F, 700.0F, 1500.0F, 2900.0F, 300.0F };
    ampere::Costs f64_128x64 = { 0.992F, 1460.0F, 5250.0F, 3920.0F, 118.0F };
    ampere::Costs f64_128x64_l1 = { 1.04F, 2260.0F, 2300.0F, 6100.0F, 139.0F };
    ampere::Costs f64_64x64 = { 1.13F, 579.0F, 1080.0F, 3130.0F, 19.5F };
    ampere::Costs f64_32x32 = { 1.63F, 19.9F, 371.0F, 2460.0F, 275.0F };
    ampere::Costs c64_64x64 = { 1.03F, 5030.0F, 2590.0F, 3860.0F, 107.0F };
    ampere::Costs c64_32x32 = { 1.03F, 1180.0F, 117.0F, 2330.0F, 130.0F };
    ampere::Costs planar_64x64 = { 1.29F, 800.0F, 3800.0F, 4000.0F, 190.0F };
};

extern AmpereCosts ampere_costs;
