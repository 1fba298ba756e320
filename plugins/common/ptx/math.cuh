/* The special function unit's approximations. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"

/* It has 11 good bits. */
DEVICE float tanh_approx(float x)
{
    asm("tanh.approx.f32 %0, %0;" : "+f"(x));
    return x;
}
