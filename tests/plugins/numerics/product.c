#include "tests/plugins/numerics/product.h"

#include "bench/buffer.h"
#include "plugins/common/element.h"
#include "tests/support/support.h"

#include <gemmux/inspect.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(call) ck_assert_msg(call, "%s", bench_error())

typedef struct variant {
    const char *name;
    bool a_by_rows, others_by_rows, scalars_in_memory;
} variant;

static const variant variants[] = {
    { "NN", false, false, false },
    { "TN", true, false, false },
    { "row-major", true, true, false },
    { "scalars in memory", false, false, true },
};

/* Dense matrices on the host, with any imaginary plane after all the real parts, and their copy on the device. */
typedef struct array {
    gemmux_operand operand;
    int64_t rows, columns, count;
    size_t bytes;
    char *host;
    bench_buffer buffer;
} array;

typedef struct product {
    const product_case *row;
    const variant *variant;
    array a, b, d, bias, alpha, beta;
} product;

static gemmux_scalar value_at(const product_fill *fill, const array *array, int64_t index)
{
    if (!fill->real_at)
        return (gemmux_scalar){ fill->real, fill->imag };
    const int64_t row = index / array->operand.row_stride % array->rows;
    return (gemmux_scalar){ fill->real_at(row, index / array->operand.col_stride % array->columns), fill->imag };
}

static int64_t part_index(const array *array, int64_t index, int part)
{
    return gemmux_type_is_interleaved(array->operand.type) ? 2 * index + part : index + part * array->count;
}

/* A `batch_stride` other than 0 spreads the matrices out on the device. */
static array make_array(gemmux_device_kind device, gemmux_type type, int64_t rows, int64_t columns, bool by_rows,
                        int64_t batches, int64_t batch_stride, const product_fill *fill)
{
    const int64_t size = gemmux_type_size(type), matrix_bytes = rows * columns * size;
    array array = {
        .operand = { .type = type,
                     .row_stride = by_rows && columns > 0 ? columns : 1,
                     .col_stride = by_rows || rows == 0 ? 1 : rows,
                     .batch_stride = { batch_stride ? batch_stride : rows * columns } },
        .rows = rows,
        .columns = columns,
        .count = rows * columns * batches,
        .bytes = matrix_bytes * batches * (1 + gemmux_type_is_planar(type)),
    };
    if (gemmux_type_is_planar(type) && array.count * size % GEMMUX_MAX_ALIGN != 0)
        array.operand.align = (int32_t)size;
    if (array.bytes == 0)
        return array;

    array.host = malloc(array.bytes);
    ck_assert_ptr_nonnull(array.host);
    for (int64_t i = 0; i < array.count; i++) {
        const gemmux_scalar value = value_at(fill, &array, i);
        for (int part = 0; part <= gemmux_type_is_complex(type); part++)
            gemmux_store_f64(gemmux_type_real(type), array.host, part_index(&array, i, part),
                             part ? value.imag : value.real);
    }
    REQUIRE(bench_buffer_create(&array.buffer, device, array.bytes + (batches - 1) * batch_stride * size));
    for (int64_t i = 0; i < (batch_stride ? batches : 1); i++)
        REQUIRE(bench_buffer_write(&array.buffer, i * batch_stride * size, array.host + i * matrix_bytes,
                                   batch_stride ? (size_t)matrix_bytes : array.bytes, NULL));
    return array;
}

static void *imag_plane(const array *array)
{
    return gemmux_type_is_planar(array->operand.type) && array->count ? array->buffer.data + array->bytes / 2 : NULL;
}

static void destroy_array(array *array)
{
    free(array->host);
    bench_buffer_destroy(&array->buffer);
}

static bool result_is_right(const product *product, const char *kernel)
{
    const array *d = &product->d;
    char *result = bench_allocate(d->bytes, 1);
    bool right = true;

    REQUIRE(result && bench_buffer_read(&d->buffer, 0, result, d->bytes, NULL));
    for (int64_t i = 0; i < d->count && right; i++) {
        const gemmux_scalar value = value_at(&product->row->want, d, i);
        for (int part = 0; part <= gemmux_type_is_complex(d->operand.type) && right; part++) {
            const double want = part ? value.imag : value.real;
            const double got = gemmux_load_f64(gemmux_type_real(d->operand.type), result, part_index(d, i, part));
            right = isnan(want)   ? isnan(got)
                    : isinf(want) ? got == want
                                  : fabs(got - want) <= product->row->tolerance * fabs(want);
            if (!right)
                fprintf(stderr, "%s, %s, %s: part %d of element %" PRId64 " is %.17g, not %.17g\n", product->row->name,
                        product->variant->name, kernel, part, i, got, want);
        }
    }
    free(result);
    return right;
}

static bool plan_is_right(const product *product, const gemmux_plan *plan, gemmux_device_kind device)
{
    const product_case *row = product->row;
    const bool in_memory = product->variant->scalars_in_memory;
    bench_buffer workspace;

    REQUIRE(bench_buffer_create(&workspace, device, gemmux_plan_workspace_size(plan) + 1));
    REQUIRE(bench_buffer_write(&product->d.buffer, 0, product->d.host, product->d.bytes, NULL));
    const gemmux_args args = {
        .struct_size = sizeof args,
        .a = product->a.buffer.data,
        .a_imag = imag_plane(&product->a),
        .b = product->b.buffer.data,
        .b_imag = imag_plane(&product->b),
        .d = product->d.buffer.data,
        .d_imag = imag_plane(&product->d),
        .bias = row->bias != 0 ? product->bias.buffer.data : NULL,
        .alpha = { row->alpha_less_one + 1, row->alpha_imag },
        .beta = row->beta,
        .device_alpha = in_memory ? product->alpha.buffer.data : NULL,
        .device_beta = in_memory ? product->beta.buffer.data : NULL,
        .workspace = workspace.data,
        .workspace_size = workspace.size,
    };
    const char *kernel = gemmux_plan_kernel(plan);
    ck_assert_msg(gemmux_plan_run(plan, &args) == GEMMUX_OK, "%s, %s: %s", row->name, kernel, gemmux_last_error());
    const bool right = result_is_right(product, kernel);
    bench_buffer_destroy(&workspace);
    return right;
}

static int try_kernels(const product *product, const gemmux_problem *problem)
{
    const product_case *row = product->row;
    const gemmux_kernel_info *info;
    int tried = 0, faults = 0;

    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++) {
        if (info->kernel->device != problem->device || info->kernel->operation != GEMMUX_OPERATION_GEMM ||
            (info->kernel->flags & GEMMUX_KERNEL_VENDOR) || (row->only && !gemmux_kernel_matches(info, row->only)))
            continue;
        const gemmux_plan_options options = { .struct_size = sizeof options, .kernel = info->name };
        gemmux_plan *plan;
        const gemmux_status status = gemmux_plan_create_with(NULL, problem, &options, &plan);
        if (status == GEMMUX_ERROR_UNSUPPORTED)
            continue;
        ck_assert_msg(status == GEMMUX_OK, "%s, %s: %s", row->name, info->name, gemmux_last_error());
        faults += !plan_is_right(product, plan, problem->device);
        tried++;
        gemmux_plan_destroy(plan);
    }
    ck_assert_msg(tried > 0, "%s, %s: no kernel takes it: %s", row->name, product->variant->name, gemmux_last_error());
    return faults;
}

static int try_variant(const product_case *row, const variant *variant, gemmux_device_kind device)
{
    const int64_t batches = row->batches ? row->batches : 1;
    product product = {
        .row = row,
        .variant = variant,
        .a = make_array(device, row->in, row->m, row->k, variant->a_by_rows, batches, row->a_batch_stride, &row->a),
        .b = make_array(device, row->in, row->k, row->n, variant->others_by_rows, batches, 0, &row->b),
        .d = make_array(device, row->out, row->m, row->n, variant->others_by_rows, batches, 0, &row->c),
    };
    gemmux_problem problem = {
        .struct_size = sizeof problem,
        .device = device,
        .beta = variant->scalars_in_memory ? GEMMUX_BETA_ON_DEVICE : row->beta.real != 0 || row->beta.imag != 0,
        .activation = row->activation,
        .m = row->m,
        .n = row->n,
        .k = row->k,
        .batch = { batches },
        .a = product.a.operand,
        .b = product.b.operand,
        .d = product.d.operand,
    };
    problem.a.flags = row->a_flags;
    problem.b.flags = row->b_flags;
    if (row->bias != 0) {
        problem.bias = (gemmux_vector){ .type = row->out, .axis = GEMMUX_PER_ROW };
        product.bias = make_array(device, row->out, row->m, 1, false, 1, 0, &(product_fill){ .real = row->bias });
    }
    const product_fill alpha = { row->alpha_less_one + 1, row->alpha_imag, NULL };
    const product_fill beta = { row->beta.real, row->beta.imag, NULL };
    product.alpha = make_array(device, gemmux_scalar_type(&problem), 1, 1, false, 1, 0, &alpha);
    product.beta = make_array(device, gemmux_scalar_type(&problem), 1, 1, false, 1, 0, &beta);

    const int faults = try_kernels(&product, &problem);
    destroy_array(&product.a);
    destroy_array(&product.b);
    destroy_array(&product.d);
    destroy_array(&product.bias);
    destroy_array(&product.alpha);
    destroy_array(&product.beta);
    return faults;
}

int product_count_faults(const product_case *row, gemmux_device_kind device)
{
    int faults = 0;
    for (int i = 0; i < (row->only ? 1 : TEST_COUNT(variants)); i++)
        faults += try_variant(row, &variants[i], device);
    return faults;
}
