#include "plugins/tensorop_sm90/real.cuh"

template hopper::Compiled hopper::compiled<2, 1, 256>();
template hopper::Compiled hopper::compiled<2, 1, 224>();
template hopper::Compiled hopper::compiled<3, 1, 192>();
template hopper::Compiled hopper::compiled<2, 2, 160>();
template hopper::Compiled hopper::compiled<3, 1, 160>();
