/* A race in a kernel shows as other bits now and then, or to a race checker. So each kernel gets a few small cases that
 * use all its ways of sharing work: several tiles for each block, clusters, and splits of k.
 * GEMMUX_TEST_KERNELS narrows the kernels to a list of patterns. */
#include "bench/conformance/llm.h"
#include "bench/conformance/verify.h"
#include "bench/support/gpu.h"
#include "core/device/driver.h"
#include "tests/dispatcher/support/fixtures.h"
#include "tests/dispatcher/support/ledger.h"
#include "tests/support/compare.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { TRIES = 2000, LARGEST_IMAGE = 48 << 20, GPU_REPEATS = 1000, CPU_REPEATS = 2, SM_OF_ALL_KERNELS = 90 };

/* A race checker is thousands of times slower than a GPU. So for its sake the library is told that the GPU has only a
 * few processors, which a few tiles are then enough to fill several times over. */
enum { FEW_PROCESSORS = 8 };

/* A kernel gets those whose param and `needed` feature it has, with as many of the other features as it can. */
static const struct {
    bench_size_class sizes, sizes_for_few;
    uint64_t features;
    const char *param;
    int64_t value;
    uint64_t needed;
} groups[] = {
    { BENCH_WAVES, BENCH_MANY_WAVES, GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BIAS, NULL, 0, 0 },
    { BENCH_DEEP, BENCH_DEEP, 0, "split_k", 2, 0 },
    { BENCH_DEEP, BENCH_EDGES, GEMMUX_FEATURE_BETA, "cluster_k", 2, 0 },
    { BENCH_THIN, BENCH_THIN, 0, "cluster_k", 3, 0 },
    { BENCH_DEEP, BENCH_EDGES, GEMMUX_FEATURE_BETA, "warps_k", 4, 0 },
    { BENCH_GRID, BENCH_DEEP, 0, "cluster_m", 2, 0 },
    { BENCH_GRID, BENCH_EDGES, GEMMUX_FEATURE_GATHER | GEMMUX_FEATURE_GATE | GEMMUX_FEATURE_BIAS, "blocks", 2, 0 },
    { BENCH_GRID, BENCH_EDGES, 0, "blocks", 2, GEMMUX_FEATURE_GROUPED },
    { BENCH_GRID, BENCH_EDGES, GEMMUX_FEATURE_SILU, "blocks", 2, GEMMUX_FEATURE_AUX },
    { BENCH_GRID, BENCH_EDGES, GEMMUX_FEATURE_SILU | GEMMUX_FEATURE_GATE, "blocks", 2, GEMMUX_FEATURE_AUX },
    { BENCH_GRID, BENCH_EDGES, GEMMUX_FEATURE_AUX, "blocks", 2, GEMMUX_FEATURE_D_SUM },
    { BENCH_GRID, BENCH_EDGES, 0, "blocks", 2, GEMMUX_FEATURE_MIRROR },
};

static gemmux_type draw_type(const gemmux_kernel *kernel, bench_random *random)
{
    for (;;) {
        const gemmux_type type = (gemmux_type)bench_random_between(random, GEMMUX_FIRST_TYPE, GEMMUX_TYPES - 1);
        if (kernel->features & GEMMUX_FEATURE_TYPE(type) && type != GEMMUX_E8M0)
            return type;
    }
}

static bool has_few_processors(const bench_tested_kernel *tested)
{
    return tested->device->kind == GEMMUX_DEVICE_CUDA && tested->device->processors == FEW_PROCESSORS;
}

/* Late tries are for a kernel that takes only batches of small matrices. */
static bench_recipe draw_recipe(const bench_tested_kernel *tested, int group, int tries, bench_random *random)
{
    const gemmux_kernel *kernel = tested->info->kernel;
    const bool is_copy = kernel->operation == GEMMUX_OPERATION_COPY;
    bench_recipe recipe = { has_few_processors(tested) ? groups[group].sizes_for_few : groups[group].sizes,
                            BENCH_ALIGNED,
                            is_copy ? 0 : (groups[group].features | groups[group].needed) & kernel->features,
                            .in = draw_type(kernel, random),
                            .usual = true,
                            .modest = true };

    recipe.out = bench_random_chance(random, 50) ? recipe.in : draw_type(kernel, random);
    if (is_copy && (gemmux_type_real(recipe.out) != gemmux_type_real(recipe.in) ||
                    gemmux_type_is_complex(recipe.out) != gemmux_type_is_complex(recipe.in)))
        recipe.out = recipe.in;
    if (groups[group].param) {
        recipe.param = bench_kernel_find_param(kernel, groups[group].param);
        recipe.param_value = groups[group].value;
    }
    recipe.as_layer = bench_knows_layers(kernel) && bench_suits_layer(&recipe) && tries % 4 != 3;
    if (tries > TRIES / 2) {
        recipe.as_layer = false;
        recipe.sizes = BENCH_MANY_MATRICES;
        recipe.features = GEMMUX_FEATURE_BATCH;
    }
    return recipe;
}

static bool find_case(const bench_tested_kernel *tested, int group, bench_case *test, bench_routine *routine)
{
    bench_random random = { (uint64_t)group };
    bench_image image;

    for (const char *letter = tested->info->name; *letter; letter++)
        random.state = bench_random_next(&random) + (unsigned char)*letter;
    for (int tries = 0; tries < TRIES; tries++) {
        const bench_recipe recipe = draw_recipe(tested, group, tries, &random);
        if (gemmux_type_size(recipe.out) == 0 || (gemmux_type_size(recipe.in) == 0 && !recipe.as_layer))
            continue;
        *test = bench_case_draw(tested, &recipe, &random);
        if (gemmux_type_real(recipe.in) == GEMMUX_F32 && test->problem.b.type && tries % 2)
            test->problem.math = GEMMUX_MATH_SPLIT;
        /* The count of clusters that fit is the driver's, which would give each a single tile. */
        if (has_few_processors(tested) && !*test->params &&
            bench_kernel_find_param(tested->info->kernel, "cluster_n") >= 0)
            snprintf(test->params, sizeof test->params, "cluster_m=1,cluster_n=1");
        bench_image_lay_out(&image, test);
        if (!test->exact && image.operands.size <= LARGEST_IMAGE && bench_case_plan(test, tested, routine) == GEMMUX_OK)
            return true;
    }
    return false;
}

typedef struct bed {
    gemmux_device device;
    void *stream;
    int repeats;
    bench_buffer live, before, first, workspace, mark;
} bed;

/* Each repeat starts from the D of the case, and finds in the workspace what the last one left. */
static bool repeats_agree(bed *b, const bench_image *image, const bench_routine *routine, const gemmux_args *args)
{
    const gemmux_device_kind device = b->device.kind;
    const int64_t begin = image->operands.places[GEMMUX_D].begin;
    const size_t size = (size_t)(image->operands.places[GEMMUX_D].end - begin);
    char *d = b->live.data + begin, differs = 0;

    test_require(bench_memory_copy(device, b->first.data, d, size, b->stream) &&
                 bench_memory_fill(device, b->mark.data, 0, 1, b->stream));
    for (int i = 0; i < b->repeats; i++) {
        test_require(bench_memory_copy(device, d, b->before.data + begin, size, b->stream) &&
                     bench_routine_run(routine, args));
        test_mark_difference(device, d, b->first.data, size, b->mark.data, b->stream);
    }
    test_require(bench_buffer_read(&b->mark, 0, &differs, 1, b->stream));
    return !differs || bench_fail("a repeat gave other bits");
}

static bool is_right_every_time(bed *b, const bench_case *test, const bench_routine *routine)
{
    bench_image image;
    bench_values values;

    bench_image_lay_out(&image, test);
    char *before = bench_allocate(image.operands.size, 2), *after = before + image.operands.size;
    test_require(before && bench_values_create(&values, &image, before, false) &&
                 bench_buffer_reserve(&b->workspace, b->device.kind, routine->workspace_size));
    gemmux_args args = bench_operands_bind(&image.operands, before, b->live.data);
    args.workspace = b->workspace.data;
    args.workspace_size = routine->workspace_size;
    args.stream = b->stream;
    test_require(bench_buffer_write(&b->before, 0, before, image.operands.size, b->stream) &&
                 bench_memory_copy(b->device.kind, b->live.data, b->before.data, image.operands.size, b->stream));
    const bool right = bench_routine_run(routine, &args) &&
                       bench_buffer_read(&b->live, 0, after, image.operands.size, b->stream) &&
                       bench_verify(&image, &values, before, after) && repeats_agree(b, &image, routine, &args);
    bench_values_destroy(&values);
    free(before);
    return right;
}

/* Returns the count of cases, which is 0 for a kernel that this device cannot run. */
static int try_kernel(bed *b, const gemmux_kernel_info *info, int *faults)
{
    const bench_tested_kernel tested = { info, NULL, &b->device };
    char description[BENCH_MESSAGE_SIZE];
    int cases = 0;

    for (int group = 0; group < TEST_COUNT(groups); group++) {
        bench_case test;
        bench_routine routine;
        if (groups[group].needed & ~info->kernel->features ||
            (groups[group].param && bench_kernel_find_param(info->kernel, groups[group].param) < 0))
            continue;
        if (!find_case(&tested, group, &test, &routine)) {
            printf("%s takes no case with %s\n", info->name, groups[group].param ? groups[group].param : "many tiles");
            continue;
        }
        bench_case_describe(&test, description, sizeof description);
        if (has_few_processors(&tested)) /* so that a checker's log shows which case it was at */
            fprintf(stderr, "%s: %s", info->name, description);
        if (!is_right_every_time(b, &test, &routine)) {
            fprintf(stderr, "%s: %s\n%s", info->name, bench_error(), description);
            ++*faults;
        }
        bench_routine_destroy(&routine);
        cases++;
    }
    return cases;
}

static void try_kernels(gemmux_device_kind device, int repeats)
{
    bed b = { .device.struct_size = sizeof b.device, .repeats = repeats };
    const gemmux_kernel_info *info;
    int kernels = 0, cases = 0, faults = 0;

    test_require(device == GEMMUX_DEVICE_CPU || (bench_gpu_open() && bench_stream_create(&b.stream)));
    test_require(bench_buffer_create(&b.live, device, LARGEST_IMAGE) && bench_buffer_create(&b.mark, device, 1) &&
                 bench_buffer_create(&b.before, device, LARGEST_IMAGE) &&
                 bench_buffer_create(&b.first, device, LARGEST_IMAGE));
    assert_ok(gemmux_device_describe(device, 0, &b.device));
    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++) {
        if (info->kernel->device != device || info->kernel->operation > GEMMUX_OPERATION_COPY ||
            !bench_kernel_is_selected(info, getenv("GEMMUX_TEST_KERNELS")))
            continue;
        const int added = try_kernel(&b, info, &faults);
        faults += added == 0 && b.device.sm == SM_OF_ALL_KERNELS;
        kernels += added > 0;
        cases += added;
    }
    printf("%d cases of %d kernels, each repeated %d times\n", cases, kernels, repeats);
    ck_assert_msg(cases > 0 && faults == 0, "%d faults in %d cases", faults, cases);
}

static atomic_bool is_over;

/* Keeps another stream busy with products that take a part of the GPU, now its tensor cores and now the others. */
static void *compete(void *unused)
{
    enum { CALLS_IN_FLIGHT = 64 };
    static const ledger_shape shapes[] = { { GEMMUX_BF16, GEMMUX_F32, 768, 512, 2048, 1, GEMMUX_DEVICE_CUDA },
                                           { GEMMUX_F32, GEMMUX_F32, 320, 256, 512, 1, GEMMUX_DEVICE_CUDA } };
    ledger books[2];
    void *stream = NULL;
    bool ok = bench_gpu_open() && bench_stream_create(&stream) && ledger_create(&books[0], &shapes[0], 1, stream) &&
              ledger_create(&books[1], &shapes[1], 1, stream);

    for (int call = 1; ok && !is_over; call++)
        ok = ledger_call(&books[call % 2]) && (call % CALLS_IN_FLIGHT != 0 || bench_stream_wait(stream));
    return ok && ledger_settle(&books[0]) && ledger_settle(&books[1]) ? unused : strdup(bench_error());
}

START_TEST(bits_are_the_same_beside_a_competing_stream)
{
    pthread_t competitor;
    void *failure = NULL;

    ck_assert(pthread_create(&competitor, NULL, compete, NULL) == 0);
    try_kernels(GEMMUX_DEVICE_CUDA, GPU_REPEATS);
    is_over = true;
    pthread_join(competitor, &failure);
    ck_assert_msg(!failure, "the competing stream: %s", (char *)failure);
}
END_TEST

START_TEST(bits_are_the_same_on_the_cpu)
{
    try_kernels(GEMMUX_DEVICE_CPU, CPU_REPEATS);
}
END_TEST

static int (*real_attribute)(int *value, int attribute, int device);

static int attribute_of_small_gpu(int *value, int attribute, int device)
{
    enum { PROCESSOR_COUNT = 16 };
    const int result = real_attribute(value, attribute, device);
    if (attribute == PROCESSOR_COUNT)
        *value = FEW_PROCESSORS;
    return result;
}

/* This is what make/sanitize-gpu gives the race checkers. */
START_TEST(each_case_is_right_alone)
{
    assert_ok(gemmux_driver_start());
    real_attribute = gemmux_cuda.device_attribute;
    gemmux_cuda.device_attribute = attribute_of_small_gpu;
    try_kernels(GEMMUX_DEVICE_CUDA, 0);
}
END_TEST

Suite *repeats_suite(void)
{
    Suite *suite = suite_create("repeats");
    tcase_add_test(test_case(suite, "cpu"), bits_are_the_same_on_the_cpu);
    test_add_gpu(test_case(suite, "once"), each_case_is_right_alone);
    test_add_gpu(test_case(suite, "often"), bits_are_the_same_beside_a_competing_stream);
    return suite;
}
