/* A look at a shared object before it is loaded. */
#ifndef GEMMUX_CORE_LOADER_ELF_H
#define GEMMUX_CORE_LOADER_ELF_H

#include <gemmux/base.h>

/* Refuses what would hang or kill the process in dlopen: a pipe blocks there, and a file that was cut short raises
 * SIGBUS. The message leaves out the path. */
gemmux_status gemmux_elf_check(const char *path);

#endif
