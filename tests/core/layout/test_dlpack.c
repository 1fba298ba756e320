/* Views from and to DLPack tensors. */
#include "tests/core/layout/layouts.h"

#include <gemmux/dlpack.h>

static const struct {
    gemmux_type type;
    uint32_t flags;
    const char *layout, *cause;
} inexpressible[] = {
    { GEMMUX_PLANAR_F32, 0, "4:1", "planar_f32" },
    { GEMMUX_CBF16, 0, "4:1", "the type" },
    { GEMMUX_C32, GEMMUX_CONJUGATE, "4:1", "conjugated" },
    { GEMMUX_F32, 0, "Sw<1,0,1> o 0 o 4:1", "swizzled" },
    { GEMMUX_F32, 0, "(2,(2,2)):(1,(2,8))", "grouped mode (2,2):(2,8)" },
};

START_TEST(what_dlpack_cannot_say_is_refused)
{
    const gemmux_view view = { .type = inexpressible[_i].type,
                               .flags = inexpressible[_i].flags,
                               .layout = test_layout(inexpressible[_i].layout) };
    uint8_t code = 0, bits = 0;
    int32_t ndim = 0;
    int64_t shape[2] = { 0 }, strides[2] = { 0 };
    ck_assert_int_eq(gemmux_dlpack_export(&view, &code, &bits, &ndim, shape, strides), GEMMUX_ERROR_UNSUPPORTED);
    test_assert_contains(inexpressible[_i].layout, gemmux_last_error(), inexpressible[_i].cause);
    ck_assert_int_eq(shape[0], 0);
}
END_TEST

#ifdef DLPACK_DLPACK_H_

static double data[64];

/* The codes of the 8-bit floats, which DLPack's header has from version 1.1. */
enum { FLOAT8_E4M3FN = 10, FLOAT8_E5M2 = 12 };

static const struct {
    DLDataType dtype;
    gemmux_type type; /* GEMMUX_NO_TYPE if refused */
} types[] = {
    { { kDLFloat, 16, 1 }, GEMMUX_F16 },    { { kDLBfloat, 16, 1 }, GEMMUX_BF16 },
    { { kDLFloat, 32, 1 }, GEMMUX_F32 },    { { kDLFloat, 64, 1 }, GEMMUX_F64 },
    { { kDLInt, 8, 1 }, GEMMUX_I8 },        { { kDLInt, 32, 1 }, GEMMUX_I32 },
    { { kDLComplex, 32, 1 }, GEMMUX_C16 },  { { kDLComplex, 64, 1 }, GEMMUX_C32 },
    { { kDLComplex, 128, 1 }, GEMMUX_C64 }, { { FLOAT8_E4M3FN, 8, 1 }, GEMMUX_E4M3 },
    { { FLOAT8_E5M2, 8, 1 }, GEMMUX_E5M2 }, { { kDLUInt, 8, 1 }, GEMMUX_NO_TYPE },
    { { kDLInt, 64, 1 }, GEMMUX_NO_TYPE },  { { kDLFloat, 32, 4 }, GEMMUX_NO_TYPE },
};

START_TEST(tensor_goes_to_a_view_and_back)
{
    const DLTensor tensor = { data, { kDLCUDA, 1 }, 2, types[_i].dtype, (int64_t[]){ 3, 2 }, (int64_t[]){ 2, -1 }, 16 };
    gemmux_view view;
    if (types[_i].type == GEMMUX_NO_TYPE) {
        ck_assert_int_eq(gemmux_view_from_dlpack(&tensor, &view), GEMMUX_ERROR_UNSUPPORTED);
        test_assert_contains("type", gemmux_last_error(), "no type has DLPack's code");
        return;
    }
    test_expect_ok(gemmux_view_from_dlpack(&tensor, &view));
    ck_assert_int_eq(view.type, types[_i].type);
    ck_assert_ptr_eq(view.data, data + 2);
    ck_assert_str_eq(test_layout_text(&view.layout), "(3,2):(2,-1)");

    DLTensor back;
    int64_t shape[2], strides[2];
    test_expect_ok(gemmux_view_to_dlpack(&view, tensor.device, shape, strides, &back));
    ck_assert_ptr_eq((char *)back.data + back.byte_offset, data + 2);
    ck_assert_mem_eq(&back.dtype, &tensor.dtype, sizeof back.dtype);
    ck_assert_mem_eq(&back.device, &tensor.device, sizeof back.device);
    ck_assert_int_eq(back.ndim, 2);
    ck_assert_mem_eq(back.shape, tensor.shape, sizeof shape);
    ck_assert_mem_eq(back.strides, tensor.strides, sizeof strides);
}
END_TEST

START_TEST(tensor_without_strides_is_row_major_and_dense_groups_merge)
{
    DLTensor tensor = { data, { kDLCPU, 0 }, 3, { kDLFloat, 64, 1 }, (int64_t[]){ 2, 3, 4 }, NULL, 0 };
    gemmux_view view;
    int64_t shape[2], strides[2];
    test_expect_ok(gemmux_view_from_dlpack(&tensor, &view));
    test_expect_ok(gemmux_view_transpose(&view, &view));
    test_expect_ok(gemmux_view_group(&view, 0, 2, &view));
    ck_assert_str_eq(test_layout_text(&view.layout), "((3,2),4):((4,12),1)");
    test_expect_ok(gemmux_view_to_dlpack(&view, tensor.device, shape, strides, &tensor));
    ck_assert(tensor.ndim == 2 && shape[0] == 6 && shape[1] == 4 && strides[0] == 4 && strides[1] == 1);
}
END_TEST

START_TEST(missing_tensor_or_one_on_a_foreign_device_is_refused)
{
    DLTensor tensor = { data, { kDLROCM, 0 }, 0, { kDLFloat, 32, 1 }, NULL, NULL, 0 };
    gemmux_view view;
    ck_assert_int_eq(gemmux_view_from_dlpack(&tensor, &view), GEMMUX_ERROR_UNSUPPORTED);
    test_assert_contains("device", gemmux_last_error(), "neither the host nor CUDA");
    ck_assert_int_eq(gemmux_view_from_dlpack(NULL, &view), GEMMUX_ERROR_ARGUMENT);
    const DLDeviceType usable[] = { kDLCPU, kDLCUDA, kDLCUDAHost, kDLCUDAManaged };
    for (int row = 0; row < TEST_COUNT(usable); row++) {
        tensor.device.device_type = usable[row];
        test_expect_ok(gemmux_view_from_dlpack(&tensor, &view));
    }
}
END_TEST

#endif

Suite *dlpack_suite(void)
{
    Suite *suite = suite_create("dlpack");
    TCase *tcase = test_case(suite, "dlpack");
    test_add_table(tcase, what_dlpack_cannot_say_is_refused, inexpressible);
#ifdef DLPACK_DLPACK_H_
    test_add_table(tcase, tensor_goes_to_a_view_and_back, types);
    tcase_add_test(tcase, tensor_without_strides_is_row_major_and_dense_groups_merge);
    tcase_add_test(tcase, missing_tensor_or_one_on_a_foreign_device_is_refused);
#else
    test_add_if(false, "DLPack's header", tcase, &(TTest){ .name = "conversions" }, 1);
#endif
    return suite;
}
