/* A neural network's layer, for testing batch invariance: weights and tokens of random values, of which any run of
 * tokens can be multiplied in any layout, and held to the bits that they had the first time. */
#ifndef GEMMUX_BENCH_LAYER_H
#define GEMMUX_BENCH_LAYER_H

#include "bench/support/routine.h"

typedef struct bench_layer_kind {
    gemmux_type in, out;
    gemmux_math math;
    int64_t features, tokens, k;
} bench_layer_kind;

typedef struct bench_layer_epilogue {
    enum { BENCH_NO_BIAS, BENCH_FEATURE_BIAS, BENCH_TOKEN_BIAS } bias;
    bool scales; /* one for each feature, and one for each token */
    bool beta;
    gemmux_activation activation;
} bench_layer_epilogue;

enum {
    BENCH_WEIGHTS_ACROSS = 1 << 0, /* the weights are contiguous along the features, and not along k */
    BENCH_TOKENS_ACROSS = 1 << 1,  /* likewise the tokens */
    BENCH_OUTPUT_ACROSS = 1 << 2,  /* D is contiguous along the tokens, which makes them the canonical m */
    BENCH_ROW_MAJOR = 1 << 3,      /* the same memory is described as the transposed problem */
    BENCH_ODD_INPUTS = 1 << 4,     /* aligned to no more than their elements */
    BENCH_ODD_OUTPUT = 1 << 5,
    BENCH_LAYOUTS = 1 << 6,
};

/* `batch` products of `n` tokens each, from token number `first` on. */
typedef struct bench_batching {
    int64_t first, n, batch;
    unsigned layout;
} bench_batching;

typedef struct bench_layer bench_layer;

/* NULL after a failure. A layer on the GPU needs bench_gpu_open first. */
bench_layer *bench_layer_create(gemmux_device_kind device, const bench_layer_kind *kind);
void bench_layer_destroy(bench_layer *layer);

/* Sets the epilogue, multiplies all tokens at once, and keeps the result. Both this and the next return
 * GEMMUX_ERROR_UNSUPPORTED if the choice has no kernel for the problem, and word any failure in bench_error. */
gemmux_status bench_layer_record(bench_layer *layer, const bench_layer_epilogue *epilogue, const bench_choice *choice);

/* Fails unless each token has the bits that were recorded. Another summation order than then counts as no kernel. */
gemmux_status bench_layer_compare(bench_layer *layer, const bench_batching *batching, const bench_choice *choice);

#endif
