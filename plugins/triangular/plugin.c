/* The triangular plugin: the diagonal blocks of trsm, trmm, symm and hemm on the CPU, on the caller's thread. */
#include "plugins/common/numeric/integer.h"
#include "plugins/triangular/isa.h"

#include <stdlib.h>

enum {
    MAX_ORDER = 128, /* keeps the packed triangle in the L2 cache, and a panel in L1 */
    SCRATCH_ALIGN = 64,
};

static const gemmux_host *host;

static const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const double call_us = 0.1, cycles_per_us = 3000;
    const gemmux_triangular_isa *isa = self->data;
    const gemmux_problem *problem = query->problem;
    const double lanes = (double)isa->vector_bytes / gemmux_type_size(gemmux_type_real(problem->d.type));
    const double moved = (double)problem->m * (double)problem->n * 2 + (double)(problem->k * problem->k);
    offer->microseconds = call_us + (gemmux_triangle_work(problem) / (2 * lanes) + moved) / cycles_per_us;
    return isa->missing() ? isa->missing() : gemmux_triangle_refusal(self, problem);
}

static gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state,
                         const gemmux_args *args)
{
    const gemmux_triangular_isa *isa = self->data;
    const gemmux_triangle_job job = gemmux_triangle_job_of(self, problem, args);
    const gemmux_type type = problem->d.type;
    const bool is_complex = gemmux_type_is_complex(type);
    const int64_t panel_bytes = problem->k * (1 + is_complex) * GEMMUX_TRIANGULAR_VECTORS * isa->vector_bytes;
    const size_t bytes =
        gemmux_round_up(2 * panel_bytes + problem->k * problem->k * gemmux_type_size(type), SCRATCH_ALIGN);
    void *scratch = aligned_alloc(SCRATCH_ALIGN, bytes);
    (void)state;
    if (!scratch)
        return host->fail(GEMMUX_ERROR_MEMORY, "out of memory for %zu bytes of packed operands", bytes);
    (gemmux_type_real(type) == GEMMUX_F32 ? isa->f32 : isa->f64)(&job, is_complex, scratch);
    free(scratch);
    return GEMMUX_OK;
}

#define KERNEL(name, summary, its_operation, isa)                                                                      \
    &(const gemmux_kernel)                                                                                             \
    {                                                                                                                  \
        sizeof(gemmux_kernel), name, summary, GEMMUX_DEVICE_CPU, its_operation, GEMMUX_TRIANGLE_FEATURES,              \
            .tile_k = MAX_ORDER, .data = &gemmux_triangular_##isa, .supports = supports, .run = run                    \
    }
#define KERNELS(isa, with)                                                                                             \
    KERNEL("solve_" #isa, "solves with a small triangle, " with, GEMMUX_OPERATION_SOLVE, isa),                         \
        KERNEL("product_" #isa, "multiplies by a small triangle, " with, GEMMUX_OPERATION_TRIANGLE_PRODUCT, isa)

static const gemmux_kernel *const kernels[] = {
#if defined(__x86_64__)
    KERNELS(avx512, "with AVX-512"), KERNELS(avx2, "with AVX2 and FMA"),
#endif
    KERNELS(portable, "on any processor"), NULL
};

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *given_host)
{
    static const gemmux_plugin plugin = { sizeof plugin, "the diagonal blocks of level 3 on the CPU", kernels };
    host = given_host;
    return &plugin;
}
