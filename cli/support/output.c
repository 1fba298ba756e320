#include "cli/support/output.h"

#include "cli/support/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

static size_t folder_length_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

static bool refuse(const char *path, int error)
{
    cli_fail("cannot write %s: %s", path, strerror(error));
    return false;
}

bool cli_output_is_stdout(const char *path)
{
    struct stat file, out;
    return stat(path, &file) == 0 && fstat(STDOUT_FILENO, &out) == 0 && file.st_dev == out.st_dev &&
           file.st_ino == out.st_ino;
}

static bool is_written_directly(const char *path)
{
    struct stat file;
    return (stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode)) || cli_output_is_stdout(path);
}

/* Follows links to where a file is or would be. Returns an errno. */
static int follow_links(const char *path, char target[PATH_MAX])
{
    char link[PATH_MAX];
    size_t folder_length = 0;
    for (int hops = 0; hops < MAX_LINKS; hops++, path = link) {
        if (folder_length + strlen(path) >= PATH_MAX)
            return ENAMETOOLONG;
        memcpy(target + folder_length, path, strlen(path) + 1);
        const ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0)
            return 0;
        link[length] = '\0';
        folder_length = *link == '/' ? 0 : folder_length_of(target);
    }
    return ELOOP;
}

/* Finds the file behind any links, and the permissions that it has or that a new one would get. Returns an errno. */
static int find_target(cli_output *output, mode_t *mode)
{
    struct stat file;
    if (stat(output->path, &file) == 0) {
        *mode = file.st_mode & ACCESSPERMS;
        if (S_ISDIR(file.st_mode))
            return EISDIR;
        return access(output->path, W_OK) == 0 ? follow_links(output->path, output->target) : errno;
    }
    if (errno != ENOENT)
        return errno;
    const mode_t mask = umask(0);
    umask(mask);
    *mode = DEFFILEMODE & ~mask;
    return follow_links(output->path, output->target);
}

/* Returns an errno. */
static int open_temporary(cli_output *output, mode_t mode)
{
    const int folder_length = (int)folder_length_of(output->target);
    if (snprintf(output->temporary, PATH_MAX, "%.*s.gemmux-XXXXXX", folder_length, output->target) >= PATH_MAX)
        return ENAMETOOLONG;
    const int descriptor = mkstemp(output->temporary);
    if (descriptor < 0)
        return errno;
    fchmod(descriptor, mode); /* some file systems have no permissions to set */
    output->file = fdopen(descriptor, "wb");
    if (output->file)
        return 0;
    close(descriptor);
    unlink(output->temporary);
    return ENOMEM;
}

bool cli_output_open(cli_output *output, const char *path)
{
    mode_t mode = 0;
    *output = (cli_output){ .path = path };
    if (is_written_directly(path)) {
        fflush(stdout);
        output->file = cli_output_is_stdout(path) ? fdopen(dup(STDOUT_FILENO), "wb") : fopen(path, "wb");
        return output->file || refuse(path, errno);
    }
    int error = find_target(output, &mode);
    if (error == 0)
        error = open_temporary(output, mode);
    return error == 0 || refuse(path, error);
}

bool cli_output_commit(cli_output *output)
{
    const bool renames = *output->temporary;
    int error = 0;
    if (fflush(output->file) != 0 || ferror(output->file) || (renames && fsync(fileno(output->file)) != 0))
        error = errno ? errno : EIO;
    if (fclose(output->file) != 0 && error == 0)
        error = errno;
    if (renames && error == 0 && rename(output->temporary, output->target) != 0)
        error = errno;
    if (renames && error != 0)
        unlink(output->temporary);
    return error == 0 || refuse(output->path, error);
}

void cli_output_abandon(cli_output *output)
{
    fclose(output->file);
    if (*output->temporary)
        unlink(output->temporary);
}

bool cli_output_is_possible(const char *path)
{
    cli_output output;
    if (is_written_directly(path)) /* opening and closing a pipe would end its reader's input */
        return true;
    if (!cli_output_open(&output, path))
        return false;
    cli_output_abandon(&output);
    return true;
}
