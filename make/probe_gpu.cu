/* Prints the compute capability of the first GPU if code from this toolkit runs on it, and else explains on stderr. */
#include <stdio.h>

static __global__ void do_nothing()
{
}

static void explain(cudaError_t error)
{
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0)
        fprintf(stderr, "No NVIDIA driver is installed.");
    else if (error == cudaErrorInsufficientDriver)
        fprintf(stderr,
                "The NVIDIA driver serves CUDA %d.%d, but the toolkit is CUDA %d.%d. "
                "Update the driver, or set CUDA_HOME to an older toolkit.",
                driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    else
        fprintf(stderr, "There is no usable GPU: %s.", cudaGetErrorString(error));
    fprintf(stderr, " Going on with the CPU alone.\n");
}

int main()
{
    cudaDeviceProp gpu;
    cudaFuncAttributes attributes;
    cudaError_t error = cudaGetDeviceProperties(&gpu, 0);
    if (error == cudaSuccess)
        error = cudaFuncGetAttributes(&attributes, do_nothing);
    if (error != cudaSuccess) {
        explain(error);
        return 1;
    }
    printf("%d\n", 10 * gpu.major + gpu.minor);
    return 0;
}
