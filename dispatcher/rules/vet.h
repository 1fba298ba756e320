/* The warnings that a config gets when it is first used. gemmux_config_check is the thorough form. */
#ifndef GEMMUX_DISPATCHER_RULES_VET_H
#define GEMMUX_DISPATCHER_RULES_VET_H

#include "dispatcher/adapter/route.h"
#include "dispatcher/rules/config.h"

/* Warns of rules that were tuned elsewhere or have outlived their kernels. Call it under gemmux_lock. */
void gemmux_config_vet(gemmux_config *config, const gemmux_request *request);

#endif
