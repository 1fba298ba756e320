/* gemmux exec: checks the drop-ins' settings, puts them in the environment, and becomes the program. */
#include "cli/commands/commands.h"
#include "cli/support/options.h"
#include "cli/support/output.h"
#include "core/base/setting.h"

#include <dlfcn.h>
#include <errno.h>
#include <gemmux/inspect.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The exit statuses that a shell uses. */
enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

typedef struct request {
    const char *trace, *config, *kernel, *math;
    bool offload, verify, batch_invariant;
} request;

static const char *setting_of(const char *variable)
{
    const char *setting = getenv(variable);
    return setting && *setting ? setting : NULL;
}

/* Sets the variable to the three texts joined. */
static int set_joined(const char *variable, const char *first, const char *between, const char *second)
{
    char *value = NULL;
    if (asprintf(&value, "%s%s%s", first, between, second) < 0)
        return cli_fail("out of memory");
    const int failed = setenv(variable, value, 1);
    free(value);
    return failed ? cli_fail("cannot set %s: %s", variable, strerror(errno)) : CLI_OK;
}

static int set(const char *variable, const char *value)
{
    return value ? set_joined(variable, value, "", "") : CLI_OK;
}

/* An absolute path, since the program may change its working directory. */
static int set_path(const char *variable, const char *path)
{
    char folder[PATH_MAX];
    if (path[0] == '/')
        return set(variable, path);
    if (!getcwd(folder, sizeof folder))
        return cli_fail("cannot find the current folder: %s", strerror(errno));
    return set_joined(variable, folder, "/", path);
}

static int prepend(const char *variable, const char *item)
{
    const char *rest = setting_of(variable);
    return set_joined(variable, item, rest ? ":" : "", rest ? rest : "");
}

/* Each of the next five takes an option, or without it what the environment already has. */

static int set_switch(const char *variable, bool is_given)
{
    if (!is_given && gemmux_switch_parse(getenv(variable)) < 0)
        return cli_fail("%s is \"%s\", but must be 1 or 0", variable, getenv(variable));
    return set(variable, is_given ? "1" : NULL);
}

static int set_math(const char *given)
{
    const char *math = given ? given : getenv("GEMMUX_MATH");
    if (gemmux_dropin_math_parse(math) < 0)
        return cli_fail("%s is \"%s\", but must be split or default", given ? "--math" : "GEMMUX_MATH", math);
    return set("GEMMUX_MATH", given);
}

static int set_config(const char *given)
{
    const char *path = given ? given : setting_of("GEMMUX_CONFIG");
    if (!path)
        return CLI_OK;
    if (gemmux_context_load_config(NULL, path) != GEMMUX_OK)
        return cli_fail("%s", gemmux_last_error());
    return set_path("GEMMUX_CONFIG", path);
}

static int set_kernel(const char *given)
{
    const char *pattern = given ? given : setting_of("GEMMUX_KERNEL");
    bool matches = !pattern || strcasecmp(pattern, "decline") == 0;
    const gemmux_kernel_info *info;
    for (int32_t i = 0; !matches && (info = gemmux_kernel_at(i)); i++)
        matches = info->kernel->operation == GEMMUX_OPERATION_GEMM && gemmux_kernel_matches(info, pattern);
    if (!matches)
        return cli_fail("no kernel matches \"%s\"; `gemmux info` lists them", pattern);
    return set("GEMMUX_KERNEL", given);
}

static int set_trace(const char *given)
{
    const char *path = given ? given : setting_of("GEMMUX_TRACE");
    if (!path)
        return CLI_OK;
    return cli_output_is_possible(path) ? set_path("GEMMUX_TRACE", path) : CLI_FAILED;
}

/* LD_PRELOAD is split at spaces, so a library whose path has one is named alone, and found by LD_LIBRARY_PATH. */
static int preload(const char *folder, const char *name)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (access(path, R_OK) != 0)
        return cli_fail("cannot read %s: %s", path, strerror(errno));
    return prepend("LD_PRELOAD", strchr(folder, ' ') ? name : path);
}

/* The drop-ins are in the library's folder. */
static int preload_dropins(void)
{
    Dl_info library;
    char folder[PATH_MAX];
    if (!dladdr(gemmux_version(), &library) || !realpath(library.dli_fname, folder))
        return cli_fail("cannot find the folder of libgemmux");
    *strrchr(folder, '/') = '\0';
    if (strchr(folder, ':') || (strchr(folder, ' ') && strchr(folder, ';')))
        return cli_fail("the loader would split the path %s: move gemmux to one without : and ;", folder);
    if (strchr(folder, ' ') && prepend("LD_LIBRARY_PATH", folder) != CLI_OK)
        return CLI_FAILED;
    return preload(folder, "libgemmux_blas.so") == CLI_OK ? preload(folder, "libgemmux_cublas.so") : CLI_FAILED;
}

/* OpenBLAS still runs the other routines, and its idle threads would then spin on the cores that ours need. */
static int quieten_openblas(void)
{
    return set("OPENBLAS_THREAD_TIMEOUT", setting_of("OPENBLAS_THREAD_TIMEOUT") ? NULL : "18");
}

static int run(const request *asked, char **program)
{
    gemmux_device gpu = { .struct_size = sizeof gpu };
    if (set_config(asked->config) || set_kernel(asked->kernel) || set_trace(asked->trace) || set_math(asked->math) ||
        set_switch("GEMMUX_BATCH_INVARIANT", asked->batch_invariant) || set_switch("GEMMUX_OFFLOAD", asked->offload) ||
        set_switch("GEMMUX_VERIFY", asked->verify) || quieten_openblas() || preload_dropins())
        return CLI_FAILED;
    if (asked->offload && gemmux_device_describe(GEMMUX_DEVICE_CUDA, 0, &gpu) != GEMMUX_OK)
        cli_fail("--offload has no effect, and the CPU does the work: %s", gemmux_last_error());
    execvp(program[0], program);
    const int status = errno == ENOENT ? NOT_FOUND : CANNOT_RUN;
    cli_fail("cannot run %s: %s", program[0], strerror(errno));
    return status;
}

/* Where our own arguments end: at "--", or else at the program's name. */
static int count_own(const cli_option *options, int argc, char **argv)
{
    int at = 1;
    for (; at < argc && argv[at][0] == '-' && strcmp(argv[at], "--") != 0; at++)
        for (const cli_option *option = options; option->name; option++)
            if (option->text && argv[at][1] == '-' && strcmp(argv[at] + 2, option->name) == 0 && at + 1 < argc) {
                at++;
                break;
            }
    return at;
}

int cli_exec(int argc, char **argv)
{
    request asked = { 0 };
    const cli_option options[] = {
        { "trace", 0, "FILE", "record each distinct problem; %p stands for the process id", .text = &asked.trace },
        { "config", 0, "FILE", "dispatch rules to try before the others", .text = &asked.config },
        { "kernel", 0, "PATTERN", "kernels to try before all rules; 'decline' passes every call on",
          .text = &asked.kernel },
        { "math", 0, "MODE", "split lets FP32 products use the tensor cores, at FP32's accuracy", .text = &asked.math },
        { "batch-invariant", 0, NULL, "give a token the same bits in any batch, or fail",
          .flag = &asked.batch_invariant },
        { "offload", 0, NULL, "let large BLAS products on host memory run on a GPU", .flag = &asked.offload },
        { "verify", 0, NULL, "compare each problem's first call with the real library", .flag = &asked.verify },
        { 0 },
    };
    const cli_syntax syntax = {
        .operands = "-- PROGRAM...",
        .about = "Runs a program, and all that it starts, with gemmux in front of its cuBLAS and its BLAS.\n"
                 "The exit status is the program's.",
        .options = options,
        .examples = "gemmux exec --verify -- python3 train.py\n"
                    "gemmux exec --trace calls.csv -- octave model.m",
    };
    int own = count_own(options, argc, argv), status;
    char **program = argv + own + (own < argc && strcmp(argv[own], "--") == 0);
    if (!cli_parse(&syntax, &own, argv, &status))
        return status;
    if (!*program)
        return cli_bad_usage("there is no program to run, as in `gemmux exec -- python3 train.py`");
    return run(&asked, program);
}
