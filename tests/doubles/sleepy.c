/* CPU kernels for the tuner to sort out. Their estimates lie, and their times differ by sleeping, so widely that a busy
 * machine does not change the order. */
#include <gemmux/plugin.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { NAP_MICROSECONDS = 3000 };

typedef enum habit { SLOW, KNOBS, WRONG, SPOILS, CRASHES, HANGS, VENDOR } habit;

static habit habit_of(const gemmux_kernel *self)
{
    return *(const habit *)self->data;
}

static const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    offer->microseconds = (1 + habit_of(self)) * (double)query->problem->m;
    return NULL;
}

/* KNOBS needs both of its params right, and gains by each. */
static gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *naps)
{
    if (habit_of(self) == KNOBS)
        *(int *)naps = (query->params[0] != 2) + (query->params[1] != 5);
    else
        *(int *)naps = habit_of(self) == SLOW ? 2 : 0;
    return GEMMUX_OK;
}

static gemmux_status run(const gemmux_kernel *self, const gemmux_problem *p, const void *naps, const gemmux_args *args)
{
    const float *a = args->a, *b = args->b;

    if (habit_of(self) == CRASHES)
        raise(SIGSEGV);
    while (habit_of(self) == HANGS)
        pause();
    for (int64_t j = 0; j < p->n; j++) {
        for (int64_t i = 0; i < p->m; i++) {
            double sum = habit_of(self) == WRONG;
            for (int64_t l = 0; l < p->k; l++)
                sum +=
                    (double)a[i * p->a.row_stride + l * p->a.col_stride] * b[l * p->b.row_stride + j * p->b.col_stride];
            ((float *)args->d)[i + j * p->d.col_stride] = (float)(args->alpha.real * sum);
        }
    }
    if (habit_of(self) == SPOILS)
        *(float *)a += 100;
    for (int i = 0; i < *(const int *)naps; i++)
        usleep(NAP_MICROSECONDS);
    return GEMMUX_OK;
}

static const gemmux_param *const knobs[] = {
    &(const gemmux_param){ sizeof(gemmux_param), "first", "is best at 2", (const int64_t[]){ 1, 2, 3, 0 } },
    &(const gemmux_param){ sizeof(gemmux_param), "second", "is best at 5", (const int64_t[]){ 4, 5, 0 } },
    NULL,
};

#define KERNEL(name, its_habit)                                                                                        \
    (&(const gemmux_kernel){ sizeof(gemmux_kernel), name, "a naive product", GEMMUX_DEVICE_CPU,                        \
                             .features = GEMMUX_FEATURE_TYPE(GEMMUX_F32),                                              \
                             .flags = (its_habit) == VENDOR ? GEMMUX_KERNEL_VENDOR : 0,                                \
                             .params = (its_habit) == KNOBS ? knobs : NULL, .data = &(const habit){ its_habit },       \
                             .state_size = sizeof(int), .supports = supports, .prepare = prepare, .run = run })

static const gemmux_kernel *const kernels[] = {
    KERNEL("slow", SLOW),       KERNEL("knobs", KNOBS), KERNEL("wrong", WRONG),   KERNEL("spoils", SPOILS),
    KERNEL("crashes", CRASHES), KERNEL("hangs", HANGS), KERNEL("vendor", VENDOR), NULL,
};

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    static const gemmux_plugin plugin = { sizeof plugin, "kernels for the tuner to sort out", kernels };

    (void)host;
    return &plugin;
}
