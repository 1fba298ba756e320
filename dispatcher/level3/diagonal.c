#include "dispatcher/level3/diagonal.h"

#include "core/base/integer.h"
#include "dispatcher/adapter/executor.h"

/* The BLAS lets the leading dimension of a single row be 1, which in a plain operand it is not. */
static void make_plain(gemmux_operand *operand, int64_t rows, int64_t columns)
{
    if (operand->row_stride == 1 && operand->col_stride == 1)
        *(columns == 1 ? &operand->col_stride : &operand->row_stride) = gemmux_max(rows * columns, 2);
}

/* Kernels get a column-major D, and so a triangle on the right in place of a row-major one. */
static void describe(const gemmux_level3_pass *pass, gemmux_triangle triangle, const gemmux_product *block,
                     gemmux_problem *problem, gemmux_args *args)
{
    gemmux_product product = *block;
    const bool is_right = block->c.row_stride != 1 || (block->c.col_stride == 1 && block->n > 1);
    if (is_right) {
        product = gemmux_product_transposed(product);
        product.b = product.a;
        product.a = gemmux_block_transposed(block->a, false);
    }
    gemmux_product_describe(pass, &product, problem, args);
    make_plain(&problem->a, product.k, product.k);
    make_plain(&problem->b, product.m, product.n);
    make_plain(&problem->d, product.m, product.n);
    if (triangle.operation == GEMMUX_OPERATION_SOLVE)
        problem->b = (gemmux_operand){ 0 };
    problem->math = GEMMUX_MATH_DEFAULT;
    problem->flags = 0;
    problem->batch[0] = problem->batch[1] = problem->batch[2] = 1;
    problem->fill = is_right ? gemmux_fill_transposed(triangle.fill) : triangle.fill;
    problem->solve_flags = triangle.flags | (is_right ? GEMMUX_SOLVE_RIGHT : 0);
    problem->features = GEMMUX_FEATURE_TYPE(pass->type) | (block->a.is_conjugate ? GEMMUX_FEATURE_CONJUGATE : 0) |
                        (problem->beta != GEMMUX_BETA_ZERO ? GEMMUX_FEATURE_BETA : 0);
    args->c = args->d;
}

bool gemmux_diagonal_run(const gemmux_level3_pass *pass, const gemmux_device *device, gemmux_triangle triangle,
                         const gemmux_product *block, gemmux_status *status)
{
    static const gemmux_route no_params;
    gemmux_step step;
    gemmux_args args;
    describe(pass, triangle, block, &step.problem, &args);
    step.workspace_limit = 0;
    const gemmux_request request = { &step.problem, device, .registry = gemmux_registry_get() };
    if (gemmux_step_choose(&request, &no_params, triangle.operation, &step).cause)
        return false;
    if (pass->is_rehearsal || pass->options.only_offload) {
        *status = pass->is_rehearsal ? GEMMUX_OK : GEMMUX_ERROR_DECLINED;
        return true;
    }
    gemmux_thread_nesting.has_run = true;
    *status = gemmux_executor_run_once(device, triangle.operation, &step.problem, &args);
    return true;
}
