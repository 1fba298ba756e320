#include "bench/timing/results.h"

#include "bench/reference/number.h"
#include "bench/support/gpu.h"
#include "bench/support/loaded.h"

#include <limits.h>
#include <stdlib.h>

bool bench_peer_name(gemmux_device_kind device, char name[BENCH_PEER_NAME_SIZE])
{
    static const char *const other_blases[] = { "libflexiblas", "libblis", "libmkl_rt", "libblas.so" };
    size_t (*cublas_version)(void) = NULL;
    const char *(*openblas_config)(void) = NULL, *path = NULL;
    char file[PATH_MAX];

    if (device == GEMMUX_DEVICE_CUDA) {
        const size_t version =
            bench_find_loaded("libcublasLt.so", "cublasLtGetVersion", &cublas_version) ? cublas_version() : 0;
        snprintf(name, BENCH_PEER_NAME_SIZE, "%zu.%zu.%zu", version / 10000, version / 100 % 100, version % 100);
        return version != 0;
    }
    if (bench_find_loaded("libopenblas", "openblas_get_config", &openblas_config))
        return snprintf(name, BENCH_PEER_NAME_SIZE, "%s", openblas_config()) > 0;
    for (size_t i = 0; !path && i < sizeof other_blases / sizeof *other_blases; i++)
        path = bench_loaded_path(other_blases[i]);
    return path && snprintf(name, BENCH_PEER_NAME_SIZE, "%.400s%s", realpath(path, file) ? file : path,
                            strstr(path, "libblas.so") ? ", which may be netlib's slow reference BLAS" : "") > 0;
}

void bench_results_write_setting(const bench_timing_run *run, const char *commit, FILE *file)
{
    char driver[128], peer[BENCH_PEER_NAME_SIZE];

    if (run->device.kind == GEMMUX_DEVICE_CUDA) {
        bench_gpu_driver_version(driver, sizeof driver);
        fprintf(file, "# gpu: %s\n# driver: %s\n", run->device.name, driver);
    } else {
        fprintf(file, "# cpu: %s\n# threads: %d\n", run->device.name, run->device.processors);
    }
    if (bench_peer_name(run->device.kind, peer))
        fprintf(file, "# %s: %s\n", run->device.kind == GEMMUX_DEVICE_CUDA ? "cublas" : "blas", peer);
    fprintf(file, "# gemmux: %s\n# commit: %s\n# method: %s\n", gemmux_version(), commit,
            run->spacer.graph ? "spaced" : "chained");
}

void bench_results_write_header(const bench_workload *workload, bool race, FILE *file)
{
    bench_columns_write(workload->columns, file);
    fputs(race ? "kernel,params,us,peer_us,estimate_us,ratio\n" : "kernel,us,peer_us,lt_best_us,ratio\n", file);
}

void bench_results_write_row(const bench_workload *workload, const bench_row *row, const bench_timing *timing,
                             bool race, FILE *file)
{
    const double figures[] = { timing->us, timing->peer_us, race ? timing->estimate_us : timing->lt_best_us,
                               bench_timing_ratio(timing) };

    bench_row_write(row, workload->columns, file);
    bench_csv_write(file, timing->kernel);
    if (race) {
        fputc(',', file);
        bench_csv_write(file, timing->params);
    }
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        fputc(',', file);
        if (figures[i] > 0)
            fprintf(file, "%.3f", figures[i]);
    }
    fputc('\n', file);
}

double bench_timing_ratio(const bench_timing *timing)
{
    return timing->us > 0 ? timing->peer_us / timing->us : 0;
}

double bench_row_speed(const bench_row *row, double us)
{
    const double parts = gemmux_type_is_complex(row->in) ? 2 : 1;
    const double matrices =
        (row->ragged ? 1 : (double)row->batch) * (gemmux_is_triangle(row->fill) ? 0.5 : 1) * (row->gated ? 2 : 1);
    const double values = (double)row->m * (double)row->n * matrices * parts;
    const double each = row->op == GEMMUX_OPERATION_COPY ? (double)bench_part_size(row->in) : (double)row->k * parts;

    return 2 * values * each / us * 1e-6;
}
