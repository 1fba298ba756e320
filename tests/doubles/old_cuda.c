/* A driver from before CUDA 12.0. It has one block of memory, and its streams are counts of pending work. */
#pragma GCC visibility push(default)

float old_cuda_memory[4];

int cuGetErrorString(int result, const char **text)
{
    *text = "old fault";
    return result == 0;
}

int cuStreamSynchronize(int *pending_work)
{
    return *pending_work = 0;
}

int cuPointerGetAttributes(unsigned count, const int *attributes, int **values, const void *address)
{
    enum { MEMORY_TYPE = 2, ON_DEVICE = 2 };
    const unsigned long offset = (unsigned long)address - (unsigned long)old_cuda_memory;

    for (unsigned i = 0; i < count; i++)
        *values[i] = attributes[i] == MEMORY_TYPE && offset < sizeof old_cuda_memory ? ON_DEVICE : 0;
    return 0;
}
