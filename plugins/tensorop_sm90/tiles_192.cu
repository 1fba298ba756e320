#include "plugins/tensorop_sm90/real.cuh"

template hopper::Compiled hopper::compiled<3, 160>();
template hopper::Compiled hopper::compiled<3, 192>();
