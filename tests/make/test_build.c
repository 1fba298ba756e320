/* The checks that the build makes, and what it promises of its products. */
#include "tests/support/support.h"

#include <glob.h>
#include <sys/stat.h>

#define KERNEL "ptxas info    : Function properties for gemm\n"
#define CLEAN KERNEL "    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
#define SPILLED KERNEL "    16 bytes stack frame, 20 bytes spill stores, 20 bytes spill loads\n"
#define SERIALISED "ptxas info    : (C7510) Potential Performance Loss: wgmma.mma_async instructions are serialized\n"

static const struct {
    const char *tuned, *log;
    int status;
    const char *printed;
} ptxas_logs[] = {
    { "tuned=yes", CLEAN, 0, "" },
    { "tuned=yes", CLEAN SPILLED, 1, "x.cu: error: gemm spills registers" },
    { "tuned=yes", SERIALISED CLEAN, 1, "x.cu: error: ptxas info    : (C7510)" },
    { "tuned=", SERIALISED SPILLED, 0, "" },
    { "tuned=", "x.cu(3): warning: unused\n" CLEAN, 0, "x.cu(3): warning: unused\n" },
};

START_TEST(tuned_kernel_may_not_spill_or_serialise)
{
    const test_output output = test_run("awk", "-v", "source=x.cu", "-v", ptxas_logs[_i].tuned, "-f",
                                        test_source_path("make/ptxas.awk"), test_write_file("log", ptxas_logs[_i].log));
    ck_assert_int_eq(output.status, ptxas_logs[_i].status);
    test_assert_contains(ptxas_logs[_i].log, output.out, ptxas_logs[_i].printed);
    ck_assert_int_eq(*output.out == '\0', *ptxas_logs[_i].printed == '\0');
}
END_TEST

static const struct {
    const char *script, *message;
} bad_compilers[] = {
    { "exit 1", "does not run, or is no CUDA compiler" },
    { "echo Cuda compilation tools, release 11.8, V11.8.89", "is from CUDA 11.8, but gemmux needs 12.8 or later" },
    { "[ $1 = --version ] && echo release 13.0 && exit; echo unsupported GNU version; exit 1",
      "cannot build a small program:\n    unsupported GNU version\n" },
};

START_TEST(unusable_nvcc_is_explained)
{
    const char *nvcc = test_write_file("nvcc", test_format("#!/bin/sh\n%s\n", bad_compilers[_i].script));
    chmod(nvcc, 0700);
    const test_output output = test_run(test_source_path("make/probe-nvcc"), "probe", nvcc);
    ck_assert_str_eq(output.out, "");
    test_assert_contains(bad_compilers[_i].script, output.err, bad_compilers[_i].message);
}
END_TEST

/* Builds with an nvcc that only writes its arguments to the object, and returns those. */
static const char *arguments_for(const char *object, const char *setting)
{
    const char *nvcc = test_write_file("nvcc", "#!/bin/sh\n[ $1 = --version ] && echo release 13.0 && exit\n"
                                               "for last; do :; done; echo \"$@\" >\"$last\"\n");
    const char *script =
        "unset MAKEFLAGS MAKELEVEL; object=$PWD/build/obj/plugins/$1\n"
        "make -sC \"$0\" CUDA=yes NVCC=\"$PWD/nvcc\" BUILD=\"$PWD/build\" \"$2\" \"$object\" && cat \"$object\"";
    chmod(nvcc, 0700);
    const test_output output = test_run("sh", "-c", script, test_source_path("."), object, setting);
    ck_assert_msg(output.status == 0, "%s: %s%s", object, output.out, output.err);
    return output.out;
}

START_TEST(other_nvcc_flags_rebuild_the_kernels)
{
    ck_assert_ptr_null(strstr(arguments_for("pack/lines.cu.o", "NVCCFLAGS="), " -G "));
    test_assert_contains("a debug build", arguments_for("pack/lines.cu.o", "NVCCFLAGS=-G"), " -G ");
}
END_TEST

START_TEST(shared_cuda_file_is_compiled_for_each_plugin)
{
    const char *simt = arguments_for("simt/common/simt/call.cu.o", "NVCCFLAGS=");
    const char *hopper = arguments_for("tensorop_sm90/common/simt/call.cu.o", "NVCCFLAGS=");
    ck_assert_msg(strstr(simt, "code=sm_80") && !strstr(simt, "sm_90a"), "%s", simt);
    ck_assert_msg(strstr(hopper, "code=sm_90a") && !strstr(hopper, "sm_80"), "%s", hopper);
}
END_TEST

static const char *exports_of(const char *library)
{
    const char *script = "nm -D --defined-only \"$0\" | awk '$2 != \"A\" { print $3 }' | cut -d@ -f1 | LC_ALL=C sort";
    return test_run("sh", "-c", script, library).out;
}

static void assert_needs_no_vendor_library(const char *file)
{
    const char *needed = test_run("sh", "-c", "readelf -d \"$0\" | grep NEEDED", file).out;
    ck_assert_msg(strstr(needed, "libc.so") && !strstr(needed, "cuda") && !strstr(needed, "blas"), "%s:\n%s", file,
                  needed);
}

/* Each line of a list is a promise to users, so lines are only ever added. */
START_TEST(each_library_exports_its_committed_list)
{
    glob_t libraries;
    ck_assert_int_eq(glob(test_build_path("lib/libgemmux*.so"), 0, NULL, &libraries), 0);
    for (size_t i = 0; i < libraries.gl_pathc; i++) {
        const char *path = libraries.gl_pathv[i], *name = strrchr(path, '/') + 1;
        if (strcmp(name, "libgemmux_internal.so") == 0)
            continue;
        const char *list = test_format("tests/make/exports/%.*s.txt", (int)strcspn(name, "."), name);
        const test_output change =
            test_run("diff", test_source_path(list), test_write_file("actual", exports_of(path)));
        ck_assert_msg(change.status == 0, "%s differs from %s:\n%.2000s%s", list, name, change.out, change.err);
        assert_needs_no_vendor_library(path);
    }
    globfree(&libraries);
}
END_TEST

START_TEST(everything_loads_without_a_driver_and_plugins_export_only_their_entry)
{
    glob_t plugins;
    assert_needs_no_vendor_library(test_build_path("bin/gemmux"));
    ck_assert_int_eq(glob(test_build_path("lib/gemmux/plugins/*.so"), 0, NULL, &plugins), 0);
    for (size_t i = 0; i < plugins.gl_pathc; i++) {
        assert_needs_no_vendor_library(plugins.gl_pathv[i]);
        ck_assert_str_eq(exports_of(plugins.gl_pathv[i]), "gemmux_plugin_v1\n");
    }
    globfree(&plugins);
}
END_TEST

Suite *build_suite(void)
{
    Suite *suite = suite_create("build");
    TCase *tcase = test_case(suite, "build");
    test_add_table(tcase, tuned_kernel_may_not_spill_or_serialise, ptxas_logs);
    test_add_table(tcase, unusable_nvcc_is_explained, bad_compilers);
    tcase_add_test(tcase, other_nvcc_flags_rebuild_the_kernels);
    tcase_add_test(tcase, shared_cuda_file_is_compiled_for_each_plugin);
    tcase_add_test(tcase, each_library_exports_its_committed_list);
    tcase_add_test(tcase, everything_loads_without_a_driver_and_plugins_export_only_their_entry);
    return suite;
}
