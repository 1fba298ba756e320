#include "plugins/tensorop_sm90/real.cuh"

template hopper::Compiled hopper::compiled<2, 192>();
template hopper::Compiled hopper::compiled<2, 224>();
template hopper::Compiled hopper::compiled<2, 256>();
