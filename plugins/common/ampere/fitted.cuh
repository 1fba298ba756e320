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
    float start_us = 2.8F;
    float contention = 0.347F; /* what memory and multiplying add to each other when they take equally long */
    float memory_slowdown = 1.19F, half_sector_slowdown = 0.805F, tf32_slowdown = 1.3F, i32_c_slowdown = 4.0F;
    float c_overlap = 0.148F;
    float d_weight = 1.06F; /* what a byte of C or D costs the memory, against one of A or B */
    float word_byte_cycles = 0.0169F, half_sector_byte_cycles = 0.0119F; /* what such copies add */
    float lone_step_cycles = 38.3F; /* what a step waits longer in a block that has its multiprocessor to itself */
    ampere::ReduceCosts plain_reduce = { 0.158F, 0.904F }, general_reduce = { 4.44F, 1.9F };
    ampere::Costs narrow_128x256 = { 0.941F, 9800.0F, 6610.0F, 5990.0F, 49.5F };
    ampere::Costs narrow_128x128 = { 1.16F, 3980.0F, 3420.0F, 4620.0F, 114.0F };
    ampere::Costs narrow_64x64 = { 1.42F, 873.0F, 544.0F, 3230.0F, 139.0F };
    ampere::Costs fp8_128x64 = { 1.89F, 2100.0F, 1000.0F, 3600.0F, 60.0F };
    ampere::Costs fp8_64x64 = { 1.76F, 700.0F, 1500.0F, 2900.0F, 300.0F };
    ampere::Costs f64_128x64 = { 0.984F, 845.0F, 6470.0F, 3580.0F, 80.1F };
    ampere::Costs f64_128x64_l1 = { 1.01F, 1030.0F, 6640.0F, 3240.0F, 165.0F };
    ampere::Costs f64_64x64 = { 1.11F, 222.0F, 2440.0F, 2620.0F, 18.7F };
    ampere::Costs f64_32x32 = { 1.68F, 20.7F, 495.0F, 2570.0F, 85.9F };
    ampere::Costs c64_64x64 = { 0.999F, 1940.0F, 5540.0F, 6560.0F, 211.0F };
    ampere::Costs c64_32x32 = { 1.04F, 610.0F, 1200.0F, 2750.0F, 94.5F };
    ampere::Costs planar_64x64 = { 1.29F, 800.0F, 3800.0F, 4000.0F, 190.0F };
};

extern AmpereCosts ampere_costs;
