#include "plugins/cpu/task.h"

#include "plugins/cpu/finish.h"
#include "plugins/cpu/pack.h"

typedef struct task {
    const gemmux_cpu_blocking *blocking;
    const gemmux_epilogue *epilogue;
    const gemmux_matrix *a, *b;
    gemmux_cpu_region region; /* of D */
    char *packed_a, *packed_b, *sums;
} task;

static void provide_a(const task *task, const gemmux_cpu_region *slice, gemmux_cpu_block *block)
{
    const gemmux_cpu_blocking *blocking = task->blocking;
    if (blocking->a_in_place) {
        block->a = gemmux_cpu_address(task->a, blocking->sum_bytes, slice->row, slice->column);
        block->a_panel_stride = blocking->tile_m;
        block->a_step = task->a->operand->col_stride;
        return;
    }

    /* Complex numbers fill every other step, and expanding fills the rest. */
    const int64_t ld = blocking->tile_m * blocking->parts, count = gemmux_divide_up(slice->rows, blocking->tile_m);
    const gemmux_cpu_panels panels = { task->packed_a, blocking->sum_type, blocking->tile_m,
                                       ld * gemmux_cpu_steps(blocking, slice->columns), ld };
    const int64_t panel_bytes = panels.panel_stride * blocking->sum_bytes;
    if (count * blocking->tile_m != slice->rows)
        memset(task->packed_a + (count - 1) * panel_bytes, GEMMUX_CPU_PADDING, panel_bytes);
    if (blocking->terms == 2)
        gemmux_cpu_pack_pairs(task->a, slice, false, &panels);
    else
        gemmux_cpu_pack(task->a, slice, &panels);
    if (blocking->parts == 2)
        blocking->loops->expand(task->packed_a, count * slice->columns, gemmux_matrix_is_conjugate(task->a),
                                gemmux_matrix_is_conjugate(task->b));
    block->a = task->packed_a;
    block->a_panel_stride = panels.panel_stride * blocking->parts;
    block->a_step = ld;
}

static void provide_b(const task *task, const gemmux_cpu_region *slice, gemmux_cpu_block *block)
{
    const gemmux_cpu_blocking *blocking = task->blocking;
    if (blocking->b_in_place) {
        block->b = gemmux_cpu_address(task->b, blocking->sum_bytes, slice->row, slice->column);
        block->b_step = task->b->operand->row_stride;
        block->ldb = task->b->operand->col_stride * blocking->parts;
        return;
    }

    const gemmux_cpu_panels panels = { task->packed_b, blocking->sum_type, slice->rows, 0,
                                       GEMMUX_CPU_PACKED_LDB / blocking->parts };
    if (blocking->terms == 2)
        gemmux_cpu_pack_pairs(task->b, slice, true, &panels);
    else
        gemmux_cpu_pack(task->b, slice, &panels);
    block->b = task->packed_b;
    block->b_step = 1;
    block->ldb = GEMMUX_CPU_PACKED_LDB;
}

/* Aims the block at the task's rows from `row` on. Every run of depth but the first adds to what is there. */
static void provide_output(const task *task, int64_t row, bool first, bool last, gemmux_cpu_block *block)
{
    const gemmux_cpu_blocking *blocking = task->blocking;
    const gemmux_epilogue *epilogue = task->epilogue;
    const gemmux_scalar one = { 1, 0 };
    const bool direct = blocking->loops_finish;

    block->alpha = direct ? epilogue->alpha : one;
    block->beta = one;
    block->d = direct ? gemmux_cpu_address(&epilogue->d, blocking->sum_bytes, row, task->region.column)
                      : task->sums + (row - task->region.row) * blocking->sum_bytes;
    block->ldd = (direct ? epilogue->d.operand->col_stride : blocking->block_m) * blocking->parts;
    block->c = first ? NULL : block->d;
    block->ldc = block->ldd;
    block->bias = NULL;
    block->relu = last && direct && epilogue->problem->activation == GEMMUX_RELU;
    if (last && direct && epilogue->bias) {
        const gemmux_vector *bias = &epilogue->problem->bias;
        block->bias =
            (const char *)epilogue->bias + gemmux_vector_index(bias, row, task->region.column) * blocking->sum_bytes;
        block->bias_row_step = gemmux_vector_index(bias, 1, 0);
        block->bias_column_step = gemmux_vector_index(bias, 0, 1);
    }
    if (first && direct && epilogue->reads_c) {
        block->beta = epilogue->beta;
        block->c = gemmux_cpu_address(&epilogue->c, blocking->sum_bytes, row, task->region.column);
        block->ldc = epilogue->c.operand->col_stride * blocking->parts;
    }
}

static void multiply_blocked(const task *task, int64_t k)
{
    const gemmux_cpu_blocking *blocking = task->blocking;
    const int64_t column = task->region.column, columns = task->region.columns;
    const int64_t end = task->region.row + task->region.rows;
    gemmux_cpu_block block;

    block.columns = columns;
    for (int64_t step = 0; step < k; step += blocking->depth) {
        const int64_t depth = gemmux_min(blocking->depth, k - step);
        block.depth = gemmux_cpu_steps(blocking, depth) * blocking->parts;
        provide_b(task, &(gemmux_cpu_region){ step, column, depth, columns }, &block);
        for (int64_t row = task->region.row; row < end; row += blocking->packed_m) {
            const int64_t rows = gemmux_min(blocking->packed_m, end - row);
            block.rows = rows * blocking->parts;
            provide_a(task, &(gemmux_cpu_region){ row, step, rows, depth }, &block);
            provide_output(task, row, step == 0, step + depth == k, &block);
            blocking->loops->multiply(&block);
            if (blocking->method == GEMMUX_CPU_BUFFERED && step + depth == k)
                gemmux_cpu_finish(task->epilogue, &(gemmux_cpu_region){ row, column, rows, columns }, block.d,
                                  blocking->block_m);
        }
    }
}

static void conjugate(const gemmux_cpu_blocking *blocking, void *numbers, int64_t count)
{
    for (int64_t i = 1; i < 2 * count; i += 2) {
        if (blocking->sum_type == GEMMUX_C32)
            ((float *)numbers)[i] = -((float *)numbers)[i];
        else
            ((double *)numbers)[i] = -((double *)numbers)[i];
    }
}

/* A column of D is A times B's one column. A row of D is the transpose of B times A's one row. The conjugate of a
 * matrix times x is the conjugate of the matrix times x's conjugate. */
static void multiply_matvec(const task *task, const gemmux_problem *problem)
{
    const gemmux_cpu_blocking *blocking = task->blocking;
    const gemmux_cpu_region *region = &task->region;
    const bool column = problem->n == 1;
    const gemmux_matrix *large = column ? task->a : task->b, *vector = column ? task->b : task->a;
    const int64_t count = column ? region->rows : region->columns, bytes = gemmux_type_size(large->operand->type);
    const int64_t sum_stride = column ? problem->a.row_stride : problem->b.col_stride;
    const int64_t depth_stride = column ? problem->a.col_stride : problem->b.row_stride;

    memset(task->sums, 0, count * blocking->sum_bytes);
    for (int64_t step = 0; step < problem->k; step += GEMMUX_CPU_MATVEC_DEPTH) {
        const int64_t depth = gemmux_min(GEMMUX_CPU_MATVEC_DEPTH, problem->k - step);
        const gemmux_cpu_panels x = { task->packed_b, blocking->sum_type, depth, 0, 1 };
        const void *matrix =
            gemmux_cpu_address(large, bytes, column ? region->row : step, column ? step : region->column);
        gemmux_cpu_pack(
            vector, column ? &(gemmux_cpu_region){ step, 0, depth, 1 } : &(gemmux_cpu_region){ 0, step, 1, depth }, &x);
        if (gemmux_matrix_is_conjugate(vector) != gemmux_matrix_is_conjugate(large))
            conjugate(blocking, x.data, depth);
        if (depth_stride == 1)
            blocking->loops->matvec_by_rows[blocking->elements](count, depth, matrix, sum_stride, x.data, task->sums);
        else
            blocking->loops->matvec_by_columns[blocking->elements](count, depth, matrix, depth_stride, x.data,
                                                                   task->sums);
    }
    if (gemmux_matrix_is_conjugate(large))
        conjugate(blocking, task->sums, count);
    if (column && blocking->loops_finish) {
        gemmux_cpu_block block = { .rows = count * blocking->parts };
        provide_output(task, region->row, true, true, &block);
        blocking->loops->finish_column(&block, task->sums);
    } else {
        gemmux_cpu_finish(task->epilogue, region, task->sums, 1);
    }
}

void gemmux_cpu_small_run(const gemmux_cpu_blocking *blocking, const gemmux_problem *problem, const gemmux_args *args)
{
    gemmux_cpu_block block; /* only these fields are read, and zeroing the rest would show */
    block.rows = problem->m;
    block.columns = problem->n;
    block.depth = problem->k;
    block.a = args->a;
    block.a_step = problem->a.col_stride;
    block.b = args->b;
    block.b_step = problem->b.row_stride;
    block.ldb = problem->b.col_stride;
    block.d = args->d;
    block.c = problem->beta == GEMMUX_BETA_ZERO ? NULL : args->d;
    block.ldc = block.ldd = problem->d.col_stride;
    block.alpha = args->alpha;
    block.beta = args->beta;
    blocking->loops->multiply_small(&block);
}

void gemmux_cpu_task_run(const gemmux_cpu_blocking *blocking, const gemmux_problem *problem, const gemmux_args *args,
                         int64_t index, char *scratch)
{
    int64_t row = 0, column = 0, batch = 0;
    if (index != 0) { /* a small product would feel the divisions */
        row = index % blocking->blocks_m * blocking->block_m;
        column = index / blocking->blocks_m % blocking->blocks_n * blocking->block_n;
        batch = index / blocking->blocks_m / blocking->blocks_n;
    }
    const gemmux_epilogue epilogue = gemmux_epilogue_at(problem, args, batch);
    task task = {
        .blocking = blocking,
        .epilogue = &epilogue,
        .region = { row, column, gemmux_min(blocking->block_m, problem->m - row),
                    gemmux_min(blocking->block_n, problem->n - column) },
        .packed_a = scratch,
        .packed_b = scratch + blocking->b_offset,
        .sums = scratch + blocking->sums_offset,
    };

    if (!epilogue.has_product) {
        gemmux_cpu_finish(&epilogue, &task.region, NULL, 0);
        return;
    }
    const gemmux_matrix a = gemmux_matrix_at(problem, &problem->a, args->a, args->a_imag, batch);
    const gemmux_matrix b = gemmux_matrix_at(problem, &problem->b, args->b, args->b_imag, batch);
    task.a = &a;
    task.b = &b;
    if (blocking->method == GEMMUX_CPU_MATVEC)
        multiply_matvec(&task, problem);
    else
        multiply_blocked(&task, problem->k);
}
