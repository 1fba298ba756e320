/* What is amiss with rules that have been read without an error. gemmux_config_check is the thorough form. */
#ifndef GEMMUX_DISPATCHER_REVIEW_H
#define GEMMUX_DISPATCHER_REVIEW_H

#include "dispatcher/rules.h"

/* One line on stderr if some of the rules were tuned, but none on this device with this release. */
void gemmux_rules_warn_if_stale(const gemmux_rules *rules, const gemmux_device *device);

#endif
