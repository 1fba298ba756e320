/* The p-norm by which cost models combine bounds on a time. It is a little over the largest where others come close,
 * since the hardware never overlaps them perfectly. POWER is p, a power of two. */
#pragma once

#include <math.h>

/* A search keeps such sums of the bounds that its choices share. */
template <int POWER, class... Bounds>
double sum_of_powers(Bounds... bounds)
{
    if constexpr (POWER == 1)
        return (bounds + ...);
    else
        return sum_of_powers<POWER / 2>(double(bounds) * bounds...);
}

template <int POWER>
double root(double x)
{
    if constexpr (POWER == 1)
        return x;
    else
        return root<POWER / 2>(sqrt(x));
}

template <int POWER, class... Bounds>
double soft_max(Bounds... bounds)
{
    return root<POWER>(sum_of_powers<POWER>(bounds...));
}
