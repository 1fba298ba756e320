#include "cli/numpy/matmul.h"

#include "bench/support/buffer.h"
#include "bench/support/gpu.h"

#include <inttypes.h>
#include <stdio.h>

enum { A, B, D, WORKSPACE, OPERANDS = WORKSPACE, BUFFERS };

/* ---- Shapes. A 1-D A is one row and a 1-D B one column, and that axis is not in D. */

static int batch_rank(const cli_array *array)
{
    return array->rank > 2 ? array->rank - 2 : 0;
}

/* The array's axis for batch axis number `back`, counted from the last; -1 if it broadcasts there. */
static int batch_axis(const cli_array *array, int back)
{
    const int axis = batch_rank(array) - 1 - back;
    return axis >= 0 && array->shape[axis] != 1 ? axis : -1;
}

static int joint_batch_rank(const cli_array *a, const cli_array *b)
{
    return batch_rank(a) > batch_rank(b) ? batch_rank(a) : batch_rank(b);
}

static int64_t depth_of(const cli_array *a)
{
    return a->shape[a->rank - 1];
}

static bool shape_result(const cli_array *a, const cli_array *b, cli_array *d)
{
    const int64_t b_rows = b->shape[batch_rank(b)];
    if (depth_of(a) != b_rows)
        return bench_fail("A has %" PRId64 " columns, but B has %" PRId64 " rows", depth_of(a), b_rows);
    for (int back = joint_batch_rank(a, b) - 1; back >= 0; back--) {
        const int in_a = batch_axis(a, back), in_b = batch_axis(b, back);
        const int64_t of_a = in_a < 0 ? 1 : a->shape[in_a], of_b = in_b < 0 ? 1 : b->shape[in_b];
        if (in_a >= 0 && in_b >= 0 && of_a != of_b)
            return bench_fail("batches of %" PRId64 " and %" PRId64 " do not broadcast", of_a, of_b);
        d->shape[d->rank++] = in_a < 0 ? of_b : of_a;
    }
    if (a->rank > 1)
        d->shape[d->rank++] = a->shape[a->rank - 2];
    if (b->rank > 1)
        d->shape[d->rank++] = b->shape[b->rank - 1];
    return cli_array_fits(d) || bench_fail("the result is too large for any memory");
}

/* ---- Types */

typedef struct dtypes {
    cli_dtype in, out, result;
} dtypes;

/* NumPy lets sums of integers wrap. Ours are exact or refused: int8 has kernels, and float64 holds the rest. */
static bool choose_dtypes(const cli_array *a, const cli_array *b, dtypes *chosen)
{
    static const cli_dtype int32 = { 'i', 4 }, int64 = { 'i', 8 }, float64 = { 'f', 8 };
    if (!cli_dtype_is_whole(a->dtype) || !cli_dtype_is_whole(b->dtype)) {
        chosen->in = chosen->out = chosen->result = cli_dtype_promote(a->dtype, b->dtype);
        return true;
    }
    const double largest_sum = (double)depth_of(a) * cli_array_largest_magnitude(a) * cli_array_largest_magnitude(b);
    const bool both_int8 = cli_dtype_native(a->dtype) == GEMMUX_I8 && cli_dtype_native(b->dtype) == GEMMUX_I8;
    const bool both_bool = a->dtype.kind == 'b' && b->dtype.kind == 'b';
    if (both_int8 && largest_sum <= INT32_MAX)
        *chosen = (dtypes){ a->dtype, int32, int32 };
    else
        *chosen = (dtypes){ float64, float64, both_bool ? a->dtype : int64 };
    return largest_sum < 0x1p53 ||
           bench_fail(
               "sums of these integers may pass 2^53, and would not be exact; save them as float64 to accept that");
}

/* Both bf16, or both FP8: kernels take such a pair as it is. */
static bool are_narrow_alike(const cli_array *a, const cli_array *b)
{
    return cli_dtype_is_narrow(a->dtype) && cli_dtype_is_narrow(b->dtype) && a->dtype.size == b->dtype.size;
}

bool cli_matmul_prepare(cli_array *a, cli_array *b, cli_array *d, cli_dtype *result)
{
    dtypes chosen;
    *d = (cli_array){ 0 };
    if (a->rank == 0 || b->rank == 0)
        return bench_fail("a 0-D array is a single number, not a vector or a matrix");
    if (!shape_result(a, b, d) || !choose_dtypes(a, b, &chosen))
        return false;
    *result = chosen.result;
    d->dtype = chosen.out;
    d->data = bench_allocate((size_t)cli_array_count(d), (size_t)d->dtype.size);
    return d->data && (are_narrow_alike(a, b) || (cli_array_convert(a, chosen.in) && cli_array_convert(b, chosen.in)));
}

/* ---- The product. A problem holds the innermost batch axes, and we loop over any more. */

typedef struct batch_mode {
    int64_t extent, stride[OPERANDS];
} batch_mode;

typedef struct product {
    gemmux_problem problem;
    batch_mode modes[CLI_MAX_RANK]; /* innermost first */
    int mode_count;
} product;

static int64_t batch_stride(const cli_array *array, int back)
{
    return batch_axis(array, back) < 0 ? 0 : cli_array_stride(array, batch_axis(array, back));
}

static gemmux_operand operand_of(const cli_array *array)
{
    return (gemmux_operand){ .type = cli_dtype_native(array->dtype),
                             .row_stride = cli_array_stride(array, batch_rank(array)),
                             .col_stride = cli_array_stride(array, array->rank - 1) };
}

static void describe(gemmux_device_kind device, const cli_array *a, const cli_array *b, const cli_array *d, product *p)
{
    const int64_t m = a->rank > 1 ? a->shape[a->rank - 2] : 1, n = b->rank > 1 ? b->shape[b->rank - 1] : 1;
    *p = (product){ .problem = { .struct_size = sizeof p->problem,
                                 .device = device,
                                 .m = m,
                                 .n = n,
                                 .k = depth_of(a),
                                 .a = operand_of(a),
                                 .b = operand_of(b),
                                 .d = { .type = cli_dtype_native(d->dtype), .row_stride = n, .col_stride = 1 } } };
    for (int back = 0, axis = joint_batch_rank(a, b) - 1; axis >= 0; back++, axis--)
        if (d->shape[axis] > 1)
            p->modes[p->mode_count++] =
                (batch_mode){ d->shape[axis],
                              { batch_stride(a, back), batch_stride(b, back), cli_array_stride(d, axis) } };

    gemmux_operand *const operands[OPERANDS] = { &p->problem.a, &p->problem.b, &p->problem.d };
    for (int mode = 0; mode < p->mode_count; mode++) {
        for (int i = 0; i < OPERANDS; i++) {
            if (mode < GEMMUX_BATCH_MODES)
                operands[i]->batch_stride[mode] = p->modes[mode].stride[i];
            else
                operands[i]->align = gemmux_type_size(operands[i]->type);
        }
        if (mode < GEMMUX_BATCH_MODES)
            p->problem.batch[mode] = p->modes[mode].extent;
    }
}

static bool run_modes(const product *p, const gemmux_plan *plan, int modes, gemmux_args args)
{
    if (modes <= GEMMUX_BATCH_MODES)
        return bench_ok(gemmux_plan_run(plan, &args));
    const batch_mode *outer = &p->modes[modes - 1];
    for (int64_t i = 0; i < outer->extent; i++) {
        if (!run_modes(p, plan, modes - 1, args))
            return false;
        args.a = (const char *)args.a + outer->stride[A] * gemmux_type_size(p->problem.a.type);
        args.b = (const char *)args.b + outer->stride[B] * gemmux_type_size(p->problem.b.type);
        args.d = (char *)args.d + outer->stride[D] * gemmux_type_size(p->problem.d.type);
    }
    return true;
}

static bool run_plan(const product *p, const gemmux_plan *plan, const cli_array *const arrays[OPERANDS])
{
    const gemmux_device_kind device = p->problem.device;
    const bool copies = device == GEMMUX_DEVICE_CUDA;
    bench_buffer buffers[BUFFERS] = { { 0 } };
    void *data[OPERANDS] = { arrays[A]->data, arrays[B]->data, arrays[D]->data };

    bool ok = bench_buffer_create(&buffers[WORKSPACE], device, gemmux_plan_workspace_size(plan));
    for (int i = 0; i < OPERANDS && ok && copies; i++) {
        const size_t size = cli_array_bytes(arrays[i]);
        ok = bench_buffer_create(&buffers[i], device, size) &&
             (i == D || bench_buffer_write(&buffers[i], 0, data[i], size, NULL));
        data[i] = buffers[i].data;
    }
    const gemmux_args args = { .struct_size = sizeof args,
                               .a = data[A],
                               .b = data[B],
                               .d = data[D],
                               .alpha = { 1, 0 },
                               .workspace = buffers[WORKSPACE].data,
                               .workspace_size = buffers[WORKSPACE].size };
    ok = ok && run_modes(p, plan, p->mode_count, args);
    if (ok && copies)
        ok = bench_buffer_read(&buffers[D], 0, arrays[D]->data, buffers[D].size, NULL);
    for (int i = 0; i < BUFFERS; i++)
        bench_buffer_destroy(&buffers[i]);
    return ok;
}

bool cli_matmul_run(gemmux_context *ctx, gemmux_device_kind device, gemmux_math math, const cli_array *a,
                    const cli_array *b, cli_array *d, char *choice, size_t choice_size)
{
    product p;
    gemmux_plan *plan;
    if (cli_array_count(d) == 0 || depth_of(a) == 0) { /* D was allocated as zeros */
        snprintf(choice, choice_size, "with nothing to multiply");
        return true;
    }
    describe(device, a, b, d, &p);
    p.problem.math = math;
    if ((device == GEMMUX_DEVICE_CUDA && !bench_gpu_open()) || !bench_ok(gemmux_plan_create(ctx, &p.problem, &plan)))
        return false;
    snprintf(choice, choice_size, "by %s under the rule \"%s\"", gemmux_plan_kernel(plan), gemmux_plan_rule(plan));
    const bool ok = run_plan(&p, plan, (const cli_array *const[]){ a, b, d });
    gemmux_plan_destroy(plan);
    return ok;
}
