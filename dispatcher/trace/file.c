#include "dispatcher/trace/file.h"

#include "core/base/error.h"
#include "core/base/trace_file.h"
#include "core/text/text.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* A program that has closed its stdout expects the next file that is opened to take its number. */
enum { LOWEST_DESCRIPTOR = 10 };

/* A descriptor of the program's is duplicated, not opened again, so that both write at one offset. */
static bool open_descriptor(gemmux_trace_file *file, int flags)
{
    const int programs = gemmux_trace_descriptor(file->path);
    struct stat facts;
    file->is_stream = programs >= 0 || (stat(file->path, &facts) == 0 && !S_ISREG(facts.st_mode));
    flags |= O_CLOEXEC | O_NOCTTY | (file->is_stream ? O_WRONLY : O_RDWR);
    const int opened = programs >= 0 ? programs : open(file->path, flags, DEFFILEMODE);
    file->descriptor = opened < 0 ? -1 : fcntl(opened, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
    if (opened >= 0 && programs < 0)
        close(opened);
    return file->descriptor >= 0;
}

static bool mark_in_use(const gemmux_trace_file *file)
{
    return file->is_stream || gemmux_file_lock(file->descriptor, GEMMUX_TRACE_IN_USE,
                                               file->is_shared ? F_RDLCK : F_WRLCK, file->is_shared);
}

/* False with errno set, to EAGAIN if another process is tracing into the file. */
static bool claim(gemmux_trace_file *file)
{
    if (!open_descriptor(file, O_CREAT))
        return false;
    if (fstat(file->descriptor, &file->identity) == 0 && mark_in_use(file) &&
        (file->is_stream || file->is_shared || ftruncate(file->descriptor, 0) == 0))
        return true;
    const int cause = errno;
    close(file->descriptor);
    errno = cause;
    return false;
}

bool gemmux_trace_file_open(gemmux_trace_file *file)
{
    const char *setting = secure_getenv("GEMMUX_TRACE"), *shared = secure_getenv(GEMMUX_SHARED_TRACE_VARIABLE);
    char absolute[PATH_MAX];
    if (!setting || !*setting)
        return false;
    *file = (gemmux_trace_file){ .is_shared = shared && strcmp(shared, setting) == 0 };
    for (const char *mark; (mark = strstr(setting, "%p")); setting = mark + 2)
        gemmux_append(file->path, sizeof file->path, "%.*s%d", (int)(mark - setting), setting, (int)getpid());
    gemmux_append(file->path, sizeof file->path, "%s", setting);
    bool is_open = claim(file);
    if (!is_open && errno == EAGAIN) {
        gemmux_warn("another process is tracing into %s, so this one uses %s.%d", file->path, file->path,
                    (int)getpid());
        gemmux_append(file->path, sizeof file->path, ".%d", (int)getpid());
        is_open = claim(file);
    }
    if (!is_open)
        gemmux_warn("ignoring GEMMUX_TRACE: cannot write %s: %s", file->path, strerror(errno));
    else if (!file->is_stream && realpath(file->path, absolute))
        stpcpy(file->path, absolute);
    return is_open;
}

void gemmux_trace_file_close(const gemmux_trace_file *file)
{
    if (gemmux_is_same_file(file->descriptor, &file->identity))
        close(file->descriptor);
}

/* Makes sure that the descriptor is still ours, and else opens the file again. */
static bool hold(gemmux_trace_file *file)
{
    if (gemmux_is_same_file(file->descriptor, &file->identity))
        return true;
    const bool was_stream = file->is_stream;
    if (open_descriptor(file, O_NONBLOCK) && gemmux_is_same_file(file->descriptor, &file->identity) &&
        file->is_stream == was_stream && mark_in_use(file))
        return true;
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
    gemmux_warn("GEMMUX_TRACE stops here: the program has closed %s", file->path);
    return false;
}

/* A full file raises SIGXFSZ, and a pipe without a reader SIGPIPE. Both go to this thread, which holds them back and
 * then takes them. The warning may raise them too. */
static bool write_at(const gemmux_trace_file *file, const char *text, off_t offset)
{
    sigset_t fatal, before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGXFSZ);
    sigaddset(&fatal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    size_t length = strlen(text);
    while (length > 0) {
        const ssize_t done =
            file->is_stream ? write(file->descriptor, text, length) : pwrite(file->descriptor, text, length, offset);
        if (done < 0 && errno == EINTR)
            continue;
        if (done < 0)
            break;
        text += done;
        offset += done;
        length -= (size_t)done;
    }
    if (length > 0) {
        gemmux_warn("GEMMUX_TRACE stops here: %s", strerror(errno));
        while (sigtimedwait(&fatal, NULL, &(struct timespec){ 0 }) > 0)
            continue;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return length == 0;
}

bool gemmux_trace_file_append(gemmux_trace_file *file, const char *header, const char *text, off_t *offset)
{
    if (!hold(file))
        return false;
    if (file->is_stream) {
        if (gemmux_is_same_file(STDOUT_FILENO, &file->identity) && ftrylockfile(stdout) == 0) {
            fflush(stdout); /* or the trace might cut one of the program's lines in two */
            funlockfile(stdout);
        }
        return write_at(file, header, 0) && write_at(file, text, 0);
    }
    gemmux_file_lock(file->descriptor, GEMMUX_TRACE_APPENDING, F_WRLCK, true);
    const off_t size = lseek(file->descriptor, 0, SEEK_END);
    *offset = size != 0 ? size : (off_t)strlen(header);
    const bool is_written = (size != 0 || write_at(file, header, 0)) && write_at(file, text, *offset);
    if (!is_written)
        gemmux_trace_file_cut(file, size);
    gemmux_file_lock(file->descriptor, GEMMUX_TRACE_APPENDING, F_UNLCK, false);
    return is_written;
}

bool gemmux_trace_file_overwrite(gemmux_trace_file *file, const char *text, off_t offset)
{
    return hold(file) && write_at(file, text, offset);
}

bool gemmux_trace_file_cut(gemmux_trace_file *file, off_t size)
{
    if (!hold(file))
        return false;
    const bool is_cut = ftruncate(file->descriptor, size) == 0;
    if (!is_cut)
        gemmux_warn("GEMMUX_TRACE cannot cut its file to size: %s", strerror(errno));
    return is_cut;
}
