#ifndef GEMMUX_TESTS_SIMULATION_H
#define GEMMUX_TESTS_SIMULATION_H

#include "tests/support/support.h"

#include <stdlib.h>
#include <unistd.h>

/* Makes the programs that this test runs find a test plugin under `name`, before any plugin or library of that name. */
static inline void install_as(const char *plugin, const char *name)
{
    ck_assert_int_eq(symlink(test_build_path(test_format("tests/doubles/%s.so", plugin)), test_temp_path(name)), 0);
    setenv("GEMMUX_PLUGIN_PATH", test_temp_path(""), 1);
    test_prefer_libraries_in(test_temp_path(""));
}

/* Gives them the simulated GPU and its kernels. Real CUDA code cannot run there, so the plugins that a
 * plan may turn to by itself are hidden. */
static inline void simulate_gpu(void)
{
    install_as("simulated_gpu", "libcuda.so.1");
    install_as("simulated_gpu", "simulated_gpu.so");
    install_as("flawed", "cublas.so");
    install_as("flawed", "simt.so");
    install_as("flawed", "pack.so");
}

#endif
