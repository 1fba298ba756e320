#include "cli/tune/cache.h"

#include "bench/support/clock.h"
#include "cli/support/options.h"
#include "cli/support/output.h"
#include "cli/tune/rules_output.h"
#include "cli/tune/session.h"
#include "core/base/file.h"

#include <dlfcn.h>
#include <math.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const char *absolute(const char *variable)
{
    const char *path = getenv(variable);
    return path && *path == '/' ? path : NULL;
}

bool cli_tune_cache_open(char path[PATH_MAX])
{
    const char *cache = absolute("XDG_CACHE_HOME"), *home = absolute("HOME");
    const struct passwd *user = cache || home ? NULL : getpwuid(getuid());
    const char *top = cache ? cache : home ? home : user ? user->pw_dir : NULL;
    char *text = NULL;
    if (!top || snprintf(path, PATH_MAX, "%s%s/gemmux/tuned-%s.json", top, cache ? "" : "/.cache", gemmux_version()) >=
                    PATH_MAX)
        return !cli_fail("--tune finds no cache folder: set XDG_CACHE_HOME");
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    const bool ok = cli_output_is_possible(path) && cli_rules_read(path, &text);
    free(text);
    return ok;
}

/* Batch-invariant problems are never passed on, and the BLAS that the tuner finds need not be the program's. */
static void keep_cublas_rows(bench_workload *workload)
{
    size_t kept = 0;
    for (const bench_row *row = workload->rows; row < workload->rows + workload->count; row++)
        if (row->dropin && row->device == GEMMUX_DEVICE_CUDA && !row->invariant)
            workload->rows[kept++] = *row;
    workload->count = kept;
}

static volatile sig_atomic_t is_interrupted;

static void stop_waiting(int number)
{
    is_interrupted = number;
}

/* Ranks that finish together take turns, so that they do not time each other, and the later ones find little to do. The
 * lock lasts until the process ends. */
static bool await_turn(const char *path, double deadline)
{
    char name[PATH_MAX + sizeof ".lock"];
    snprintf(name, sizeof name, "%s.lock", path);
    const int file = open(name, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    signal(SIGINT, stop_waiting);
    signal(SIGTERM, stop_waiting);
    while (file >= 0 && !gemmux_file_lock(file, 0, F_WRLCK, false)) {
        if (is_interrupted || bench_seconds() > deadline)
            return false;
        usleep(20000);
    }
    return !is_interrupted;
}

void cli_tune_cache_renew(const char *path, const char *trace, const char *cublas, double budget, bool quiet)
{
    static const char *const programs_own[] = { "GEMMUX_TRACE", "GEMMUX_KERNEL", "GEMMUX_CONFIG", "GEMMUX_LOG" };
    const double deadline = bench_seconds() + budget;
    bench_workload workload = { 0 };
    struct stat facts;
    if (*cublas && bench_workload_load(trace, &workload))
        keep_cublas_rows(&workload);
    if (workload.count == 0 || !await_turn(path, deadline)) {
        if (!quiet)
            cli_fail("tuning: %s", workload.count == 0 ? "no product of cuBLAS to race"
                                                       : "another run is at it, so this one's problems wait");
        bench_workload_destroy(&workload);
        return;
    }
    for (size_t i = 0; i < sizeof programs_own / sizeof *programs_own; i++)
        unsetenv(programs_own[i]);
    dlopen(cublas, RTLD_LAZY | RTLD_LOCAL); /* the plugin then finds it by its soname, even one from a Python wheel */
    const bench_tune_options options = { .device = GEMMUX_DEVICE_CUDA,
                                         .config = stat(path, &facts) == 0 && facts.st_size > 0 ? path : NULL,
                                         .is_automatic = true,
                                         .budget = fmax(deadline - bench_seconds(), budget / 10) };
    cli_tune_session(&workload, options, path, quiet ? NULL : stderr, false);
    bench_workload_destroy(&workload);
}
