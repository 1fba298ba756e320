#include "cli/output.h"

#include "cli/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* Finds the file behind any links, and the permissions that it has or that a new one would get. Returns an errno. */
static int find_target(cli_output *output, mode_t *mode)
{
    struct stat file;
    if (stat(output->path, &file) == 0) {
        *mode = file.st_mode & ACCESSPERMS;
        if (S_ISDIR(file.st_mode))
            return EISDIR;
        return access(output->path, W_OK) == 0 && realpath(output->path, output->target) ? 0 : errno;
    }
    if (errno != ENOENT)
        return errno;
    const mode_t mask = umask(0);
    umask(mask);
    *mode = DEFFILEMODE & ~mask;
    return snprintf(output->target, PATH_MAX, "%s", output->path) < PATH_MAX ? 0 : ENAMETOOLONG;
}

/* Returns an errno. */
static int open_temporary(cli_output *output, mode_t mode)
{
    const char *slash = strrchr(output->target, '/');
    const int folder_length = slash ? (int)(slash + 1 - output->target) : 0;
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
