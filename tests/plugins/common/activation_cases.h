/* What the activations must give, on the host and on the GPU. */
#ifndef GEMMUX_TESTS_ACTIVATION_CASES_H
#define GEMMUX_TESTS_ACTIVATION_CASES_H

#include "plugins/common/epilogue/activation.h"

#include <stdbool.h>

typedef struct activation_case {
    gemmux_activation activation;
    double x, y;
    bool exact;
} activation_case;

/* The inexact values are from Python's math module. */
static const activation_case activation_cases[] = {
    { GEMMUX_NO_ACTIVATION, -3, -3, true },
    { GEMMUX_RELU, 3, 3, true },
    { GEMMUX_RELU, -INFINITY, 0, true },
    { GEMMUX_RELU, NAN, NAN, true },
    { GEMMUX_GELU_TANH, 1, 0.8411919906082768, false },
    { GEMMUX_GELU_TANH, -2.5, -0.015084266089998577, false },
    { GEMMUX_GELU_TANH, 11, 11, true },
    { GEMMUX_GELU_TANH, 40, 40, true },
    { GEMMUX_GELU_TANH, 60000, 60000, true },
    { GEMMUX_GELU_TANH, FLT_MAX, FLT_MAX, true },
    { GEMMUX_GELU_TANH, INFINITY, INFINITY, true },
    { GEMMUX_GELU_TANH, -14, 0, true },
    { GEMMUX_GELU_TANH, -60000, 0, true },
    { GEMMUX_GELU_TANH, -INFINITY, 0, true },
    { GEMMUX_GELU_TANH, NAN, NAN, true },
    { GEMMUX_GELU_ERF, 1, 0.8413447460685429, false },
    { GEMMUX_GELU_ERF, -2.5, -0.015524163314440348, false },
    { GEMMUX_GELU_ERF, 11, 11, true },
    { GEMMUX_GELU_ERF, 40, 40, true },
    { GEMMUX_GELU_ERF, 60000, 60000, true },
    { GEMMUX_GELU_ERF, FLT_MAX, FLT_MAX, true },
    { GEMMUX_GELU_ERF, INFINITY, INFINITY, true },
    { GEMMUX_GELU_ERF, -14, 0, true },
    { GEMMUX_GELU_ERF, -60000, 0, true },
    { GEMMUX_GELU_ERF, -INFINITY, 0, true },
    { GEMMUX_GELU_ERF, NAN, NAN, true },
    { GEMMUX_SILU, 1, 0.7310585786300049, false },
    { GEMMUX_SILU, -2.5, -0.18964545005310887, false },
    { GEMMUX_SILU, 40, 40, true },
    { GEMMUX_SILU, 60000, 60000, true },
    { GEMMUX_SILU, FLT_MAX, FLT_MAX, true },
    { GEMMUX_SILU, INFINITY, INFINITY, true },
    { GEMMUX_SILU, -60000, 0, true },
    { GEMMUX_SILU, -INFINITY, 0, true },
    { GEMMUX_SILU, NAN, NAN, true },
};

/* `epsilon` is that of the arithmetic in which `got` was worked out. */
static inline bool activation_is_right(const activation_case *row, double got, double epsilon)
{
    if (isnan(row->y))
        return isnan(got);
    return row->exact ? got == row->y : fabs(got - row->y) <= 4 * epsilon * fabs(row->x);
}

#endif
