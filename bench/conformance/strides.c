#include "bench/conformance/strides.h"

#include "core/problem/tensors.h"

/* Gives out strides from the smallest up, each spanning all that came before it. */
typedef struct stack {
    int64_t span;
    int64_t element_bits;
    bench_padding padding;
    bench_random *random;
} stack;

static int64_t push(stack *s, int64_t extent)
{
    int64_t stride = s->span > 2 ? s->span : 2;

    if (s->padding == BENCH_PAD_ODDLY) {
        stride += bench_random_between(s->random, 0, 5);
    } else if (s->padding != BENCH_PAD_NOTHING) {
        /* The first aligned stride, or one of the next two. */
        for (int64_t passed_over = bench_random_between(s->random, 0, 2);; stride++)
            if (stride * s->element_bits % (INT64_C(8) * GEMMUX_MAX_ALIGN) == 0 && passed_over-- == 0)
                break;
    }
    stride += s->element_bits == 4 && stride % 2 != 0;
    s->span = stride * extent;
    return stride;
}

static void push_batch(stack *s, const gemmux_problem *problem, const bench_operand_recipe *recipe, int64_t *strides)
{
    int64_t slots = 1;

    for (int mode = 0; mode < GEMMUX_BATCH_MODES && problem->batch[mode] > 1; mode++) {
        if (recipe->is_ragged || (!recipe->is_output && bench_random_chance(s->random, 20)))
            continue;
        strides[mode] = recipe->features & GEMMUX_FEATURE_POINTER_ARRAYS ? slots : push(s, problem->batch[mode]);
        slots *= problem->batch[mode];
    }
}

/* The extent of an axis's first leaf. */
static int64_t split(int64_t extent, bool nested, bench_random *random)
{
    const int64_t first = bench_random_between(random, 2, 4);
    return nested && extent > first && extent % first == 0 ? first : extent;
}

/* Reverses or broadcasts some of the axes. */
static void twist(gemmux_operand *operand, const bench_operand_recipe *recipe, bench_random *random)
{
    int64_t *const strides[] = { &operand->row_stride, &operand->col_stride, &operand->batch_stride[0] };
    const int count = recipe->features & GEMMUX_FEATURE_POINTER_ARRAYS ? 2 : 3;

    for (int i = 0; i < count; i++)
        if (bench_random_chance(random, 35))
            *strides[i] = -*strides[i];
    if (!recipe->is_output && !(recipe->features & GEMMUX_FEATURE_NESTED) && bench_random_chance(random, 25))
        *strides[recipe->free_axis] = 0;
}

static int32_t draw_align(const bench_operand_recipe *recipe, bench_random *random)
{
    int32_t align = gemmux_element_bytes(recipe->type);

    if (recipe->padding == BENCH_PAD_TO_ALIGN || recipe->padding == BENCH_PAD_NOTHING ||
        (recipe->padding == BENCH_PAD_ODDLY && bench_random_chance(random, 50)))
        return GEMMUX_MAX_ALIGN;
    while (2 * align < GEMMUX_MAX_ALIGN && bench_random_chance(random, 40))
        align *= 2;
    return align;
}

gemmux_tensor bench_draw_blocked(const gemmux_problem *problem, const bench_operand_recipe *recipe, int32_t block_rows,
                                 int32_t block_cols, bench_random *random)
{
    enum { RUN = 8 };
    const int64_t entries[] = { gemmux_block_count(recipe->rows, block_rows),
                                gemmux_block_count(recipe->columns, block_cols) };
    const int fast = recipe->transposed, slow = !fast;
    const bool has_runs = bench_random_chance(random, gemmux_type_bits(recipe->type) == 4 ? 50 : 10);
    gemmux_tensor tensor = { recipe->type,   draw_align(recipe, random), block_rows, block_cols, .row_stride = 1,
                             .col_stride = 1 };
    int64_t *const strides[] = { &tensor.row_stride, &tensor.col_stride };
    stack s = { has_runs ? RUN : entries[fast], gemmux_type_bits(recipe->type), recipe->padding, random };

    *strides[slow] = push(&s, entries[slow]);
    if (has_runs) {
        *(fast ? &tensor.col_run : &tensor.row_run) = RUN;
        *strides[fast] = push(&s, gemmux_block_count(entries[fast], RUN));
    }
    push_batch(&s, problem, recipe, tensor.batch_stride);
    return tensor;
}

gemmux_operand bench_draw_operand(const gemmux_problem *problem, const bench_operand_recipe *recipe,
                                  bench_random *random)
{
    const uint64_t features = recipe->features;
    gemmux_operand operand = {
        .type = recipe->type,
        .flags = (features & GEMMUX_FEATURE_CONJUGATE ? GEMMUX_CONJUGATE : 0) |
                 (features & GEMMUX_FEATURE_POINTER_ARRAYS ? GEMMUX_POINTER_ARRAY : 0),
        .align = draw_align(recipe, random),
    };
    const int fast = recipe->transposed, slow = !fast;
    const int64_t extents[] = { recipe->rows ? recipe->rows : 1, recipe->columns ? recipe->columns : 1 };
    int64_t *const strides[] = { &operand.row_stride, &operand.col_stride };
    gemmux_nest *const nests[] = { &operand.row_nest, &operand.col_nest };
    int64_t leaves[2];

    leaves[fast] = split(extents[fast], features & GEMMUX_FEATURE_NESTED && bench_random_chance(random, 60), random);
    leaves[slow] = split(extents[slow], features & GEMMUX_FEATURE_NESTED, random);
    *strides[fast] = features & GEMMUX_FEATURE_ANY_STRIDES ? bench_random_between(random, 1, 3) : 1;

    /* The matrices of a batch may lie between each other's columns, as the heads of attention do. */
    const bool woven = recipe->padding != BENCH_PAD_NOTHING && bench_random_chance(random, 20);
    stack s = { *strides[fast] * leaves[fast], gemmux_type_bits(recipe->type), recipe->padding, random };
    if (woven)
        push_batch(&s, problem, recipe, operand.batch_stride);
    *strides[slow] = push(&s, leaves[slow]);
    for (int i = 0; i < 2; i++) {
        const int axis = i ? slow : fast;
        if (leaves[axis] < extents[axis])
            *nests[axis] = (gemmux_nest){ { leaves[axis] }, { push(&s, extents[axis] / leaves[axis]) } };
    }
    if (!woven)
        push_batch(&s, problem, recipe, operand.batch_stride);

    if (features & GEMMUX_FEATURE_SWIZZLED) {
        operand.swizzle =
            (gemmux_swizzle){ .bits = 2, .base = (int32_t)bench_random_between(random, 0, 3), .shift = 3 };
        operand.swizzle_origin = bench_random_between(random, 0, 1) * 40;
    } else if (features & GEMMUX_FEATURE_ANY_STRIDES) {
        twist(&operand, recipe, random);
    }
    return operand;
}
