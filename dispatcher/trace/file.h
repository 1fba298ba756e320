/* A trace's file, kept in a program that knows nothing of it. Writing never touches one of the program's own files,
 * even if it closes our descriptor and opens another in its place, and never raises a signal. */
#ifndef GEMMUX_DISPATCHER_TRACE_FILE_H
#define GEMMUX_DISPATCHER_TRACE_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

typedef struct gemmux_trace_file {
    int descriptor;
    bool is_stream; /* a pipe, a terminal or the program's own output, which can only be added to */
    bool is_shared; /* other processes append to it too */
    struct stat identity;
    char path[PATH_MAX + 1];
} gemmux_trace_file;

/* Opens the file that GEMMUX_TRACE names. False if there is none, or after a line on stderr. */
bool gemmux_trace_file_open(gemmux_trace_file *file);
void gemmux_trace_file_close(const gemmux_trace_file *file);

/* The next three return false after a line on stderr, and leave whole rows. */

/* Puts `header` first if the file is empty, as a stream always counts. *offset is where the text begins. */
bool gemmux_trace_file_append(gemmux_trace_file *file, const char *header, const char *text, off_t *offset);

/* Not for a stream. */
bool gemmux_trace_file_overwrite(gemmux_trace_file *file, const char *text, off_t offset);
bool gemmux_trace_file_cut(gemmux_trace_file *file, off_t size);

#endif
