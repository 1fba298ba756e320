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
    float start_us = 2.62F;
    float contention = 0.351F; /* what memory and multiplying add to each other when they take equally long */
    float memory_slowdown = 1.19F, half_sector_slowdown = 0.763F, tf32_slowdown = 1.29F, i32_c_slowdown = 4.0F;
    float c_overlap = 0.0775F;
    float d_weight = 1.17F; /* what a byte of C or D costs the memory, against one of A or B */
    float word_byte_cycles = 0.0195F, half_sector_byte_cycles = 0.0109F; /* what such copies add */
    float lone_step_cycles = 61.7F; /* what a step waits longer in a block that has its multiprocessor to itself */
    ampere::ReduceCosts plain_reduce = { 0.322F, 1.24F }, general_reduce = { 3.7F, 2.05F };
    ampere::Costs narrow_128x256 = { 0.896F, 11300.0F, 6390.0F, 5950.0F, 49.4F };
    ampere::Costs narrow_128x128 = { 1.14F, 4450.0F, 3710.0F, 4550.0F, 98.9F };
    ampere::Costs narrow_64x64 = { 1.41F, 865.0F, 604.0F, 3350.0F, 106.0F };
    ampere::Costs fp8_128x64 = { 1.89F, 2100.0F, 1000.0F, 3600.0F, 60.0F };
    ampere::Costs fp8_64x64 = { 1.76F, 700.0F, 1500.0F, 2900.0F, 300.0F };
    ampere::Costs f64_128x64 = { 0.962F, 333.0F, 6300.0F, 3680.0F, 110.0F };
    ampere::Costs f64_128x64_l1 = { 1.0F, 572.0F, 6250.0F, 3290.0F, 182.0F };
    ampere::Costs f64_128x64_alone = { 0.984F, 787.0F, 5100.0F, 4230.0F, 96.7F };
    ampere::Costs f64_64x96 = { 1.03F, 1280.0F, 3860.0F, 2310.0F, 64.3F };
    ampere::Costs f64_64x64 = { 1.1F, 157.0F, 2360.0F, 2480.0F, 8.79F };
    ampere::Costs f64_64x48 = { 1.16F, 252.0F, 1910.0F, 2190.0F, 66.2F };
    ampere::Costs f64_64x32 = { 1.3F, 110.0F, 1270.0F, 2770.0F, 47.2F };
    ampere::Costs f64_32x32 = { 1.64F, 18.8F, 524.0F, 2410.0F, 70.7F };
    ampere::Costs c64_64x64 = { 0.957F, 939.0F, 5360.0F, 6820.0F, 400.0F };
    ampere::Costs c64_32x32 = { 1.07F, 249.0F, 1150.0F, 3390.0F, 64.8F };
    ampere::Costs planar_64x64 = { 1.29F, 800.0F, 3800.0F, 4000.0F, 190.0F };
};

extern AmpereCosts ampere_costs;
