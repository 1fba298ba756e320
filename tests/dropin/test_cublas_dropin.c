/* The cuBLAS drop-in between a mock cuBLAS and a kernel that spies on its calls, on the fake driver. */
#include "core/problem.h"
#include "tests/dispatcher/fake_cuda.h"
#include "tests/dispatcher/fixtures.h"
#include "tests/dropin/cublas_call.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOCKS_STATUS = 42, WORD_D = 12 /* of cublasSgemm_v2 */ };

static const cublas_call sgemm = { "cublasSgemm_v2", R_32F, R_32F, COMPUTE_32F, .op_a = OP_N };
static const cublas_call sgemm_with_beta = { "cublasSgemm_v2", R_32F, R_32F, COMPUTE_32F, .has_beta = true };
static const cublas_call lt = { "cublasLtMatmul", R_32F, R_32F, COMPUTE_32F, .op_a = OP_N };

static fake_cuda *fake;
static fake_stream stream = { .id = 7 };
static mock_cublas *mock;
static cublas_scene *scene;
static void *dropin;

static struct {
    /* For a test to set. */
    uint64_t workspace_size;
    gemmux_status prepare_status, run_status;
    void (*meanwhile)(const gemmux_args *args);
    /* For a test to read. */
    int questions, runs;
    gemmux_problem problem;
    gemmux_args args;
} spy;

static const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    (void)self;
    spy.questions++;
    offer->microseconds = 1;
    offer->workspace_size = query->workspace_limit ? spy.workspace_size : 0;
    offer->summation_order = gemmux_summation_order("spy");
    return NULL;
}

static gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    (void)self, (void)query, (void)state;
    return spy.prepare_status;
}

static gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state,
                         const gemmux_args *args)
{
    (void)self, (void)state;
    spy.runs++;
    spy.problem = *problem;
    spy.args = *args;
    if (spy.meanwhile)
        spy.meanwhile(args);
    return spy.run_status;
}

static const gemmux_plugin *spy_entry(const gemmux_host *host)
{
    static const gemmux_kernel kernel = { sizeof kernel,
                                          "all",
                                          .device = GEMMUX_DEVICE_CUDA,
                                          .features = 2 * GEMMUX_FEATURE_BATCH_INVARIANT - 1,
                                          .supports = supports,
                                          .prepare = prepare,
                                          .run = run };
    static const gemmux_kernel *const kernels[] = { &kernel, NULL };
    static const gemmux_plugin plugin = { sizeof plugin, "notes what it is given", kernels };
    (void)host;
    return &plugin;
}

static void use_rules(const char *rules)
{
    setenv("GEMMUX_CONFIG", test_write_file("rules.json", test_format("{ \"rules\": [ %s ] }", rules)), 1);
}

static void set_up(void)
{
    fake = dlsym(fixture_plugin("fake_cuda"), "fake");
    fake->started = true;
    fake->current = &fake->contexts[0];
    assert_ok(gemmux_plugin_register("simt", spy_entry, NULL)); /* which every shipped rule for a GPU names */
    use_rules("{ \"use\": \"simt\" }");
    setenv("GEMMUX_LOG", "1", 1);
    fixture_watch_stderr();

    dropin = cublas_dropin();
    scene = cublas_scene_open(dlopen(test_build_path("tests/plugins/mock_cublas.so"), RTLD_NOW | RTLD_LOCAL));
    mock = dlsym(scene->library, "mock");
    mock->status = MOCKS_STATUS;
    scene->stream = &stream;
    for (int i = 0; i < BUFFERS; i++)
        scene->buffers[i] = memset(fake->allocate(BUFFER_SIZE, 0), 0, BUFFER_SIZE);
}

static int call_again(const cublas_call *call)
{
    return cublas_scene_run(scene, dropin, call->routine);
}

static int call_dropin(const cublas_call *call)
{
    cublas_scene_prepare(scene, call);
    return call_again(call);
}

static const char *latest_problem(void)
{
    static char words[512];
    gemmux_problem_format(&spy.problem, words, sizeof words);
    return words + strlen("cuda ");
}

static void assert_operand(const gemmux_operand *operand, const void *address, int buffer, int64_t ld, int64_t stride)
{
    ck_assert_ptr_eq(address, scene->buffers[buffer]);
    ck_assert_int_eq(gemmux_operand_ld(operand), ld);
    ck_assert_int_eq(operand->batch_stride[0], spy.problem.batch[0] > 1 ? stride : 0);
}

static void assert_scalars(const cublas_call *call)
{
    const gemmux_scalar alpha = cublas_alpha_of(call), beta = cublas_beta_of(call);
    const cublas_small *on_device = (const cublas_small *)scene->buffers[BUFFER_SMALL];
    if (call->pointer_mode == POINTER_MODE_DEVICE)
        ck_assert(spy.args.device_alpha == on_device->alpha && spy.args.device_beta == on_device->beta);
    else
        ck_assert(spy.args.alpha.real == alpha.real && spy.args.alpha.imag == alpha.imag &&
                  spy.args.beta.real == beta.real && spy.args.beta.imag == beta.imag);
}

static void assert_vectors(const cublas_call *call)
{
    const gemmux_problem *problem = &spy.problem;
    const bool has_vector_scales = call->set[2].attribute == DESC_A_SCALE_MODE;
    if (problem->bias.type) {
        ck_assert(spy.args.bias == scene->buffers[BUFFER_BIAS] && problem->bias.axis == GEMMUX_PER_ROW);
        ck_assert_int_eq(problem->bias.type, call->in == R_32F ? GEMMUX_F32 : GEMMUX_BF16);
        ck_assert_int_eq(problem->bias.batch_stride[0], call->has_batch ? M : 0);
    }
    if (problem->scale_a.type) {
        ck_assert(spy.args.scale_a == scene->buffers[BUFFER_SCALE_A] &&
                  spy.args.scale_b == scene->buffers[BUFFER_SCALE_B]);
        ck_assert_int_eq(problem->scale_a.axis, has_vector_scales ? GEMMUX_PER_ROW : GEMMUX_PER_TENSOR);
        ck_assert_int_eq(problem->scale_b.axis, has_vector_scales ? GEMMUX_PER_COLUMN : GEMMUX_PER_TENSOR);
    }
}

static void assert_taken(const cublas_call *call)
{
    const gemmux_problem *problem = &spy.problem;
    const bool is_transposed = problem->m == N;
    ck_assert_str_eq(latest_problem(), call->taken_as);
    assert_operand(is_transposed ? &problem->b : &problem->a, is_transposed ? spy.args.b : spy.args.a, BUFFER_A, LDA,
                   STRIDE_A);
    assert_operand(is_transposed ? &problem->a : &problem->b, is_transposed ? spy.args.a : spy.args.b, BUFFER_B, LDB,
                   STRIDE_B);
    assert_operand(&problem->d, spy.args.d, BUFFER_D, LDD, STRIDE_D);
    if (call->has_own_c)
        assert_operand(&problem->c, spy.args.c, BUFFER_C, LDC, STRIDE_C);
    assert_scalars(call);
    assert_vectors(call);
    ck_assert_ptr_eq(spy.args.stream, &stream);
}

static void assert_passed_on_untouched(const cublas_call *call)
{
    ck_assert_str_eq(mock->routine, call->routine);
    for (int i = 0; i < scene->word_count; i++) {
        const int64_t sent = scene->words[i], got = mock->words[i];
        ck_assert_msg(sent == (int32_t)sent ? (int32_t)got == sent : got == sent, "argument %d has changed", i);
    }
}

START_TEST(call_is_taken_as_its_problem_or_passed_on_untouched)
{
    const cublas_call *call = &cublas_calls[_i];
    const bool taken = call->taken_as;
    ck_assert_msg(call_dropin(call) == (taken ? STATUS_SUCCESS : MOCKS_STATUS), "%s", fixture_stderr());
    ck_assert(spy.runs == taken && mock->calls == !taken);
    if (taken)
        assert_taken(call);
    else
        assert_passed_on_untouched(call);
    test_assert_contains(call->routine, fixture_stderr(), taken ? call->taken_as : call->passed_on);
}
END_TEST

START_TEST(declined_call_is_passed_on_untouched)
{
    use_rules("{ \"name\": \"mine\", \"use\": \"decline\" }");
    for (const cublas_call *call = cublas_calls; call->taken_as; call++) {
        ck_assert_int_eq(call_dropin(call), MOCKS_STATUS);
        assert_passed_on_untouched(call);
        test_assert_contains("log", fixture_stderr(),
                             test_format(" is passed on: the rule \"mine\" declines cuda %s\n", call->taken_as));
    }
    ck_assert_int_eq(spy.runs, 0);
}
END_TEST

START_TEST(table_has_every_entry_point)
{
    char *exports = test_read_file(test_source_path("tests/make/exports/libgemmux_cublas.txt"), NULL);
    for (const char *name = strtok(exports, "\n"); name; name = strtok(NULL, "\n")) {
        int i = 0;
        while (i < cublas_call_count && strcmp(cublas_calls[i].routine, name) != 0)
            i++;
        ck_assert_msg(i < cublas_call_count, "no row calls %s", name);
    }
}
END_TEST

START_TEST(each_call_reads_the_handle_and_the_descriptors_again)
{
    int (*set)(void *, int, const void *, size_t) = dlsym(scene->library, "cublasLtMatmulDescSetAttribute");
    fake_stream other = { .id = 8 };
    call_dropin(&sgemm);
    scene->stream = &other;
    call_dropin(&sgemm);
    ck_assert_ptr_eq(spy.args.stream, &other);

    void *matmul;
    call_dropin(&lt);
    memcpy(&matmul, &scene->words[1], sizeof matmul);
    set(matmul, DESC_EPILOGUE, &(int32_t){ EPILOGUE_RELU }, 4);
    call_again(&lt);
    ck_assert_str_eq(latest_problem(), "f32 NN 64x48x32, ReLU");
}
END_TEST

/* One argument of cublasSgemm_v2 is changed. */
static const struct {
    const char *name;
    int word, value, status;
} odd_calls[] = {
    { "no handle", 0, 0, MOCKS_STATUS },      { "empty m", 3, 0, STATUS_SUCCESS },
    { "empty n", 4, 0, STATUS_SUCCESS },      { "negative m", 3, -1, MOCKS_STATUS },
    { "negative k", 5, -1, MOCKS_STATUS },    { "no alpha", 6, 0, MOCKS_STATUS },
    { "no A", 7, 0, MOCKS_STATUS },           { "no C", WORD_D, 0, MOCKS_STATUS },
    { "short ldc", 13, M - 1, MOCKS_STATUS },
};

START_TEST(odd_call_reaches_no_kernel)
{
    cublas_scene_prepare(scene, &sgemm);
    scene->words[odd_calls[_i].word] = odd_calls[_i].value;
    ck_assert_msg(call_again(&sgemm) == odd_calls[_i].status && spy.runs == 0, "%s", odd_calls[_i].name);
}
END_TEST

START_TEST(overlap_passes_on_that_call_alone)
{
    cublas_scene_prepare(scene, &sgemm);
    scene->words[WORD_D] = scene->words[7];
    ck_assert_int_eq(call_again(&sgemm), MOCKS_STATUS);
    ck_assert_int_eq(call_dropin(&sgemm), STATUS_SUCCESS);
}
END_TEST

START_TEST(unknown_version_gets_every_call)
{
    mock->version = 140000;
    ck_assert(call_dropin(&sgemm) == MOCKS_STATUS && call_dropin(&lt) == MOCKS_STATUS);
    test_assert_contains("log", fixture_stderr(), "neither version 12 nor 13");
}
END_TEST

static const struct {
    const char *variable, *value;
    int math_mode;
    const char *problem, *warning;
} settings[] = {
    { "NVIDIA_TF32_OVERRIDE", "0", TF32_TENSOR_OP_MATH, "f32 NN 64x48x32", "" },
    { "GEMMUX_MATH", "split", DEFAULT_MATH, "f32 NN 64x48x32, split", "" },
    { "GEMMUX_MATH", "split", TF32_TENSOR_OP_MATH, "f32 NN 64x48x32, tf32", "" },
    { "GEMMUX_MATH", "tf32", DEFAULT_MATH, "f32 NN 64x48x32", "ignoring GEMMUX_MATH=tf32" },
    { "GEMMUX_BATCH_INVARIANT", "1", DEFAULT_MATH, "f32 NN 64x48x32, batch invariance", "" },
    { "GEMMUX_BATCH_INVARIANT", "Off", DEFAULT_MATH, "f32 NN 64x48x32", "" },
    { "GEMMUX_BATCH_INVARIANT", "2", DEFAULT_MATH, "f32 NN 64x48x32", "ignoring GEMMUX_BATCH_INVARIANT=2" },
};

START_TEST(environment_reaches_the_problem)
{
    cublas_call call = sgemm;
    call.math_mode = settings[_i].math_mode;
    setenv(settings[_i].variable, settings[_i].value, 1);
    ck_assert_int_eq(call_dropin(&call), STATUS_SUCCESS);
    ck_assert_str_eq(latest_problem(), settings[_i].problem);
    test_assert_contains(settings[_i].variable, fixture_stderr(), settings[_i].warning);
}
END_TEST

START_TEST(batch_invariance_never_passes_on)
{
    setenv("GEMMUX_BATCH_INVARIANT", "1", 1);
    use_rules("{ \"use\": \"decline\" }");
    for (const cublas_call *call = cublas_calls; call < cublas_calls + cublas_call_count; call++) {
        const bool is_taken = call->taken_as || strstr(call->passed_on, "arrays of pointers");
        const int status = call_dropin(call);
        ck_assert_msg((status == STATUS_SUCCESS) == is_taken, "row %td: %d", call - cublas_calls, status);
    }
    ck_assert_int_eq(mock->calls, 0);
    test_assert_contains("log", fixture_stderr(),
                         "cublasLtMatmul fails under GEMMUX_BATCH_INVARIANT: a matrix is tiled");
}
END_TEST

START_TEST(refusal_is_remembered_for_its_gpu)
{
    use_rules("{ \"when\": { \"gpu\": \"Fake 1\" }, \"use\": \"simt\" }");
    spy.prepare_status = GEMMUX_ERROR_DEVICE; /* as when the driver is too old for our code */
    ck_assert_int_eq(call_dropin(&sgemm_with_beta), MOCKS_STATUS);
    const int questions = spy.questions;
    spy.prepare_status = GEMMUX_OK;
    ck_assert(call_again(&sgemm) == MOCKS_STATUS && questions > 0 && spy.questions == questions);
    fake->current = &fake->contexts[1];
    ck_assert_int_eq(call_again(&sgemm), STATUS_SUCCESS);
}
END_TEST

START_TEST(failed_kernel_is_made_up_for_unless_c_is_needed)
{
    spy.run_status = GEMMUX_ERROR_DEVICE;
    ck_assert_int_eq(call_dropin(&sgemm), MOCKS_STATUS);
    ck_assert_int_eq(call_dropin(&sgemm_with_beta), STATUS_EXECUTION_FAILED);
    test_assert_contains("log", fixture_stderr(), "cublasSgemm_v2 fails");
}
END_TEST

START_TEST(workspace_is_the_callers_or_ours_or_the_call_is_passed_on)
{
    spy.workspace_size = 4096;
    scene->workspace = scene->buffers[BUFFER_C];
    scene->workspace_size = 4096;
    ck_assert(call_dropin(&lt) == STATUS_SUCCESS && spy.args.workspace == scene->workspace && fake->allocations == 0);
    scene->workspace_size = 4095;
    fake->out_of_memory = true;
    ck_assert_int_eq(call_dropin(&lt), MOCKS_STATUS);
    fake->out_of_memory = false;
    ck_assert(call_dropin(&lt) == STATUS_SUCCESS && spy.args.workspace != scene->workspace && fake->allocations == 1);
}
END_TEST

START_TEST(capture_is_not_spoilt)
{
    spy.workspace_size = 4096;
    stream.capture = &(fake_graph){ .id = 1 };
    fake->capturing = true;
    setenv("GEMMUX_VERIFY", "1", 1);
    ck_assert(call_dropin(&sgemm) == STATUS_SUCCESS && stream.capture->object_count == 1);
    ck_assert(fake->misuses == 0 && mock->calls == 0);
}
END_TEST

static void call_from_kernel(const gemmux_args *args)
{
    (void)args;
    ck_assert_int_eq(call_again(&sgemm), MOCKS_STATUS);
}

START_TEST(kernel_that_calls_cublas_reaches_the_real_one)
{
    spy.meanwhile = call_from_kernel;
    ck_assert(call_dropin(&sgemm) == STATUS_SUCCESS && spy.runs == 1 && mock->calls == 1);
    float *data = (float *)scene->buffers[BUFFER_C];
    assert_ok(gemmux_sgemm(NULL, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, 1, 1, 1, 1, data, 1, data, 1, 0, data + 1,
                           1, &stream));
    ck_assert(spy.runs == 2 && mock->calls == 2);
}
END_TEST

START_TEST(cublas_that_calls_itself_stays_with_itself)
{
    int (*solve)(void *, const int64_t *) = dlsym(scene->library, "mock_solve");
    cublas_scene_prepare(scene, &lt);
    ck_assert(solve(dlsym(dropin, lt.routine), scene->words) == MOCKS_STATUS && spy.runs == 0);
    ck_assert_int_eq(call_again(&lt), STATUS_SUCCESS);
}
END_TEST

/* Traces and reports are finished at exit. */
static void run_to_exit(void (*body)(void))
{
    int status = 0;
    const pid_t child = fork();
    if (child == 0) {
        body();
        exit(0);
    }
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
}

static void make_calls_of_each_fate(void)
{
    cublas_call pedantic = sgemm, transposed = sgemm;
    pedantic.math_mode = 2;
    transposed.op_a = OP_T;
    for (int i = 0; i < 3; i++) {
        call_dropin(&sgemm);
        call_dropin(&transposed);
        call_dropin(&pedantic);
        spy.prepare_status = GEMMUX_ERROR_PLUGIN;
        call_dropin(&sgemm_with_beta);
    }
}

static int count_of(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

START_TEST(trace_counts_every_call_and_the_log_says_each_thing_once)
{
    use_rules("{ \"when\": { \"trans\": \"TN\" }, \"use\": \"decline\" }, { \"use\": \"simt\" }");
    setenv("GEMMUX_TRACE", test_temp_path("trace.csv"), 1);
    run_to_exit(make_calls_of_each_fate);
    const char *trace = test_read_file(test_temp_path("trace.csv"), NULL);
    test_assert_contains("taken", trace, ",3,simt/all\ntrace,64x48x32,f32,f32,default,TN,");
    test_assert_contains("declined", trace, ",3,decline\n");
    test_assert_contains("no problem", trace,
                         "\n# cublasSgemm_v2 is passed on,3,its math mode is pedantic or emulated\n");
    test_assert_contains("no kernel", trace, ",3,none\n");
    ck_assert_msg(count_of(fixture_stderr(), "\n") == 4 && count_of(fixture_stderr(), "is passed on") == 3, "%s",
                  fixture_stderr());
}
END_TEST

/* Both add to the last element of D, the real library 4 and the kernel `our_term`. The padding after it differs. */
static float our_term;

static void add_to_last(void *d, float term)
{
    ((float *)d)[(N - 1) * LDD + M - 1] += term;
    ((float *)d)[M] = term == 4 ? NAN : 0;
}

static void add_ours(const gemmux_args *args)
{
    add_to_last(args->d, our_term);
}

static void add_theirs(const int64_t *words)
{
    void *d;
    memcpy(&d, &words[WORD_D], sizeof d);
    add_to_last(d, 4);
}

static void make_verified_calls(void)
{
    float *last = (float *)scene->buffers[BUFFER_D] + ((N - 1) * LDD + M - 1);
    *last = 12;
    ck_assert(call_dropin(&sgemm_with_beta) == STATUS_SUCCESS && call_again(&sgemm) == STATUS_SUCCESS);
    ck_assert(mock->calls == 1 && spy.runs == 2 && fake->allocations == 1 && fake->frees == 1);
    ck_assert(isnan(our_term) || *last == 12 + 2 * our_term);
    stream.capture = &(fake_graph){ .id = 1 };
    call_dropin(&sgemm);
}

static const struct {
    float our_term;
    const char *verdict, *line;
} verdicts[] = {
    { 4, "1 problem compared with the real library, 0 beyond rounding",
      "verify:   0.0e+00 (rounding explains 5.1e-06)" },
    { 4 + 0x1p-16F, "0 beyond rounding", "verify:   9.5e-07 (" },
    { 5, "1 beyond rounding",
      "differs from the real library by 6.2e-02 (rounding explains 5.1e-06) cublasSgemm_v2, cuda f32" },
    { NAN, "1 beyond rounding", "verify:   inf (" },
};

START_TEST(verify_compares_first_calls_and_keeps_our_result)
{
    setenv("GEMMUX_VERIFY", "1", 1);
    our_term = verdicts[_i].our_term;
    spy.meanwhile = add_ours;
    mock->meanwhile = add_theirs;
    mock->status = STATUS_SUCCESS;
    run_to_exit(make_verified_calls);
    test_assert_contains("verdict", fixture_stderr(), verdicts[_i].verdict);
    test_assert_contains("line", fixture_stderr(), verdicts[_i].line);
    test_assert_contains("skipped", fixture_stderr(), "1 problem not compared: the stream was being captured");
}
END_TEST

#define CUBLAS_HEADERS "${CUDA_HOME:-/usr/local/cuda}/include"

/* Each name in abi.h ends one of NVIDIA's. Prints those that do not have its number there. */
START_TEST(numbers_are_those_of_the_headers)
{
    const char *script =
        "cd " CUBLAS_HEADERS " && grep -oE '[A-Z][A-Z0-9_]+ = -?[0-9]+' \"$0\" | while read -r name _ value; do "
        "grep -qE \"CU[A-Z_]+_$name +=  ?$value\\b\" cublas_api.h cublasLt.h library_types.h || echo $name; done";
    const test_output output = test_run("sh", "-c", script, test_source_path("dispatcher/dropin/cublas/abi.h"));
    ck_assert_msg(output.status == 0, "%s", output.err);
    /* These two are from version 12. */
    ck_assert_str_eq(output.out, "DESC_ATOMIC_SYNC_IN_COUNTERS_POINTER\nDESC_ATOMIC_SYNC_OUT_COUNTERS_POINTER\n");
}
END_TEST

Suite *cublas_dropin_suite(void)
{
    /* NOLINTNEXTLINE(cert-env33-c): a fixed command */
    const bool has_headers = system("grep -qs 'CUBLAS_VER_MAJOR 13' " CUBLAS_HEADERS "/cublas_api.h") == 0;
    Suite *suite = suite_create("cublas_dropin");
    TCase *tcase = test_case(suite, "cublas_dropin");
    tcase_add_checked_fixture(tcase, set_up, NULL);
    tcase_add_loop_test(tcase, call_is_taken_as_its_problem_or_passed_on_untouched, 0, cublas_call_count);
    tcase_add_test(tcase, declined_call_is_passed_on_untouched);
    tcase_add_test(tcase, table_has_every_entry_point);
    tcase_add_test(tcase, each_call_reads_the_handle_and_the_descriptors_again);
    test_add_table(tcase, odd_call_reaches_no_kernel, odd_calls);
    tcase_add_test(tcase, overlap_passes_on_that_call_alone);
    tcase_add_test(tcase, unknown_version_gets_every_call);
    test_add_table(tcase, environment_reaches_the_problem, settings);
    tcase_add_test(tcase, batch_invariance_never_passes_on);
    tcase_add_test(tcase, refusal_is_remembered_for_its_gpu);
    tcase_add_test(tcase, failed_kernel_is_made_up_for_unless_c_is_needed);
    tcase_add_test(tcase, workspace_is_the_callers_or_ours_or_the_call_is_passed_on);
    tcase_add_test(tcase, capture_is_not_spoilt);
    tcase_add_test(tcase, kernel_that_calls_cublas_reaches_the_real_one);
    tcase_add_test(tcase, cublas_that_calls_itself_stays_with_itself);
    tcase_add_test(tcase, trace_counts_every_call_and_the_log_says_each_thing_once);
    test_add_table(tcase, verify_compares_first_calls_and_keeps_our_result, verdicts);
    test_add_if(has_headers, "the headers of cuBLAS 13", tcase, numbers_are_those_of_the_headers, 1);
    return suite;
}
