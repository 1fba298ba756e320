/* The matmul on views with index labels. */
#include "core/base/error.h"
#include "core/base/sized.h"

#include <gemmux/gemmux.h>

/* C has the labels of D, so it is arranged in D's place. */
static gemmux_status arrange_c(const char *subscripts, gemmux_view a, gemmux_view b, gemmux_view *c)
{
    const gemmux_status status = gemmux_einsum_arrange(subscripts, &a, &b, c);
    return status == GEMMUX_OK ? status : gemmux_fail(status, "c does not suit d's labels: %s", gemmux_last_error());
}

gemmux_status gemmux_einsum(gemmux_context *ctx, const char *subscripts, const gemmux_view *a, const gemmux_view *b,
                            const gemmux_view *d, const gemmux_matmul_options *options, void *stream)
{
    gemmux_matmul_options ours = gemmux_matmul_defaults();
    if (options)
        TRY(gemmux_sized_read("options", &ours, sizeof ours, options,
                              GEMMUX_SIZE_THROUGH(gemmux_matmul_options, flags)));
    if (!a || !b || !d)
        return REFUSE("the view %s is NULL", !a ? "a" : !b ? "b" : "d");
    gemmux_view matrix_a = *a, matrix_b = *b, matrix_d = *d, matrix_c;
    TRY(gemmux_einsum_arrange(subscripts, &matrix_a, &matrix_b, &matrix_d));
    if (ours.c) {
        matrix_c = *ours.c;
        ours.c = &matrix_c;
        TRY(arrange_c(subscripts, *a, *b, &matrix_c));
    }
    return gemmux_matmul(ctx, &matrix_a, &matrix_b, &matrix_d, &ours, stream);
}
