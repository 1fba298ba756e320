/* Writes names, whatever bytes they hold, so that other programs take them for text. */
#ifndef GEMMUX_CLI_QUOTE_H
#define GEMMUX_CLI_QUOTE_H

#include <stdio.h>

/* As one word of a shell's command, in quotes only if it needs them. */
void cli_quote_shell(const char *word, FILE *file);

/* Both put U+FFFD for what their format cannot hold. The first adds the quotes, and writes NULL as null. */
void cli_quote_json(const char *text, FILE *file);
void cli_quote_xml(const char *text, FILE *file);

#endif
