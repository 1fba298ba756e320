/* gemmux explain: the rule and the kernel that a problem gets, and why. */
#include "bench/support/error.h"
#include "bench/workload/row.h"
#include "cli/commands/commands.h"
#include "cli/commands/explain_map.h"
#include "cli/support/options.h"
#include "cli/support/output.h"
#include "core/base/integer.h"
#include "core/problem/names.h"
#include "core/text/sm_name.h"

#include <ctype.h>
#include <string.h>

enum { MAP_SIDE = 16384, MAP_DEPTH = 4096 };

typedef struct settings {
    int64_t m, n, k, batch, lda, ldb, ldc, align, workspace;
    gemmux_type in, in_b, out;
    gemmux_device_kind device;
    int32_t math, epilogue;
    const char *trans, *sm, *gpu, *config, *kernel, *svg, *user_epilogue, *with;
    double beta;
    bool batch_invariant, verbose, json, map;
} settings;

/* Column-major, like a workload's row: tight unless `ld` is given, and dense from one batch to the next. */
static int describe_operand(const settings *given, const char *ld_name, int64_t ld, char op, int64_t rows, int64_t cols,
                            gemmux_operand *operand)
{
    const bool transposed = op != 'N';
    const int64_t tight = transposed ? cols : rows;
    if (ld == 0)
        ld = tight;
    if (ld < tight)
        return cli_bad_usage("--%s is %lld, but must be at least %lld", ld_name, (long long)ld, (long long)tight);
    operand->flags = op == 'C' ? GEMMUX_CONJUGATE : 0;
    operand->align = (int32_t)given->align;
    operand->row_stride = transposed ? ld : 1;
    operand->col_stride = transposed ? 1 : ld;
    if (__builtin_mul_overflow(ld, transposed ? rows : cols, &operand->batch_stride[0]))
        return cli_bad_usage("the matrices have more elements than 64 bits can count");
    return CLI_OK;
}

static gemmux_type usual_output(gemmux_type in)
{
    return in == GEMMUX_I8 ? GEMMUX_I32 : in == GEMMUX_E4M3 || in == GEMMUX_E5M2 ? GEMMUX_BF16 : in;
}

static int add_columns(const settings *given, gemmux_problem *problem)
{
    bench_row row;
    gemmux_row_describe(problem, &row);
    *row.more = '\0';
    row.align = row.align_a = row.align_b = row.align_c =
        given->align ? gemmux_min(given->align, GEMMUX_MAX_ALIGN) : GEMMUX_MAX_ALIGN;
    snprintf(row.user_epilogue, sizeof row.user_epilogue, "%s", given->user_epilogue ? given->user_epilogue : "");
    if (!bench_row_amend(&row, given->with))
        return cli_bad_usage("--with: %s", bench_error());
    *problem = bench_row_problem(&row, problem->device);
    return CLI_OK;
}

static int describe_problem(const settings *given, gemmux_problem *problem)
{
    if (strlen(given->trans) != 2 || strspn(given->trans, "NTCntc") != 2)
        return cli_bad_usage("--trans is \"%s\", but must be two of N, T and C, such as TN", given->trans);
    const gemmux_type out = given->out ? given->out : usual_output(given->in);
    *problem = (gemmux_problem){
        .struct_size = sizeof *problem,
        .math = given->math,
        .beta = given->beta != 0 ? GEMMUX_BETA_NONZERO : GEMMUX_BETA_ZERO,
        .m = given->m,
        .n = given->n,
        .k = given->k,
        .batch = { given->batch, 1, 1 },
        .a.type = given->in,
        .b.type = given->in_b ? given->in_b : given->in,
        .d.type = out,
        .flags = given->batch_invariant ? GEMMUX_BATCH_INVARIANT : 0,
        .epilogue = given->user_epilogue ? gemmux_epilogue_id(given->user_epilogue) : 0,
    };
    gemmux_epilogue_set(problem, given->epilogue);
    int status =
        describe_operand(given, "lda", given->lda, (char)toupper(given->trans[0]), given->m, given->k, &problem->a);
    if (status == CLI_OK)
        status =
            describe_operand(given, "ldb", given->ldb, (char)toupper(given->trans[1]), given->k, given->n, &problem->b);
    if (status == CLI_OK)
        status = describe_operand(given, "ldc", given->ldc, 'N', given->m, given->n, &problem->d);
    return status == CLI_OK && given->with ? add_columns(given, problem) : status;
}

static int find_device(const settings *given, gemmux_device *device)
{
    if (given->sm && given->device == GEMMUX_DEVICE_CPU)
        return cli_bad_usage("--sm describes a GPU, but --device is cpu");
    if (given->gpu && !given->sm)
        return cli_bad_usage("--gpu needs --sm");
    if (given->sm) {
        if (gemmux_device_typical(gemmux_sm_of_name(given->sm), device) != GEMMUX_OK)
            return cli_bad_usage("--sm is \"%s\", but must be a compute capability such as 80 or 90", given->sm);
        if (given->gpu)
            snprintf(device->name, sizeof device->name, "%s", given->gpu);
        return CLI_OK;
    }
    if (given->device != GEMMUX_DEVICE_CPU && gemmux_device_describe(GEMMUX_DEVICE_CUDA, 0, device) == GEMMUX_OK)
        return CLI_OK;
    if (given->device != GEMMUX_DEVICE_CUDA && gemmux_device_describe(GEMMUX_DEVICE_CPU, 0, device) == GEMMUX_OK)
        return CLI_OK;
    return cli_fail("%s; --sm 90 explains for a GPU without one", gemmux_last_error());
}

static int explain(gemmux_context *ctx, const settings *given, const gemmux_device *device)
{
    gemmux_problem problem;
    gemmux_explanation *explanation = NULL;
    int status = describe_problem(given, &problem);
    if (status != CLI_OK)
        return status;
    if (gemmux_explain(ctx, &problem, NULL, device, &explanation) != GEMMUX_OK)
        return cli_fail("%s", gemmux_last_error());
    if (given->json)
        cli_explanation_print_json(explanation, device);
    else if (!cli_explanation_print(explanation, device, given->verbose))
        status = cli_fail("%s", bench_error());
    if (!explanation->kernel)
        status = cli_fail("no kernel takes %s", explanation->summary);
    gemmux_explanation_destroy(explanation);
    return status;
}

static int fill_map(gemmux_context *ctx, settings cell, const gemmux_device *device, cli_map *map)
{
    for (int i = 0; i < map->m.count * map->n.count; i++) {
        gemmux_problem problem;
        gemmux_explanation *explanation = NULL;
        cell.m = map->m.size[i / map->n.count];
        cell.n = map->n.size[i % map->n.count];
        const int status = describe_problem(&cell, &problem);
        if (status != CLI_OK)
            return status;
        if (gemmux_explain(ctx, &problem, NULL, device, &explanation) != GEMMUX_OK)
            return cli_fail("%s", gemmux_last_error());
        map->winner[i / map->n.count][i % map->n.count] = explanation->kernel;
        gemmux_explanation_destroy(explanation);
    }
    return CLI_OK;
}

static int draw_map(gemmux_context *ctx, const settings *given, const gemmux_device *device)
{
    cli_map map = { .m = cli_map_axis_up_to(given->m), .n = cli_map_axis_up_to(given->n) };
    cli_output output;
    const int status = fill_map(ctx, *given, device, &map);
    if (status != CLI_OK)
        return status;
    snprintf(map.title, sizeof map.title, "%s: %s to %s, %.2s, k = %lld, batch %lld, math %s, epilogue %s%s",
             device->name, gemmux_type_name(given->in),
             gemmux_type_name(given->out ? given->out : usual_output(given->in)), given->trans, (long long)given->k,
             (long long)given->batch, gemmux_math_names[given->math],
             given->user_epilogue ? given->user_epilogue : gemmux_epilogue_names[given->epilogue],
             given->batch_invariant ? ", batch invariant" : "");
    if (!given->svg || !cli_output_is_stdout(given->svg))
        cli_map_print(&map);
    if (!given->svg)
        return CLI_OK;
    if (!cli_output_open(&output, given->svg))
        return CLI_FAILED;
    cli_map_write_svg(&map, output.file);
    return cli_output_commit(&output) ? CLI_OK : CLI_FAILED;
}

static int run(const settings *given, const gemmux_device *device)
{
    const gemmux_context_options options = {
        .struct_size = sizeof options,
        .config = given->config,
        .kernel = given->kernel,
        .workspace_limit = given->workspace < 0    ? 0
                           : given->workspace == 0 ? GEMMUX_NO_WORKSPACE
                                                   : (uint64_t)given->workspace,
    };
    gemmux_context *ctx = NULL;
    const int status = gemmux_context_create(&options, &ctx) != GEMMUX_OK
                           ? cli_fail("%s", gemmux_last_error())
                           : (given->map ? draw_map : explain)(ctx, given, device);
    gemmux_context_destroy(ctx);
    return status;
}

/* A map has sizes of its own for those that are not given. */
static int settle_sizes(settings *given)
{
    given->map |= given->svg != NULL;
    if (!given->map)
        return given->m && given->n && given->k >= 0 ? CLI_OK
                                                     : cli_bad_usage("--%s is required", !given->m   ? "m"
                                                                                         : !given->n ? "n"
                                                                                                     : "k");
    given->m = given->m ? given->m : MAP_SIDE;
    given->n = given->n ? given->n : MAP_SIDE;
    given->k = given->k >= 0 ? given->k : MAP_DEPTH;
    if (given->m > INT32_MAX || given->n > INT32_MAX)
        return cli_bad_usage("a map's --m and --n must be below 2^31");
    return given->json ? cli_bad_usage("a map has no --json form") : CLI_OK;
}

int cli_explain(int argc, char **argv)
{
    settings given = { .k = -1, .batch = 1, .workspace = -1, .in = GEMMUX_F32, .trans = "NN" };
    const cli_option options[] = {
        { "m", 0, "M", "the rows of D, which is column-major", .integer = &given.m, .min = 1 },
        { "n", 0, "N", "the columns of D", .integer = &given.n, .min = 1 },
        { "k", 0, "K", "the length of each sum", .integer = &given.k },
        { "in", 0, "TYPE", "the type of A and B (default f32)", .type = &given.in },
        { "in-b", 0, "TYPE", "the type of B, if it differs", .type = &given.in_b },
        { "out", 0, "TYPE", "the type of D (default as --in; bf16 for FP8, i32 for i8)", .type = &given.out },
        { "trans", 0, "XY", "op(A) and op(B), each N, T or C (default NN)", .text = &given.trans },
        { "batch", 0, "B", "the number of products (default 1)", .integer = &given.batch, .min = 1 },
        { "math", 0, "MODE", "what rounding the caller permits", .choice = &given.math, .choices = gemmux_math_names },
        { "batch-invariant", 0, NULL, "give each column the same bits whatever n and the batch",
          .flag = &given.batch_invariant },
        { "epilogue", 0, "EPILOGUE", "a bias of m values, an activation, or both", .choice = &given.epilogue,
          .choices = gemmux_epilogue_names },
        { "user-epilogue", 0, "NAME", "an epilogue of your own, in place of the activation",
          .text = &given.user_epilogue },
        { "with", 0, "COLUMN=VALUE,...", "groups, a gate, blocks or a fill, as a workload gives them",
          .text = &given.with },
        { "beta", 0, "X", "beta (default 0)", .real = &given.beta },
        { "lda", 0, "LD", "the leading dimension of A (default tight)", .integer = &given.lda, .min = 1 },
        { "ldb", 0, "LD", "that of B", .integer = &given.ldb, .min = 1 },
        { "ldc", 0, "LD", "that of C and D", .integer = &given.ldc, .min = 1 },
        { "align", 0, "BYTES", "the alignment of the addresses (default 16)", .integer = &given.align, .min = 1,
          .max = 1 << 30 },
        { "device", 0, "DEVICE", "cpu or cuda (default the GPU, if there is one)", .device = &given.device },
        { "sm", 0, "SM", "a usual GPU of this architecture, such as 90; needs no GPU", .text = &given.sm },
        { "gpu", 0, "NAME", "the name of that GPU, for rules that test it", .text = &given.gpu },
        { "workspace", 0, "BYTES", "the workspace limit", .integer = &given.workspace },
        { "config", 0, "FILE", "rules to try before the others", .text = &given.config },
        { "kernel", 0, "PATTERN", "kernels to try before all rules", .text = &given.kernel },
        { "verbose", 'v', NULL, "give every kernel a line of its own", .flag = &given.verbose },
        { "json", 0, NULL, "print JSON", .flag = &given.json },
        { "map", 0, NULL, "draw which kernel wins, up to --m and --n (default 16384; --k 4096)", .flag = &given.map },
        { "svg", 'o', "FILE", "also write that map as SVG", .text = &given.svg },
        { 0 },
    };
    const cli_syntax syntax = {
        .about = "Shows the rule and the kernel that a problem gets, the steps of its plan, and why each earlier rule\n"
                 "and each other kernel lost. Times are the kernels' own estimates: nothing is run.",
        .options = options,
        .examples = "gemmux explain --m 4096 --n 4096 --k 4096 --in bf16 --trans TN --sm 90\n"
                    "gemmux explain --m 512 --n 512 --k 512 --device cpu --config mine.json --json\n"
                    "gemmux explain --m 1536 --n 512 --k 2048 --in bf16 --trans TN --batch 64 --with ragged=n\n"
                    "gemmux explain --map --in bf16 --trans TN --sm 90 --svg map.svg",
    };
    int status = CLI_OK;
    if (!cli_parse(&syntax, &argc, argv, &status))
        return status;
    gemmux_device device = { .struct_size = sizeof device };
    status = settle_sizes(&given);
    if (status == CLI_OK)
        status = find_device(&given, &device);
    return status == CLI_OK ? run(&given, &device) : status;
}
