/* The trace's file is a whole workload at every moment, so that a killed process leaves one behind: a row is written
 * before its first call runs, with spaces after its count, into which the count grows. At exit the spaces go. */
#include "dispatcher/trace/trace.h"

#include "core/base/error.h"
#include "core/problem/row.h"
#include "core/text/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A count is written again once it has grown by one part in COUNT_PRECISION. */
enum { BUCKETS = 4096, COUNT_WIDTH = 16, COUNT_PRECISION = 256, LINE_SIZE = 2048 };

static const char full_note[] = "# The trace is full: later problems are missing.\n";

typedef struct entry {
    struct entry *next_in_bucket, *next_in_file;
    gemmux_problem problem;
    const char *routine; /* set only for a remark, which has no problem, and has its cause in `kernel` */
    const char *kernel;
    int64_t calls, written;
    off_t count_at;
    char cells[];
} entry;

atomic_bool gemmux_trace_is_off;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct trace {
    bool is_open, is_full;
    bool is_stream; /* a pipe or a terminal, which gets everything at exit */
    int file, rows;
    off_t size;
    char header[LINE_SIZE];
    entry *first, *last, *buckets[BUCKETS];
} trace;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static void forget(void)
{
    if (!trace.is_open)
        return;
    for (entry *next; trace.first; trace.first = next) {
        next = trace.first->next_in_file;
        free(trace.first);
    }
    close(trace.file);
    trace = (struct trace){ 0 };
}

/* A child's calls belong in a file of its own. */
static void start_afresh(void)
{
    forget();
    unlock();
}

static __attribute__((constructor)) void watch_forks(void)
{
    pthread_atfork(lock, unlock, start_afresh);
}

static void give_up(const char *cause)
{
    gemmux_warn("GEMMUX_TRACE stops here: %s", cause);
    if (!trace.is_stream && ftruncate(trace.file, trace.size) != 0)
        gemmux_warn("its last row may be cut off");
    forget();
    gemmux_trace_is_off = true;
}

static bool write_at(const char *text, size_t length, off_t offset)
{
    for (ssize_t done = 0; length > 0; text += done, length -= (size_t)done, offset += done) {
        done = trace.is_stream ? write(trace.file, text, length) : pwrite(trace.file, text, length, offset);
        if (done < 0 && errno != EINTR) {
            give_up(strerror(errno));
            return false;
        }
        done = done < 0 ? 0 : done;
    }
    return true;
}

static bool append(const char *line)
{
    if (!trace.is_stream && !write_at(line, strlen(line), trace.size))
        return false;
    trace.size += (off_t)strlen(line);
    return true;
}

/* False with errno set, to EWOULDBLOCK if another process is tracing into the file. */
static bool claim(const char *path)
{
    struct stat status;
    trace.file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (trace.file < 0)
        return false;
    trace.is_stream = fstat(trace.file, &status) != 0 || !S_ISREG(status.st_mode);
    const bool is_taken = !trace.is_stream && flock(trace.file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    trace.is_open = !is_taken && (trace.is_stream || ftruncate(trace.file, 0) == 0);
    if (!trace.is_open) {
        const int cause = errno;
        close(trace.file);
        errno = cause;
    }
    return trace.is_open;
}

/* The cells that a trace has before `calls`, each followed by a comma; without a row, their names. */
static void format_cells(const gemmux_row *row, char line[LINE_SIZE])
{
    char number[GEMMUX_NUMBER_SIZE];
    for (const gemmux_column *column = gemmux_columns; column->offset != offsetof(gemmux_row, calls); column++)
        if (column->offset != offsetof(gemmux_row, op) && column->offset != offsetof(gemmux_row, align))
            gemmux_append(line, LINE_SIZE, "%s,", row ? gemmux_row_cell(row, column, number) : column->name);
}

/* A problem that does not fit in a row becomes a comment. */
static void format_problem(const gemmux_problem *problem, char line[LINE_SIZE])
{
    gemmux_row row;
    snprintf(line, LINE_SIZE, "%s", gemmux_row_describe(problem, &row) ? "" : "#");
    snprintf(row.group, sizeof row.group, "trace");
    snprintf(row.name, sizeof row.name, "%" PRId64 "x%" PRId64 "x%" PRId64, row.m, row.n, row.k);
    format_cells(&row, line);
}

static bool open_trace(void)
{
    char path[PATH_MAX + 1] = "";
    const char *setting = secure_getenv("GEMMUX_TRACE");
    if (!setting || !*setting)
        return false;
    for (const char *mark; (mark = strstr(setting, "%p")); setting = mark + 2)
        gemmux_append(path, sizeof path, "%.*s%d", (int)(mark - setting), setting, (int)getpid());
    gemmux_append(path, sizeof path, "%s", setting);
    if (!claim(path) && errno == EWOULDBLOCK) {
        gemmux_warn("another process is tracing into %s, so this one uses %s.%d", path, path, (int)getpid());
        gemmux_append(path, sizeof path, ".%d", (int)getpid());
        claim(path);
    }
    if (!trace.is_open) {
        gemmux_warn("ignoring GEMMUX_TRACE: cannot write %s: %s", path, strerror(errno));
        return false;
    }
    format_cells(NULL, trace.header);
    gemmux_append(trace.header, LINE_SIZE, "calls,kernel\n");
    return append(trace.header);
}

static void add_row(entry **bucket, const gemmux_problem *problem, const char *routine, const char *kernel)
{
    char line[LINE_SIZE];
    if (routine)
        snprintf(line, sizeof line, "# %s is passed on,", routine);
    else
        format_problem(problem, line);
    const size_t length = strlen(line);
    entry *added = malloc(sizeof *added + length + 1);
    if (!added) {
        give_up("out of memory");
        return;
    }
    *added = (entry){ *bucket, NULL, *problem, routine, kernel, 1, 1, trace.size + (off_t)length };
    memcpy(added->cells, line, length + 1);
    *(trace.last ? &trace.last->next_in_file : &trace.first) = added;
    *bucket = trace.last = added;
    trace.rows++;
    gemmux_append(line, sizeof line, "%-*d,%s\n", COUNT_WIDTH, 1, kernel);
    append(line);
}

static void count_call(entry *known)
{
    char digits[32];
    if (++known->calls - known->written <= known->written / COUNT_PRECISION || trace.is_stream)
        return;
    known->written = known->calls;
    write_at(digits, (size_t)snprintf(digits, sizeof digits, "%" PRId64, known->calls), known->count_at);
}

static void record(const gemmux_problem *problem, const char *routine, const char *kernel)
{
    const uint64_t sizes = (((uint64_t)problem->m * 8191 + (uint64_t)problem->n) * 8191 + (uint64_t)problem->k) * 8191 +
                           (uint64_t)problem->batch[0];
    entry **bucket = &trace.buckets[(sizes * UINT64_C(0x9E3779B97F4A7C15) >> 32) % BUCKETS], *known = *bucket;
    while (known && (known->kernel != kernel || known->routine != routine ||
                     memcmp(&known->problem, problem, sizeof *problem) != 0))
        known = known->next_in_bucket;
    if (known) {
        count_call(known);
    } else if (trace.rows < GEMMUX_TRACE_MAX_ROWS) {
        add_row(bucket, problem, routine, kernel);
    } else if (!trace.is_full) {
        trace.is_full = true;
        gemmux_warn("GEMMUX_TRACE has its %d rows: further problems are left out", GEMMUX_TRACE_MAX_ROWS);
        append(full_note);
    }
}

static void open_and_record(const gemmux_problem *problem, const char *routine, const char *kernel)
{
    const int callers_errno = errno;
    lock();
    if (gemmux_trace_is_off || !(trace.is_open || open_trace()))
        gemmux_trace_is_off = true;
    else if (routine || problem->k != 0)
        record(problem, routine, kernel);
    unlock();
    errno = callers_errno;
}

void gemmux_trace_record(const gemmux_problem *problem, const char *kernel)
{
    open_and_record(problem, NULL, kernel);
}

void gemmux_trace_remark(const char *routine, const char *cause)
{
    static const gemmux_problem none;
    if (!gemmux_trace_is_off)
        open_and_record(&none, routine, cause);
}

const char *gemmux_trace_refusal(gemmux_status status)
{
    return status == GEMMUX_ERROR_DECLINED ? GEMMUX_DECLINE : "none";
}

/* The shorter text covers the old with empty lines, which leaves a workload even before it is cut to size. */
static void write_final_counts(void)
{
    const size_t size = (size_t)trace.size;
    char *text = malloc(size + 1), *end = text;
    if (!text)
        return;
    end = stpcpy(end, trace.header);
    for (const entry *row = trace.first; row; row = row->next_in_file)
        end += sprintf(end, "%s%" PRId64 ",%s\n", row->cells, row->calls, row->kernel);
    const size_t length = (size_t)(stpcpy(end, trace.is_full ? full_note : "") - text);
    memset(text + length, '\n', size - length);
    if (write_at(text, trace.is_stream ? length : size, 0) && !trace.is_stream &&
        ftruncate(trace.file, (off_t)length) != 0)
        give_up(strerror(errno));
    free(text);
}

/* Runs after the program's exit handlers. An exit from a signal's handler may find the lock held for good. */
static __attribute__((destructor)) void finish(void)
{
    struct timespec soon;
    clock_gettime(CLOCK_REALTIME, &soon);
    soon.tv_sec++;
    if (pthread_mutex_timedlock(&mutex, &soon) != 0)
        return;
    if (trace.is_open)
        write_final_counts();
    forget();
    gemmux_trace_is_off = true;
    unlock();
}
