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
    float start_us = 2.82F;
    float contention = 0.321F; /* what memory and multiplying add to each other when they take equally long */
    float memory_slowdown = 1.2F, half_sector_slowdown = 0.802F, tf32_slowdown = 1.29F, i32_c_slowdown = 4.0F;
    float c_overlap = 0.213F;
    float d_weight = 1.08F; /* what a byte of C or D costs the memory, against one of A or B */
    float word_byte_cycles = 0.0182F, half_sector_byte_cycles = 0.0107F; /* what such copies add */
    float lone_step_cycles = 31.3F; /* what a step waits longer in a block that has its multiprocessor to itself */
    ampere::ReduceCosts plain_reduce = { 0.14F, 1.0F }, general_reduce = { 4.19F, 1.89F };
    ampere::Costs narrow_128x256 = { 0.914F, 11200.0F, 6780.0F, 5930.0F, 49.7F };
    ampere::Costs narrow_128x128 = { 1.15F, 4430.0F, 3640.0F, 4510.0F, 111.0F };
    ampere::Costs narrow_64x64 = { 1.4F, 929.0F, 592.0F, 3210.0F, 127.0F };
    ampere::Costs fp8_128x64 = { 1.89F, 2100.0F, 1000.0F, 3600.0F, 60.0F };
    ampere::Costs fp8_64x64 = { 1.76F, 700.0F, 1500.0F, 2900.0F, 300.0F };
    ampere::Costs f64_128x64 = { 0.993F, 760.0F, 6880.0F, 3350.0F, 66.5F };
    ampere::Costs f64_128x64_l1 = { 1.01F, 1070.0F, 6660.0F, 3100.0F, 183.0F };
    ampere::Costs f64_128x64_alone = { 0.95F, 849.0F, 6190.0F, 3660.0F, 118.0F };
    ampere::Costs f64_64x64 = { 1.12F, 196.0F, 2630.0F, 2300.0F, 16.3F };
    ampere::Costs f64_32x32 = { 1.65F, 19.7F, 544.0F, 2600.0F, 93.9F };
    ampere::Costs c64_64x64 = { 0.999F, 1670.0F, 5780.0F, 6940.0F, 273.0F };
    ampere::Costs c64_32x32 = { 1.06F, 559.0F, 1290.0F, 2830.0F, 80.6F };
    ampere::Costs planar_64x64 = { 1.29F, 800.0F, 3800.0F, 4000.0F, 190.0F };
};

extern AmpereCosts ampere_costs;
