/* What the skinny kernels offer, which needs no GPU. `gemmux check` judges their results. */
#include "tests/support/support.h"

#include <gemmux/inspect.h>

#include <math.h>

static const gemmux_kernel *find_kernel(const char *name)
{
    const gemmux_kernel_info *info = NULL;
    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++)
        if (strcmp(info->name, name) == 0)
            return info->kernel;
    return NULL;
}

typedef struct request {
    int32_t sm;
    gemmux_type in;
    const char *trans;
    int64_t m, n, k;
    int64_t params[GEMMUX_MAX_PARAMS]; /* in the order of the kernel's own list */
} request;

static gemmux_operand operand(gemmux_type type, bool transposed, int64_t rows, int64_t columns)
{
    return (gemmux_operand){
        .type = type, .align = 16, .row_stride = transposed ? columns : 1, .col_stride = transposed ? 1 : rows
    };
}

static gemmux_device typical(int32_t sm)
{
    gemmux_device device = { .struct_size = sizeof device };
    ck_assert_int_eq(gemmux_device_typical(sm, &device), GEMMUX_OK);
    return device;
}

static gemmux_problem problem_of(const request *r)
{
    return (gemmux_problem){
        .struct_size = sizeof(gemmux_problem),
        .device = GEMMUX_DEVICE_CUDA,
        .m = r->m,
        .n = r->n,
        .k = r->k,
        .batch = { 1, 1, 1 },
        .a = operand(r->in, r->trans[0] == 'T', r->m, r->k),
        .b = operand(r->in, r->trans[1] == 'T', r->k, r->n),
        .d = operand(r->in == GEMMUX_F64 ? GEMMUX_F64 : GEMMUX_F32, false, r->m, r->n),
    };
}

static const char *ask_kernel(const char *name, const request *r, uint64_t workspace_limit, gemmux_offer *offer)
{
    const gemmux_kernel *kernel = find_kernel(name);
    const gemmux_device device = typical(r->sm);
    const gemmux_problem problem = problem_of(r);
    gemmux_query query = { sizeof query, &problem, &device, .workspace_limit = workspace_limit };

    memcpy(query.params, r->params, sizeof query.params);
    *offer = (gemmux_offer){ .struct_size = sizeof *offer };
    return kernel->supports(kernel, &query, offer);
}

/* Asks the kernel that streams the longer side. */
static const char *ask(const request *r, uint64_t workspace_limit, gemmux_offer *offer)
{
    return ask_kernel(r->m >= r->n ? "skinny/few_columns" : "skinny/few_rows", r, workspace_limit, offer);
}

typedef struct refusal {
    const char *name, *blames;
    request request;
} refusal;

static const refusal refused[] = {
    { "Turing", "SM 80", { 75, GEMMUX_F16, "TN", 4096, 8, 4096, { 0 } } },
    { "97 columns of bf16", "short side", { 90, GEMMUX_BF16, "TN", 4096, 97, 4096, { 0 } } },
    { "33 rows of f32", "short side", { 90, GEMMUX_F32, "TN", 33, 4096, 4096, { 0 } } },
    { "33 unaligned rows of f32", "short side", { 90, GEMMUX_F32, "TN", 33, 4096, 4095, { 0 } } },
    { "1025 unaligned columns", "1024", { 90, GEMMUX_F16, "TN", 4096, 1025, 4095, { 0 } } },
    { "FP8 tokens along n", "along k", { 90, GEMMUX_E4M3, "TT", 4096, 16, 4096, { 0 } } },
    { "k past 2^30", "2^30", { 90, GEMMUX_F16, "TN", 16, 8, (INT64_C(1) << 30) + 8, { 0 } } },
    { "tile of 24", "tile", { 90, GEMMUX_F16, "TN", 4096, 8, 4096, { 24 } } },
    { "negative warps_k", "warps_k", { 90, GEMMUX_F16, "TN", 4096, 8, 4096, { 0, -1 } } },
    { "one stage", "stages", { 90, GEMMUX_F16, "TN", 4096, 8, 4096, { 0, 0, 1 } } },
    { "cluster on Ampere", "cluster_k", { 80, GEMMUX_F16, "TN", 4096, 8, 4096, { 0, 0, 0, 2 } } },
    { "split_k past 32 bits", "split_k", { 90, GEMMUX_F16, "TN", 4096, 8, 4096, { 0, 0, 0, 0, INT64_C(1) << 32 } } },
    { "32 warps", "params", { 90, GEMMUX_F16, "TN", 4096, 8, 4096, { 64, 8 } } },
    { "tile below the short side", "params", { 90, GEMMUX_F16, "TN", 4096, 32, 4096, { 16 } } },
    { "ring too large for Ada", "params", { 89, GEMMUX_F16, "TN", 4096, 8, 4096, { 256, 1, 4 } } },
};

START_TEST(a_refusal_names_its_cause)
{
    gemmux_offer offer;
    const char *why = ask(&refused[_i].request, UINT64_MAX, &offer);
    ck_assert_msg(why, "%s: accepted", refused[_i].name);
    test_assert_contains(refused[_i].name, why, refused[_i].blames);
}
END_TEST

static const refusal refused_by_direct[] = {
    { "Turing", "SM 80", { 75, GEMMUX_F32, "NN", 8, 8, 8, { 0 } } },
    { "a large product", "2^27", { 90, GEMMUX_F32, "NN", 1024, 1024, 1024, { 0 } } },
    { "two columns to a thread", "params", { 90, GEMMUX_F32, "NN", 8, 8, 8, { 2 } } },
    { "three lanes", "params", { 90, GEMMUX_F32, "NN", 8, 8, 8, { 0, 3 } } },
    { "a negative group", "params", { 90, GEMMUX_F32, "NN", 8, 8, 8, { 0, 0, -8 } } },
    { "a team larger than a block", "params", { 90, GEMMUX_F32, "NN", 8, 8, 8, { 0, 64, 32 } } },
};

START_TEST(a_refusal_of_direct_names_its_cause)
{
    gemmux_offer offer;
    const char *why = ask_kernel("skinny/direct", &refused_by_direct[_i].request, 0, &offer);
    ck_assert_msg(why, "%s: accepted", refused_by_direct[_i].name);
    test_assert_contains(refused_by_direct[_i].name, why, refused_by_direct[_i].blames);
}
END_TEST

static const refusal refused_by_gemv[] = {
    { "Turing", "SM 80", { 75, GEMMUX_F16, "TN", 4096, 8, 4096, { 0 } } },
    { "17 columns", "short side", { 90, GEMMUX_BF16, "TN", 4096, 17, 4096, { 0 } } },
    { "5 columns of f32, which TF32 would round", "short side", { 90, GEMMUX_F32, "TN", 4096, 5, 4096, { 0 } } },
    { "FP8 weights along m", "along k", { 90, GEMMUX_E4M3, "NN", 4096, 8, 4096, { 0 } } },
    { "tokens along n", "both", { 90, GEMMUX_F16, "TT", 4096, 8, 4096, { 0 } } },
    { "an odd k", "16 bytes", { 90, GEMMUX_F16, "TN", 4096, 8, 4095, { 0 } } },
    { "an odd m", "16 bytes", { 90, GEMMUX_F16, "NN", 4095, 8, 4096, { 0 } } },
    { "k past 2^28", "2^28", { 90, GEMMUX_F32, "TN", 16, 2, (INT64_C(1) << 28) + 4, { 0 } } },
    { "more tiles than a grid has", "too long", { 90, GEMMUX_F16, "TN", INT64_C(1) << 27, 2, 64, { 0 } } },
    { "a negative tile", "tile", { 90, GEMMUX_F16, "TN", 4096, 8, 4096, { -16 } } },
    { "a tile that splits a unit", "params", { 90, GEMMUX_F16, "NN", 4096, 8, 4096, { 12 } } },
    { "17 warps along k", "warps_k", { 90, GEMMUX_F16, "TN", 4096, 8, 4096, { 0, 17 } } },
    { "32 warps", "params", { 90, GEMMUX_F16, "TN", 4096, 8, 4096, { 64, 8 } } },
    { "cluster on Ampere", "cluster_k", { 80, GEMMUX_F16, "TN", 4096, 8, 4096, { 0, 0, 2 } } },
    { "a depth that is too narrow", "params", { 90, GEMMUX_F16, "TN", 4096, 2, 4096, { 0, 0, 0, 1024 } } },
    { "depth past 32 bits", "depth", { 90, GEMMUX_F16, "TN", 4096, 8, 4096, { 0, 0, 0, INT64_C(1) << 32 } } },
};

START_TEST(a_refusal_of_gemv_names_its_cause)
{
    gemmux_offer offer;
    const char *why = ask_kernel("skinny/gemv_columns", &refused_by_gemv[_i].request, 0, &offer);
    ck_assert_msg(why, "%s: accepted", refused_by_gemv[_i].name);
    test_assert_contains(refused_by_gemv[_i].name, why, refused_by_gemv[_i].blames);
}
END_TEST

/* Each was timed on an H100, where the other routes are slower. */
static const struct {
    const char *name, *kernel;
    request request;
} routes[] = {
    { "tiny", "skinny/direct", { 90, GEMMUX_BF16, "TN", 70, 3, 52, { 0 } } },
    { "one token", "skinny/gemv_columns", { 90, GEMMUX_BF16, "TN", 4096, 1, 4096, { 0 } } },
    { "a router", "skinny/gemv_columns", { 90, GEMMUX_BF16, "TN", 256, 8, 7168, { 0 } } },
    { "FP8 tokens", "skinny/gemv_columns", { 90, GEMMUX_E4M3, "TN", 5120, 10, 5120, { 0 } } },
    { "unaligned f32 weights", "skinny/gemv_columns", { 90, GEMMUX_F32, "NN", 32001, 5, 4096, { 0 } } },
    { "a low rank", "skinny/gemv_rows", { 90, GEMMUX_BF16, "NT", 8, 960, 4045, { 0 } } },
    { "unaligned GEMV", "skinny/direct", { 90, GEMMUX_F32, "TN", 278, 1, 17405, { 0 } } },
    { "two unaligned rows", "skinny/few_rows", { 90, GEMMUX_F16, "NT", 2, 13316, 23941, { 0 } } },
    { "small and unaligned", "skinny/", { 90, GEMMUX_BF16, "NT", 133, 34, 543, { 0 } } },
    { "53 unaligned rows", "skinny/few_rows", { 90, GEMMUX_F16, "NT", 53, 6557, 11649, { 0 } } },
    { "two strips", "skinny/few_rows", { 90, GEMMUX_BF16, "TT", 105, 879, 805, { 0 } } },
    { "thin f64", "skinny/few_rows", { 90, GEMMUX_F64, "NT", 10, 12892, 132, { 0 } } },
};

START_TEST(the_shipped_rules_take_the_quick_route)
{
    const gemmux_problem problem = problem_of(&routes[_i].request);
    const gemmux_device device = typical(routes[_i].request.sm);
    gemmux_explanation *explanation = NULL;

    ck_assert_int_eq(gemmux_explain(NULL, &problem, NULL, &device, &explanation), GEMMUX_OK);
    test_assert_contains(routes[_i].name, explanation->kernel, routes[_i].kernel);
    gemmux_explanation_destroy(explanation);
}
END_TEST

static const int32_t architectures[] = { 80, 86, 89, 90 };

START_TEST(every_shape_has_an_offer_without_workspace_and_none_beats_memory)
{
    static const gemmux_type types[] = { GEMMUX_BF16, GEMMUX_F32, GEMMUX_F64, GEMMUX_E4M3, GEMMUX_I8 };
    static const int64_t widths[] = { 2, 9, 32 };
    const double bytes_per_microsecond = typical(architectures[_i]).memory_gb_per_s * 1e3;

    for (int i = 0; i < TEST_COUNT(types) * TEST_COUNT(widths) * 2; i++) {
        for (int64_t x = 195 + i % 3; x < 1 << 30; x *= 7) {
            for (int64_t k = 2 + i % 7; k < 1 << 30; k *= 7) {
                const gemmux_type type = types[i / 2 / TEST_COUNT(widths)];
                const request r = { architectures[_i], type, i % 2 ? "TN" : "NN", x, widths[i / 2 % 3], k, { 0 } };
                const double floor = (double)x * (double)k * gemmux_type_size(type) / bytes_per_microsecond;
                gemmux_offer offer;
                const char *why = ask(&r, 0, &offer);
                if (why || offer.workspace_size || !isfinite(offer.microseconds) || offer.microseconds < floor)
                    ck_abort_msg("%s %s %ldx%ldx%ld: %s, %g us", gemmux_type_name(type), r.trans, (long)x, (long)r.n,
                                 (long)k, why ? why : "accepted", offer.microseconds);
            }
        }
    }
}
END_TEST

START_TEST(gemv_offers_every_shape_within_its_limits_and_none_beats_memory)
{
    static const struct {
        gemmux_type in;
        const char *trans;
        int64_t widest;
    } kinds[] = { { GEMMUX_BF16, "TN", 16 }, { GEMMUX_F16, "NN", 16 }, { GEMMUX_F16, "NT", 16 },
                  { GEMMUX_E4M3, "TN", 16 }, { GEMMUX_F32, "TN", 4 },  { GEMMUX_F32, "NN", 8 } };
    const double bytes_per_microsecond = typical(architectures[_i]).memory_gb_per_s * 1e3;

    for (int i = 0; i < TEST_COUNT(kinds); i++) {
        for (int64_t n = 1; n <= kinds[i].widest; n++) {
            for (int64_t m = 24; m < 1 << 23; m *= 11) {
                for (int64_t k = 16; k < 1 << 28; k *= 13) {
                    const request r = { architectures[_i], kinds[i].in, kinds[i].trans, m, n, k, { 0 } };
                    const double floor = (double)m * (double)k * gemmux_type_size(r.in) / bytes_per_microsecond;
                    gemmux_offer offer;
                    const char *why = ask_kernel("skinny/gemv_columns", &r, 0, &offer);
                    if (why || offer.workspace_size || !isfinite(offer.microseconds) || offer.microseconds < floor)
                        ck_abort_msg("%s %s %ldx%ldx%ld: %s, %g us", gemmux_type_name(r.in), r.trans, (long)m, (long)n,
                                     (long)k, why ? why : "accepted", offer.microseconds);
                }
            }
        }
    }
}
END_TEST

/* A tile is at least as tall as a strip is wide, so only narrower strips can take this one. */
START_TEST(an_unaligned_short_side_can_be_cut_into_narrow_strips)
{
    const request unaligned = { architectures[_i], GEMMUX_F16, "TN", 2554, 90, 37, { 32 } };
    const request aligned = { architectures[_i], GEMMUX_F16, "TN", 2554, 90, 40, { 32 } };
    gemmux_offer offer;

    ck_assert_ptr_null(ask(&unaligned, 0, &offer));
    ck_assert_ptr_nonnull(ask(&aligned, 0, &offer));
}
END_TEST

/* Each matrix has a block of its own, and an H100 takes 43 us to start so many. */
START_TEST(direct_counts_the_time_that_its_blocks_take_to_start)
{
    const request r = { 90, GEMMUX_F64, "NN", 3, 1, 55, { 0 } };
    const gemmux_kernel *kernel = find_kernel("skinny/direct");
    const gemmux_device device = typical(r.sm);
    gemmux_problem problem = problem_of(&r);
    gemmux_offer offer = { .struct_size = sizeof offer };

    problem.batch[0] = 34543;
    problem.a.batch_stride[0] = r.m * r.k, problem.b.batch_stride[0] = r.k, problem.d.batch_stride[0] = r.m;
    const gemmux_query query = { sizeof query, &problem, &device, .workspace_limit = 0 };
    ck_assert_ptr_null(kernel->supports(kernel, &query, &offer));
    ck_assert_double_eq_tol(offer.microseconds, 43, 4);
}
END_TEST

START_TEST(a_deep_product_uses_workspace_where_it_may)
{
    const request dot = { architectures[_i], GEMMUX_F64, "TN", 16, 2, 1 << 22, { 0 } };
    gemmux_offer with, without;

    ck_assert_ptr_null(ask(&dot, 1 << 20, &with));
    ck_assert_ptr_null(ask(&dot, 0, &without));
    ck_assert(with.workspace_size > 0 && with.workspace_size <= 1 << 20);
    ck_assert_double_lt(2 * with.microseconds, without.microseconds);
}
END_TEST

Suite *skinny_suite(void)
{
    Suite *suite = suite_create("skinny");
    TCase *tcase = test_case(suite, "offers");
#ifdef TEST_WITH_CUDA
    const bool built = true;
#else
    const bool built = false;
#endif
    test_add_if(built, "nvcc", tcase, a_refusal_names_its_cause, TEST_COUNT(refused));
    test_add_if(built, "nvcc", tcase, a_refusal_of_direct_names_its_cause, TEST_COUNT(refused_by_direct));
    test_add_if(built, "nvcc", tcase, a_refusal_of_gemv_names_its_cause, TEST_COUNT(refused_by_gemv));
    test_add_if(built, "nvcc", tcase, the_shipped_rules_take_the_quick_route, TEST_COUNT(routes));
    test_add_if(built, "nvcc", tcase, every_shape_has_an_offer_without_workspace_and_none_beats_memory,
                TEST_COUNT(architectures));
    test_add_if(built, "nvcc", tcase, gemv_offers_every_shape_within_its_limits_and_none_beats_memory,
                TEST_COUNT(architectures));
    test_add_if(built, "nvcc", tcase, an_unaligned_short_side_can_be_cut_into_narrow_strips, TEST_COUNT(architectures));
    test_add_if(built, "nvcc", tcase, direct_counts_the_time_that_its_blocks_take_to_start, 1);
    test_add_if(built, "nvcc", tcase, a_deep_product_uses_workspace_where_it_may, TEST_COUNT(architectures));
    return suite;
}
