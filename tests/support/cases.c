/* Adding tests, or leaving them out. Check itself knows no skipping: a test that returns early has passed. */
#include "tests/support/runner.h"
#include "tests/support/support.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 120 };

static int skipped;

TCase *test_case(Suite *suite, const char *name)
{
    TCase *tcase = tcase_create(name);
    tcase_set_timeout(tcase, TIMEOUT_SECONDS);
    suite_add_tcase(suite, tcase);
    return tcase;
}

TCase *test_case_unsanitized(Suite *suite, const char *name)
{
    TCase *tcase = test_case(suite, name);
    tcase_set_tags(tcase, "unsanitized");
    return tcase;
}

void test_skip(const char *name, int count, const char *needs)
{
    printf("skipped: %s needs %s\n", name, needs);
    skipped += count;
}

int test_skipped_count(void)
{
    return skipped;
}

void test_add_if(bool possible, const char *needs, TCase *tcase, const TTest *test, int rows)
{
    if (possible)
        tcase_add_loop_test(tcase, test, 0, rows);
    else
        test_skip(test->name, rows, needs);
}

void test_add_gpu(TCase *tcase, const TTest *test)
{
    test_add_if(test_gpu_sm() > 0, "a GPU", tcase, test, 1);
}

bool test_has_command(const char *name)
{
    return system(test_format("command -v '%s' >/dev/null", name)) == 0;
}

void test_add_also_on_gpu(TCase *tcase, const TTest *test, int anywhere, int on_gpu)
{
    tcase_add_loop_test(tcase, test, anywhere, anywhere + 1);
    if (test_gpu_sm() > 0)
        tcase_add_loop_test(tcase, test, on_gpu, on_gpu + 1);
    else
        test_skip(test->name, 1, "a GPU");
}

/* Asks the driver itself: were the library asked, a fault in it could have the GPU's tests skipped. */
static int ask_driver_for_sm(void)
{
    enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return 0;
    int (*init)(unsigned) = (int (*)(unsigned))dlsym(driver, "cuInit");
    int (*attribute)(int *, int, int) = (int (*)(int *, int, int))dlsym(driver, "cuDeviceGetAttribute");
    int major = 0, minor = 0;
    if (!init || !attribute || init(0) || attribute(&major, CAPABILITY_MAJOR, 0) ||
        attribute(&minor, CAPABILITY_MINOR, 0))
        return 0;
    return 10 * major + minor;
}

/* A child asks, because CUDA is unusable in the forks of a process that has started it. */
int test_gpu_sm(void)
{
    static int sm = -1;
    if (sm < 0) {
        int status = 0;
        const pid_t child = fork();
        if (child == 0)
            _exit(ask_driver_for_sm());
        sm = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    }
    return sm;
}
