/* An explanation on stdout, for people or as JSON. */
#ifndef GEMMUX_CLI_EXPLANATION_H
#define GEMMUX_CLI_EXPLANATION_H

#include <gemmux/inspect.h>

void cli_explanation_print(const gemmux_explanation *explanation, const gemmux_device *device);
void cli_explanation_print_json(const gemmux_explanation *explanation, const gemmux_device *device);

#endif
