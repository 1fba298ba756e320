#include "plugins/tensorop_sm90/real.cuh"

template hopper::Compiled hopper::compiled<1, 32>();
template hopper::Compiled hopper::compiled<1, 64>();
template hopper::Compiled hopper::compiled<1, 96>();
