/* A container's CPU quota, read from files that stand in for the kernel's. */
#include "core/device/threads.h"
#include "tests/support/support.h"

static const struct {
    const char *name, *groups, *files;
    long processors;
} machines[] = {
    { "no cgroups", "", "", 0 },
    { "no limit", "0::/a/b", "echo max 100000 >a/b/cpu.max", 0 },
    { "a container", "0::/", "echo 150000 100000 >cpu.max", 2 },
    { "a parent's limit", "0::/a/b", "echo 300000 100000 >a/cpu.max; echo 800000 100000 >a/b/cpu.max", 3 },
    { "version 1 without a limit", "4:cpu,cpuacct:/",
      "echo -1 >cpu/cpu.cfs_quota_us; echo 100000 >cpu/cpu.cfs_period_us", 0 },
    { "version 1 in a container", "5:cpuset:/x\n4:cpuacct,cpu:/docker/1f",
      "echo 50000 >cpu/cpu.cfs_quota_us; echo 100000 >cpu/cpu.cfs_period_us", 1 },
};

START_TEST(quota_is_the_tightest_of_the_groups)
{
    const char *script = "mkdir -p proc/self sys/fs/cgroup/a/b sys/fs/cgroup/cpu && echo \"$0\" >proc/self/cgroup && "
                         "cd sys/fs/cgroup && eval \"$1\"";
    ck_assert_int_eq(test_run("sh", "-c", script, machines[_i].groups, machines[_i].files).status, 0);
    const long found = gemmux_cpu_quota(test_temp_path(""));
    ck_assert_msg(found == machines[_i].processors, "%s: %ld", machines[_i].name, found);
}
END_TEST

Suite *quota_suite(void)
{
    Suite *suite = suite_create("quota");
    test_add_table(test_case(suite, "quota"), quota_is_the_tightest_of_the_groups, machines);
    return suite;
}
