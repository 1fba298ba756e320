/* Uses cuBLAS as Python does: through a library that it opens with RTLD_LOCAL. Given the mock, and optionally a
 * folder to go to first, it makes one product on the simulated GPU and prints the status and how often the mock was
 * called. */
#include "tests/dispatcher/dropin/mock_cublas.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

typedef int sgemm(void *handle, int op_a, int op_b, int m, int n, int k, const float *alpha, const float *a, int lda,
                  const float *b, int ldb, const float *beta, float *c, int ldc);

/* Does what the CUDA runtime would. Returns the driver. */
static void *start_cuda(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context = NULL;
    ((int (*)(unsigned))dlsym(driver, "cuInit"))(0);
    ((int (*)(void **, int))dlsym(driver, "cuDevicePrimaryCtxRetain"))(&context, 0);
    ((int (*)(void *))dlsym(driver, "cuCtxPushCurrent_v2"))(context);
    return driver;
}

int main(int argc, char **argv)
{
    static void *handle; /* never destroyed */
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    sgemm *multiply = (sgemm *)dlsym(RTLD_DEFAULT, "cublasSgemm_v2");
    if (!multiply || (argc > 2 && chdir(argv[2]) != 0))
        return 1;
    if (library)
        ((int (*)(void **))dlsym(library, "cublasCreate_v2"))(&handle);
    const mock_cublas *mock = library ? dlsym(library, "mock") : &(mock_cublas){ 0 };
    const float one = 1, zero = 0, a[4] = { 1, 2, 3, 4 };
    float c[4] = { 0 };
    void *driver = start_cuda();
    const int status = multiply(handle, 0, 0, 2, 2, 2, &one, a, 2, a, 2, &zero, c, 2);
    ((int (*)(void *))dlsym(driver, "cuStreamSynchronize"))(NULL);
    printf("status %d, %d real, %g %g %g %g\n", status, mock->calls, c[0], c[1], c[2], c[3]);
    return 0;
}
