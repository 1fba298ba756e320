/* gemmux overhead: the host's time for a repeated call and for a new shape. */
#include "bench/timing/overhead.h"
#include "cli/commands/commands.h"
#include "cli/support/options.h"

#include <gemmux/inspect.h>
#include <stdio.h>

enum { N = GEMMUX_OP_N, T = GEMMUX_OP_T };

static const struct {
    gemmux_device_kind device;
    bench_shape shape;
} repeated[] = {
    { GEMMUX_DEVICE_CUDA, { GEMMUX_F16, N, N, 128, 128, 128 } },
    { GEMMUX_DEVICE_CUDA, { GEMMUX_BF16, T, N, 1024, 1024, 1024 } },
    { GEMMUX_DEVICE_CUDA, { GEMMUX_BF16, T, N, 4096, 8, 4096 } },
    { GEMMUX_DEVICE_CUDA, { GEMMUX_F32, N, N, 128, 128, 128 } },
    { GEMMUX_DEVICE_CUDA, { GEMMUX_F64, N, N, 128, 128, 128 } },
    { GEMMUX_DEVICE_CUDA, { GEMMUX_BF16, N, T, 128, 128, 65536 } }, /* splits k: workspace, and a second launch */
    { GEMMUX_DEVICE_CPU, { GEMMUX_F32, N, N, 4, 4, 4 } },
    { GEMMUX_DEVICE_CPU, { GEMMUX_F32, N, N, 16, 16, 16 } },
    { GEMMUX_DEVICE_CPU, { GEMMUX_F32, N, N, 32, 32, 32 } },
};

static const struct {
    const char *label;
    gemmux_device_kind device;
    gemmux_type type;
    int64_t unit;
} planned[] = {
    { "bf16, aligned", GEMMUX_DEVICE_CUDA, GEMMUX_BF16, 8 }, { "bf16, any sizes", GEMMUX_DEVICE_CUDA, GEMMUX_BF16, 1 },
    { "f32, any sizes", GEMMUX_DEVICE_CUDA, GEMMUX_F32, 1 }, { "f64, any sizes", GEMMUX_DEVICE_CUDA, GEMMUX_F64, 1 },
    { "f32, any sizes", GEMMUX_DEVICE_CPU, GEMMUX_F32, 1 },
};

static void print_figure(double figure, bool known)
{
    if (known)
        printf(" %9.3f", figure);
    else
        printf(" %9s", "-");
}

static void print_times(const char *label, const double *us, const char *kernel)
{
    printf("  %-24s", label);
    for (bench_way way = 0; way < BENCH_WAYS; way++)
        print_figure(us[way], us[way] > 0);
    print_figure(us[BENCH_ONE_SHOT] - us[BENCH_BARE_LAUNCH], us[BENCH_BARE_LAUNCH] > 0);
    print_figure(us[BENCH_ONE_SHOT] / us[BENCH_VENDOR], us[BENCH_VENDOR] > 0);
    printf("%s%s\n", *kernel ? "  " : "", kernel);
}

static bool print_repeats(const bench_caller *caller)
{
    const bool on_gpu = caller->device == GEMMUX_DEVICE_CUDA;
    printf("%-26s %9s %9s %9s %9s %9s %9s  kernel\n", "a repeated call, in us", "launch", "call", "plan run",
           on_gpu ? "cuBLAS" : "OpenBLAS", "- launch", "/ vendor");
    for (size_t i = 0; i < sizeof repeated / sizeof *repeated; i++) {
        const bench_shape *shape = &repeated[i].shape;
        bench_repeat_cost cost;
        char label[64];
        if (repeated[i].device != caller->device)
            continue;
        if (!bench_time_repeats(caller, shape, &cost))
            return false;
        snprintf(label, sizeof label, "%s %c%c %dx%dx%d", gemmux_type_name(shape->type), "NT"[shape->op_a - N],
                 "NT"[shape->op_b - N], shape -> m, shape -> n, shape -> k);
        print_times(label, cost.us, cost.kernel);
        if (on_gpu)
            print_times("  until finished", cost.finished_us, "");
    }
    return true;
}

static bool print_planning(const bench_caller *caller)
{
    printf("%-26s %9s %9s %9s %9s\n", "a new shape, in us", "call", "95%", "plan", "95%");
    for (size_t i = 0; i < sizeof planned / sizeof *planned; i++) {
        bench_planning_cost cost;
        if (planned[i].device != caller->device)
            continue;
        if (!bench_time_planning(caller, planned[i].type, planned[i].unit, &cost))
            return false;
        printf("  %-24s %9.1f %9.1f %9.1f %9.1f\n", planned[i].label, cost.first_call.median, cost.first_call.p95,
               cost.plan.median, cost.plan.p95);
    }
    return true;
}

int cli_overhead(int argc, char **argv)
{
    gemmux_device_kind kind = GEMMUX_DEVICE_AUTO;
    const cli_option options[] = {
        { "device", 0, "DEVICE", "where to call; by default the GPU if there is one", .device = &kind },
        { 0 },
    };
    const cli_syntax syntax = {
        .about =
            "Times what a call costs the host. A repeated call stands beside the launch of an empty kernel, a plan's\n"
            "run and the vendor library. For new shapes, `call` is what a first call takes more than a second, and\n"
            "`plan` is gemmux_plan_create. Figures are medians, unless they are 95th percentiles.",
        .options = options,
    };
    int status = CLI_OK;
    if (!cli_parse(&syntax, &argc, argv, &status))
        return status;

    gemmux_device device = { .struct_size = sizeof device };
    if (kind == GEMMUX_DEVICE_AUTO)
        kind = gemmux_device_describe(GEMMUX_DEVICE_CUDA, 0, &device) == GEMMUX_OK ? GEMMUX_DEVICE_CUDA
                                                                                   : GEMMUX_DEVICE_CPU;
    if (gemmux_device_describe(kind, 0, &device) != GEMMUX_OK)
        return cli_fail("%s", gemmux_last_error());
    puts(device.name);

    bench_caller caller;
    const bool ok = bench_caller_open(&caller, kind) && print_repeats(&caller) && print_planning(&caller);
    status = ok ? CLI_OK : cli_fail("%s", bench_error());
    bench_caller_close(&caller);
    return status;
}
