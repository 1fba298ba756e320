/* The parts of DLPack's ABI, version 1, that a consumer needs. Stated here so that the package builds without it. */
#ifndef GEMMUX_PYTHON_EXTENSION_DLPACK_H
#define GEMMUX_PYTHON_EXTENSION_DLPACK_H

#include <stdint.h>

enum { DLPACK_MAJOR = 1, DLPACK_CUDA = 2, DLPACK_READ_ONLY = 1 << 0, DLPACK_IS_COPY = 1 << 1 };

typedef struct dlpack_tensor {
    char *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides; /* NULL strides are those of a C array */
    uint64_t byte_offset;
} dlpack_tensor;

/* In a capsule named "dltensor". */
typedef struct dlpack_unversioned {
    dlpack_tensor tensor;
    void *manager, *deleter;
} dlpack_unversioned;

/* In a capsule named "dltensor_versioned". */
typedef struct dlpack_versioned {
    uint32_t major, minor;
    void *manager, *deleter;
    uint64_t flags;
    dlpack_tensor tensor;
} dlpack_versioned;

/* The C exchange API, in a capsule named "dlpack_exchange_api". Its functions raise a Python exception when they fail,
 * and order no streams. */
typedef struct dlpack_exchange {
    uint32_t major, minor;
    void *previous, *allocate, *export_managed, *import_managed;
    int (*describe)(void *array, dlpack_tensor *tensor); /* may be NULL */
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} dlpack_exchange;

#endif
