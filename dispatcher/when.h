/* Reads a rule's `when`. gemmux_rule_holds tests it. */
#ifndef GEMMUX_DISPATCHER_WHEN_H
#define GEMMUX_DISPATCHER_WHEN_H

#include "dispatcher/json.h"
#include "dispatcher/rules.h"

/* *when must start as NULL, and is to be destroyed after a failure too. */
gemmux_status gemmux_when_read(const gemmux_json *json, gemmux_condition **when);
void gemmux_when_destroy(gemmux_condition *when);

#endif
