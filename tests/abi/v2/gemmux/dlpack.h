/* Views from and to DLPack tensors, without copying. Mode k of a view is dimension k of the tensor.
 *
 * The two conversions are inline, so that they use the caller's own <dlpack/dlpack.h>, of any version from 0.6, and
 * the library needs none. They exist if that header is on the include path, or was included before this one. */
#ifndef GEMMUX_DLPACK_H
#define GEMMUX_DLPACK_H

#include <gemmux/view.h>

/* The library's halves of the conversions, in DLPack's numbers. */
GEMMUX_API gemmux_status gemmux_dlpack_refuse_null(void);
GEMMUX_API gemmux_status gemmux_dlpack_import(int device_type, int code, int bits, int lanes, gemmux_type *type);
GEMMUX_API gemmux_status gemmux_dlpack_export(const gemmux_view *view, uint8_t *code, uint8_t *bits, int32_t *ndim,
                                              int64_t *shape, int64_t *strides);

#if !defined(DLPACK_DLPACK_H_) && __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif

#ifdef DLPACK_DLPACK_H_

/* Takes a tensor in host or CUDA memory. The view is valid as long as the tensor's data is. */
static inline gemmux_status gemmux_view_from_dlpack(const DLTensor *tensor, gemmux_view *view)
{
    if (!tensor)
        return gemmux_dlpack_refuse_null();
    gemmux_type type = GEMMUX_NO_TYPE;
    const gemmux_status status = gemmux_dlpack_import((int)tensor->device.device_type, tensor->dtype.code,
                                                      tensor->dtype.bits, tensor->dtype.lanes, &type);
    if (status != GEMMUX_OK)
        return status;
    const char *data = tensor->data ? (const char *)tensor->data + tensor->byte_offset : NULL;
    return gemmux_view_strided(data, type, tensor->ndim, tensor->shape, tensor->strides, view);
}

/* Describes a view whose data lies on `device`. The tensor points into `shape` and `strides`, which need room for one
 * entry per mode. Gives GEMMUX_ERROR_UNSUPPORTED for what DLPack cannot say: two planes, a conjugate, a swizzle, or
 * a grouped mode that does not coalesce to one stride. */
static inline gemmux_status gemmux_view_to_dlpack(const gemmux_view *view, DLDevice device, int64_t *shape,
                                                  int64_t *strides, DLTensor *tensor)
{
    if (!tensor)
        return gemmux_dlpack_refuse_null();
    DLDataType dtype = { 0, 0, 1 };
    int32_t ndim = 0;
    const gemmux_status status = gemmux_dlpack_export(view, &dtype.code, &dtype.bits, &ndim, shape, strides);
    if (status == GEMMUX_OK) {
        const DLTensor described = { view->data, device, ndim, dtype, shape, strides, 0 };
        *tensor = described;
    }
    return status;
}

#endif
#endif
