#include "dispatcher/level3/step.h"

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/problem/problem.h"

static gemmux_operand operand_of(gemmux_type type, gemmux_block block)
{
    return (gemmux_operand){ .type = type,
                             .flags = block.is_conjugate ? GEMMUX_CONJUGATE : 0,
                             .align = gemmux_alignment((uintptr_t)block.first, GEMMUX_MAX_ALIGN),
                             .row_stride = block.row_stride,
                             .col_stride = block.col_stride,
                             .batch_stride = { block.batch_stride } };
}

void gemmux_product_describe(const gemmux_level3_pass *pass, const gemmux_product *product, gemmux_problem *problem,
                             gemmux_args *args)
{
    *problem = (gemmux_problem){ sizeof *problem,
                                 .device = pass->gpu ? GEMMUX_DEVICE_CUDA : GEMMUX_DEVICE_CPU,
                                 .math = pass->math,
                                 .beta = pass->device_beta ? GEMMUX_BETA_ON_DEVICE : gemmux_beta_kind_of(product->beta),
                                 .m = product->m,
                                 .n = product->n,
                                 .k = product->k,
                                 .batch = { product->batch },
                                 .a = operand_of(pass->type, product->a),
                                 .b = operand_of(pass->type, product->b),
                                 .d = operand_of(pass->type, product->c),
                                 .flags = pass->flags,
                                 .fill = product->fill };
    *args = (gemmux_args){ sizeof *args,
                           .a = product->a.first,
                           .b = product->b.first,
                           .d = (void *)product->c.first,
                           .alpha = product->alpha,
                           .beta = product->beta,
                           .device_alpha = pass->device_alpha,
                           .device_beta = pass->device_beta,
                           .workspace = pass->workspace,
                           .workspace_size = pass->workspace_size,
                           .stream = pass->stream };
}

gemmux_status gemmux_product_estimate(const gemmux_level3_pass *pass, const gemmux_product *product,
                                      gemmux_offer *offer)
{
    gemmux_problem problem;
    gemmux_args args;
    gemmux_product_describe(pass, product, &problem, &args);
    return gemmux_call_part_estimate(pass->ctx, pass->gpu, &problem, offer);
}

gemmux_status gemmux_product_run(gemmux_level3_pass *pass, const gemmux_product *product)
{
    if (pass->is_rehearsal) {
        gemmux_offer offer;
        TRY(gemmux_product_estimate(pass, product, &offer));
        pass->microseconds += offer.microseconds;
        return GEMMUX_OK;
    }
    gemmux_problem problem;
    gemmux_args args;
    gemmux_product_describe(pass, product, &problem, &args);
    if (pass->gpu)
        return gemmux_call_part(pass->ctx, pass->gpu, &problem, &args);
    const gemmux_call_options options = pass->options;
    pass->options.only_offload = false;
    return gemmux_call_canonical(pass->ctx, options, &problem, gemmux_problem_canonicalize(&problem), &args);
}
