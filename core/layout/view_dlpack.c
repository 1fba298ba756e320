/* What DLPack's numbers mean. They are its ABI, and are stated here so that the library builds without its header. */
#include "core/layout/internal.h"

#include <gemmux/dlpack.h>

enum { DEVICE_CPU = 1, DEVICE_CUDA = 2, DEVICE_CUDA_HOST = 3, DEVICE_CUDA_MANAGED = 13 };
enum {
    CODE_INT = 0,
    CODE_FLOAT = 2,
    CODE_BFLOAT = 4,
    CODE_COMPLEX = 5,
    CODE_E4M3FN = 10,
    CODE_E5M2 = 12,
    CODE_E8M0 = 14
};

static const struct {
    gemmux_type type;
    uint8_t code;
} codes[] = {
    { GEMMUX_F16, CODE_FLOAT },   { GEMMUX_BF16, CODE_BFLOAT }, { GEMMUX_F32, CODE_FLOAT },
    { GEMMUX_F64, CODE_FLOAT },   { GEMMUX_E4M3, CODE_E4M3FN }, { GEMMUX_E5M2, CODE_E5M2 },
    { GEMMUX_I8, CODE_INT },      { GEMMUX_I32, CODE_INT },     { GEMMUX_C16, CODE_COMPLEX },
    { GEMMUX_C32, CODE_COMPLEX }, { GEMMUX_C64, CODE_COMPLEX }, { GEMMUX_E8M0, CODE_E8M0 },
};
enum { CODE_COUNT = sizeof codes / sizeof *codes };

gemmux_status gemmux_dlpack_refuse_null(void)
{
    return REFUSE("tensor is NULL");
}

gemmux_status gemmux_dlpack_import(int device_type, int code, int bits, int lanes, gemmux_type *type)
{
    if (device_type != DEVICE_CPU && device_type != DEVICE_CUDA && device_type != DEVICE_CUDA_HOST &&
        device_type != DEVICE_CUDA_MANAGED)
        return gemmux_fail(GEMMUX_ERROR_UNSUPPORTED, "DLPack's device type %d is neither the host nor CUDA",
                           device_type);
    for (int row = 0; row < CODE_COUNT && lanes == 1; row++)
        if (codes[row].code == code && gemmux_type_bits(codes[row].type) == bits)
            return DELIVER(type, codes[row].type);
    return gemmux_fail(GEMMUX_ERROR_UNSUPPORTED, "no type has DLPack's code %d with %d bits and %d lanes", code, bits,
                       lanes);
}

static gemmux_status refuse_export(const char *what, const char *which)
{
    return gemmux_fail(GEMMUX_ERROR_UNSUPPORTED, "DLPack cannot describe %s %s", what, which);
}

gemmux_status gemmux_dlpack_export(const gemmux_view *view, uint8_t *code, uint8_t *bits, int32_t *ndim, int64_t *shape,
                                   int64_t *strides)
{
    TRY(gemmux_view_check(view));
    TRY(require(shape, "shape"));
    TRY(require(strides, "strides"));
    int row = 0;
    while (row < CODE_COUNT && codes[row].type != view->type)
        row++;
    if (row == CODE_COUNT)
        return refuse_export("the type", gemmux_type_name(view->type));
    if (view->flags & GEMMUX_CONJUGATE && gemmux_type_is_complex(view->type))
        return refuse_export("a conjugated view of", gemmux_type_name(view->type));
    if (gemmux_layout_is_swizzled(&view->layout))
        return refuse_export("the swizzled layout", LAYOUT_TEXT(&view->layout));

    gemmux_layout flat = { 0 };
    for (int mode = 0; mode < gemmux_layout_rank(&view->layout); mode++) {
        gemmux_layout part = gemmux_layout_extract(&view->layout, mode);
        if (part.shape.leaves > 1)
            TRY(gemmux_layout_coalesce(&part, &part));
        if (part.shape.leaves > 1)
            return refuse_export("the grouped mode", LAYOUT_TEXT(&part));
        TRY(gemmux_layout_append(&flat, &part));
    }
    TRY(DELIVER(code, codes[row].code));
    TRY(DELIVER(bits, (uint8_t)gemmux_type_bits(view->type)));
    TRY(DELIVER(ndim, flat.shape.leaves));
    for (int mode = 0; mode < flat.shape.leaves; mode++) {
        shape[mode] = flat.shape.value[mode];
        strides[mode] = flat.stride[mode];
    }
    return GEMMUX_OK;
}
