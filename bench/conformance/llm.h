/* Draws what the products of language models have beyond the others: groups, quantised factors and gates. */
#ifndef GEMMUX_BENCH_LLM_H
#define GEMMUX_BENCH_LLM_H

#include "bench/conformance/strides.h"
#include "bench/reference/operands.h"
#include "core/problem/quantized.h"

/* Every sum of such a case is worked out by itself, so the largest cases do without them. */
#define BENCH_FEATURES_WITHOUT_LINES                                                                                   \
    (GEMMUX_FEATURE_GROUPED | GEMMUX_FEATURE_GATHER | GEMMUX_FEATURE_GATE | GEMMUX_QUANTIZED_FEATURES)

/* For a problem that has its features and sizes. */
void bench_draw_groups(gemmux_problem *problem, bench_random *random);

/* Gives one factor or both a type of codes that suits the `features`, from the `allowed` ones. */
void bench_draw_codes(bench_operand_recipe factors[2], uint64_t features, uint64_t allowed, bench_random *random);

/* For a problem that has its operands too. */
void bench_draw_blocks(gemmux_problem *problem, bench_random *random);

/* For a problem that has its activation. Returns the gate's constants. */
bench_gate bench_draw_gate(gemmux_problem *problem, bench_random *random);

#endif
