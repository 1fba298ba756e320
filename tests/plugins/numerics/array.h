/* A batch of matrices in the memory of a device. What the memory should hold is kept as an image, which is far smaller
 * where the matrices are uniform or their lines lie far apart. So an array may span gigabytes, and cost little. */
#ifndef GEMMUX_TESTS_ARRAY_H
#define GEMMUX_TESTS_ARRAY_H

#include "bench/support/buffer.h"

/* For `ld` or `batch_stride`: so large that the last line or matrix starts 8 GiB after the first, all planes counted.
 */
#define ARRAY_FAR INT64_C(-1)
/* For `batch_stride`: one matrix serves the whole batch. */
#define ARRAY_SHARED INT64_C(-2)

typedef struct array_fill {
    double real, imag;
    double (*real_at)(int64_t row, int64_t column, int64_t matrix); /* if given, in place of `real` */
    int64_t ld, batch_stride;                                       /* 0 for tight */
    int64_t shift;                                                  /* elements past an aligned address */
} array_fill;

typedef struct array_shape {
    gemmux_device_kind device;
    gemmux_type type;
    int64_t rows, columns, batches;
    bool by_rows, is_output;
    bool is_uniform; /* no fill that it will get has a `real_at` */
} array_shape;

typedef struct array {
    array_shape shape;
    gemmux_operand operand;
    char *planes[2]; /* NULL if it is empty, or has no such plane */

    /* Each plane is `pieces` ranges of memory, which the image's plane holds one after another, or once for all. */
    enum { ARRAY_WHOLE, ARRAY_BY_LINES, ARRAY_REPEATED } form;
    int64_t length, lines, matrices, ld, extent, pieces, image_extent; /* in elements */
    bench_buffer memory, image;
} array;

/* Lays the array out and fills it. Between its elements an input has NaNs. On the CPU, unless it is shifted, it ends on
 * the last byte before a page that cannot be read. On a GPU it ends with its allocation, for a memory checker to see.
 */
array array_create(array_shape shape, const array_fill *fill);
void array_destroy(array *array);

/* An image of the array with other values. */
bench_buffer array_image(const array *array, const array_fill *fill);

/* These two only enqueue, on the default stream. The first puts back the values that the array was created with. */
void array_restore(const array *array);
void array_mark_difference(const array *array, const bench_buffer *image, char *mark);

/* Waits, and says which value is the first to differ from the image's, or returns NULL. Here all NaNs are equal, and so
 * are both zeros. `tolerance` is relative. */
const char *array_find_fault(const array *array, const bench_buffer *image, double tolerance);

#endif
