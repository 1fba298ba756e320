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
    float start_us = 2.69F;
    float contention = 0.364F; /* what memory and multiplying add to each other when they take equally long */
    float memory_slowdown = 1.16F, half_sector_slowdown = 0.798F, tf32_slowdown = 1.3F, i32_c_slowdown = 4.0F;
    float c_overlap = 0.152F;
    float d_weight = 1.19F; /* what a byte of C or D costs the memory, against one of A or B */
    float word_byte_cycles = 0.0175F, half_sector_byte_cycles = 0.0116F; /* what such copies add */
    float lone_step_cycles = 35.0F; /* what a step waits longer in a block that has its multiprocessor to itself */
    ampere::ReduceCosts plain_reduce = { 0.235F, 1.01F }, general_reduce = { 4.58F, 1.98F };
    ampere::Costs narrow_128x256 = { 0.941F, 8970.0F, 7270.0F, 6190.0F, 49.5F };
    ampere::Costs narrow_128x128 = { 1.15F, 3480.0F, 3690.0F, 4860.0F, 118.0F };
    ampere::Costs narrow_64x64 = { 1.41F, 691.0F, 603.0F, 3490.0F, 150.0F };
    ampere::Costs fp8_128x64 = { 1.89F, 2100.0F, 1000.0F, 3600.0F, 60.0F };
    ampere::Costs fp8_64x64 = { 1.76F, 700.0F, 1500.0F, 2900.0F, 300.0F };
    ampere::Costs f64_128x64 = { 0.968F, 1010.0F, 6570.0F, 3550.0F, 97.9F };
    ampere::Costs f64_128x64_l1 = { 1.01F, 1280.0F, 6690.0F, 3150.0F, 154.0F };
    ampere::Costs f64_64x64 = { 1.1F, 311.0F, 2110.0F, 2690.0F, 19.8F };
    ampere::Costs f64_32x32 = { 1.62F, 20.6F, 408.0F, 2570.0F, 119.0F };
    ampere::Costs c64_64x64 = { 1.01F, 2770.0F, 3720.0F, 6180.0F, 148.0F };
    ampere::Costs c64_32x32 = { 1.02F, 884.0F, 848.0F, 2480.0F, 106.0F };
    ampere::Costs planar_64x64 = { 1.29F, 800.0F, 3800.0F, 4000.0F, 190.0F };
};

extern AmpereCosts ampere_costs;
