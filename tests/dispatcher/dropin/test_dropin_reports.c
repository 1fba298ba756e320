/* What a drop-in says of its calls: in the log, in the trace, and when it verifies. */
#include "tests/dispatcher/dropin/cublas_rig.h"

#include <math.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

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
        rig_call(&sgemm);
        rig_call(&transposed);
        rig_call(&pedantic);
        rig.spy.prepare_status = GEMMUX_ERROR_PLUGIN;
        rig_call(&sgemm_with_beta);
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
    rig_use_rules("{ \"when\": { \"trans\": \"TN\" }, \"use\": \"decline\" }, { \"use\": \"simt\" }");
    setenv("GEMMUX_TRACE", test_temp_path("trace.csv"), 1);
    run_to_exit(make_calls_of_each_fate);
    const char *trace = test_read_file(test_temp_path("trace.csv"), NULL);
    test_assert_contains("taken", trace, ",3,simt/all\ntrace,64x48x32,f32,f32,default,TN,");
    test_assert_contains("declined", trace, ",true,3,decline\n");
    test_assert_contains("no problem", trace,
                         "\n# cublasSgemm_v2 is passed on,3,its math mode is pedantic or emulated\n");
    test_assert_contains("no kernel", trace, ",3,none\n");
    ck_assert_msg(count_of(fixture_stderr(), "\n") == 4 && count_of(fixture_stderr(), "is passed on") == 3, "%s",
                  fixture_stderr());
}
END_TEST

/* In another context a declined problem is decided again. So many messages are sure to have hashes that collide. */
START_TEST(many_messages_are_each_said_once)
{
    enum { PROBLEMS = 256 };
    rig_use_rules("{ \"use\": \"decline\" }");
    for (int i = 0; i < 2 * PROBLEMS; i++) {
        cublas_call call = lt;
        call.sizes = (cublas_sizes){ 2 + i % 16, 2 + i / 16 % 16, K, LDA, LDB, LDD };
        rig.fake->current = &rig.fake->contexts[i / PROBLEMS];
        ck_assert_int_eq(rig_call(&call), MOCKS_STATUS);
    }
    ck_assert_int_eq(count_of(fixture_stderr(), "is passed on"), PROBLEMS);
}
END_TEST

static void make_block_scaled_call(void)
{
    ck_assert_int_eq(rig_call(rig_find("128x128 of A")), STATUS_SUCCESS);
}

START_TEST(block_scaled_call_is_verified_and_traced_with_its_layout)
{
    setenv("GEMMUX_TRACE", test_temp_path("trace.csv"), 1);
    setenv("GEMMUX_VERIFY", "1", 1);
    rig.mock->status = STATUS_SUCCESS;
    run_to_exit(make_block_scaled_call);
    test_assert_contains("verdict", fixture_stderr(), "1 problem compared with the real library, 0 beyond rounding");
    test_assert_contains(
        "trace", test_read_file(test_temp_path("trace.csv"), NULL),
        ",f32 128x128,f32 128x1,none,none,none,none,block_scale_a.row_stride=8 block_scale_b.row_stride=132 ");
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
    float *last = (float *)rig.scene->buffers[BUFFER_D] + ((N - 1) * LDD + M - 1);
    *last = 12;
    ck_assert(rig_call(&sgemm_with_beta) == STATUS_SUCCESS && rig_call_again(&sgemm) == STATUS_SUCCESS);
    ck_assert(rig.mock->calls == 1 && rig.spy.runs == 2 && rig.fake->allocations == 1 && rig.fake->frees == 1);
    ck_assert(isnan(our_term) || *last == 12 + 2 * our_term);
    rig.stream.capture = &(fake_graph){ .id = 1 };
    rig_call(&sgemm);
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
    rig.spy.meanwhile = add_ours;
    rig.mock->meanwhile = add_theirs;
    rig.mock->status = STATUS_SUCCESS;
    run_to_exit(make_verified_calls);
    test_assert_contains("verdict", fixture_stderr(), verdicts[_i].verdict);
    test_assert_contains("line", fixture_stderr(), verdicts[_i].line);
    test_assert_contains("skipped", fixture_stderr(), "1 problem not compared: the stream was being captured");
}
END_TEST

/* The kernel ends the output with a bf16 2. The real library ends it with `their_bits`, and meanwhile another stream
 * writes to `gap`. */
static const struct side_output {
    const char *call;
    int m, buffer, last, gap;
    uint16_t their_bits;
    const char *verdict;
} side_outputs[] = {
    { "aux: save", M, BUFFER_C, (N - 1) * LDC + M - 1, M, 0x4000, "0 beyond rounding" },
    { "aux: save", M, BUFFER_C, (N - 1) * LDC + M - 1, M, 0x4080, "library by 5.0e-01" },
    { "aux: save", 1, BUFFER_C, (N - 1) * LDC, 1, 0x4080, "library by 5.0e-01" },
    { "the sum of each row of D", M, BUFFER_BIAS, M - 1, M, 0x4000, "0 beyond rounding" },
    { "the sum of each row of D", M, BUFFER_BIAS, M - 1, M, 0x4080, "library by 5.0e-01" },
    { "the sum of each column", M, BUFFER_BIAS, N - 1, N, 0x3F80, "library by 1.0e+00" },
}, *side_output;

static uint16_t *side_values(void)
{
    return (uint16_t *)rig.scene->buffers[side_output->buffer];
}

static void write_our_side(const gemmux_args *args)
{
    (void)args;
    side_values()[side_output->last] = 0x4000;
}

static void write_their_side(const int64_t *words)
{
    (void)words;
    side_values()[side_output->last] = side_output->their_bits;
    side_values()[side_output->gap] = 0x5000;
}

static void make_call_with_side_output(void)
{
    cublas_call call = *rig_find(side_output->call);
    call.sizes = (cublas_sizes){ side_output->m, N, K, LDA, LDB, side_output->m };
    ck_assert(rig_call(&call) == STATUS_SUCCESS && rig.mock->calls == 1);
    ck_assert_uint_eq(side_values()[side_output->last], 0x4000);
    ck_assert_uint_eq(side_values()[side_output->gap], 0x5000);
}

START_TEST(verify_compares_aux_and_sums_and_keeps_ours)
{
    setenv("GEMMUX_VERIFY", "1", 1);
    side_output = &side_outputs[_i];
    rig.spy.meanwhile = write_our_side;
    rig.mock->meanwhile = write_their_side;
    rig.mock->status = STATUS_SUCCESS;
    run_to_exit(make_call_with_side_output);
    test_assert_contains("verdict", fixture_stderr(), side_output->verdict);
}
END_TEST

Suite *dropin_reports_suite(void)
{
    Suite *suite = suite_create("dropin_reports");
    TCase *tcase = test_case(suite, "dropin_reports");
    tcase_add_checked_fixture(tcase, rig_set_up, NULL);
    tcase_add_test(tcase, trace_counts_every_call_and_the_log_says_each_thing_once);
    tcase_add_test(tcase, many_messages_are_each_said_once);
    tcase_add_test(tcase, block_scaled_call_is_verified_and_traced_with_its_layout);
    test_add_table(tcase, verify_compares_first_calls_and_keeps_our_result, verdicts);
    test_add_table(tcase, verify_compares_aux_and_sums_and_keeps_ours, side_outputs);
    return suite;
}
