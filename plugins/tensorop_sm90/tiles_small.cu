#include "plugins/tensorop_sm90/real.cuh"

template hopper::Compiled hopper::compiled<2, 1, 192>();
template hopper::Compiled hopper::compiled<2, 1, 160>();
template hopper::Compiled hopper::compiled<2, 1, 128>();
template hopper::Compiled hopper::compiled<2, 1, 96>();
template hopper::Compiled hopper::compiled<2, 1, 64>();
template hopper::Compiled hopper::compiled<2, 1, 32>();
template hopper::Compiled hopper::compiled<1, 1, 96>();
template hopper::Compiled hopper::compiled<1, 1, 64>();
template hopper::Compiled hopper::compiled<1, 1, 32>();
