/* One trace for all of a program's processes, and for other runs of `gemmux exec` at the same time, such as ranks. */
#ifndef GEMMUX_CLI_EXEC_SHARED_TRACE_H
#define GEMMUX_CLI_EXEC_SHARED_TRACE_H

/* Empties the file unless it is in use, and says in the environment that it is shared. Returns a descriptor, or -1 for
 * a path that cannot be shared: one with %p, a stream, or the program's own output. */
int cli_shared_trace_start(const char *path);

/* Closes it. The last to use the file adds up its equal rows. */
void cli_shared_trace_finish(const char *path, int descriptor);

#endif
