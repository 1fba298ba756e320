#include "plugins/tensorop_sm90/real.cuh"

template hopper::Compiled hopper::compiled<2, 32>();
template hopper::Compiled hopper::compiled<2, 64>();
template hopper::Compiled hopper::compiled<2, 96>();
template hopper::Compiled hopper::compiled<2, 128>();
template hopper::Compiled hopper::compiled<2, 160>();
