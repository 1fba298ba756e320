#include "cli/exec/shared_trace.h"

#include "cli/support/output.h"
#include "core/base/trace_file.h"

#include <inttypes.h>
#include <unistd.h>

int cli_shared_trace_start(const char *path)
{
    struct stat facts;
    if (strstr(path, "%p") || gemmux_trace_descriptor(path) >= 0 ||
        (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)))
        return -1;
    const int opened = open(path, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    const int file = fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(opened);
    if (file < 0)
        return -1;
    if ((gemmux_file_lock(file, GEMMUX_TRACE_IN_USE, F_WRLCK, false) && ftruncate(file, 0) != 0) ||
        setenv(GEMMUX_SHARED_TRACE_VARIABLE, path, 1) != 0) {
        close(file);
        return -1;
    }
    gemmux_file_lock(file, GEMMUX_TRACE_IN_USE, F_RDLCK, true);
    return file;
}

/* A line, cut in two at its count. `after` is NULL if it has none. */
typedef struct line {
    const char *before, *after;
    int64_t calls; /* -1 once they have been added to an earlier line */
} line;

/* The count is a remark's second cell, and a row's last but one. */
static line split(char *text)
{
    char *last = strrchr(text, ','), *end = NULL;
    char *comma = strncmp(text, "# ", 2) == 0 ? strchr(text, ',')
                  : last                      ? memrchr(text, ',', (size_t)(last - text))
                                              : NULL;
    const int64_t calls = comma ? strtoll(comma + 1, &end, 10) : 0;
    if (calls <= 0)
        return (line){ text, NULL, 0 };
    *comma = '\0';
    return (line){ text, end + strspn(end, " "), calls };
}

static int compare_texts(const line *x, const line *y)
{
    const int befores = strcmp(x->before, y->before);
    return befores ? befores : strcmp(x->after ? x->after : "", y->after ? y->after : "");
}

static int by_place(const void *one, const void *other)
{
    const line *x = one, *y = other;
    return (x->before > y->before) - (x->before < y->before);
}

static int by_text_then_place(const void *one, const void *other)
{
    const int texts = compare_texts(one, other);
    return texts ? texts : by_place(one, other);
}

static void write_sums(line *lines, size_t count, FILE *file)
{
    qsort(lines, count, sizeof *lines, by_text_then_place);
    for (size_t i = count; i-- > 1;) {
        if (compare_texts(&lines[i - 1], &lines[i]) == 0) {
            lines[i - 1].calls += lines[i].calls;
            lines[i].calls = -1;
        }
    }
    qsort(lines, count, sizeof *lines, by_place);
    for (const line *next = lines; next < lines + count; next++) {
        if (next->calls > 0)
            fprintf(file, "%s,%" PRId64 "%s\n", next->before, next->calls, next->after);
        else if (next->calls == 0)
            fprintf(file, "%s\n", next->before);
    }
}

/* The file is a whole trace as it is, so a failure loses nothing. */
static void add_up(const char *path, int descriptor, size_t size)
{
    char *text = calloc(size + 1, 1), *rest = NULL;
    line *lines = NULL;
    size_t count = 1;
    cli_output output;
    if (text && pread(descriptor, text, size, 0) == (ssize_t)size) {
        for (const char *at = text; *at; at++)
            count += *at == '\n';
        lines = calloc(count, sizeof *lines);
    }
    if (lines && cli_output_open(&output, path)) {
        count = 0;
        for (char *next = strtok_r(text, "\n", &rest); next; next = strtok_r(NULL, "\n", &rest))
            lines[count++] = split(next);
        write_sums(lines, count, output.file);
        cli_output_commit(&output);
    }
    free(lines);
    free(text);
}

void cli_shared_trace_finish(const char *path, int descriptor)
{
    struct stat facts;
    gemmux_file_lock(descriptor, GEMMUX_TRACE_IN_USE, F_UNLCK,
                     false); /* or two that finish together keep each other out */
    if (gemmux_file_lock(descriptor, GEMMUX_TRACE_IN_USE, F_WRLCK, false) && stat(path, &facts) == 0 &&
        gemmux_is_same_file(descriptor, &facts) && facts.st_size > 0)
        add_up(path, descriptor, (size_t)facts.st_size);
    close(descriptor);
}
