#include "bench/support/kernel.h"

#include "core/text/text.h"

#include <inttypes.h>
#include <stdlib.h>

size_t bench_kernel_count(void)
{
    int32_t count = 0;
    while (gemmux_kernel_at(count))
        count++;
    return (size_t)count;
}

bool bench_kernel_is_selected(const gemmux_kernel_info *kernel, const char *patterns)
{
    if (!patterns)
        return !(kernel->kernel->flags & GEMMUX_KERNEL_VENDOR);
    for (char pattern[BENCH_NAME_SIZE]; bench_list_next(&patterns, pattern);)
        if (gemmux_kernel_matches(kernel, pattern))
            return true;
    return false;
}

int bench_kernel_param_count(const gemmux_kernel *kernel)
{
    int count = 0;
    while (kernel->params && count < GEMMUX_MAX_PARAMS && kernel->params[count])
        count++;
    return count;
}

int bench_kernel_find_param(const gemmux_kernel *kernel, const char *entry)
{
    const size_t length = strcspn(entry, "=");

    for (int i = 0; i < bench_kernel_param_count(kernel); i++)
        if (strlen(kernel->params[i]->name) == length && strncmp(kernel->params[i]->name, entry, length) == 0)
            return i;
    return -1;
}

void bench_params_format(const gemmux_kernel *kernel, const int64_t *values, char text[BENCH_NAME_SIZE])
{
    text[0] = '\0';
    for (int i = 0; i < bench_kernel_param_count(kernel); i++)
        if (values[i] != 0)
            gemmux_append(text, BENCH_NAME_SIZE, "%s%s=%" PRId64, *text ? "," : "", kernel->params[i]->name, values[i]);
}

bool bench_params_parse(const gemmux_kernel *kernel, const char *text, int64_t *values)
{
    for (char entry[BENCH_NAME_SIZE]; bench_list_next(&text, entry);) {
        const int param = bench_kernel_find_param(kernel, entry);
        char *end = strchr(entry, '=');

        if (param < 0 || !end)
            return false;
        values[param] = strtoll(end + 1, &end, 10);
        if (*end)
            return false;
    }
    return true;
}
