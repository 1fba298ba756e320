/* Paths, temporary files and child processes. */
#include "tests/support/runner.h"
#include "tests/support/support.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <iconv.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char temp_root[PATH_MAX];

/* Memory that lasts as long as the process. The list keeps it from counting as a leak. */
static char *allocate_for_good(size_t size)
{
    static void **newest;
    void **block = calloc(1, 2 * sizeof *block + size);
    if (!block)
        abort();
    *block = __atomic_exchange_n(&newest, block, __ATOMIC_RELAXED);
    return (char *)(block + 2);
}

char *test_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = allocate_for_good(size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

const char *test_build_path(const char *relative)
{
    char runner[PATH_MAX];
    if (!realpath("/proc/self/exe", runner))
        abort();
    const size_t length = strlen(runner) - strlen("/tests/run");
    return test_format("%.*s/%s", (int)length, runner, relative);
}

const char *test_source_path(const char *relative)
{
    return test_build_path(test_format("%s/%s", TEST_SOURCE_FROM_BUILD, relative));
}

bool test_temp_root_create(void)
{
    const char *parent = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/gemmux-tests-XXXXXX", parent && *parent ? parent : "/tmp");
    return mkdtemp(path) && realpath(path, temp_root);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

void test_temp_root_remove(void)
{
    enum { OPEN_FOLDERS = 16 };
    nftw(temp_root, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

const char *test_temp_path(const char *name)
{
    static char *folder;
    if (!folder) {
        folder = test_format("%s/XXXXXX", temp_root);
        ck_assert_msg(mkdtemp(folder), "%s: %s", folder, strerror(errno));
    }
    return *name ? test_format("%s/%s", folder, name) : folder;
}

void test_prefer_libraries_in(const char *folder)
{
    const char *others = getenv("LD_LIBRARY_PATH");
    setenv("LD_LIBRARY_PATH", others && *others ? test_format("%s:%s", folder, others) : folder, 1);
}

const char *test_write_bytes(const char *name, const void *bytes, size_t size)
{
    const char *path = test_temp_path(name);
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, "%s: %s", path, strerror(errno));
    return path;
}

const char *test_write_file(const char *name, const char *text)
{
    return test_write_bytes(name, text, strlen(text));
}

static char *read_and_close(FILE *file, size_t *size)
{
    fseek(file, 0, SEEK_END);
    const size_t length = (size_t)ftell(file);
    char *bytes = allocate_for_good(length + 1);
    rewind(file);
    ck_assert(fread(bytes, 1, length, file) == length);
    fclose(file);
    if (size)
        *size = length;
    return bytes;
}

const char *test_write_encoded(const char *name, const char *encoding, const char *text)
{
    size_t unread = strlen(text), room = 4 * unread;
    char *bytes = allocate_for_good(room), *from = (char *)text, *to = bytes;
    iconv_t converter = iconv_open(encoding, "UTF-8");
    ck_assert_int_eq(iconv(converter, &from, &unread, &to, &room), 0);
    iconv_close(converter);
    return test_write_bytes(name, bytes, (size_t)(to - bytes));
}

const char *test_write_repeated(const char *name, const char *start, const char *piece, int count, const char *end)
{
    char *text = allocate_for_good(strlen(start) + (size_t)count * strlen(piece) + strlen(end) + 1);
    char *at = stpcpy(text, start);
    for (int i = 0; i < count; i++)
        at = stpcpy(at, piece);
    stpcpy(at, end);
    return test_write_file(name, text);
}

char *test_read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file, "%s: %s", path, strerror(errno));
    return read_and_close(file, size);
}

test_output test_run_argv(const char *const *argv)
{
    FILE *out = tmpfile(), *err = tmpfile();
    ck_assert_msg(out && err, "no temporary file: %s", strerror(errno));

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, fileno(out), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(err), STDERR_FILENO);
    posix_spawn_file_actions_addchdir_np(&actions, test_temp_path(""));
    pid_t child;
    const int error = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    ck_assert_msg(error == 0, "cannot run %s: %s", argv[0], strerror(error));

    int status;
    ck_assert(waitpid(child, &status, 0) == child);
    return (test_output){ .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                          .out = read_and_close(out, NULL),
                          .err = read_and_close(err, NULL) };
}

/* Few machines have such a locale installed, so this compiles one. */
const char *test_comma_locale(void)
{
    const char *charmap = test_write_file("map", "<code_set_name> TINY\nCHARMAP\n<U002C> \\x2c\nEND CHARMAP\n");
    const char *source = test_write_file(
        "source", "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n");
    test_run("localedef", "--force", "-f", charmap, "-i", source, "./comma");
    setenv("LOCPATH", test_temp_path(""), 1);
    return "comma";
}
