/* Draws a whole case: its features, types, operands, scalars and params. */
#include "bench/conformance/case.h"
#include "bench/conformance/llm.h"
#include "bench/conformance/strides.h"
#include "bench/reference/reference.h"

#define LAYOUTS (GEMMUX_FEATURE_ANY_STRIDES | GEMMUX_FEATURE_NESTED | GEMMUX_FEATURE_SWIZZLED)
#define PER_OPERAND (LAYOUTS | GEMMUX_FEATURE_POINTER_ARRAYS | GEMMUX_FEATURE_CONJUGATE)
#define OF_COPIES (PER_OPERAND | GEMMUX_FEATURE_FILL | GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BATCH_MODES)
#define ADAPTABLE                                                                                                      \
    (LAYOUTS | GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BATCH_MODES | GEMMUX_FEATURE_SEPARATE_C | GEMMUX_FEATURE_FILL)
#define WITHOUT_GATE                                                                                                   \
    (GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_SEPARATE_C | GEMMUX_FEATURE_DEVICE_SCALARS | GEMMUX_FEATURE_FILL)

/* How often a case has a feature that its recipe does not ask for. */
static const struct {
    uint64_t feature;
    int percent;
} odds[] = {
    { GEMMUX_FEATURE_BETA, 45 },
    { GEMMUX_FEATURE_CONJUGATE, 60 },
    { GEMMUX_FEATURE_BATCH, 20 },
    { GEMMUX_FEATURE_BATCH_MODES, 5 },
    { GEMMUX_FEATURE_SEPARATE_C, 12 },
    { GEMMUX_FEATURE_DEVICE_SCALARS, 8 },
    { GEMMUX_FEATURE_POINTER_ARRAYS, 5 },
    { GEMMUX_FEATURE_ANY_STRIDES, 8 },
    { GEMMUX_FEATURE_NESTED, 5 },
    { GEMMUX_FEATURE_SWIZZLED, 4 },
    { GEMMUX_FEATURE_BIAS, 15 },
    { GEMMUX_FEATURE_SCALES, 12 },
    { GEMMUX_FEATURE_RELU, 6 },
    { GEMMUX_FEATURE_GELU_TANH, 3 },
    { GEMMUX_FEATURE_GELU_ERF, 3 },
    { GEMMUX_FEATURE_SILU, 3 },
    { GEMMUX_FEATURE_MIXED_INPUTS, 8 },
    { GEMMUX_FEATURE_BATCH_INVARIANT, 12 },
    { GEMMUX_FEATURE_FILL, 6 },
    { GEMMUX_FEATURE_GROUPED, 6 },
    { GEMMUX_FEATURE_GATHER, 3 },
    { GEMMUX_FEATURE_BLOCK_SCALES, 8 },
    { GEMMUX_FEATURE_ZERO_POINTS, 3 },
    { GEMMUX_FEATURE_GATE, 4 },
    { GEMMUX_FEATURE_AUX, 6 },
    { GEMMUX_FEATURE_D_SUM, 4 },
};

static uint64_t draw_features(const gemmux_kernel *kernel, const bench_recipe *recipe, bench_random *random)
{
    const uint64_t activations = bench_activation_features();
    uint64_t allowed = kernel->features | (recipe->adapted ? ADAPTABLE : 0), features = recipe->features;

    if (kernel->operation == GEMMUX_OPERATION_COPY)
        allowed &= OF_COPIES;
    if (recipe->sizes >= BENCH_DEEPEST)
        allowed &= ~(LAYOUTS | GEMMUX_FEATURE_BATCH_MODES); /* they would make a large case huge */
    if (recipe->sizes >= BENCH_DEEPEST)
        allowed &= ~BENCH_FEATURES_WITHOUT_LINES;
    allowed &= gemmux_type_is_complex(recipe->out) ? ~(activations | GEMMUX_FEATURE_GATE | BENCH_TRAINING_FEATURES)
                                                   : ~GEMMUX_FEATURE_CONJUGATE;
    if (features & WITHOUT_GATE)
        allowed &= ~GEMMUX_FEATURE_GATE;
    if (features & GEMMUX_FEATURE_FILL)
        allowed &= ~BENCH_TRAINING_FEATURES;
    /* The largest cases are about the schedule, and are verified far more quickly without an epilogue. */
    const int rarity = recipe->sizes == BENCH_WAVE || recipe->sizes == BENCH_WAVES ? 2 : 1;
    for (size_t i = 0; i < sizeof odds / sizeof *odds && !recipe->modest && !recipe->usual; i++) {
        if ((allowed & odds[i].feature) && bench_random_chance(random, odds[i].percent / rarity) &&
            !((odds[i].feature & activations) && (features & activations)))
            features |= odds[i].feature;
    }
    if (recipe->as_layer && !recipe->usual && bench_random_chance(random, 30))
        features |= allowed & (bench_random_chance(random, 50) ? GEMMUX_FEATURE_GROUPED : GEMMUX_FEATURE_GATHER);
    if (recipe->as_layer && gemmux_type_is_code(recipe->in))
        features |= kernel->features & GEMMUX_FEATURE_BLOCK_SCALES;
    else if (recipe->as_layer)
        features &= ~GEMMUX_QUANTIZED_FEATURES;
    if (features & GEMMUX_FEATURE_GATE)
        features &= ~WITHOUT_GATE;
    if (features & BENCH_TRAINING_FEATURES)
        features &= ~GEMMUX_FEATURE_FILL;
    if (features & GEMMUX_FEATURE_GATHER)
        features |= GEMMUX_FEATURE_GROUPED;
    if (features & GEMMUX_FEATURE_GROUPED)
        features = (features & ~GEMMUX_FEATURE_BATCH_MODES) | (allowed & GEMMUX_FEATURE_BATCH);
    if (features & GEMMUX_FEATURE_BATCH_MODES)
        features |= GEMMUX_FEATURE_BATCH;
    if (features & GEMMUX_FEATURE_POINTER_ARRAYS)
        features |= allowed & GEMMUX_FEATURE_BATCH;
    if (features & (GEMMUX_FEATURE_SEPARATE_C | GEMMUX_FEATURE_DEVICE_SCALARS))
        features |= GEMMUX_FEATURE_BETA;
    if (features & GEMMUX_FEATURE_MIRROR)
        features &= GEMMUX_FEATURE_MIRROR | GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_SEPARATE_C;
    return features;
}

/* Another of the kernel's types, complex if `type` is; `type` itself if a few tries find none.
 * Kernels mostly mix only types of one size, so those are favoured. */
static gemmux_type draw_other_type(const gemmux_kernel *kernel, gemmux_type type, bench_random *random)
{
    for (int tries = bench_random_chance(random, 60) ? -32 : 0; tries < 32; tries++) {
        const gemmux_type other = (gemmux_type)bench_random_between(random, GEMMUX_FIRST_TYPE, GEMMUX_TYPES - 1);
        if (other != type && gemmux_type_size(other) != 0 && (kernel->features & GEMMUX_FEATURE_TYPE(other)) &&
            gemmux_type_is_complex(other) == gemmux_type_is_complex(type) &&
            (tries >= 0 || gemmux_type_size(other) == gemmux_type_size(type)))
            return other;
    }
    return type;
}

static bool is_factor(int operand)
{
    return gemmux_tensors[operand].role == GEMMUX_FACTOR;
}

static bench_padding draw_padding(bench_storage storage, int operand, bench_random *random)
{
    const bool unaligned =
        (storage == BENCH_A_UNALIGNED && operand == GEMMUX_A) ||
        (storage == BENCH_B_UNALIGNED && operand == GEMMUX_B) || storage == BENCH_ALL_UNALIGNED ||
        (storage == BENCH_OUTPUT_UNALIGNED && !is_factor(operand) && bench_random_chance(random, 80));

    if (unaligned)
        return bench_random_chance(random, 65) ? BENCH_PAD_ODDLY : BENCH_PAD_AND_OFFSET;
    return storage == BENCH_TIGHT ? BENCH_PAD_NOTHING : BENCH_PAD_TO_ALIGN;
}

/* Shares out the features that an operand may have by itself, so that at least one has each. */
static void share_features(bench_operand_recipe operands[GEMMUX_OPERANDS], uint64_t features, bench_random *random)
{
    for (uint64_t left = features & PER_OPERAND; left; left &= left - 1) {
        const uint64_t feature = left & -left;
        const bool all = feature == GEMMUX_FEATURE_POINTER_ARRAYS && bench_random_chance(random, 60);

        for (bool given = false; !given;) {
            for (int i = 0; i < GEMMUX_OPERANDS; i++) {
                const int percent = feature == GEMMUX_FEATURE_CONJUGATE && !is_factor(i) ? 10 : 45;
                if (operands[i].type && (all || bench_random_chance(random, percent))) {
                    operands[i].features |= feature;
                    given = true;
                }
            }
        }
    }
}

static void draw_operands(gemmux_problem *p, const gemmux_kernel *kernel, const bench_recipe *recipe,
                          bench_random *random)
{
    const bool is_copy = kernel->operation == GEMMUX_OPERATION_COPY;
    bench_operand_recipe operands[GEMMUX_OPERANDS] = { [GEMMUX_A].type = recipe->in,
                                                       [GEMMUX_B].type = is_copy ? GEMMUX_NO_TYPE : recipe->in,
                                                       [GEMMUX_D].type = recipe->out };
    bench_storage storage = recipe->storage;

    if (storage == BENCH_ANY_STORAGE && !recipe->modest && bench_random_chance(random, recipe->adapted ? 70 : 45))
        storage = (bench_storage)bench_random_between(random, BENCH_TIGHT, BENCH_ALL_UNALIGNED);
    if (recipe->as_layer)
        operands[GEMMUX_B].type = bench_draw_token_type(recipe->in, recipe->out, random);
    else if (p->features & GEMMUX_FEATURE_MIXED_INPUTS)
        operands[GEMMUX_B].type = draw_other_type(kernel, recipe->in, random);
    if (p->features & GEMMUX_FEATURE_SEPARATE_C)
        operands[GEMMUX_C].type =
            bench_random_chance(random, 25) ? draw_other_type(kernel, recipe->out, random) : recipe->out;
    if (p->features & GEMMUX_QUANTIZED_FEATURES && !recipe->as_layer)
        bench_draw_codes(operands, p->features, recipe->adapted ? UINT64_MAX : kernel->features, random);
    share_features(operands, p->features, random);

    const bool converted = recipe->adapted && bench_random_chance(random, 40);
    for (int i = 0; i < GEMMUX_OPERANDS; i++) {
        bench_operand_recipe *operand = &operands[i];
        /* A row-major D turns the rows and columns of a user's epilogue. */
        const bool may_transpose =
            is_factor(i) || p->epilogue || (!is_copy && (operand->features & GEMMUX_FEATURE_ANY_STRIDES));

        if (operand->type == GEMMUX_NO_TYPE)
            continue;
        operand->type = converted ? gemmux_types[operand->type].twin : operand->type;
        operand->rows = gemmux_rows_of(p, i);
        operand->columns = is_copy ? p->n : gemmux_cols_of(p, i);
        operand->free_axis = gemmux_tensors[i].cols == GEMMUX_DIM_N;
        operand->is_output = gemmux_is_written(p, i);
        operand->is_ragged = gemmux_has_dim(i, p->ragged);
        if (gemmux_type_bits(operand->type) == 4)
            operand->features = 0;
        operand->padding = draw_padding(storage, i, random);
        operand->transposed = may_transpose && bench_random_chance(random, 50);
        if (recipe->as_layer && is_factor(i))
            operand->transposed = bench_draw_layer_order(p, i, operand->type, random);
        if (recipe->fixes_ops && is_factor(i)) {
            operand->transposed = recipe->transposed >> i & 1;
            operand->features = recipe->conjugated >> i & 1 ? GEMMUX_FEATURE_CONJUGATE : 0;
        }
        *gemmux_operand_of(p, i) = bench_draw_operand(p, operand, random);
        p->features |= GEMMUX_FEATURE_TYPE(operand->type);
    }
}

static gemmux_vector draw_vector(const gemmux_problem *problem, int tensor, gemmux_type type, gemmux_axis axis,
                                 bench_random *random)
{
    gemmux_vector vector = { .type = type, .axis = axis };
    int64_t span = gemmux_extent_of(problem, tensor, axis);

    for (int mode = 0; mode < GEMMUX_BATCH_MODES && problem->batch[mode] > 1; mode++) {
        if (bench_random_chance(random, 50)) {
            vector.batch_stride[mode] = span + bench_random_between(random, 0, 2);
            span = vector.batch_stride[mode] * problem->batch[mode];
        }
    }
    return vector;
}

static bool concerns(gemmux_math math, const gemmux_problem *p)
{
    return gemmux_math_inputs[math] & GEMMUX_FEATURE_TYPE(gemmux_type_real(p->a.type));
}

static void draw_epilogue(gemmux_problem *p, bench_random *random)
{
    if (p->features & GEMMUX_FEATURE_BIAS) {
        const gemmux_type own = gemmux_type_is_planar(p->d.type) ? gemmux_types[p->d.type].twin : p->d.type;
        const gemmux_type types[] = { own, own, gemmux_scalar_type(p), GEMMUX_F32, GEMMUX_BF16, GEMMUX_F16 };
        const gemmux_axis axes[] = { GEMMUX_PER_ROW, GEMMUX_PER_ROW, GEMMUX_PER_COLUMN, GEMMUX_PER_TENSOR };
        const gemmux_type type = types[bench_random_between(random, 0, 5)];
        p->bias = draw_vector(p, GEMMUX_BIAS, type, axes[bench_random_between(random, 0, 3)], random);
    }
    if (p->features & GEMMUX_FEATURE_SCALES) {
        const int64_t which = bench_random_between(random, 1, 4);
        if (which != 1)
            p->scale_a = draw_vector(p, GEMMUX_SCALE_A, GEMMUX_F32,
                                     bench_random_chance(random, 50) ? GEMMUX_PER_ROW : 0, random);
        if (which != 2)
            p->scale_b = draw_vector(p, GEMMUX_SCALE_B, GEMMUX_F32,
                                     bench_random_chance(random, 50) ? GEMMUX_PER_COLUMN : 0, random);
    }
    for (gemmux_activation activation = 0; activation < GEMMUX_ACTIVATIONS; activation++)
        if (p->features & gemmux_activation_features[activation])
            p->activation = activation;
    if (p->features & GEMMUX_FEATURE_BATCH_INVARIANT)
        p->flags = GEMMUX_BATCH_INVARIANT;

    if (p->b.type && concerns(GEMMUX_MATH_TF32, p)) {
        const int64_t lot = bench_random_between(random, 0, 99);
        p->math = lot < 40   ? GEMMUX_MATH_TF32
                  : lot < 70 ? GEMMUX_MATH_SPLIT
                  : lot < 85 ? GEMMUX_MATH_EMULATE
                             : GEMMUX_MATH_DEFAULT;
    } else if (p->b.type && concerns(GEMMUX_MATH_EMULATE, p)) {
        bench_random aside = { ~random->state }; /* so that a seed's other draws do not depend on this one */
        p->math = bench_random_chance(&aside, 50) ? GEMMUX_MATH_EMULATE : GEMMUX_MATH_DEFAULT;
    }
    if (p->b.type && concerns(GEMMUX_MATH_FAST_ACCUM, p) && bench_random_chance(random, 30))
        p->math = GEMMUX_MATH_FAST_ACCUM;
}

/* Never zero, and exact in f32. */
static gemmux_scalar draw_scalar(const bench_case *test, bench_random *random)
{
    const double unit = test->exact || test->problem.d.type == GEMMUX_I32 ? 1 : 0x1p-20;
    double parts[2];

    for (int i = 0; i < 2; i++) {
        parts[i] = unit * (double)bench_random_between(random, (int64_t)ceil(0.25 / unit), (int64_t)(3 / unit));
        parts[i] *= bench_random_chance(random, 40) ? -1 : 1;
    }
    if (bench_random_chance(random, 30))
        return (gemmux_scalar){ 1, 0 };
    if (!gemmux_type_is_complex(test->problem.d.type))
        return (gemmux_scalar){ parts[0], 0 };
    return (gemmux_scalar){ bench_random_chance(random, 15) ? 0 : parts[0], parts[1] };
}

/* A power of two that keeps results where they tell most: short of saturation, and on the bend of an activation. */
static double alpha_scale(const bench_case *test)
{
    const gemmux_problem *p = &test->problem;
    const int wide_inputs = test->exact ? 0 : bench_type_is_integer(p->a.type) + bench_type_is_integer(p->b.type);
    const double deviation = sqrt((double)p->k + 1) * pow(BENCH_INTEGER_DEVIATION, wide_inputs);

    if (p->d.type == GEMMUX_I32 ||
        !(wide_inputs || bench_part_size(p->d.type) == 1 || bench_is_smooth(p->activation) || p->gated || p->epilogue))
        return 1;
    return exp2(-floor(log2(deviation))) * (p->d.type == GEMMUX_I8 ? 8 : 1);
}

static void draw_scalars(bench_case *test, bench_random *random)
{
    gemmux_problem *p = &test->problem;
    const double scale = alpha_scale(test);

    test->alpha = draw_scalar(test, random);
    test->alpha = (gemmux_scalar){ scale * test->alpha.real, scale * test->alpha.imag };
    if (p->features & GEMMUX_FEATURE_BETA) {
        p->beta = GEMMUX_BETA_NONZERO;
        test->beta = draw_scalar(test, random);
    }
    if (p->features & GEMMUX_FEATURE_DEVICE_SCALARS) {
        p->beta = GEMMUX_BETA_ON_DEVICE;
        if (bench_random_chance(random, 25))
            test->alpha = (gemmux_scalar){ 0, 0 };
        if (bench_random_chance(random, 35))
            test->beta = (gemmux_scalar){ 0, 0 };
    }
}

static void draw_params(bench_case *test, const gemmux_kernel *kernel, const bench_recipe *recipe, bench_random *random)
{
    int64_t values[GEMMUX_MAX_PARAMS] = { 0 };

    for (int i = 0; i < bench_kernel_param_count(kernel) && !recipe->modest; i++) {
        const int64_t *choices = kernel->params[i]->values;
        int64_t count = 0;
        while (choices && choices[count])
            count++;
        if (count > 0 && bench_random_chance(random, 25))
            values[i] = choices[bench_random_between(random, 0, count - 1)];
    }
    if (recipe->param_value)
        values[recipe->param] = recipe->param_value;
    bench_params_format(kernel, values, test->params);
}

static bench_rerun draw_rerun(const bench_case *test, const gemmux_device *device, bench_random *random)
{
    const gemmux_problem *p = &test->problem;
    const int64_t lot = bench_random_between(random, 0, 9);

    if (device->kind != GEMMUX_DEVICE_CUDA)
        return BENCH_AGAIN;
    if (lot < 4 && device->sm >= 90)
        return BENCH_LATE_WRITER;
    if (lot < 7)
        return BENCH_REPLAY;
    return p->beta == GEMMUX_BETA_ZERO || p->c.type ? BENCH_BURST : BENCH_AGAIN;
}

bench_case bench_case_draw(const bench_tested_kernel *tested, const bench_recipe *recipe, bench_random *random)
{
    const gemmux_kernel *kernel = tested->info->kernel;
    bench_case test = { .problem = { .struct_size = sizeof(gemmux_problem), .device = kernel->device } };

    test.seed = bench_random_next(random);
    test.adapted = recipe->adapted;
    test.exact = kernel->operation == GEMMUX_OPERATION_GEMM && bench_random_chance(random, 60);
    test.problem.features = draw_features(kernel, recipe, random);
    if (kernel->struct_size >= GEMMUX_SIZE_THROUGH(gemmux_kernel, epilogue) && kernel->epilogue)
        test.problem.epilogue = gemmux_epilogue_id(kernel->epilogue);
    bench_draw_sizes(&test.problem, tested, recipe, random);
    if (test.problem.features & GEMMUX_FEATURE_FILL)
        test.problem.fill = (gemmux_fill)bench_random_between(random, GEMMUX_FILL_LOWER, GEMMUX_FILL_UPPER);
    if (test.problem.features & GEMMUX_FEATURE_MIRROR)
        test.problem.fill = GEMMUX_FILL_MIRRORED;
    if (test.problem.features & GEMMUX_FEATURE_GROUPED)
        bench_draw_groups(&test.problem, recipe->as_layer, random);
    draw_operands(&test.problem, kernel, recipe, random);
    if (test.problem.features & (GEMMUX_FEATURE_BLOCK_SCALES | GEMMUX_FEATURE_ZERO_POINTS))
        bench_draw_blocks(&test.problem, recipe->as_layer, random);
    if (test.problem.features & GEMMUX_FEATURE_NESTED)
        test.problem.features |= GEMMUX_FEATURE_ANY_STRIDES;
    draw_epilogue(&test.problem, random);
    if (test.problem.features & GEMMUX_FEATURE_GATE)
        test.gate = bench_draw_gate(&test.problem, recipe->as_layer, random);
    if (test.problem.features & GEMMUX_FEATURE_AUX)
        bench_draw_aux(&test.problem, recipe->as_layer, random);
    if (test.problem.features & GEMMUX_FEATURE_D_SUM)
        bench_draw_d_sum(&test.problem, recipe->as_layer, random);
    draw_scalars(&test, random);
    draw_params(&test, kernel, recipe, random);
    test.rerun = draw_rerun(&test, tested->device, random);
    return test;
}
