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
    float start_us = 2.73F;
    float contention = 0.359F; /* what memory and multiplying add to each other when they take equally long */
    float memory_slowdown = 1.18F, half_sector_slowdown = 0.8F, tf32_slowdown = 1.31F, i32_c_slowdown = 4.0F;
    float c_overlap = 0.127F;
    float d_weight = 1.1F; /* what a byte of C or D costs the memory, against one of A or B */
    float word_byte_cycles = 0.0179F, half_sector_byte_cycles = 0.0117F; /* what such copies add */
    float lone_step_cycles = 36.9F; /* what a step waits longer in a block that has its multiprocessor to itself */
    ampere::ReduceCosts plain_reduce = { 0.202F, 1.02F }, general_reduce = { 4.51F, 1.94F };
    ampere::Costs narrow_128x256 = { 0.937F, 9430.0F, 6890.0F, 6100.0F, 49.5F };
    ampere::Costs narrow_128x128 = { 1.15F, 3750.0F, 3530.0F, 4740.0F, 116.0F };
    ampere::Costs narrow_64x64 = { 1.41F, 785.0F, 567.0F, 3370.0F, 144.0F };
    ampere::Costs fp8_128x64 = { 1.89F, 2100.0F, 1000.0F, 3600.0F, 60.0F };
    ampere::Costs fp8_64x64 = { 1.76F, 700.0F, 1500.0F, 2900.0F, 300.0F };
    ampere::Costs f64_128x64 = { 0.969F, 898.0F, 6600.0F, 3680.0F, 90.9F };
    ampere::Costs f64_128x64_l1 = { 1.01F, 1140.0F, 6650.0F, 3300.0F, 159.0F };
    ampere::Costs f64_64x64 = { 1.1F, 253.0F, 2100.0F, 2740.0F, 19.4F };
    ampere::Costs f64_32x32 = { 1.63F, 20.8F, 406.0F, 2570.0F, 99.9F };
    ampere::Costs c64_64x64 = { 1.0F, 2350.0F, 5210.0F, 6280.0F, 169.0F };
    ampere::Costs c64_32x32 = { 1.03F, 712.0F, 1300.0F, 2580.0F, 99.1F };
    ampere::Costs planar_64x64 = { 1.29F, 800.0F, 3800.0F, 4000.0F, 190.0F };
};

extern AmpereCosts ampere_costs;
