#include "cli/tune/rules_output.h"

#include "bench/tuning/rules_file.h"
#include "cli/support/options.h"
#include "cli/support/output.h"
#include "core/base/file.h"
#include "core/text/text.h"

#include <stdlib.h>
#include <unistd.h>

static bool holds_rules(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size > 0 && !cli_output_is_stdout(path);
}

bool cli_is_valid_config(const char *path)
{
    const gemmux_context_options options = { .struct_size = sizeof options, .config = path };
    gemmux_context *ctx = NULL;
    const bool ok = bench_ok(gemmux_context_create(&options, &ctx));

    gemmux_context_destroy(ctx);
    return ok;
}

bool cli_rules_read(const char *path, char **text)
{
    char fault[GEMMUX_TEXT_FAULT_SIZE];

    *text = NULL;
    if (!holds_rules(path))
        return true;
    if (cli_is_valid_config(path) &&
        (gemmux_text_load(path, BENCH_CSV_MAX_MIB, text, fault) == GEMMUX_OK || bench_fail("%s", fault)) &&
        bench_rules_write(*text, NULL, 0, NULL, NULL))
        return true;
    cli_fail("cannot add to %s: %s", path, bench_error());
    return false;
}

static bool is_stream(const char *path)
{
    struct stat file;
    return (stat(path, &file) == 0 && !S_ISREG(file.st_mode)) || cli_output_is_stdout(path);
}

/* Whoever held the lock has put another file in this one's place. Returns a descriptor, or -1 if there can be no lock.
 */
static int lock(const char *path)
{
    for (struct stat present;;) {
        const int file = is_stream(path) ? -1 : open(path, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
        if (file < 0 || !gemmux_file_lock(file, 0, F_WRLCK, true) || stat(path, &present) != 0 ||
            gemmux_is_same_file(file, &present))
            return file;
        close(file);
    }
}

/* The file is read only now, so that what was written to it meanwhile stays. */
static bool merge(const bench_range *ranges, size_t count, const gemmux_device *device, const char *path)
{
    const int locked = lock(path);
    cli_output output;
    char *existing = NULL;
    bool ok = cli_rules_read(path, &existing);

    if (ok && (count > 0 || !existing) && (ok = cli_output_open(&output, path))) {
        if (bench_rules_write(existing, ranges, count, device, output.file)) {
            ok = cli_output_commit(&output);
        } else {
            cli_output_abandon(&output);
            ok = !cli_fail("%s", bench_error());
        }
    }
    free(existing);
    if (locked >= 0)
        close(locked);
    return ok;
}

static bool save(const bench_tuning *tuning, const char *path, size_t *joined)
{
    bench_range *ranges = bench_allocate(2 * tuning->count + 1, sizeof *ranges);
    if (!ranges)
        return !cli_fail("%s", bench_error());
    const size_t singles = bench_ranges_list(tuning->jobs, tuning->count, ranges);
    if (joined) {
        for (size_t i = 0; i < singles; i++)
            ranges[i].is_superseded = true;
        *joined = bench_ranges_find(tuning->jobs, tuning->count, ranges + singles);
    }
    const bool ok = merge(ranges, singles + (joined ? *joined : 0), &tuning->device, path);
    free(ranges);
    return ok;
}

bool cli_rules_save_so_far(const bench_tuning *tuning, const char *path)
{
    return is_stream(path) || save(tuning, path, NULL);
}

bool cli_rules_save(const bench_tuning *tuning, const char *path, size_t *count)
{
    return save(tuning, path, count);
}
