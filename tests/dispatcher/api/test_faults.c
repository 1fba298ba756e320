/* What a program sees when memory runs out, or the driver is missing or too old. */
#include "tests/dispatcher/support/fixtures.h"
#include "tests/support/simulation.h"

#include <dlfcn.h>
#include <sys/stat.h>

/* A copy of the library that finds the CPU's plugin alone, since each of hundreds of processes would load all. */
static void install_small_tree(void)
{
    ck_assert_int_eq(test_run("cp", test_build_path("lib/libgemmux.so.0"), ".").status, 0);
    ck_assert(mkdir(test_temp_path("gemmux"), 0700) == 0 && mkdir(test_temp_path("gemmux/plugins"), 0700) == 0);
    ck_assert(symlink(test_build_path("lib/gemmux/plugins/cpu.so"), test_temp_path("gemmux/plugins/cpu.so")) == 0);
    ck_assert(symlink(test_build_path("tests/doubles/simulated_gpu.so"), test_temp_path("libcuda.so.1")) == 0);
    test_prefer_libraries_in(test_build_path("lib/gemmux"));
    test_prefer_libraries_in(test_temp_path(""));
}

START_TEST(each_allocation_can_fail)
{
    const char *config = test_write_file(
        "rules.json",
        "{ \"version\": 1, \"rules\": [\n"
        "  { \"when\": { \"gpu\": \"*H100*\" }, \"use\": \"staged\", \"params\": { \"band\": 2 } },\n"
        "  { \"name\": \"small\", \"when\": { \"m\": { \"max\": 8 } }, \"use\": [\"picky/aligned\"] } ] }");
    install_small_tree();
    setenv("GEMMUX_CONFIG", test_write_file("few.json", "{ \"rules\": [{ \"use\": \"cpu\" }] }"), 1);
    setenv("GEMMUX_TRACE", test_temp_path("trace.csv"), 1);
    const test_output output =
        test_run(test_build_path("tests/programs/scarce_memory"), test_build_path("tests/doubles"), config);
    ck_assert_msg(output.status == 0, "status %d: %.1500s", output.status, output.out);
    test_assert_contains("summary", output.out, ", 0 faults");
}
END_TEST

static void hide_driver(void)
{
    test_write_file("libcuda.so.1", ""); /* the search ends at a file that cannot be loaded */
    test_prefer_libraries_in(test_temp_path(""));
}

static void install_old_driver(void)
{
    install_as("old_cuda", "libcuda.so.1");
}

static const struct {
    void (*set_up)(void);
    const char *reason;
} drivers[] = {
    { hide_driver, "none: no CUDA driver" },
    { install_old_driver, "none: the CUDA driver is older than CUDA 12.0" },
};

START_TEST(without_a_usable_driver_host_data_goes_to_the_cpu)
{
    drivers[_i].set_up();
    const test_output hello = test_run(test_build_path("examples/hello")), info = test_gemmux("info");
    ck_assert_msg(hello.status == 0 && strcmp(hello.out, "4 5\n10 11\n") == 0 && !*hello.err, "%s", hello.err);
    ck_assert_int_eq(info.status, 0);
    test_assert_contains("info", info.out, drivers[_i].reason);
}
END_TEST

/* The simulated driver has what the library needs, but not what a plugin's CUDA runtime does. */
START_TEST(info_says_that_the_plugins_need_a_newer_driver)
{
    install_as("simulated_gpu", "libcuda.so.1");
    const test_output info = test_gemmux("info");
    test_assert_contains("info", info.out, "cannot be used: ");
    test_assert_contains("info", info.out, ": cannot load a kernel: ");
    test_assert_contains("info", info.out, "driver");
}
END_TEST

/* The CPU would crash on device data, and read host data too early. */
START_TEST(old_driver_still_tells_its_memory_and_waits_for_its_streams)
{
    float *on_gpu = dlsym(dlopen(test_build_path("tests/doubles/old_cuda.so"), RTLD_NOW), "old_cuda_memory");
    assert_refused("device data",
                   gemmux_sgemm(NULL, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, 1, 1, 1, 1, on_gpu, 1, on_gpu, 1, 0,
                                on_gpu + 1, 1, NULL),
                   GEMMUX_ERROR_DEVICE, "older than CUDA 12.0");
    float on_host[] = { 3, 0 };
    int pending_work = 1;
    assert_ok(gemmux_sgemm(NULL, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, 1, 1, 1, 1, on_host, 1, on_host, 1, 0,
                           on_host + 1, 1, &pending_work));
    ck_assert(on_host[1] == 9 && pending_work == 0);
}
END_TEST

Suite *faults_suite(void)
{
    Suite *suite = suite_create("faults");
    TCase *driver = test_case(suite, "driver");
    tcase_add_test(test_case(suite, "memory"), each_allocation_can_fail);
    test_add_table(driver, without_a_usable_driver_host_data_goes_to_the_cpu, drivers);
    tcase_add_test(driver, old_driver_still_tells_its_memory_and_waits_for_its_streams);
    test_add_if(access(test_build_path("lib/gemmux/plugins/simt.so"), F_OK) == 0, "nvcc", driver,
                info_says_that_the_plugins_need_a_newer_driver, 1);
    return suite;
}
