#include "core/device/threads.h"

#include "core/base/error.h"
#include "core/base/integer.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    long usable; /* by the affinity and the quota */
    long asked;  /* by any variable, or 0 */
    long ours;   /* by our own, or 0 */
} threads;

/* The lower of two limits, of which 0 is none. */
static long tighter(long limit, long other)
{
    return limit == 0 || (other != 0 && other < limit) ? other : limit;
}

/* Reads up to two numbers, and leaves those that the file lacks, or that it gives as "max". */
static void read_numbers(const char *folder, const char *name, long numbers[2])
{
    char path[2 * PATH_MAX], text[64], *rest = text;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (fgets(text, sizeof text, file))
        for (long i = 0, number; i < 2 && (number = strtol(rest, &rest, 10)) > 0; i++)
            numbers[i] = number;
    fclose(file);
}

/* A container sees its own group at the mount point, whatever path it is told, so every level up to there counts. */
static long quota_of_group(const char *root, const char *mount, const char *group)
{
    char folder[PATH_MAX];
    const size_t top = strlen(root) + strlen(mount);
    long least = 0;
    snprintf(folder, sizeof folder, "%s%s%s/", root, mount, group);
    for (char *slash; (slash = strrchr(folder, '/')) && slash >= folder + top;) {
        long quota_and_period[3] = { 0 };
        *slash = '\0';
        read_numbers(folder, "cpu.max", quota_and_period);
        read_numbers(folder, "cpu.cfs_quota_us", quota_and_period);
        read_numbers(folder, "cpu.cfs_period_us", quota_and_period + 1);
        if (quota_and_period[1] > 0)
            least = tighter(least, gemmux_ceil_div(quota_and_period[0], quota_and_period[1]));
    }
    return least;
}

/* A line is "0::GROUP" in version 2 of cgroups, and "N:cpu,cpuacct:GROUP" in version 1. */
long gemmux_cpu_quota(const char *root)
{
    char line[PATH_MAX];
    long least = 0;
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    while (file && fgets(line, sizeof line, file)) {
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group)
            continue;
        group[strcspn(group, "\n")] = '\0';
        for (const char *name; (name = strsep(&controllers, ","));)
            if (!*name || strcmp(name, "cpu") == 0)
                least = tighter(least, quota_of_group(root, *name ? "/sys/fs/cgroup/cpu" : "/sys/fs/cgroup", group));
    }
    if (file)
        fclose(file);
    return least;
}

/* 0 if the variable gives none. OpenMP's may be a list, whose first number is that of the outermost level. */
static long threads_from(const char *variable)
{
    const char *setting = getenv(variable);
    if (!setting || !*setting)
        return 0;
    char *end = NULL;
    const long count = strtol(setting, &end, 10);
    if (count >= 1 && (*end == '\0' || *end == ','))
        return count;
    gemmux_warn("ignoring %s=%s, which is not a positive number", variable, setting);
    return 0;
}

static void read_limits(void)
{
    /* The first that is set counts. A program that limits its BLAS means to limit gemmux too. */
    static const char *const variables[] = { "OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "MKL_NUM_THREADS",
                                             "BLIS_NUM_THREADS", "OMP_NUM_THREADS" };
    cpu_set_t allowed;
    const long cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    threads.usable = tighter(gemmux_min(gemmux_max(cores, 1), GEMMUX_MAX_THREADS), gemmux_cpu_quota(""));
    threads.asked = threads.ours = threads_from("GEMMUX_NUM_THREADS");
    for (size_t i = 0; i < sizeof variables / sizeof *variables && threads.asked == 0; i++)
        threads.asked = threads_from(variables[i]);
}

static pthread_once_t once = PTHREAD_ONCE_INIT;

int32_t gemmux_threads_default(void)
{
    pthread_once(&once, read_limits);
    return (int32_t)tighter(threads.usable, threads.asked);
}

int32_t gemmux_threads_in_place_of(int32_t blas_threads)
{
    pthread_once(&once, read_limits);
    return (int32_t)tighter(threads.usable,
                            blas_threads > 0 ? tighter(blas_threads, threads.ours) : gemmux_max(threads.asked, 1));
}
