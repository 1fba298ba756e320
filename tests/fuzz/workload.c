/* Workloads. A results file must be a workload of the same rows. */
#include "bench/workload/workload.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static char *written(const bench_workload *workload)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);

    bench_columns_write(workload->columns, file);
    for (size_t i = 0; i < workload->count; i++) {
        fputc('\n', file);
        bench_row_write(&workload->rows[i], workload->columns, file);
    }
    fclose(file);
    return text;
}

int fuzz_workload(const uint8_t *bytes, size_t size)
{
    const char *path = fuzz_file(bytes, size);
    bench_workload first, second;

    if (!bench_workload_load(path, &first)) {
        FUZZ_REQUIRE(!first.rows && fuzz_blames(bench_error(), path), bench_error());
        return 0;
    }
    char *text = written(&first);
    FUZZ_REQUIRE(bench_workload_load(fuzz_file(text, strlen(text)), &second), bench_error());
    FUZZ_REQUIRE(first.count == second.count, text);
    for (size_t i = 0; i < first.count; i++) {
        const bench_row *one = &first.rows[i], *other = &second.rows[i];
        const gemmux_problem problems[] = { bench_row_timed_problem(one, GEMMUX_DEVICE_CPU),
                                            bench_row_timed_problem(other, GEMMUX_DEVICE_CPU) };
        FUZZ_REQUIRE(strcmp(one->group, other->group) == 0 && strcmp(one->name, other->name) == 0, text);
        FUZZ_REQUIRE(one->beta == other->beta && memcmp(problems, problems + 1, sizeof *problems) == 0, text);
    }
    free(text);
    bench_workload_destroy(&first);
    bench_workload_destroy(&second);
    return 0;
}
