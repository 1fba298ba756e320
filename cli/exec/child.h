/* Runs the program as a child that gets the signals which it would have got in our place. */
#ifndef GEMMUX_CLI_EXEC_CHILD_H
#define GEMMUX_CLI_EXEC_CHILD_H

#include <stdbool.h>

/* Makes a limit on file sizes an error like a full disk, which leaves no litter. The program does not inherit this. */
void cli_ignore_sigxfsz(void);

/* Becomes the program, or says why not and returns the exit status that a shell would give. */
int cli_child_become(char **program);

/* Calls `start` in a child, which it expects to end in cli_child_become, and waits. *status is as from waitpid. Returns
 * whether the program ran. Stdin and stdout are the program's alone from then on. */
bool cli_child_run(int (*start)(char **program), char **program, int *status);

/* Returns the child's exit status, or ends this process by the signal that ended the child. */
int cli_child_mirror(int status);

#endif
