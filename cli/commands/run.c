/* gemmux run: multiplies two NumPy files. */
#include "cli/commands/commands.h"
#include "cli/numpy/matmul.h"
#include "cli/numpy/npy.h"
#include "cli/support/options.h"
#include "cli/support/output.h"
#include "core/problem/names.h"

#include <gemmux/inspect.h>
#include <stdlib.h>

enum { CHOICE_SIZE = 512 };

typedef struct request {
    const char *a, *b, *output, *config, *kernel;
    gemmux_device_kind device;
    gemmux_type in, in_b;
    gemmux_math math;
    bool batch_invariant;
} request;

/* Whether the pattern, or else anything, selects a kernel for the device. */
static bool has_kernel(const char *pattern, gemmux_device_kind device)
{
    const gemmux_kernel_info *info;
    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++)
        if (info->kernel->operation == GEMMUX_OPERATION_GEMM && gemmux_kernel_matches(info, pattern ? pattern : "*") &&
            (device == GEMMUX_DEVICE_AUTO || device == info->kernel->device))
            return true;
    return false;
}

static gemmux_device_kind choose_device(const request *asked)
{
    gemmux_device gpu = { .struct_size = sizeof gpu };
    if (asked->device != GEMMUX_DEVICE_AUTO)
        return asked->device;
    if (!has_kernel(asked->kernel, GEMMUX_DEVICE_CUDA))
        return GEMMUX_DEVICE_CPU;
    if (asked->kernel && !has_kernel(asked->kernel, GEMMUX_DEVICE_CPU))
        return GEMMUX_DEVICE_CUDA;
    return gemmux_device_describe(GEMMUX_DEVICE_CUDA, 0, &gpu) == GEMMUX_OK ? GEMMUX_DEVICE_CUDA : GEMMUX_DEVICE_CPU;
}

static bool multiply(const request *asked, gemmux_context *ctx, cli_array *a, cli_array *b, cli_array *d,
                     char choice[CHOICE_SIZE])
{
    char a_shape[CLI_SHAPE_TEXT_SIZE], b_shape[CLI_SHAPE_TEXT_SIZE];
    cli_dtype result;
    if (!cli_matmul_prepare(a, b, d, &result))
        return bench_fail("cannot multiply %s %s by %s %s: %s", asked->a, cli_array_shape_text(a, a_shape), asked->b,
                          cli_array_shape_text(b, b_shape), bench_error());

    const gemmux_device_kind device = choose_device(asked);
    bool ok = cli_matmul_run(ctx, device, asked->math, a, b, d, choice, CHOICE_SIZE);
    if (!ok && device == GEMMUX_DEVICE_CUDA && asked->device == GEMMUX_DEVICE_AUTO && !asked->kernel &&
        !asked->batch_invariant) {
        cli_fail("using the CPU, since the GPU failed: %s", bench_error());
        ok = cli_matmul_run(ctx, GEMMUX_DEVICE_CPU, asked->math, a, b, d, choice, CHOICE_SIZE);
    }
    return ok && cli_array_convert(d, result);
}

static bool save(const char *path, const cli_array *d, const char *choice)
{
    char shape[CLI_SHAPE_TEXT_SIZE];
    cli_output output;
    if (!cli_output_open(&output, path))
        return false;
    cli_npy_write(output.file, d);
    if (!cli_output_commit(&output))
        return false;
    fprintf(cli_output_is_stdout(path) ? stderr : stdout, "%s: %s %s, %s\n", path, cli_dtype_name(d->dtype),
            cli_array_shape_text(d, shape), choice);
    return true;
}

/* A type that fits no file is a mistake: these options convert nothing. */
static bool load(const request *asked, cli_array *a, cli_array *b)
{
    if (!cli_npy_load_as(asked->a, asked->in, a) ||
        !cli_npy_load_as(asked->b, asked->in_b ? asked->in_b : asked->in, b))
        return false;
    const gemmux_type of_a = cli_dtype_native(a->dtype), of_b = cli_dtype_native(b->dtype);
    if (asked->in_b && asked->in_b != of_b)
        return bench_fail("--in-b is %s, but %s holds %s", gemmux_type_name(asked->in_b), asked->b,
                          cli_dtype_name(b->dtype));
    if (asked->in && asked->in != of_a && (asked->in_b || asked->in != of_b))
        return bench_fail("--in is %s, but %s holds %s", gemmux_type_name(asked->in), asked->a,
                          cli_dtype_name(a->dtype));
    return true;
}

static int run(const request *asked)
{
    const gemmux_context_options options = { .struct_size = sizeof options,
                                             .config = asked->config,
                                             .kernel = asked->kernel,
                                             .flags = asked->batch_invariant ? GEMMUX_BATCH_INVARIANT : 0 };
    gemmux_context *ctx = NULL;
    cli_array a = { 0 }, b = { 0 }, d = { 0 };
    char choice[CHOICE_SIZE];
    int status;

    if (bench_ok(gemmux_context_create(&options, &ctx)) && load(asked, &a, &b) &&
        multiply(asked, ctx, &a, &b, &d, choice))
        status = save(asked->output, &d, choice) ? CLI_OK : CLI_FAILED;
    else
        status = cli_fail("%s", bench_error());
    free(a.data);
    free(b.data);
    free(d.data);
    gemmux_context_destroy(ctx);
    return status;
}

int cli_run(int argc, char **argv)
{
    request asked = { 0 };
    const cli_option options[] = {
        { "output", 'o', "D.npy", "where the product goes", .text = &asked.output, .required = true },
        { "in", 0, "TYPE", "what the raw bytes in A and B are: bf16, e4m3 or e5m2", .type = &asked.in },
        { "in-b", 0, "TYPE", "the same for B, if it differs", .type = &asked.in_b },
        { "device", 0, "DEVICE", "cpu, cuda, or auto (the default): the GPU if there is one", .device = &asked.device },
        { "math", 0, "MODE", "what rounding is permitted", .choice = &asked.math, .choices = gemmux_math_names },
        { "batch-invariant", 0, NULL, "give each row the same bits whatever the other rows and the batch",
          .flag = &asked.batch_invariant },
        { "config", 0, "FILE", "dispatch rules to try before the others", .text = &asked.config },
        { "kernel", 0, "PATTERN", "kernels to try before all rules, such as 'simt/*'", .text = &asked.kernel },
        { 0 },
    };
    const cli_syntax syntax = {
        .operands = "A.npy B.npy",
        .least = 2,
        .most = 2,
        .about =
            "Multiplies two NumPy files as `A @ B` does: vectors, matrices or broadcast batches, real or complex.\n"
            "Types are promoted as in NumPy, but integers never wrap: int8 by int8 gives int32, and others int64.",
        .options = options,
    };
    int status;
    if (!cli_parse(&syntax, &argc, argv, &status))
        return status;
    asked.a = argv[0];
    asked.b = argv[1];
    if (asked.kernel && !has_kernel(asked.kernel, asked.device))
        return cli_fail("no kernel%s matches \"%s\"; `gemmux info` lists them",
                        asked.device == GEMMUX_DEVICE_AUTO ? "" : " for that device", asked.kernel);
    return cli_output_is_possible(asked.output) ? run(&asked) : CLI_FAILED;
}
