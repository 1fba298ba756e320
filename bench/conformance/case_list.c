#include "bench/conformance/case_list.h"

#include "bench/conformance/llm.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TRIES = 160, FEW_TRIES = 40, MANY_TRIES = 600, LARGEST_IMAGE = 128 << 20 };

typedef struct case_group {
    const char *name; /* of a feature, for the remark */
    int count, quick_count;
    bench_recipe recipe;
} case_group;

static const case_group groups[] = {
    { NULL, 10, 2, { .sizes = BENCH_TINY } },
    { NULL, 12, 2, { .sizes = BENCH_THIN } },
    { NULL, 12, 2, { .sizes = BENCH_DEEP } },
    { NULL, 2, 0, { .sizes = BENCH_DEEPEST } },
    { NULL, 6, 1, { .sizes = BENCH_GRID } },
    { NULL, 3, 1, { .sizes = BENCH_WAVE } },
    { NULL, 3, 0, { .sizes = BENCH_WAVES, .storage = BENCH_ALIGNED } },
    { NULL, 1, 0, { .sizes = BENCH_WAVES, .storage = BENCH_OUTPUT_UNALIGNED } },
    { NULL, 3, 1, { .sizes = BENCH_MANY_MATRICES, .features = GEMMUX_FEATURE_BATCH } },
    { NULL, 1, 0, { .sizes = BENCH_MOST_MATRICES, .features = GEMMUX_FEATURE_BATCH } },
    { NULL, 12, 1, { .storage = BENCH_ALIGNED } },
    { NULL, 8, 2, { .storage = BENCH_TIGHT } },
    { NULL, 6, 1, { .storage = BENCH_A_UNALIGNED } },
    { NULL, 6, 1, { .storage = BENCH_B_UNALIGNED } },
    { NULL, 10, 2, { .storage = BENCH_OUTPUT_UNALIGNED } },
    { NULL, 6, 1, { .storage = BENCH_ALL_UNALIGNED } },
    { "mixed inputs", 6, 1, { .features = GEMMUX_FEATURE_MIXED_INPUTS } },
    { "beta", 6, 1, { .features = GEMMUX_FEATURE_BETA } },
    { "separate C", 6, 1, { .features = GEMMUX_FEATURE_SEPARATE_C } },
    { "device scalars", 8, 1, { .features = GEMMUX_FEATURE_DEVICE_SCALARS } },
    { "empty k", 4, 1, { .features = GEMMUX_FEATURE_EMPTY_K } },
    { "batch", 8, 1, { .features = GEMMUX_FEATURE_BATCH } },
    { "batch modes", 6, 1, { .features = GEMMUX_FEATURE_BATCH_MODES } },
    { "pointer arrays", 6, 1, { .features = GEMMUX_FEATURE_POINTER_ARRAYS } },
    { "any strides", 10, 1, { .features = GEMMUX_FEATURE_ANY_STRIDES } },
    { "nested", 8, 1, { .features = GEMMUX_FEATURE_NESTED } },
    { "swizzled", 6, 1, { .features = GEMMUX_FEATURE_SWIZZLED } },
    { "conjugate", 6, 1, { .features = GEMMUX_FEATURE_CONJUGATE } },
    { "bias", 8, 1, { .features = GEMMUX_FEATURE_BIAS } },
    { "scales", 8, 1, { .features = GEMMUX_FEATURE_SCALES } },
    { "relu", 3, 1, { .features = GEMMUX_FEATURE_RELU } },
    { "gelu", 3, 1, { .features = GEMMUX_FEATURE_GELU_TANH } },
    { "gelu_erf", 3, 1, { .features = GEMMUX_FEATURE_GELU_ERF } },
    { "silu", 3, 1, { .features = GEMMUX_FEATURE_SILU } },
    { NULL, 16, 3, { .adapted = true } },
    { NULL, 4, 1, { .sizes = BENCH_GRID, .adapted = true } },
    { "fill", 16, 2, { .features = GEMMUX_FEATURE_FILL } },
    { NULL, 4, 1, { .sizes = BENCH_GRID, .features = GEMMUX_FEATURE_FILL } },
    { "mirror", 12, 2, { .features = GEMMUX_FEATURE_MIRROR } },
    { NULL, 8, 2, { .sizes = BENCH_GRID, .features = GEMMUX_FEATURE_MIRROR } },
    { "groups", 20, 2, { .features = GEMMUX_FEATURE_GROUPED } },
    { NULL, 8, 1, { .sizes = BENCH_THIN, .features = GEMMUX_FEATURE_GROUPED } },
    { NULL, 2, 0, { .sizes = BENCH_GRID, .features = GEMMUX_FEATURE_GROUPED } },
    { "gather", 10, 1, { .features = GEMMUX_FEATURE_GATHER } },
    { NULL, 6, 1, { .features = GEMMUX_FEATURE_GATHER | GEMMUX_FEATURE_SCALES } },
    { NULL, 6, 1, { .features = GEMMUX_FEATURE_GATHER | GEMMUX_FEATURE_BLOCK_SCALES } },
    { "block scales", 16, 2, { .features = GEMMUX_FEATURE_BLOCK_SCALES } },
    { NULL, 16, 2, { .sizes = BENCH_THIN, .features = GEMMUX_FEATURE_BLOCK_SCALES } },
    { NULL, 3, 0, { .sizes = BENCH_DEEP, .features = GEMMUX_FEATURE_BLOCK_SCALES } },
    { "zero points", 10, 1, { .features = GEMMUX_FEATURE_BLOCK_SCALES | GEMMUX_FEATURE_ZERO_POINTS } },
    { "mixed i8", 4, 1, { .features = GEMMUX_FEATURE_MIXED_I8 } },
    { NULL, 4, 1, { .features = GEMMUX_FEATURE_BLOCK_SCALES, .adapted = true } },
    { NULL, 2, 0, { .features = GEMMUX_FEATURE_BLOCK_SCALES | GEMMUX_FEATURE_ZERO_POINTS, .adapted = true } },
    { "gate", 8, 1, { .features = GEMMUX_FEATURE_GATE } },
    { NULL, 12, 2, { .features = GEMMUX_FEATURE_GATE | GEMMUX_FEATURE_SILU } },
    { NULL, 8, 1, { .sizes = BENCH_THIN, .features = GEMMUX_FEATURE_GATE | GEMMUX_FEATURE_SILU } },
    { NULL, 4, 1, { .features = GEMMUX_FEATURE_GATE | GEMMUX_FEATURE_GELU_TANH } },
    { NULL, 6, 1, { .features = GEMMUX_FEATURE_GATE | GEMMUX_FEATURE_GATHER | GEMMUX_FEATURE_SCALES } },
    { NULL, 6, 1, { .features = GEMMUX_FEATURE_GATE | GEMMUX_FEATURE_BLOCK_SCALES | GEMMUX_FEATURE_ZERO_POINTS } },
    { NULL, 4, 1, { .features = GEMMUX_FEATURE_GATE, .adapted = true } },
    { NULL, 12, 1, { .features = GEMMUX_FEATURE_AUX } },
    { "aux", 12, 2, { .features = GEMMUX_FEATURE_AUX | GEMMUX_FEATURE_GELU_TANH } },
    { NULL, 8, 1, { .features = GEMMUX_FEATURE_AUX | GEMMUX_FEATURE_GELU_ERF } },
    { NULL, 12, 2, { .features = GEMMUX_FEATURE_AUX | GEMMUX_FEATURE_SILU } },
    { NULL, 6, 1, { .sizes = BENCH_THIN, .features = GEMMUX_FEATURE_AUX | GEMMUX_FEATURE_RELU } },
    { NULL, 2, 0, { .sizes = BENCH_GRID, .features = GEMMUX_FEATURE_AUX } },
    { NULL, 6, 1, { .features = GEMMUX_FEATURE_AUX | GEMMUX_FEATURE_GATE | GEMMUX_FEATURE_SILU } },
    { NULL, 6, 1, { .features = GEMMUX_FEATURE_AUX | GEMMUX_FEATURE_GATHER } },
    { NULL, 6, 1, { .features = GEMMUX_FEATURE_AUX, .adapted = true } },
    { "sums", 12, 2, { .features = GEMMUX_FEATURE_D_SUM } },
    { NULL, 4, 1, { .sizes = BENCH_DEEP, .features = GEMMUX_FEATURE_D_SUM } },
    { NULL, 2, 0, { .sizes = BENCH_GRID, .features = GEMMUX_FEATURE_D_SUM } },
    { NULL, 6, 1, { .features = GEMMUX_FEATURE_D_SUM | GEMMUX_FEATURE_AUX | GEMMUX_FEATURE_GELU_TANH } },
    { NULL, 8, 1, { .features = GEMMUX_FEATURE_D_SUM | GEMMUX_FEATURE_GATHER } },
    { NULL, 4, 1, { .features = GEMMUX_FEATURE_D_SUM, .adapted = true } },
};

/* Each of these epilogues comes by itself on aligned operands, in a small grid and in a long run of tiles. */
static const struct {
    uint64_t features;
    int long_runs;
} epilogues[] = {
    { 0, 1 },
    { GEMMUX_FEATURE_BETA, 2 },
    { GEMMUX_FEATURE_SEPARATE_C, 1 },
    { GEMMUX_FEATURE_BIAS, 2 },
    { GEMMUX_FEATURE_SCALES, 1 },
    { GEMMUX_FEATURE_RELU, 1 },
    { GEMMUX_FEATURE_GELU_TANH, 1 },
    { GEMMUX_FEATURE_GELU_ERF, 1 },
    { GEMMUX_FEATURE_SILU, 1 },
    { GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_GELU_TANH, 1 },
    { GEMMUX_FEATURE_AUX | GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_GELU_TANH, 2 },
    { GEMMUX_FEATURE_AUX | GEMMUX_FEATURE_D_SUM | GEMMUX_FEATURE_SILU, 2 },
};

/* Each value of each param meets each of these. */
static const case_group param_groups[] = {
    { NULL, 2, 0, { .sizes = BENCH_EDGES } },
    { NULL, 2, 1, { .sizes = BENCH_DEEP } },
    { NULL, 1, 0, { .sizes = BENCH_GRID } },
    { NULL, 1, 0, { .sizes = BENCH_WAVE } },
};

typedef struct generator {
    bench_case_list *list;
    const bench_tested_kernel *tested;
    bench_random random;
    bool quick, out_of_memory;
    struct {
        gemmux_type in, out;
    } pairs[GEMMUX_TYPES * GEMMUX_TYPES]; /* that the kernel has taken */
    int pair_count;
    char refusal[BENCH_MESSAGE_SIZE];
} generator;

/* A kernel that fails to prepare has taken the case, and will fail it. A vendor's library may just be absent. */
static bool is_taken(generator *g, bench_case *test)
{
    bench_routine routine;
    const gemmux_status status = bench_case_plan(test, g->tested, &routine);

    test->workspace_size = routine.workspace_size;
    bench_routine_destroy(&routine);
    if (status != GEMMUX_OK && status != GEMMUX_ERROR_ARGUMENT && !*g->refusal)
        snprintf(g->refusal, sizeof g->refusal, "%s", bench_error());
    if (status == GEMMUX_ERROR_UNSUPPORTED || status == GEMMUX_ERROR_ARGUMENT)
        return false;
    return status == GEMMUX_OK || !(g->tested->info->kernel->flags & GEMMUX_KERNEL_VENDOR);
}

/* Now and then a case gets less workspace than it would like, so that the kernel or the adapter has to make do. */
static void limit_workspace(generator *g, bench_case *test)
{
    bench_case limited = *test;

    limited.workspace_limit = test->adapted ? test->workspace_size / 2 : GEMMUX_NO_WORKSPACE;
    if (test->workspace_size && bench_random_chance(&g->random, test->adapted ? 40 : 10) && is_taken(g, &limited))
        *test = limited;
}

static void append(generator *g, const bench_case *test)
{
    bench_case_list *list = g->list;

    if ((list->count & (list->count - 1)) == 0) {
        bench_case *cases = realloc(list->cases, (2 * (size_t)list->count + 1) * sizeof *cases);
        g->out_of_memory |= !cases;
        if (!cases)
            return;
        list->cases = cases;
    }
    list->cases[list->count++] = *test;
}

static bool add_case(generator *g, bench_recipe recipe, int tries)
{
    const bool draws_types = recipe.in == GEMMUX_NO_TYPE;

    for (int i = 0; i < tries; i++) {
        if (draws_types) {
            const int64_t pair = bench_random_between(&g->random, 0, g->pair_count - 1);
            recipe.in = g->pairs[pair].in;
            recipe.out = g->pairs[pair].out;
        }
        if (gemmux_type_is_complex(recipe.out) ? recipe.features & bench_activation_features()
                                               : recipe.features & GEMMUX_FEATURE_CONJUGATE)
            continue;
        recipe.modest = i >= tries / 2;
        /* A layer can add features, such as block scales, so a `usual` recipe tries plain products first. */
        recipe.as_layer = bench_knows_layers(g->tested->info->kernel) && bench_suits_layer(&recipe) &&
                          (recipe.modest || !recipe.usual) && bench_random_chance(&g->random, 50);
        if (gemmux_type_size(recipe.in) == 0 && recipe.sizes >= BENCH_DEEPEST && !recipe.as_layer)
            continue;
        bench_case test = bench_case_draw(g->tested, &recipe, &g->random), direct = test;
        direct.adapted = false;
        bench_image image;
        bench_image_lay_out(&image, &test);
        if (image.operands.size <= LARGEST_IMAGE && is_taken(g, &test) && !(test.adapted && is_taken(g, &direct))) {
            limit_workspace(g, &test);
            append(g, &test);
            return true;
        }
    }
    return false;
}

/* Returns how many of them the kernel took. */
static int add_group(generator *g, const case_group *t)
{
    const int count = g->quick ? t->quick_count : t->count;
    int added = 0;

    while (added < count && add_case(g, t->recipe, t->name ? MANY_TRIES : TRIES))
        added++;
    return added;
}

static void remark_untested(generator *g, const char *name, int64_t value)
{
    char *remark = g->list->remark;
    const size_t used = strlen(remark), room = sizeof g->list->remark - used;

    if (value)
        snprintf(remark + used, room, "%s%s=%" PRId64, used ? ", " : "", name, value);
    else
        snprintf(remark + used, room, "%s%s", used ? ", " : "", name);
}

/* One case for each pair of types that the kernel takes, equal types first. */
static void add_types(generator *g)
{
    const gemmux_kernel *kernel = g->tested->info->kernel;
    uint64_t taken = 0;

    for (int i = 0; i < GEMMUX_TYPES * GEMMUX_TYPES; i++) {
        const gemmux_type in = i % GEMMUX_TYPES, out = (in + i / GEMMUX_TYPES) % GEMMUX_TYPES;
        const uint64_t both = GEMMUX_FEATURE_TYPE(in) | GEMMUX_FEATURE_TYPE(out);

        if (!in || gemmux_type_size(out) == 0 || (both & ~kernel->features) ||
            gemmux_type_is_complex(in) != gemmux_type_is_complex(out) ||
            (kernel->operation == GEMMUX_OPERATION_COPY && gemmux_type_real(in) != gemmux_type_real(out)))
            continue;
        if (add_case(g, (bench_recipe){ .in = in, .out = out }, FEW_TRIES) ||
            add_case(g, (bench_recipe){ .in = in, .out = out, .sizes = BENCH_THIN }, FEW_TRIES) ||
            add_case(
                g,
                (bench_recipe){ .in = in, .out = out, .sizes = BENCH_MANY_MATRICES, .features = GEMMUX_FEATURE_BATCH },
                kernel->features & GEMMUX_FEATURE_BATCH ? FEW_TRIES : 0)) {
            g->pairs[g->pair_count].in = in;
            g->pairs[g->pair_count++].out = out;
            taken |= both;
        }
    }
    for (gemmux_type type = GEMMUX_FIRST_TYPE; type < GEMMUX_TYPES; type++)
        if (kernel->features & ~taken & GEMMUX_FEATURE_TYPE(type))
            remark_untested(g, gemmux_type_name(type), 0);
}

/* A kernel is often compiled anew for each transposition and pair of types, so all of those meet if they are few. */
static void add_transpositions(generator *g)
{
    enum { FEW_PAIRS = 24, CASES_EACH = 12 };
    const int pairs = g->pair_count <= FEW_PAIRS ? g->pair_count : 1;
    const bool conjugates = g->tested->info->kernel->features & GEMMUX_FEATURE_CONJUGATE;

    for (unsigned ops = 0; ops < (conjugates ? 16 : 4); ops++) {
        for (int pair = 0; pair < pairs; pair++) {
            case_group t = { NULL, ops < 4 ? CASES_EACH / pairs + 1 : 1, ops < 4 || pair == 0, { .fixes_ops = true } };
            t.recipe.transposed = ops % 4;
            t.recipe.conjugated = ops / 4;
            t.recipe.features = ops < 4 ? 0 : GEMMUX_FEATURE_CONJUGATE;
            t.recipe.in = pairs > 1 ? g->pairs[pair].in : GEMMUX_NO_TYPE;
            t.recipe.out = pairs > 1 ? g->pairs[pair].out : GEMMUX_NO_TYPE;
            add_group(g, &t);
        }
    }
}

static void add_params(generator *g)
{
    const gemmux_kernel *kernel = g->tested->info->kernel;

    for (int param = 0; param < bench_kernel_param_count(kernel); param++) {
        for (const int64_t *value = kernel->params[param]->values; value && *value; value++) {
            bench_recipe recipe = { .sizes = BENCH_DEEPEST, .param = param, .param_value = *value };
            int added = 0;

            for (size_t i = 0; i < sizeof param_groups / sizeof *param_groups; i++) {
                case_group t = param_groups[i];
                t.recipe.param = param;
                t.recipe.param_value = *value;
                added += add_group(g, &t);
            }
            if (added == 0 && !add_case(g, recipe, TRIES))
                remark_untested(g, kernel->params[param]->name, *value);
        }
    }
}

static void add_groups(generator *g)
{
    const gemmux_kernel *kernel = g->tested->info->kernel;

    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++) {
        const case_group *t = &groups[i];
        if ((t->recipe.features & ~kernel->features && !t->recipe.adapted) ||
            (t->recipe.adapted && kernel->operation != GEMMUX_OPERATION_GEMM))
            continue;
        if (add_group(g, t) == 0 && t->name)
            remark_untested(g, t->name, 0);
    }
}

static void add_epilogues(generator *g)
{
    const gemmux_kernel *kernel = g->tested->info->kernel;

    for (size_t i = 0; i < sizeof epilogues / sizeof *epilogues && kernel->operation == GEMMUX_OPERATION_GEMM; i++) {
        bench_recipe recipe = { BENCH_GRID, BENCH_ALIGNED, epilogues[i].features, .usual = true };
        if (recipe.features & ~kernel->features)
            continue;
        add_group(g, &(case_group){ NULL, 2, 0, recipe });
        recipe.sizes = BENCH_MANY_WAVES;
        add_group(g, &(case_group){ NULL, epilogues[i].long_runs, 0, recipe });
    }
}

static int64_t elements_of(const bench_case *test)
{
    const gemmux_problem *p = &test->problem;
    return ((p->m + p->n) * p->k + p->m * p->n) * gemmux_problem_batches(p);
}

static int compare_cases(const void *first, const void *second)
{
    const bench_case *x = first, *y = second;

    if (elements_of(x) != elements_of(y))
        return elements_of(x) < elements_of(y) ? -1 : 1;
    return (x->seed > y->seed) - (x->seed < y->seed);
}

bool bench_case_list_create(bench_case_list *list, const bench_tested_kernel *tested, uint64_t seed, bool quick)
{
    generator g = { .list = list, .tested = tested, .random = { seed }, .quick = quick };

    *list = (bench_case_list){ 0 };
    for (const char *letter = tested->info->name; *letter; letter++)
        g.random.state = bench_random_next(&g.random) + (unsigned char)*letter;
    if (tested->info->kernel->operation > GEMMUX_OPERATION_COPY) {
        snprintf(list->remark, sizeof list->remark, "only products and copies have cases");
        return true;
    }
    add_types(&g);
    if (g.pair_count > 0) {
        add_transpositions(&g);
        add_groups(&g);
        add_epilogues(&g);
        add_params(&g);
    } else {
        snprintf(list->remark, sizeof list->remark, "%s", *g.refusal ? g.refusal : "it claims no usable type");
    }
    if (list->count > 0)
        qsort(list->cases, (size_t)list->count, sizeof *list->cases, compare_cases);
    return !g.out_of_memory || bench_fail("out of host memory");
}
