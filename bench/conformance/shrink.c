#include "bench/conformance/case.h"

/* Faults need not grow with a size, so bisection finds an edge between right and wrong, if not always the first. */
static void shrink_size(bench_case *test, int64_t *size, bench_trial *fails, void *user)
{
    int64_t passing = 0, failing = *size;

    for (*size = 1; passing + 1 < failing; *size = (passing + failing) / 2) {
        if (fails(user, test))
            failing = *size;
        else
            passing = *size;
    }
    *size = failing;
}

void bench_case_shrink(bench_case test, bench_trial *fails, void *user)
{
    gemmux_problem *p = &test.problem;

    /* These layouts fit only their own sizes. A copy goes straight to its kernel, so it must stay canonical. */
    if (p->features & (GEMMUX_FEATURE_NESTED | GEMMUX_FEATURE_SWIZZLED) || p->b.type == GEMMUX_NO_TYPE)
        return;
    /* k comes first, while D has too many elements for all of them to be right by chance. */
    shrink_size(&test, &p->k, fails, user);
    if (!(p->features & (GEMMUX_FEATURE_BATCH_MODES | GEMMUX_FEATURE_POINTER_ARRAYS)))
        shrink_size(&test, &p->batch[0], fails, user);
    shrink_size(&test, &p->n, fails, user);
    shrink_size(&test, &p->m, fails, user);
}
